import { z } from 'zod';
import { UserError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { type Schema, type Table, tableId } from '../../sql/schema.ts';
import type { NoteContent } from '../../store/settings/notes.ts';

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
const acceptedValues = z.array(z.union([z.string(), z.number(), z.boolean(), z.null()]));

type DbtNode = z.infer<typeof nodeSchema>;

const TABLE_TYPES = new Set(['model', 'seed', 'snapshot', 'source']);

/** Reads dbt's manifest.json, and returns its nodes and sources by their ids. */
export function readManifest(content: string): Map<string, DbtNode> {
  try {
    const manifest = manifestSchema.parse(JSON.parse(content));
    return new Map(Object.entries({ ...manifest.nodes, ...manifest.sources }));
  } catch (error) {
    if (!(error instanceof z.ZodError || error instanceof SyntaxError)) throw error;
    const where =
      error instanceof z.ZodError ? `see ${error.issues[0]?.path.join('.') || 'its top level'}` : 'not JSON';
    throw new UserError(`That is not a dbt manifest (${where}). Run dbt parse, and give target/manifest.json.`);
  }
}

/** The notes that a manifest holds for this database, and a line for each thing in it that could not be placed. */
export function dbtNotes(manifest: Map<string, DbtNode>, schema: Schema) {
  const enabled = [...manifest.values()].filter(({ config }) => config?.enabled !== false);
  const stored = enabled.filter(
    (node) => TABLE_TYPES.has(node.resource_type) && node.config?.materialized !== 'ephemeral',
  );
  const byName = Map.groupBy(stored, ({ name }) => name);
  const tables = matchTables(stored, schema);
  const notes: NoteContent[] = [];
  const unmatched = new Set(stored.filter((node) => !tables.has(node)).map((node) => `${label(node)}: no such table`));

  function place(node: DbtNode | undefined, written: unknown) {
    const table = node && tables.get(node);
    if (!table) return undefined;
    const name = String(written).replace(/^["`[](.*)["`\]]$/, '$1');
    const column = oneNamed(table.columns, name);
    if (!column) unmatched.add(`${tableId(table, schema)}.${name}: no such column`);
    return column && { table: tableId(table, schema), column: column.name };
  }

  for (const [node, table] of tables) {
    const text = oneLine(node.description ?? '');
    if (text) notes.push({ kind: 'description', table: tableId(table, schema), column: null, text });
    for (const [key, column] of Object.entries(node.columns ?? {})) {
      const where = place(node, column.name ?? key);
      const text = oneLine(column.description ?? '');
      if (where && text) notes.push({ kind: 'description', ...where, text });
    }
  }

  for (const test of enabled.filter((node) => node.resource_type === 'test')) {
    const { name, namespace, kwargs } = test.test_metadata ?? {};
    if ((namespace && namespace !== 'dbt') || (name !== 'relationships' && name !== 'accepted_values')) continue;
    // A test of a source has no `attached_node`, and the order of `depends_on` cannot be relied on.
    const subject = manifest.get(test.attached_node ?? '') ?? resolve(kwargs?.model, byName);
    const from = place(subject, test.column_name ?? kwargs?.column_name);
    const to = name === 'relationships' && place(resolve(kwargs?.to, byName), kwargs?.field);
    const values = acceptedValues.safeParse(kwargs?.values).data?.filter((value) => value !== null);
    // A relationship that is tested on only some rows is no join path: in others, the column may refer elsewhere.
    if (to && test.config?.where) unmatched.add(`test ${test.name}: it holds for only some rows`);
    else if (from && to) notes.push({ kind: 'join', ...from, targetTable: to.table, targetColumn: to.column });
    else if (from && name === 'accepted_values' && values?.length && !/\{[{%]/.test(values.join())) {
      // Unquoted values are SQL, such as 1 or true.
      const isSql = (value: unknown) =>
        kwargs?.quote === false && /^(-?(0|[1-9]\d{0,14})|true|false)$/.test(String(value));
      const accepted = values.map((value) => (isSql(value) ? JSON.parse(String(value)) : value));
      notes.push({ kind: 'values', ...from, values: accepted });
    } else unmatched.add(`test ${test.name}: its tables, columns or values were not found`);
  }
  return { notes, unmatched: [...unmatched] };
}

/** The table that a `ref(…)` or `source(…)` names. */
function resolve(expression: unknown, byName: Map<string, DbtNode[]>): DbtNode | undefined {
  const [, kind, inner = ''] = /\b(ref|source)\s*\(([^()]*)\)/.exec(String(expression)) ?? [];
  const [names = '', version] = inner.split(/,\s*v(?:ersion)?\s*=\s*['"]?([\w.]+)/);
  const [name = '', owner] = Array.from(names.matchAll(/['"]([^'"]+)['"]/g), (match) => match[1]).reverse();
  const found = (byName.get(name) ?? []).filter((node) =>
    node.resource_type === 'source'
      ? kind === 'source' && node.source_name === owner
      : kind === 'ref' &&
        (!owner || node.package_name === owner) &&
        (node.version == null || String(node.version) === String(version ?? node.latest_version)),
  );
  return found.length === 1 ? found[0] : undefined;
}

/**
 * Matches dbt's nodes to tables by schema and name. A manifest is often made for another dbt target, so where the
 * database lacks a node's schema, the name alone will do if it is unambiguous. A model is then preferred to a source.
 */
function matchTables(nodes: DbtNode[], schema: Schema): Map<DbtNode, Table> {
  const byName = Map.groupBy(schema.tables, ({ name }) => name.toLowerCase());
  const schemas = new Set(schema.tables.map((table) => table.schema.toLowerCase()));
  const matched = new Map<DbtNode, Table>();
  const adrift: DbtNode[] = [];
  for (const node of nodes) {
    const wanted = node.schema?.toLowerCase() ?? '';
    const namesakes = byName.get(tableName(node).toLowerCase()) ?? [];
    const inSchema = namesakes.filter((table) => table.schema.toLowerCase() === wanted);
    const table = oneNamed(inSchema, tableName(node));
    if (table) matched.set(node, table);
    else if (!schemas.has(wanted)) adrift.push(node);
  }
  const taken = new Set(matched.values());
  for (const [name, rivals] of Map.groupBy(adrift, (node) => tableName(node).toLowerCase())) {
    const [table, ...otherTables] = (byName.get(name) ?? []).filter((each) => !taken.has(each));
    const [node, ...otherNodes] = rivals.length > 1 ? rivals.filter((each) => each.resource_type !== 'source') : rivals;
    if (table && node && otherTables.length + otherNodes.length === 0) matched.set(node, table);
  }
  return matched;
}

function oneNamed<T extends { name: string }>(all: T[], name: string): T | undefined {
  const inAnyCase = all.filter((each) => each.name.toLowerCase() === name.toLowerCase());
  return inAnyCase.length === 1 ? inAnyCase[0] : inAnyCase.find((each) => each.name === name);
}

function tableName(node: DbtNode): string {
  return node.identifier || node.alias || node.name;
}

function label(node: DbtNode): string {
  return `${node.resource_type} ${node.schema ? `${node.schema}.` : ''}${tableName(node)}`;
}
