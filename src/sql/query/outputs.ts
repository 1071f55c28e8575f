import { timeUnitNamed } from '../../core/calendar.ts';
import { searchWords } from '../../core/words.ts';
import type { BoundQuery } from '../bind/bind-query.ts';
import { wordSet } from '../dialect.ts';
import { isNamedAsId, type TableColumn } from '../keys.ts';
import type { NumberKind, QueryResult } from '../result.ts';
import { isOperation } from './expression.ts';
import { orderOf, originOf, resolved } from './lineage.ts';
import { looksLikeTime, timeFormOf } from './times.ts';
import type { Expression, Output, Scope } from './tree.ts';

const TOTALS = wordSet('count count_if countif approx_count_distinct sum total');
const RANKS = wordSet('row_number rank dense_rank ntile');
/** These give the same kind of number as their first argument. */
const KEEPS_KIND = wordSet(`min max avg mean median mode any_value first last arg_min arg_max min_by max_by lag lead
  first_value last_value nth_value coalesce ifnull nvl nullif round abs floor ceil ceiling`);

/** A query's result, with what the query itself says about its columns and the order of its rows. */
export function describeResult(result: QueryResult, { root }: BoundQuery): QueryResult {
  const kinds = outputsOf(result, root).map((output) => (output && kindOf(output.expression)) ?? null);
  return { ...result, kinds, isSorted: orderOf(root).length > 0 };
}

/** For each of a result's columns, the query's output that gave it, where that is certain. */
export function outputsOf({ columns }: QueryResult, { outputs, hasUnknownOutputs }: Scope): (Output | undefined)[] {
  const areInPlace = !hasUnknownOutputs && outputs.length === columns.length;
  return columns.map((name, at) => {
    const output = areInPlace ? outputs[at] : undefined;
    // Engines differ in where a star puts the columns of USING.
    const isMoved = output?.expression.impliedSql && output.name.toLowerCase() !== name.toLowerCase();
    return isMoved ? undefined : output;
  });
}

/** `known` keeps the work linear where each CTE uses a column of the last one twice. */
function kindOf(written: Expression, known = new Map<Expression, NumberKind | undefined>()): NumberKind | undefined {
  const expression = resolved(written);
  if (!known.has(expression))
    known.set(
      expression,
      ownKind(expression, (part) => kindOf(part, known)),
    );
  return known.get(expression);
}

function ownKind(
  expression: Expression,
  kindOfPart: (part: Expression) => NumberKind | undefined,
): NumberKind | undefined {
  const form = timeFormOf(expression);
  // The days or hours of anything else may be a length of time.
  if (form) return form.of.kind === 'column' || looksLikeTime(form.of) ? 'calendar' : undefined;
  const shared = (parts: Expression[]) => {
    const kinds = new Set(parts.filter((part) => part.kind !== 'literal').map(kindOfPart));
    return kinds.size === 1 ? [...kinds][0] : undefined;
  };
  switch (expression.kind) {
    case 'column': {
      const origin = originOf(expression);
      return origin && isIdentifier(origin) ? 'code' : undefined;
    }
    case 'call':
      if (TOTALS.has(expression.name)) return 'quantity';
      if (RANKS.has(expression.name)) return 'code';
      return KEEPS_KIND.has(expression.name) ? shared(expression.args.slice(0, 1)) : undefined;
    case 'cast':
      return kindOfPart(expression.operand);
    case 'operation':
      return isOperation(expression, '+', '-', '*', '/') && expression.operands.map(kindOfPart).includes('quantity')
        ? 'quantity'
        : undefined;
    case 'case':
      return shared([...expression.branches.map(({ result }) => result), expression.otherwise ?? []].flat());
    case 'combined':
      return shared(expression.parts);
    case 'subquery':
      return shared(expression.query.outputs.map((output) => output.expression));
    default:
      return undefined;
  }
}

/** A key may also be a year or a date, and a part of a longer key may be any kind of number. */
function isIdentifier({ table, column }: TableColumn): boolean {
  const keys = [table.primaryKey, ...table.foreignKeys.map(({ columns }) => columns)];
  const isKey = keys.some((key) => key.length === 1 && key[0] === column.name);
  const isTime = searchWords(column.name).some((word) => word === 'date' || timeUnitNamed(word));
  return !isTime && (isKey || isNamedAsId(column));
}
