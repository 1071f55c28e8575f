import type { BoundQuery } from '../../sql/bind/bind-query.ts';
import { wordSet } from '../../sql/dialect.ts';
import { enforcedKeyOf, identityOf } from '../../sql/keys.ts';
import { partsOf } from '../../sql/query/expression.ts';
import { hasAggregate, isSameValue, originOf, passesRows } from '../../sql/query/lineage.ts';
import { expressionsOf, isOptional } from '../../sql/query/scope.ts';
import type { Call as BoundCall, Expression, Field, Source } from '../../sql/query/tree.ts';
import { after, fieldSql, type Replacement } from '../../sql/query/write-sql.ts';
import type { Span } from '../../sql/statement.ts';
import { unquoted } from '../../sql/tokens.ts';
import type { Call } from '../parse/calls.ts';

/** How a query can be estimated from a sample of the rows that its maps read. */
export interface SamplePlan {
  /** The name of the table, or of the subquery, whose rows are drawn. */
  table: string;
  /** The first map, from whose place in the query those rows are found. */
  map: Call;
  /** How many different questions are asked of each row. */
  questions: number;
  /** The SQL of the values that tell the rows apart. */
  key: string[];
  /** For each column of the result that is a figure, its name. Undefined for those that say what a row is about. */
  figures: (string | undefined)[];
  /** The query for only the rows that pass `filter`, each of which stands for `weight` rows. */
  sqlFor(filter: string, weight: number, options?: { withoutLimit?: boolean }): string;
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
  if (!map || !perRow.every(isPlainMap) || !query.isComplete || root.hasUnknownOutputs) return undefined;

  const bound = query.expressions.filter(
    (part): part is BoundCall => part.kind === 'call' && perRow.some(({ from }) => from === part.span.from),
  );
  const inputs = bound.flatMap(({ args }) => args);
  const source = inputs
    .flatMap(partsOf)
    .flatMap((part) => (part.kind === 'column' ? (part.field?.source ?? []) : []))[0];
  // A CTE is bound once for each reader, so this also rules out one that is read twice.
  if (!source || bound.some(({ scope }) => scope !== source.scope) || !reachesRoot(source)) return undefined;
  if (source.hasUnknownFields || root.aggregates.length === 0 || root.isDistinct) return undefined;

  const identity = identityFields(source);
  const isIdentity = (value?: Expression) => identity?.length === 1 && originOf(value)?.field === identity[0];
  const addsUp = ({ name, isDistinct, args }: BoundCall) =>
    (COUNTS.has(name) || SUMS.has(name) || AVERAGES.has(name)) &&
    (!isDistinct || (name === 'count' && isIdentity(args[0])));
  // With a group for each row or each text, most groups would not be in the sample at all.
  const isEachRow = (group: Expression) => isIdentity(group) || inputs.some((input) => isSameValue(group, input));
  if (!root.aggregates.every(addsUp) || root.groups.some(isEachRow)) return undefined;

  const { where, from } = source.scope.clauses;
  const sqlFor: SamplePlan['sqlFor'] = (filter, weight, { withoutLimit } = {}) => {
    const filtered: Replacement[] = where
      ? around(where, `${filter} AND (`, ')')
      : [[after(from ?? source.spans.whole), `WHERE ${filter}`]];
    const scaled = root.aggregates
      .filter(({ name }) => !AVERAGES.has(name))
      .flatMap(({ name, span }) => around(span, COUNTS.has(name) ? 'ROUND(' : '(', `* ${weight.toFixed(9)})`));
    const unlimited: Replacement[] = withoutLimit && root.clauses.limit ? [[root.clauses.limit, '']] : [];
    return query.text(query.all, [...scaled, ...filtered, ...unlimited]);
  };
  const name = source.tableName ?? source.name;
  return {
    table: name ? unquoted(name) : 'the subquery',
    map,
    questions: new Set(perRow.map(({ ingredient }) => ingredient.question)).size,
    // The constant makes it a key of several parts, in which NULL is a value like any other.
    key: [...(identity ?? source.fields).map(fieldSql), "''"],
    figures: root.outputs.map(({ name, expression }) =>
      hasAggregate(expression) ? name || (expression.kind === 'call' ? expression.name : 'estimate') : undefined,
    ),
    sqlFor,
  };
}

/** Whether each row of the source goes on to the final SELECT, whatever becomes of its other rows. */
function reachesRoot(source: Source): boolean {
  const { scope } = source;
  if (source.join !== 'inner' || isOptional(source) || source.modifier) return false;
  if (!scope.reader) return scope.kind === 'select';
  const hasWindow = expressionsOf(scope).some((part) => part.kind === 'call' && part.window);
  return 'source' in scope.reader && passesRows(scope) && !hasWindow && reachesRoot(scope.reader.source);
}

/** The fields of a table's key. If a presumed key repeats, its rows are drawn together, which is still fair. */
function identityFields({ table, fields }: Source): Field[] | undefined {
  const declared = table ? enforcedKeyOf(table) : [];
  const names = declared.length > 0 ? declared : [table && identityOf(table)?.name];
  const found = fields.filter(({ column }) => column && names.includes(column.name));
  return found.length === names.length ? found : undefined;
}

function around(span: Span, opening: string, closing: string): Replacement[] {
  return [
    [{ from: span.from, to: span.from }, opening],
    [after(span), closing],
  ];
}
