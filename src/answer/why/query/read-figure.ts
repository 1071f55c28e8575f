import { type Components, formulaComponents, measureComponents } from '../../../metrics/components.ts';
import { metricError } from '../../../metrics/language/calls.ts';
import { aggregation } from '../../../metrics/read/measures.ts';
import { entityOf } from '../../../sql/keys.ts';
import { ancestorsOf, isCall, isOperation, partsOf } from '../../../sql/query/expression.ts';
import { grainOf } from '../../../sql/query/grain.ts';
import { originOf } from '../../../sql/query/lineage.ts';
import type { Call, Expression, Output, Scope } from '../../../sql/query/tree.ts';
import { operandSql, type Replacement, sqlOf } from '../../../sql/query/write-sql.ts';
import type { Schema } from '../../../sql/schema.ts';
import { columnLabel, rowsLabel, spokenName } from '../../labels.ts';

/** The one figure that a query works out. The SQL of its measures is over the query's joined rows. */
export interface QueryFigure {
  expression: Expression;
  label: string;
  components: Components;
  /** The figure as an item of a select list. Its divisions keep their fractions, as those of `components` do. */
  itemSql: string;
}

const isAggregate = (part: Expression): part is Call => part.kind === 'call' && part.isAggregate;

/** Throws a `QueryError` unless the scope has one figure, whose change can be divided among segments. */
export function readFigure(scope: Scope, schema: Schema): QueryFigure {
  const [output, another] = scope.outputs.filter(({ expression }) => partsOf(expression).some(isAggregate));
  if (!output || another) {
    throw metricError(
      'To explain a change, the query must work out exactly one figure, as in SELECT SUM(amount) FROM orders. Do not give each period its own column.',
    );
  }
  const { expression, alias } = output;
  const components = formulaComponents(expression, componentsOfPart);
  if (!components) {
    throw metricError(
      `${sqlOf(expression)} is not a sum, a count, an average or a ratio of those, so its change cannot be divided among segments.`,
    );
  }
  const label = labelOf(output, schema);
  const itemSql = `${sqlOf(expression, withFractions(expression))}${alias ? ` AS ${alias.text}` : ''}`;
  return { expression, components, itemSql, label: label.charAt(0).toUpperCase() + label.slice(1) };
}

function componentsOfPart(part: Expression): Components | undefined {
  // Rounding is for display, and the parts of a change are worked out without it.
  if (isCall(part, 'round')) return formulaComponents(part.args[0], componentsOfPart);
  if (!isAggregate(part) || part.window || part.args.length > 1) return undefined;
  const { name, args, isDistinct, filter } = part;
  const [argument] = args;
  const where = (sql: string) => (filter ? `CASE WHEN ${sqlOf(filter)} THEN ${sql} END` : sql);
  const of = (aggregate: string, sql: string) =>
    measureComponents({ model: '', filters: [], ...aggregation(aggregate, where(sql)) });
  if (name === 'count') {
    const isEveryRow = !argument || (argument.kind === 'row' && !argument.source);
    if (isEveryRow || argument.kind === 'row') return isEveryRow && !isDistinct ? of('count', '1') : undefined;
    return of(isDistinct ? 'count_distinct' : 'count', operandSql(argument));
  }
  if (!argument || isDistinct || /^(interval|date|timestamp|time|list)$/.test(argument.type)) return undefined;
  const sql = operandSql(argument);
  const flag = `CASE WHEN ${sql} THEN 1 WHEN NOT ${sql} THEN 0 END`;
  if (/^count_?if$/.test(name)) return of('sum', flag);
  // Where types are loose, a column that is declared as a boolean may hold any number.
  const isFlag =
    argument.type === 'boolean' && argument.scope.statement.dialect.hasStrictTypes && !isStoredNumber(argument);
  const value = isFlag ? flag : sql;
  if (name === 'sum' || name === 'total') return of('sum', value);
  return name === 'avg' || name === 'mean' ? of('average', value) : undefined;
}

/** MySQL's booleans are small integers. */
function isStoredNumber(value: Expression): boolean {
  return /int/i.test(originOf(value)?.column.type ?? '');
}

function withFractions(figure: Expression): Replacement[] {
  if (!figure.scope.statement.dialect.divisionIsInteger) return [];
  return partsOf(figure).flatMap((part): Replacement[] => {
    const [top, bottom] = part.operands;
    if (!top || !bottom || !isOperation(part, '/') || ancestorsOf(part).some(isAggregate)) return [];
    return [[{ from: top.outerSpan.to, to: bottom.outerSpan.from }, '* 1.0 /']];
  });
}

/** The figure's alias in words, or else words for a simple aggregate. */
function labelOf({ alias, name, expression }: Output, schema: Schema): string {
  if (alias && name.length > 1) return spokenName(name);
  if (!isAggregate(expression) || expression.filter) return 'the figure';
  const origin = originOf(expression.args[0]);
  if (expression.name !== 'count') {
    const kind = /avg|mean/.test(expression.name) ? 'average' : 'total';
    return origin ? `${kind} ${columnLabel(origin)}`.replace(/^total (?=total\b)/, '') : 'the figure';
  }
  const [only, another] = grainOf(expression.scope);
  const ofRows = expression.args[0]?.kind === 'row' && !another ? only?.table : undefined;
  const counted = expression.isDistinct && origin ? entityOf(schema, origin) : ofRows;
  return counted ? `number of ${rowsLabel(counted)}` : 'the count';
}
