import { z } from 'zod';
import { UserError } from '../../core/user-error.ts';

const text = z.string().nullish();
const nodeSchema = z.object({
  resource_type: z.string(),
  name: z.string(),
  package_name: text,
  schema: text,
  /** The table's real name: `alias` for a model, seed or snapshot, and `identifier` for a source. */
  alias: text,
  identifier: text,
  source_name: text,
  version: z.unknown().optional(),
  latest_version: z.unknown().optional(),
  description: text,
  columns: z.record(z.string(), z.object({ name: text, description: text })).nullish(),
  config: z.object({ enabled: z.boolean().nullish(), materialized: text, where: text }).nullish(),
  attached_node: text,
  column_name: text,
  test_metadata: z
    .object({ name: text, namespace: text, kwargs: z.record(z.string(), z.unknown()).nullish() })
    .nullish(),
});
const nodes = z.record(z.string(), nodeSchema);
const manifestSchema = z.object({ nodes, sources: nodes.default({}) });

export type DbtNode = z.infer<typeof nodeSchema>;

const TABLE_TYPES = new Set(['model', 'seed', 'snapshot', 'source']);

/** The parts of dbt's manifest.json that say something about tables. */
export class DbtManifest {
  readonly tables: DbtNode[];
  readonly tests: DbtNode[];
  readonly #byId: Map<string, DbtNode>;
  readonly #byName: Map<string, DbtNode[]>;

  constructor(content: string) {
    let manifest: z.infer<typeof manifestSchema>;
    try {
      manifest = manifestSchema.parse(JSON.parse(content));
    } catch (error) {
      const where =
        error instanceof z.ZodError ? `see ${error.issues[0]?.path.join('.') || 'its top level'}` : 'not JSON';
      throw new UserError(`That is not a dbt manifest (${where}). Run dbt parse, and give target/manifest.json.`);
    }
    this.#byId = new Map(Object.entries({ ...manifest.nodes, ...manifest.sources }));
    const enabled = [...this.#byId.values()].filter(({ config }) => config?.enabled !== false);
    this.tables = enabled.filter(
      (node) => TABLE_TYPES.has(node.resource_type) && node.config?.materialized !== 'ephemeral',
    );
    this.tests = enabled.filter((node) => node.resource_type === 'test');
    this.#byName = Map.groupBy(this.tables, ({ name }) => name);
  }

  /** A test of a source has no `attached_node`, and the order of `depends_on` cannot be relied on. */
  subjectOf(test: DbtNode): DbtNode | undefined {
    return this.#byId.get(test.attached_node ?? '') ?? this.resolve(test.test_metadata?.kwargs?.model);
  }

  /** The table that a `ref(…)` or `source(…)` names. */
  resolve(expression: unknown): DbtNode | undefined {
    const [, kind, inner = ''] = /\b(ref|source)\s*\(([^()]*)\)/.exec(String(expression)) ?? [];
    const [names = '', version] = inner.split(/,\s*v(?:ersion)?\s*=\s*['"]?([\w.]+)/);
    const [name = '', owner] = Array.from(names.matchAll(/['"]([^'"]+)['"]/g), (match) => match[1]).reverse();
    const found = (this.#byName.get(name) ?? []).filter((node) =>
      node.resource_type === 'source'
        ? kind === 'source' && node.source_name === owner
        : kind === 'ref' &&
          (!owner || node.package_name === owner) &&
          (node.version == null || String(node.version) === String(version ?? node.latest_version)),
    );
    return found.length === 1 ? found[0] : undefined;
  }
}
