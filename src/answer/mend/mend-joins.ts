import { spellName } from '../../sql/dialect.ts';
import { type JoinStep, joinPaths } from '../../sql/join-path.ts';
import type { Query, Source } from '../../sql/query.ts';
import { type Schema, spellColumn, spellTable, type Table } from '../../sql/schema.ts';
import { contains, type Span } from '../../sql/statement.ts';
import { type ColumnUse, columnOf, only } from './column-uses.ts';

export type Replacements = [Span, string][];

/** With these, a row passes if any related row does. With `<>` or IS NULL, "none of them" may be meant instead. */
const SELECTS = /^(=|<|>|like|ilike|in|between)$/;

/**
 * Takes a column from `goal`, where foreign keys give one shortest way to it. The SELECT keeps each of its rows, once.
 *
 * A table with at most one row for each of them is added with LEFT JOIN, so that a row whose key is NULL stays. A table
 * with several would repeat them, so it can only serve a filter:
 *
 *     WHERE title = 'Tides'  →  WHERE EXISTS (SELECT 1 FROM book WHERE author.id = book.author_id AND book.title = 'Tides')
 */
export function reachColumn(query: Query, use: ColumnUse, goal: Table, uses: ColumnUse[]): Replacements | undefined {
  const { schema } = query;
  const { from, list, where } = use.select;
  const path = onlyPath(schema, use.sources, goal);
  if (!from || !path) return undefined;
  const column = spellColumn(goal, columnOf(goal, use.name)?.name ?? '', schema);

  if (path.every(leadsToOneRow)) {
    const hasStar = query.items(list).some((item) => query.text(item) === '*');
    const hasComma = use.sources.some(({ words }) => query.word(words.from) === ',');
    const owners = keepOwners(use, path, uses);
    if (hasStar || hasComma || !owners) return undefined;
    const joins = path.map((step) => `LEFT ${join(step, use.sources, schema)}`);
    return [[{ from: from.to, to: from.to }, joins.join(' ')], ...owners, [use, column]];
  }

  const filter = query.conjuncts(where).find((conjunct) => conjunct.from === use.from);
  const operator = `${query.word(use.to)}${query.word(use.to + 1)}`;
  const isLoneFilter = uses.every(
    (other) => other === use || (!contains(filter, other.from) && other.resolution !== 'missing'),
  );
  const [first, ...rest] = path;
  if (!filter || !first || !isLoneFilter || !SELECTS.test(query.word(use.to)) || operator === '<>') return undefined;
  const tables = [spellTable(first.to, schema), ...rest.map((step) => join(step, use.sources, schema))].join(' ');
  const test = query.text(filter, [[use, column]]);
  return [[filter, `EXISTS (SELECT 1 FROM ${tables} WHERE ${condition(first, use.sources, schema)} AND (${test}))`]];
}

/**
 * Replaces an ON that names a column which does not exist, where foreign keys give one shortest way:
 *
 *     JOIN book ON book.writer = author.id  →  JOIN book ON author.id = book.author_id
 */
export function rejoin(query: Query, use: ColumnUse, own: Source, uses: ColumnUse[]): Replacements | undefined {
  const { schema } = query;
  const path = own.stored && onlyPath(schema, use.sources.slice(0, use.sources.indexOf(own)), own.stored);
  const last = path?.at(-1);
  if (!own.on || !path || !last || query.conjuncts(own.on).length > 1) return undefined;
  const bridges = path.slice(0, -1);
  const isTaken = bridges.some(({ to }) => use.sources.some(({ stored }) => stored === to));
  const owners = keepOwners(use, bridges, uses);
  if (isTaken || !owners || (bridges.length > 0 && !(own.isInner && pairsOnce(path)))) return undefined;
  const ownJoin = `${query.text(own.words)} ${query.text(own.source)} ON ${condition(last, use.sources, schema)}`;
  const whole = [...bridges.map((step) => join(step, use.sources, schema)), ownJoin];
  return [[own.whole, whole.join(' ')], ...owners.filter(([{ from }]) => !contains(own.whole, from))];
}

function onlyPath(schema: Schema, sources: Source[], goal: Table): JoinStep[] | undefined {
  const starts = sources.flatMap(({ stored }) => stored ?? []);
  return only(joinPaths(schema, starts, goal));
}

/**
 * Whether these columns identify one row of the table. A foreign key to them is no proof of that: SQLite, MySQL and dbt
 * all let one refer to a column with repeated values.
 */
function coversKey({ primaryKey }: Table, columns: string[]): boolean {
  const lower = columns.map((name) => name.toLowerCase());
  return primaryKey.length > 0 && primaryKey.every((name) => lower.includes(name.toLowerCase()));
}

const fromColumns = ({ pairs }: JoinStep) => pairs.map(([from]) => from);
const toColumns = ({ pairs }: JoinStep) => pairs.map(([, to]) => to);
const leadsToOneRow = (step: JoinStep) => coversKey(step.to, toColumns(step));

/** Whether a row at one end of a path meets a row at the other end at most once, however many rows lie between. */
function pairsOnce(path: JoinStep[]): boolean {
  const [into, outOf, further] = path;
  const isLinkTable = into && outOf && !further && coversKey(into.to, [...toColumns(into), ...fromColumns(outOf)]);
  return isLinkTable || path.every(leadsToOneRow) || path.every((step) => coversKey(step.from, fromColumns(step)));
}

function join(step: JoinStep, sources: Source[], schema: Schema): string {
  return `JOIN ${spellTable(step.to, schema)} ON ${condition(step, sources, schema)}`;
}

function condition({ from, to, pairs }: JoinStep, sources: Source[], schema: Schema): string {
  const column = (table: Table, name: string) =>
    `${sources.find(({ stored }) => stored === table)?.name?.text ?? spellTable(table, schema)}.${spellName(name, schema.dialect)}`;
  return pairs.map(([a, b]) => `${column(from, a)} = ${column(to, b)}`).join(' AND ');
}

/**
 * Qualifies each bare column name that a newly joined table also has, so that it keeps its meaning: `name` →
 * `author.name`. Returns undefined where that is impossible, as for an alias or an outer query's column, which the new
 * table's column would replace without an error.
 */
function keepOwners({ select }: ColumnUse, added: JoinStep[], uses: ColumnUse[]): Replacements | undefined {
  const replacements: Replacements = [];
  for (const other of uses) {
    const isBare = contains(select.whole, other.from) && other.resolution === 'sound' && !other.qualifier;
    if (!isBare || !added.some(({ to }) => columnOf(to, other.name))) continue;
    const owner = only(other.sources.filter(({ stored }) => columnOf(stored, other.name)));
    if (!owner?.name) return undefined;
    if (other.select.whole.from === select.whole.from)
      replacements.push([other, `${owner.name.text}.${other.name.text}`]);
  }
  return replacements;
}
