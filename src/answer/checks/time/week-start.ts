import { WEEKDAYS } from '../../../core/time.ts';
import { isCall, partsOf, textOf } from '../../../sql/query/expression.ts';
import { operandSql } from '../../../sql/query/write-sql.ts';
import type { Finding, Subject } from '../check.ts';

/** Finds weeks that start on Monday, as the engines cut them, in a database whose weeks start on another day. */
export function* weekStart({ view, query, question }: Subject): Iterable<Finding> {
  const day = WEEKDAYS[view.calendar.firstWeekday - 1];
  if (view.calendar.firstWeekday === 1 || /\b(monday|iso)\b/i.test(question)) return;
  // A time that is moved before it is cut is taken to have been moved to the right day.
  const cuts = query.expressions
    .filter((part) => isCall(part, 'date_trunc', 'datetrunc'))
    .flatMap(({ args: [unit, time], span }) => {
      const isMoved = time && partsOf(time).some(({ kind }) => kind === 'operation' || kind === 'interval');
      return time && !isMoved && /^weeks?$/i.test(textOf(unit) ?? '') ? { span, time } : [];
    });
  if (cuts.length === 0) return;
  const { periods } = view.metrics.layer;
  yield {
    kind: 'week-start',
    warning: `The weeks here start on Monday, though this database's start on ${day}.`,
    other: {
      label: `Start weeks on ${day}`,
      replacements: cuts.map(({ span, time }) => [span, periods.startSql('week', operandSql(time))]),
      fix: `The weeks were made to start on ${day}.`,
    },
  };
}
