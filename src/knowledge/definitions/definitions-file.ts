import { isMap, isNode, isPair, isScalar, LineCounter, parseDocument, type Scalar, stringify, visit } from 'yaml';
import { z } from 'zod';
import { UserError } from '../../core/errors.ts';
import { type Manifest, manifestSchema } from '../../metrics/read/dbt-format.ts';
import { ownMetricSchema, ownMetricsSchema } from '../../metrics/read/own-format.ts';

const MAX_CHARS = 50_000_000;
/** YAML is read far more slowly than a manifest's JSON. */
const MAX_YAML_CHARS = 2_000_000;

const NEEDS_QUOTES =
  'Text needs quotes if it has a colon, starts with a sign, or has a comma and stands between { and }.';
const PROSE_KEYS = new Set(['notes', 'descriptions', 'description', 'label']);

/** A heading with nothing under it is an empty section. */
const section = <Content extends z.ZodType>(content: Content, empty: object) =>
  z.preprocess((given) => (given === null ? empty : given), content.optional());

const fileSchema = z.strictObject({
  metrics: section(ownMetricsSchema.shape.metrics, {}),
  dimensions: section(ownMetricsSchema.shape.dimensions, {}),
  rules: section(
    z.array(z.strictObject({ table: z.string(), keep: z.string(), this_table_only: z.boolean().optional() })),
    [],
  ),
  /** Each column that refers to another, with that other. */
  links: section(z.record(z.string(), z.union([z.string(), z.array(z.string())])), {}),
  notes: section(z.array(z.string('A note is text. If it has a colon, it needs quotes')), []),
  descriptions: section(z.record(z.string(), z.string()), {}),
  calendar: section(
    z.strictObject({
      week_starts: z.string().optional(),
      fiscal_year_starts: z.union([z.string(), z.number()]).optional(),
    }),
    {},
  ),
});
/** A team's definitions, as they keep them in git. */
export type DefinitionsFile = z.infer<typeof fileSchema>;

/** Makes the error for a fault at a place in a file, such as `['metrics', 'revenue']`. */
export type FaultAt = (path: PropertyKey[], message: string) => UserError;

export type Imported = { kind: 'dbt'; manifest: Manifest } | { kind: 'own'; file: DefinitionsFile; faultAt: FaultAt };

/** Reads dbt's semantic manifest or our own file, whichever the text is. Throws a `UserError` that gives the place. */
export function readDefinitions(text: string): Imported {
  if (text.length > MAX_CHARS) throw importError(`The file is longer than the limit of ${MAX_CHARS} characters.`);
  const json =
    text.trimStart().startsWith('{') && /"(semantic_models|nodes)"\s*:/.test(text) ? readJson(text) : undefined;
  return json ? { kind: 'dbt', manifest: readManifest(json) } : { kind: 'own', ...readOwnFile(text) };
}

/** Each rule, metric and description in a model's draft as a text of its own, so that a fault in one spoils no other. */
export function partsOfDraft(text: string): { what: string; yaml: string }[] {
  const document = parseDocument(text);
  const content = contentOf(document);
  const itemsOf = (name: string) =>
    Object.entries(
      z.record(z.string(), z.unknown()).or(z.array(z.unknown())).safeParse(childOf(content, name)).data ?? {},
    );
  // A formula needs the metrics that it names, which aggregate a table.
  const metrics = itemsOf('metrics').sort(
    ([, a], [, b]) => Number(!childOf(a, 'table')) - Number(!childOf(b, 'table')),
  );
  return [
    ...itemsOf('rules').map(([, rule]) => ({ what: `The rule on ${childOf(rule, 'table')}`, file: { rules: [rule] } })),
    ...metrics.map(([name, metric]) => ({ what: `The metric ${name}`, file: { metrics: { [name]: metric } } })),
    ...itemsOf('descriptions').map(([name, one]) => ({
      what: `The description of ${name}`,
      file: { descriptions: { [name]: one } },
    })),
  ].map(({ what, file }) => ({ what, yaml: stringify(file) }));
}

export function writeDefinitions(file: DefinitionsFile): string {
  const filled = Object.entries(file).filter(([, content]) => content !== undefined);
  return filled.map(([name, content]) => stringify({ [name]: content }, { lineWidth: 0 })).join('\n');
}

export function importError(message: string): UserError {
  return new UserError(`${message}\nNothing was changed.`);
}

function readJson(text: string): object {
  try {
    return z.looseObject({}).parse(JSON.parse(text));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw importError(`The manifest is not whole JSON: ${error.message}.`);
  }
}

function readManifest(json: object): Manifest {
  if ('nodes' in json) {
    throw importError(
      "That is dbt's manifest.json, which notes import reads. For metrics, give target/semantic_manifest.json.",
    );
  }
  const parsed = manifestSchema.safeParse(json);
  if (parsed.success) return parsed.data;
  const [{ path = [], message = '' } = {}] = parsed.error.issues;
  const item = z.object({ name: z.string() }).safeParse(path.slice(0, 2).reduce<unknown>(childOf, json)).data;
  throw importError(
    `The manifest is at fault at ${z.core.toDotPath(path)}${item ? `, in ${item.name}` : ''}: ${message}.`,
  );
}

function childOf(parent: unknown, key: PropertyKey): unknown {
  return typeof parent === 'object' && parent !== null ? Reflect.get(parent, key) : undefined;
}

function readOwnFile(text: string): { file: DefinitionsFile; faultAt: FaultAt } {
  if (text.length > MAX_YAML_CHARS)
    throw importError(`The file is longer than the limit of ${MAX_YAML_CHARS} characters.`);
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false });
  const [syntax] = document.errors;
  if (syntax) {
    const hint = /DUPLICATE_KEY|INDENT/.test(syntax.code) ? '' : ` ${NEEDS_QUOTES}`;
    throw importError(`Line ${lineCounter.linePos(syntax.pos[0]).line}: ${syntax.message}.${hint}`);
  }
  visit(document, (_, node, parents) => {
    const problem = isScalar(node) && misreading(node, parents);
    if (problem) throw importError(`Line ${lineCounter.linePos(node.range?.[0] ?? 0).line}: ${problem}`);
  });
  const lineOf = (path: PropertyKey[]): number => {
    const parent: unknown = document.getIn(path.slice(0, -1), true);
    const key =
      isMap(parent) && parent.items.find((pair) => isScalar(pair.key) && String(pair.key.value) === path.at(-1))?.key;
    const node = key || document.getIn(path, true);
    if (isNode(node) && node.range) return lineCounter.linePos(node.range[0]).line;
    return path.length > 0 ? lineOf(path.slice(0, -1)) : 1;
  };
  const faultAt: FaultAt = (path, message) =>
    importError(
      `Line ${lineOf(path)}${path.length > 0 ? `, ${z.core.toDotPath(path)}` : ''}: ${message.replace(/(?<![.?…])$/, '.')}`,
    );

  const content = contentOf(document);
  if (content === null) throw importError('The file holds no definitions.');
  if (Array.isArray(childOf(content, 'metrics')) || childOf(content, 'semantic_models') || childOf(content, 'models')) {
    throw importError("That looks like dbt's own YAML. Run dbt parse, and give target/semantic_manifest.json.");
  }
  const parsed = fileSchema.safeParse(content);
  const [issue] = parsed.error?.issues ?? [];
  if (parsed.success) return { file: parsed.data, faultAt };
  if (issue?.code !== 'unrecognized_keys')
    throw faultAt(issue?.path ?? [], (issue?.code === 'invalid_key' ? issue.issues[0] : issue)?.message ?? '');
  const [[key = ''], { path }] = [issue.keys, issue];
  const known =
    path.length === 0 ? fileSchema : path.length === 2 && path[0] === 'metrics' ? ownMetricSchema : undefined;
  throw faultAt(
    [...path, key],
    `There is no key ${key}${known ? `. The keys are ${Object.keys(known.shape).join(', ')}` : ' here'}`,
  );
}

/** Why YAML would not take a value as it was typed. It drops a leading `!`, and all that follows a `#`. */
function misreading({ tag, comment, type }: Scalar, parents: readonly unknown[]): string | undefined {
  if (tag) return 'YAML would drop the ! at the start of this. Write NOT, or put quotes round the text.';
  const isProse = parents.some(
    (parent) => isPair(parent) && isScalar(parent.key) && PROSE_KEYS.has(String(parent.key.value)),
  );
  if (!isProse || !comment || type !== 'PLAIN') return undefined;
  return 'YAML would drop the # and all after it. Put quotes round the text, before the # if that starts a comment.';
}

function contentOf(document: ReturnType<typeof parseDocument>): unknown {
  try {
    return document.toJS();
  } catch (error) {
    // An alias that leads nowhere, or that would blow the file up, is found only now.
    if (error instanceof ReferenceError)
      throw importError(`${error.message}. A lone * needs quotes, as in count: '*'.`);
    throw error;
  }
}
