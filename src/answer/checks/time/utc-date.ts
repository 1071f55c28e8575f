import { TIME_UNITS } from '../../../core/calendar.ts';
import { UTC } from '../../../core/time.ts';
import { isCall, isOperation, textOf } from '../../../sql/query/expression.ts';
import { isClock, timeFormOf } from '../../../sql/query/times.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import type { Finding, Subject } from '../check.ts';

/** The clock tells the reporting zone's date, but a query can ask for UTC's by name, which for part of each day differs. */
export function* utcDate({ query, today: { date, timeZone } }: Subject): Iterable<Finding> {
  const inUtc = new Date().toISOString().slice(0, 10);
  if (timeZone === UTC || date === inUtc || !query.expressions.some(readsUtcDate)) return;
  yield {
    kind: 'utc-date',
    warning: `This takes today's date in UTC, but in ${timeZone} it is ${date}, so the period may be a day out.`,
    advice: `The date in UTC differs from today's, which is ${date}. Unless the question asks for UTC, use CURRENT_DATE.`,
  };
}

/** A span that ends now, such as the last 24 hours, is the same in every zone, so the UTC clock alone is no fault. */
function readsUtcDate(expression: Expression): boolean {
  const isUtcClock = (value: Expression) => {
    const [clock, zone] = isOperation(value, 'at time zone') ? value.operands : [];
    return (
      isCall(value, 'utc_timestamp') || (clock !== undefined && isClock(clock) && textOf(zone)?.toUpperCase() === UTC)
    );
  };
  if (isCall(expression, 'utc_date')) return true;
  const form = expression.operands.some(isUtcClock) ? timeFormOf(expression) : undefined;
  return form?.kind === 'period' && TIME_UNITS.indexOf(form.unit) >= TIME_UNITS.indexOf('day');
}
