import type { BoundQuery } from '../../sql/bind/bind-query.ts';
import { wordSet } from '../../sql/dialect.ts';
import { enforcedKeyOf, identityOf } from '../../sql/keys.ts';
import { ancestorsOf, isCall, isNumeric, isOperation, partsOf } from '../../sql/query/expression.ts';
import { grainOf } from '../../sql/query/grain.ts';
import { hasAggregate, inlined, inputsOf, isSameValue, originOf, passesRows } from '../../sql/query/lineage.ts';
import { clauseOf, expressionsOf, isOptional } from '../../sql/query/scope.ts';
import type { Call as BoundCall, Expression, Field, Scope, Source } from '../../sql/query/tree.ts';
import { after, fieldSql, operandSql, type Replacement } from '../../sql/query/write-sql.ts';
import type { Span } from '../../sql/statement.ts';
import { unquoted } from '../../sql/tokens.ts';
import { InputKey } from '../evaluate/answer-sql.ts';
import type { Call } from '../parse/calls.ts';

/** How a query can be estimated from a sample of the rows that its maps read. */
export interface SamplePlan {
  /** The name of the table, or of the subquery, whose rows are drawn. */
  table: string;
  /** Whether the maps' SELECT reads anything beside that table. */
  isJoined: boolean;
  /** The first map, from whose place in the query those rows are found. */
  map: Call;
  /** How many values the model reads for each row. */
  valuesPerRow: number;
  /** The SQL of a text that tells the rows apart. It is never NULL. */
  key: string;
  /** The SQL of what the result is grouped by, as far as that is known without a model. */
  groups: string[];
  /** For each column of the result, the figure that it holds. Undefined for those that say what a row is about. */
  figures: ({ name: string; isCount: boolean } | undefined)[];
  /** Whether a figure adds up stored amounts, of which a few may be far larger than the rest. */
  addsAmounts: boolean;
  /** The query for only the rows that pass `filter`, each of which stands for `weight` rows. */
  sqlFor(filter: string, weight: number): string;
}

const COUNTS = wordSet('count count_if countif');
const SUMS = wordSet('sum total');
const AVERAGES = wordSet('avg mean');

/**
 * A sample can stand for all the rows where the final SELECT only counts, adds up and averages them. Anything else,
 * such as a list, a greatest value or a count of distinct values, has no fair estimate, and gets no plan.
 */
export function planSample(query: BoundQuery, calls: Call[]): SamplePlan | undefined {
  const { root } = query;
  const perRow = calls.filter(({ ingredient }) => ingredient.kind !== 'qa');
  const [map] = perRow;
  const isPlainMap = ({ ingredient }: Call) => ingredient.kind === 'map' && ingredient.valueLimit === undefined;
  if (!map || !perRow.every(isPlainMap) || !query.isComplete) return undefined;

  const maps: Expression[] = query.expressions.filter(
    (part) => part.kind === 'call' && perRow.some(({ from }) => from === part.span.from),
  );
  const read = maps.flatMap(partsOf);
  const [source] = read.flatMap((part) => (part.kind === 'column' ? (part.field?.source ?? []) : []));
  // A CTE is bound once for each reader, so this also rules out one that is read twice.
  if (!source || source.hasUnknownFields || maps.some(({ scope }) => scope !== source.scope)) return undefined;
  const identity = identityFields(source);
  if (!reachesRoot(source, grainOf(source.scope)) || !onlyAddsUp(root, identity)) return undefined;

  const isJudged = (value: Expression) => inputsOf(value).some((part) => maps.includes(part));
  const labels = root.outputs.map(({ expression }) => expression).filter((output) => !hasAggregate(output));
  const isShown = (group: Expression) =>
    labels.some((label) => isSameValue(label, group) || (isJudged(label) && isJudged(group)));
  // The groups are counted before any call is paid for, which can be done only among the maps' own rows.
  const groups = root.groups.filter((group) => !isJudged(group)).map((group) => sqlIn(source.scope, group));
  if (!root.groups.every(isShown) || !groups.every((sql) => sql !== undefined)) return undefined;

  const name = source.tableName ?? source.name;
  const asked = perRow.map(({ ingredient: { question, stated, options }, inputs }) => [
    question,
    stated,
    options,
    inputs,
  ]);
  const isAmount = (part: Expression) => part.kind === 'column' && isNumeric(part.type) && originOf(part) !== undefined;
  return {
    table: name ? unquoted(name) : 'the subquery',
    isJoined: source.scope.sources.length > 1,
    map,
    valuesPerRow: new Set(asked.map((one) => JSON.stringify(one))).size,
    // The constant makes it a key of several parts, in which NULL is a value like any other.
    key: new InputKey([...(identity ?? source.fields).map(fieldSql), "''"], query.dialect).sql,
    groups,
    figures: root.outputs.map(({ name, expression }) => {
      const called = expression.kind === 'call' && expression.isAggregate ? expression.name : 'estimate';
      return hasAggregate(expression) ? { name: name || called, isCount: COUNTS.has(called) } : undefined;
    }),
    addsAmounts: root.aggregates.some((call) => !COUNTS.has(call.name) && call.args.flatMap(inputsOf).some(isAmount)),
    sqlFor: (filter, weight) => query.text(query.all, [...scaledUp(root, weight), ...filtered(source.scope, filter)]),
  };
}

/** Whether each row that the source's scope gives goes on to the final SELECT once, whatever becomes of the others. */
function reachesRoot(source: Source, grain: Source[]): boolean {
  const { scope } = source;
  const repeatsRows = grainOf(scope).some((leaf) => !grain.includes(leaf));
  if (source.join !== 'inner' || isOptional(source) || source.modifier || repeatsRows) return false;
  if (!scope.reader) return scope.kind === 'select';
  const hasWindow = expressionsOf(scope).some((part) => part.kind === 'call' && part.window);
  return 'source' in scope.reader && passesRows(scope) && !hasWindow && reachesRoot(scope.reader.source, grain);
}

/**
 * Whether the result shows figures, and each is arithmetic on counts, sums and averages. A choice that rests on such a
 * figure, as HAVING and CASE make, would pass off the luck of the draw as a finding.
 */
function onlyAddsUp(root: Scope, identity: Field[] | undefined): boolean {
  const countsRows = ({ name, args: [counted] }: BoundCall) =>
    name === 'count' && identity?.length === 1 && originOf(counted)?.field === identity[0];
  const addsUp = (call: BoundCall) => {
    const ofNumbers = call.args.every(({ type }) => isNumeric(type) || type === 'boolean' || type === 'unknown');
    const isKnown = COUNTS.has(call.name) || ((SUMS.has(call.name) || AVERAGES.has(call.name)) && ofNumbers);
    return isKnown && (!call.isDistinct || countsRows(call));
  };
  const isArithmetic = (part: Expression) =>
    isOperation(part, '+', '-', '*', '/') ||
    isCall(part, 'round', 'coalesce', 'ifnull', 'nullif', 'sum') ||
    (part.kind === 'cast' && (part.type === 'decimal' || part.type === 'float'));
  const shown = root.aggregates.filter((call) => clauseOf(call) === 'list');
  const hasOtherWindow = expressionsOf(root).some(
    (part) => part.kind === 'call' && part.window && !part.args.some(hasAggregate),
  );
  const chooses = root.having || root.qualify || root.isDistinct || root.distinctOn.length > 0 || root.limit?.offset;
  if (shown.length === 0 || root.hasUnknownOutputs || chooses || hasOtherWindow) return false;
  return root.aggregates.every(addsUp) && shown.flatMap(ancestorsOf).every(isArithmetic);
}

/** A value of a scope that reads `scope`, as it would be written there. Undefined if it needs a column from elsewhere. */
function sqlIn(scope: Scope, written: Expression): string | undefined {
  const value = inlined(written);
  if (value.scope === scope) return operandSql(value);
  if (value.kind === 'column') return undefined;
  const columns = partsOf(value).filter(({ kind }) => kind === 'column');
  const replacements = columns.flatMap((column): Replacement[] => {
    const sql = sqlIn(scope, column);
    return sql ? [[column.span, sql]] : [];
  });
  return replacements.length === columns.length ? operandSql(value, replacements) : undefined;
}

/** The fields of a table's key. If a presumed key repeats, its rows are drawn together, which is still fair. */
function identityFields({ table, fields }: Source): Field[] | undefined {
  const declared = table ? enforcedKeyOf(table) : [];
  const names = declared.length > 0 ? declared : [table && identityOf(table)?.name];
  const found = fields.filter(({ column }) => column && names.includes(column.name));
  return found.length === names.length ? found : undefined;
}

/**
 * Multiplies counts and sums by the weight. ROUND goes, as it would hide how much a figure varies. So does a LIMIT,
 * as the first rows may be first by chance, and only their margins beside the others' can show that.
 */
function scaledUp({ aggregates, clauses }: Scope, weight: number): Replacement[] {
  const scaled = aggregates
    .filter(({ name }) => !AVERAGES.has(name))
    .flatMap(({ span }) => around(span, '(', `* ${weight.toFixed(9)})`));
  const roundings = new Set(aggregates.flatMap(ancestorsOf).filter((part) => isCall(part, 'round')));
  const removed = [...roundings].flatMap(({ span, args: [value, decimals] }) => [
    { from: span.from, to: span.from + 1 },
    ...(value && decimals ? [{ from: value.outerSpan.to, to: decimals.outerSpan.to }] : []),
  ]);
  return [...scaled, ...[...removed, clauses.limit ?? []].flat().map((span): Replacement => [span, ''])];
}

function filtered({ clauses: { where, from }, span }: Scope, filter: string): Replacement[] {
  return where ? around(where, `${filter} AND (`, ')') : [[after(from ?? span), `WHERE ${filter}`]];
}

function around(span: Span, opening: string, closing: string): Replacement[] {
  return [
    [{ from: span.from, to: span.from }, opening],
    [after(span), closing],
  ];
}
