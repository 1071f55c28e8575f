import type { Period } from '../../../core/calendar.ts';
import { remembered } from '../../../core/remembered.ts';
import type { DatabaseView } from '../../../database/database-view.ts';
import { select } from '../../../metrics/compile/plan.ts';
import { periodSql } from '../../../metrics/compile/time.ts';
import type { Measure } from '../../../metrics/definitions.ts';
import { spellName } from '../../../sql/dialect.ts';
import { enforcedKeyOf, type TableColumn } from '../../../sql/keys.ts';
import { partsOf } from '../../../sql/query/expression.ts';
import { fieldsOf } from '../../../sql/query/lineage.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import type { Column } from '../../../sql/schema.ts';
import { type Category, categoriesAmong, sampleCategories } from '../categories.ts';
import { Figure } from '../figure.ts';
import { MAX_SQL_CHARS, passColumns, type Subject } from '../subject.ts';
import { type Candidate, candidatesFor, type Lookup, lookupSource, type Place } from './reach.ts';
import { conditionSql, selectFrom, type WhyQuery } from './read-query.ts';

interface Context {
  view: DatabaseView;
  query: WhyQuery;
  signal?: AbortSignal;
}

/** A plain query's figure, with the dimensions by which its change can be broken down. */
export async function querySubject(view: DatabaseView, query: WhyQuery, signal?: AbortSignal): Promise<Subject> {
  const context = { view, query, signal };
  const { figure, time, conditions, periods } = query;
  const { measures } = new Figure(figure.components);
  const candidates = candidatesFor(query, view.schema, view.personal);
  let dimensions = await safelyJoined(context, categoriesAmong(candidates, await sample(context, candidates)));
  for (const measure of measures.filter(({ aggregate }) => aggregate === 'count_distinct'))
    dimensions = await belongingTo(context, measure, dimensions);

  const testsOnly = ({ field }: Candidate, condition: Expression) => {
    const [only, another] = fieldsOf(condition);
    return field && only === field && !another && !partsOf(condition).some((part) => 'query' in part);
  };
  const testsOf = (dimension: Candidate) => conditions.filter((condition) => testsOnly(dimension, condition));
  const tested = dimensions.filter((dimension) => testsOf(dimension).length > 0);
  const day = `${view.metrics.layer.periods.startSql('day', time.sql)} AS day_`;
  const measuresSql = (some: Measure[], period: Period) =>
    rowsSql(context, dimensions, [day, ...some.map(({ sql }, at) => `${sql} AS v${at}`)], period);
  return {
    label: figure.label,
    components: figure.components,
    dimensions,
    hasConditions: true,
    tested,
    searchedSql: measuresSql(measures, periods[1]),
    rowsSql: (_, some, period) => measuresSql(some, period),
    widerRowsSql(_, period) {
      const tests = tested.map(testsOf);
      const others = conditions.filter((condition) => !tests.flat().includes(condition));
      const passes = passColumns(tests.map((all) => all.map(conditionSql)));
      return rowsSql({ view, query: { ...query, conditions: others } }, dimensions, passes, period);
    },
  };
}

/**
 * The query's rows in a period, with a column for each dimension and each item. Every item ends in `AS name`.
 *
 *     SELECT t1.c1 AS g0, r.v0 FROM (SELECT o.total AS v0, o.store_id AS c0 FROM orders o WHERE …) AS r
 *     LEFT JOIN (SELECT id AS c0, region AS c1 FROM stores) AS t1 ON t1.c0 = r.c0
 */
function rowsSql({ view, query }: Context, dimensions: Candidate[], items: string[], period: Period): string {
  const { schema, metrics } = view;
  const own: string[] = [];
  const replacements = [...query.time.replacements];
  const joins = new Map<Lookup, { alias: string; key: string; columns: Column[] }>();
  const placeIn = <Item>(list: Item[], item: Item) => (list.includes(item) ? list.indexOf(item) : list.push(item) - 1);
  function sqlFor(place: Place): string {
    if ('own' in place) {
      replacements.push(...place.own.replacements);
      return `r.c${placeIn(own, place.own.sql)}`;
    }
    const { lookup, column } = place;
    const key = sqlFor(lookup.from);
    const join = joins.get(lookup) ?? { alias: `t${joins.size + 1}`, key, columns: [lookup.to.column] };
    joins.set(lookup, join);
    return `${join.alias}.c${placeIn(join.columns, column)}`;
  }
  const groups = dimensions.map(({ place }, at) => `${sqlFor(place)} AS g${at}`);
  const numbered = (values: string[]) => values.map((sql, at) => `${sql} AS c${at}`);
  const where = [...query.conditions.map(conditionSql), ...periodSql(metrics.layer, query.time.sql, period)];
  const from = [
    `(${selectFrom(query, [...items, ...numbered(own)], where, replacements)}) AS r`,
    ...Array.from(joins, ([{ to }, { alias, key, columns }]) => {
      const values = numbered(columns.map(({ name }) => spellName(name, schema.dialect)));
      return `LEFT JOIN (${select(values, { from: lookupSource(to.table, schema) })}) AS ${alias} ON ${alias}.c0 = ${key}`;
    }),
  ];
  return select([...groups, ...items.map((item) => `r.${item.split(' ').at(-1)}`)], { from: from.join(' ') });
}

/** A stored column is sampled in its table, which needs no join, and any other value among the query's rows. */
async function sample(context: Context, candidates: Candidate[]) {
  const { view, query, signal } = context;
  const sampled = new Map<Candidate, Category | undefined>();
  for (const [table, some] of Map.groupBy(candidates, ({ stored }) => stored?.table)) {
    const items = some.map(
      ({ stored }, at) => `${spellName(stored?.column.name ?? '', view.schema.dialect)} AS d${at}`,
    );
    const sql = table
      ? select(items, { from: lookupSource(table, view.schema) })
      : rowsSql(context, some, [], { from: query.periods[0].from, until: query.periods[1].until });
    const categories = await sampleCategories(view, sql, signal);
    for (const [at, candidate] of some.entries()) sampled.set(candidate, categories[at]);
  }
  return sampled;
}

/** The dimensions that are reached only through keys which find one row each, so that no join repeats a row. */
async function safelyJoined<Found extends Candidate>(context: Context, dimensions: Found[]): Promise<Found[]> {
  const isSafe = remembered((lookup: Lookup) => isUnique(context, lookup.to));
  const isReached = async (place: Place): Promise<boolean> =>
    'own' in place || ((await isReached(place.lookup.from)) && isSafe(place.lookup));
  const safe: Found[] = [];
  for (const dimension of dimensions) if (await isReached(dimension.place)) safe.push(dimension);
  return safe;
}

async function isUnique({ view, signal }: Context, { table, column }: TableColumn): Promise<boolean> {
  const enforced = [enforcedKeyOf(table), ...(table.uniqueKeys ?? [])];
  if (enforced.some(([only, another]) => only === column.name && another === undefined)) return true;
  const key = spellName(column.name, view.schema.dialect);
  const from = lookupSource(table, view.schema);
  const sql = `SELECT 1 FROM ${from} WHERE ${key} IS NOT NULL GROUP BY ${key} HAVING COUNT(*) > 1 LIMIT 1`;
  return (await view.run(sql, { signal })).rows.length === 0;
}

/**
 * For a count of different things: the dimensions in which each thing has one value within a period. A customer who
 * buys two products is in both products' segments, but has only one region.
 */
async function belongingTo<Found extends Candidate>(context: Context, { sql }: Measure, dimensions: Found[]) {
  if (dimensions.length === 0) return dimensions;
  const { view, query, signal } = context;
  const keys = dimensions.map((_, at) => `g${at}`);
  const counts = keys.map(
    (key) => `COUNT(DISTINCT ${key}) + MAX(CASE WHEN ${key} IS NULL THEN 1 ELSE 0 END) AS ${key}`,
  );
  const things = query.periods.map((period) => {
    const from = `(${rowsSql(context, dimensions, [`${sql} AS v0`], period)}) AS r`;
    const distinct = select(['v0', ...keys], { from, where: ['v0 IS NOT NULL'], isDistinct: true });
    return select(counts, { from: `(${distinct}) AS r`, groupBy: ['v0'] });
  });
  const most = select(
    keys.map((key) => `MAX(${key}) AS ${key}`),
    { from: `(${things.join(' UNION ALL ')}) AS r` },
  );
  const [row] = (await view.run(most, { signal, maxCharacters: MAX_SQL_CHARS })).rows;
  return dimensions.filter((_, at) => Number(row?.[at]?.text ?? 0) <= 1);
}
