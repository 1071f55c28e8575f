import { isCall, isOperation, numberOf } from '../../../sql/query/expression.ts';
import { originOf, originsOf, resolved } from '../../../sql/query/lineage.ts';
import { looksLikeTime } from '../../../sql/query/times.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import { sqlOf } from '../../../sql/query/write-sql.ts';
import { columnLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { nameOf, spelled } from '../probe-sql.ts';

/** Finds `a - b` and `a + 7` on dates, in an engine that takes a date for the number that its digits make. */
export async function* dateArithmetic(subject: Subject): AsyncIterable<Finding> {
  const { dayArithmetic } = subject.query.dialect;
  if (!dayArithmetic) return;
  for (const operation of subject.query.expressions.filter((part) => part.kind === 'operation')) {
    const [left, right] = operation.operands;
    if (!left || !right || !isOperation(operation, '+', '-') || !(await isDate(subject, left))) continue;
    const days = numberOf(right);
    const isMinus = operation.operator === '-';
    if (isMinus && (await isDate(subject, right))) {
      const inDays = dayArithmetic.between(sqlOf(right), sqlOf(left));
      yield notInDays(operation, 'subtracts dates as if they were plain numbers', inDays);
    } else if (days) {
      const inDays = dayArithmetic.add(sqlOf(left), isMinus ? -days : days);
      yield notInDays(operation, 'moves a date as if it were a plain number', inDays);
    }
  }
}

function notInDays(operation: Expression, fault: string, inDays: string): Finding {
  return {
    kind: 'date-arithmetic',
    warning: `This ${fault}, which does not count days.`,
    advice: `In ${operation.scope.statement.dialect.label}, ${sqlOf(operation)} does not count days. Use ${inDays}.`,
    other: { label: 'Count in days', replacements: [[operation.span, inDays]] },
  };
}

/** Whether a value is a whole date or time. A text column's name may say so, and then its first value must agree. */
async function isDate({ query, data }: Pick<Subject, 'query' | 'data'>, written: Expression): Promise<boolean> {
  const value = resolved(written);
  const [first] = value.operands;
  if (first && isCall(value, 'min', 'max', 'lag', 'lead', 'first_value', 'last_value', 'coalesce'))
    return isDate({ query, data }, first);
  if (value.kind === 'subquery' && value.query.outputs[0])
    return isDate({ query, data }, value.query.outputs[0].expression);
  if (value.kind === 'literal') return /^\d{4}-\d\d-\d\d/.test(value.value ?? '');
  const origin = originOf(value);
  if (!origin || (query.dialect.hasStrictTypes && value.type !== 'text'))
    return value.type === 'date' || value.type === 'timestamp';
  const { table, column } = spelled(query.schema, origin);
  const sample = looksLikeTime(value)
    ? await data.fact(`SELECT ${column} FROM ${table} WHERE ${column} IS NOT NULL LIMIT 1`)
    : undefined;
  return /^\d{4}-\d\d-\d\d/.test(sample?.rows[0]?.[0]?.text ?? '');
}

/** Finds a sum of single-precision numbers, in an engine that keeps only about seven digits of it. */
export function* singlePrecisionSum({ query }: Subject): Iterable<Finding> {
  if (!query.dialect.sumsInSinglePrecision) return;
  for (const call of query.expressions.filter((part) => isCall(part, 'sum'))) {
    const [argument] = call.args;
    const origins = argument && isSinglePrecision(argument) ? originsOf(argument) : [];
    const origin = origins.find(({ field }) => field.type === 'float');
    if (!argument || !origin) continue;
    yield {
      kind: 'imprecise-sum',
      warning: `The ${columnLabel(origin)} is stored with only about seven digits, and so is this total, which is therefore not exact.`,
      advice: `${nameOf(origin)} is a real, whose SUM loses digits. Cast it to double precision first.`,
      other: {
        label: 'Add up exactly',
        replacements: [[argument.span, `CAST(CAST(${sqlOf(argument)} AS text) AS double precision)`]],
        decimals: 2,
      },
    };
  }
}

/** Arithmetic with a number of any other type is done in double precision. */
function isSinglePrecision(written: Expression): boolean {
  const value = resolved(written);
  if (isOperation(value, '+', '-', '*')) return value.operands.every(isSinglePrecision);
  if (isCall(value, 'coalesce') || value.kind === 'case') return value.operands.some(isSinglePrecision);
  return /^(real|float4)$/i.test(originOf(value)?.column.type ?? '');
}
