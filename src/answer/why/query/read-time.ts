import { readWallTime, startOf, type WallTime } from '../../../core/calendar.ts';
import { DAY_MS } from '../../../core/time.ts';
import { metricError } from '../../../metrics/language/calls.ts';
import type { Comparison } from '../../../metrics/language/comparison.ts';
import { conjunctsOf, isNumeric, partsOf, textOf } from '../../../sql/query/expression.ts';
import { grainOf, rowsOf } from '../../../sql/query/grain.ts';
import { fieldsOf, originOf } from '../../../sql/query/lineage.ts';
import { type Limited, periodsOf } from '../../../sql/query/periods.ts';
import { constantTime, timeFormOf } from '../../../sql/query/times.ts';
import type { Expression, Field, Scope } from '../../../sql/query/tree.ts';
import { type Carried, carry, carryField, fieldSql, operandSql, sqlOf } from '../../../sql/query/write-sql.ts';
import { columnLabel, periodLabel, rowLabel, spokenName } from '../../labels.ts';

/** The time by which a query's rows fall into the periods. */
export interface QueryTime extends Carried {
  field: Field;
  /** As in "each invoice's issue date". */
  label: string;
  /** The conditions of the WHERE clause that only restate the periods. The mark's periods take their place. */
  restated: Expression[];
  /** Nothing in the query names it, and it belongs to another table than the one whose rows are added up. */
  isGuessed: boolean;
}

/** A time that a query might mean, and how the query writes it, if it does. */
type Candidate = { field: Field; written?: Expression };

/** Dates that describe a row, and do not tell when it happened. */
const NOT_AN_EVENT = /update|modif|load|sync|delet|birth|born|dob|expir|due|deadline/i;

/**
 * The time is the one that the query groups by or limits to the periods. Failing that, it is the one date of the rows.
 * Throws a `QueryError` where that is not clear.
 */
export function readTime(scope: Scope, figure: Expression, periods: Comparison, now: WallTime): QueryTime {
  const limitsIn = (conditions: Expression[]) => periodsOf(conditions, (constant) => constantTime(constant, now));
  const comparisonsIn = (expression: Expression) => partsOf(expression).filter(({ kind }) => kind === 'comparison');
  const eachLimitIn = (expression: Expression) => comparisonsIn(expression).flatMap((one) => limitsIn([one]));
  const candidatesOf = (limits: Limited[]) => limits.flatMap(({ conditions: [first] }) => candidateOf(first?.left));
  const { leaves, conditions } = rowsOf(scope);
  const all = conditions.map(({ expression }) => expression);
  const restating = (some: Expression[]) => limitsIn(some).filter((limit) => restates(limit, periods));

  const grain = grainOf(scope);
  const isOwn = ({ field }: Candidate) => grain.includes(field.source);
  const grouped = scope.groups.filter((group) => timeFormOf(group)?.kind === 'period' || isDated(group));
  const limited = candidatesOf(restating(all));
  const tested = candidatesOf(all.flatMap(eachLimitIn));
  const events = leaves.flatMap(({ fields }) => fields.filter(isEventDate)).map((field): Candidate => ({ field }));
  const named = grouped.flatMap(candidateOf);
  const choices = [
    limited.filter(({ field }) => named.some((one) => one.field === field)),
    limited.filter(isOwn),
    limited,
    named,
    tested.filter(isOwn),
    events.filter(isOwn),
    tested,
    events,
  ];
  const best = choices.find(({ length }) => length > 0) ?? [];
  const [chosen] = best;
  const fields = [...new Set(best.map(({ field }) => field))];
  if (!chosen || fields.length > 1) {
    const which = chosen
      ? `It is not clear which date puts a row in a period: ${fields.map(fieldSql).join(' or ')}. Limit one of them`
      : 'The query has no date that puts its rows in a period. Join the table that has one, and limit that date';
    throw metricError(`${which} to the two periods with WHERE.`);
  }

  const { field } = chosen;
  const stored = field.output ? originOf(field.output.expression)?.field : field;
  const isOnTime = ({ subject }: Limited) => fieldsOf(subject).some((one) => one === field || one === stored);
  if (eachLimitIn(figure).some(isOnTime))
    throw metricError(
      'The figure must not choose a period itself. Write it once, and it is worked out for each period.',
    );
  const restated: Expression[] = restating(conjunctsOf(scope.where))
    .filter(isOnTime)
    .flatMap((limit) => limit.conditions);
  const others = conditionsUnder(scope).filter((condition) => !restated.includes(condition));
  const end = Math.min(periods[1].until, startOf('day', now));
  const cut = limitsIn(others).find((limit) => isOnTime(limit) && (limit.from > periods[0].from || limit.until < end));
  if (cut) {
    throw metricError(
      `The query keeps only rows ${periodLabel(cut)}, which is not all of both periods. Widen or remove ${cut.conditions.map((one) => sqlOf(one)).join(' AND ')}.`,
    );
  }
  const form = field.output && timeFormOf(field.output.expression);
  const unit = form?.kind === 'period' ? form.unit : 'day';
  const ends = [periods[0].from, periods[0].until, periods[1].from, end];
  if (ends.some((time) => startOf(unit, time) !== time)) {
    throw metricError(
      `The query first adds its rows up by ${unit}, and the periods are not made of whole ${unit}s that are over. Add up the rows themselves, in one SELECT.`,
    );
  }
  const isGuessed = !isOwn(chosen) && (best === events || best === tested);
  return { ...timeSql(chosen, scope), field, label: labelOf(field), restated, isGuessed };
}

/** Whether a limit starts where one of the periods does, or ends with the later one. */
function restates({ from, until }: Limited, [before, after]: Comparison): boolean {
  const isNear = (a: WallTime, b: WallTime) => Math.abs(a - b) <= DAY_MS;
  const endsWithThem = isNear(until, after.until);
  const startsWithThem = isNear(from, before.from) || isNear(from, after.from);
  return startsWithThem || (endsWithThem && Number.isFinite(from));
}

/** The conditions on a scope's rows, with those inside the subqueries that it reads. */
function conditionsUnder(scope: Scope): Expression[] {
  const { leaves, conditions } = rowsOf(scope);
  const inner = [...scope.arms, ...leaves.flatMap(({ query }) => query ?? [])];
  return [...conditions.map(({ expression }) => expression), ...inner.flatMap(conditionsUnder)];
}

function isDated(value: Expression): boolean {
  return value.type === 'date' || value.type === 'timestamp';
}

function isEventDate({ type, name }: Field): boolean {
  const isNamed = (type === 'text' || type === 'unknown') && /(^|_)(date|timestamp|at|on)$|^date_/i.test(name);
  return (type === 'date' || type === 'timestamp' || isNamed) && !NOT_AN_EVENT.test(name);
}

function candidateOf(value: Expression | undefined): Candidate[] {
  const written = value && uncut(value);
  const [field] = written && !isNumeric(written.type) ? fieldsOf(written) : [];
  return field ? [{ field, written }] : [];
}

/** The time inside whatever cuts it to a month or the like. A change of zone stays. */
function uncut(value: Expression): Expression {
  if (value.kind === 'alias') return uncut(value.output.expression);
  const inner = timeFormOf(value) && value.operands.find((operand) => fieldsOf(operand).length > 0);
  return inner ? uncut(inner) : value;
}

function timeSql({ field, written }: Candidate, scope: Scope): Carried {
  // A CTE may have cut the time to a month, so the time from before that is read.
  const isPassedOn = written?.kind === 'column' && written.field !== field && timeFormOf(written);
  if (!written || isPassedOn) return carryField(field, scope);
  const time = carry(operandSql(written), 'askrows_time', written.scope, scope);
  const { parent } = written;
  const isMonth = (bound: Expression) => readWallTime(textOf(bound) ?? '')?.unit === 'month';
  const mayHoldMonths = !isDated(written) && parent?.kind === 'comparison' && parent.right.some(isMonth);
  // A text such as '2026-03' stands for the first day of its month.
  const firstDay = `substr(${scope.statement.dialect.concat([time.sql, "'-01'"])}, 1, 10)`;
  return mayHoldMonths ? { ...time, sql: firstDay } : time;
}

function labelOf(field: Field): string {
  const { column, output, source } = field;
  const stored = column && source.table ? { table: source.table, column } : output && originOf(output.expression);
  return stored ? `each ${rowLabel(stored.table)}'s ${columnLabel(stored)}` : `the ${spokenName(field.name)}`;
}
