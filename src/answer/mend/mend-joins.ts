import type { BoundQuery } from '../../sql/bind/bind-query.ts';
import { spellName } from '../../sql/dialect.ts';
import { type JoinStep, joinPaths } from '../../sql/join-path.ts';
import { conjunctsOf } from '../../sql/query/expression.ts';
import type { ColumnReference, Expression, Output, Scope, Source } from '../../sql/query/tree.ts';
import { after, fieldSql, type Replacement } from '../../sql/query/write-sql.ts';
import { type Column, type Schema, spellColumn, spellTable, type Table } from '../../sql/schema.ts';
import { covers } from '../../sql/statement.ts';

export function only<T>(candidates: T[]): T | undefined {
  return candidates.length === 1 ? candidates[0] : undefined;
}

export function columnOf(table: Table, name: string): Column | undefined {
  return table.columns.find((column) => column.name.toLowerCase() === name.toLowerCase());
}

export function tablesOf(sources: Source[]): Table[] {
  return sources.flatMap(({ table }) => table ?? []);
}

export function isFromStar({ expression }: Output): boolean {
  return expression.impliedSql !== undefined;
}

/**
 * Takes a column from `goal`, where foreign keys give one shortest way to it. The SELECT keeps each of its rows, once.
 *
 * A table with at most one row for each of them is added with LEFT JOIN, so that a row whose key is NULL stays. A table
 * with several would repeat them, so it can only serve a filter:
 *
 *     WHERE title = 'Tides'  →  WHERE EXISTS (SELECT 1 FROM book WHERE author.id = book.author_id AND book.title = 'Tides')
 */
export function reachColumn(query: BoundQuery, use: ColumnReference, goal: Table): Replacement[] | undefined {
  const { schema } = query;
  const { sources, clauses, where } = use.scope;
  const path = onlyPath(schema, sources, goal);
  if (!clauses.from || !path) return undefined;
  const column = spellColumn(goal, columnOf(goal, use.name)?.name ?? '', schema);

  if (path.every(leadsToOneRow)) {
    const hasStar = query.items(clauses.list).some((item) => query.text(item) === '*');
    const hasComma = sources.some(({ spans }) => query.word(spans.words.from) === ',');
    const owners = keepOwners(query, use.scope, path);
    if (hasStar || query.items(clauses.list).length === 0 || hasComma || !owners) return undefined;
    const joins = path.map((step) => `LEFT ${join(step, sources, schema)}`);
    return [[after(clauses.from), joins.join(' ')], ...owners, [use.span, column]];
  }

  const filter = conjunctsOf(where).find((conjunct) => selectsBy(conjunct, use));
  const isLoneFilter = query.names.every(
    (other) =>
      other.span === use.span ||
      (!covers(filter?.span, other.span) && (other.kind === 'alias' || other.resolution !== 'missing')),
  );
  const [first, ...rest] = path;
  if (!filter || !first || !isLoneFilter) return undefined;
  const tables = [spellTable(first.to, schema), ...rest.map((step) => join(step, sources, schema))].join(' ');
  const test = query.text(filter.span, [[use.span, column]]);
  return [[filter.span, `EXISTS (SELECT 1 FROM ${tables} WHERE ${condition(first, sources, schema)} AND (${test}))`]];
}

/** With such a test, a row passes if any related row does. With `<>` or IS NULL, "none of them" may be meant instead. */
function selectsBy(test: Expression, column: ColumnReference): boolean {
  return test.kind === 'comparison' && test.left === column && !test.isNegated && !/^(is|matches)$/.test(test.operator);
}

/**
 * Replaces an ON that names a column which does not exist, where foreign keys give one shortest way:
 *
 *     JOIN book ON book.writer = author.id  →  JOIN book ON author.id = book.author_id
 */
export function rejoin(query: BoundQuery, { scope }: ColumnReference, own: Source): Replacement[] | undefined {
  const { schema } = query;
  const { sources } = scope;
  const { words, source, whole } = own.spans;
  const path = own.table && onlyPath(schema, sources.slice(0, sources.indexOf(own)), own.table);
  const last = path?.at(-1);
  if (!path || !last || own.conditions.length > 1) return undefined;
  const bridges = path.slice(0, -1);
  const isTaken = bridges.some(({ to }) => tablesOf(sources).includes(to));
  const owners = keepOwners(query, scope, bridges);
  if (isTaken || !owners || (bridges.length > 0 && !(own.join === 'inner' && pairsOnce(path)))) return undefined;
  const ownJoin = `${query.text(words)} ${query.text(source)} ON ${condition(last, sources, schema)}`;
  const joins = [...bridges.map((step) => join(step, sources, schema)), ownJoin];
  return [[whole, joins.join(' ')], ...owners.filter(([span]) => !covers(whole, span))];
}

function onlyPath(schema: Schema, sources: Source[], goal: Table): JoinStep[] | undefined {
  return only(joinPaths(schema, tablesOf(sources), goal));
}

/**
 * Whether a join by `=` on these columns finds at most one row of the table. A foreign key to them is no proof of that:
 * SQLite, MySQL and dbt all let one refer to a column with repeated values.
 */
function coversKey({ primaryKey, uniqueKeys = [] }: Table, columns: string[]): boolean {
  const lower = columns.map((name) => name.toLowerCase());
  return [primaryKey, ...uniqueKeys].some(
    (key) => key.length > 0 && key.every((name) => lower.includes(name.toLowerCase())),
  );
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
    `${sources.find((source) => source.table === table)?.name?.text ?? spellTable(table, schema)}.${spellName(name, schema.dialect)}`;
  return pairs.map(([a, b]) => `${column(from, a)} = ${column(to, b)}`).join(' AND ');
}

/**
 * Qualifies each bare column name that a newly joined table also has, so that it keeps its meaning: `name` →
 * `author.name`. Returns undefined where that is impossible, as for an alias or an outer query's column, which the new
 * table's column would replace without an error.
 */
function keepOwners(query: BoundQuery, scope: Scope, added: JoinStep[]): Replacement[] | undefined {
  const isTaken = (name: string) => added.some(({ to }) => columnOf(to, name));
  const replacements: Replacement[] = [];
  for (const use of query.names.filter(({ span }) => covers(scope.span, span))) {
    if (use.kind === 'alias') {
      if (use.output.alias && isTaken(use.output.name)) return undefined;
    } else if (!use.qualifier && isTaken(use.name) && /^(found|unknown)$/.test(use.resolution)) {
      const { field } = use;
      const isShared = use.scope.sources.some(({ fields }) =>
        fields.some((one) => one.isMerged && one.name === field?.name),
      );
      if (field?.source.scope !== use.scope || !field.source.name || isShared) return undefined;
      if (use.scope === scope) replacements.push([use.span, fieldSql(field)]);
    }
  }
  return replacements;
}
