import type { DatabaseView } from '../../database/database-view.ts';
import { METRIC_ALIAS } from '../../metrics/compile/plan.ts';
import type { Measure, Metric } from '../../metrics/definitions.ts';
import { referencesIn } from '../../metrics/language/filter.ts';
import type { Reference } from '../../metrics/language/references.ts';
import { type Field, nearest } from '../../metrics/reach.ts';
import { columnNamed } from '../../metrics/read/measures.ts';
import type { SemanticLayer } from '../../metrics/semantic-layer.ts';
import type { Cell } from '../../sql/result.ts';
import { spellTable } from '../../sql/schema.ts';
import { foldedName, tokenize } from '../../sql/tokens.ts';

const SAMPLE_ROWS = 2000;
/** A dimension with more values than this in the sample holds names, free text or amounts, and not categories. */
const MAX_TEXTS = 300;
const MAX_NUMBERS = 24;
const MAX_DIMENSIONS = 24;
/** Some engines cannot group by these types. */
const UNGROUPABLE = /json|xml|geo|point/i;

/** The dimensions by which a metric's change can be broken down. The nearest are first, and numbers are last. */
export async function dimensionsFor(
  view: DatabaseView,
  metric: Metric,
  measures: Measure[],
  signal?: AbortSignal,
): Promise<Field[]> {
  const { layer } = view.metrics;
  const reachable = layer
    .fieldsOf([metric])
    .filter(({ dimension }) => dimension && !dimension.grain)
    .filter((field) => measures.every((measure) => dividesUp(layer, measure, field)))
    // That a rate of returns rose because more orders were returned explains nothing.
    .filter((field) => new Set(measures.map((measure) => conditionsOn(layer, measure, field))).size === 1);
  // `subscription__account__region` only repeats `account__region`.
  const direct = [...Map.groupBy(reachable, ({ dimension }) => dimension).values()].flatMap(nearest);

  const types = new Map<Field, 'category' | 'number' | undefined>();
  for (const [model, all] of Map.groupBy(direct, (field) => field.model)) {
    const table = layer.tableFor(model, '');
    const fields = all.filter(({ sql }) => !UNGROUPABLE.test(columnNamed(table, sql)?.type ?? ''));
    if (fields.length === 0) continue;
    const from = `${spellTable(table, view.schema)} AS ${METRIC_ALIAS}`;
    const items = fields.map(({ sql }, at) => `${sql} AS d${at}`);
    const { rows } = await view.run(`SELECT ${items.join(', ')} FROM ${from} LIMIT ${SAMPLE_ROWS}`, {
      signal,
      limits: { maxRows: SAMPLE_ROWS },
    });
    for (const [at, field] of fields.entries()) types.set(field, typeOf(rows.map((row) => row[at] ?? null)));
  }
  const ofType = (type: string) => direct.filter((field) => types.get(field) === type);
  return [...ofType('category'), ...ofType('number')].slice(0, MAX_DIMENSIONS);
}

/** Whether a measure's values for a dimension's segments add up to its total, and say something about it. */
function dividesUp(layer: SemanticLayer, measure: Measure, { name }: Field): boolean {
  const model = layer.modelOf(measure);
  const [field] = nearest(layer.reach.named(model, name));
  if (!field) return false;
  const [hop] = field.hops;
  if (measure.aggregate === 'count_distinct') {
    // A customer who buys two products is in both products' segments, but has only one region.
    const isRowKey = model.entities.some(({ kind, sql }) => kind === 'unique' && sql === measure.sql);
    return isRowKey || (hop?.from.sql === measure.sql && hop.to.kind === 'unique');
  }
  // That amounts fell because there were fewer large amounts explains nothing.
  return hop !== undefined || !reads(layer, measure.sql, field.sql);
}

function reads({ schema }: SemanticLayer, sql: string, column: string): boolean {
  const [names = [], wanted = []] = [sql, column].map((one) => tokenize(one, schema.dialect).map(foldedName));
  return wanted.every((name) => names.includes(name));
}

/** The conditions of a measure that test a dimension, as one text. */
function conditionsOn(layer: SemanticLayer, measure: Measure, { dimension, model, sql }: Field): string {
  const own = layer.modelOf(measure);
  const isDimension = (reference: Reference) =>
    reference.kind === 'column'
      ? (reference.table ?? own.table) === model.table && reads(layer, reference.sql, sql)
      : layer.reach.named(own, reference.name).some((field) => field.dimension === dimension);
  return JSON.stringify(
    measure.filters.flatMap(layer.filters).filter((filter) => referencesIn(filter).some(isDimension)),
  );
}

function typeOf(cells: Cell[]): 'category' | 'number' | undefined {
  const present = cells.filter((cell) => cell !== null);
  const { size } = new Set(present.map(({ text }) => text));
  if (present.some(({ type }) => type === 'date' || type === 'binary')) return undefined;
  if (present.some(({ type }) => type === 'number')) return size <= MAX_NUMBERS ? 'number' : undefined;
  return size <= MAX_TEXTS ? 'category' : undefined;
}
