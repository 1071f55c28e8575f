import { askedPeriods, dayText, type Period, periodOf } from './asked-period.ts';
import type { Finding, Subject } from './check.ts';
import { spelled } from './missing-value.ts';

/** A weekend with a holiday on each side. */
const QUIET_DAYS = 4;
/** Where rows arrive at random, one gap in twenty is longer than three times the average. */
const QUIET_GAPS = 3;
/** Dates that describe a row, and do not record how far the data goes. */
const NOT_A_RECORD = /birth|born|dob|expir|due|deadline/i;

/** Gives no advice: a model told where the data ends would answer for another period. */
export async function* uncoveredPeriod(subject: Subject): AsyncIterable<Finding> {
  for (const block of subject.query.blocks) {
    for await (const [field, asked] of askedPeriods(subject, block)) {
      const { table, column } = spelled(subject, field);
      const from = `FROM ${table}`;
      const ends = await subject.probe(`SELECT (SELECT min(${column}) ${from}), (SELECT max(${column}) ${from})`);
      const [start, end] =
        ends?.rows[0]?.map((cell) => (cell?.text.includes('-') ? periodOf(cell.text) : undefined)) ?? [];
      if (!start || !end) continue;
      const held = { first: start.first, last: end.last };
      const range = `${field.column.name} in ${field.table.name} runs from ${dayText(held.first)} to ${dayText(held.last)}`;
      if (asked.last < held.first || asked.first > held.last) {
        yield { kind: 'uncovered-period', warning: `There is no data ${describe(asked)}: ${range}.` };
        continue;
      }

      // Days that have not come yet are not missing.
      const today = periodOf(subject.today.date)?.last ?? Infinity;
      const gaps = [held.first - asked.first, asked.last === Infinity ? 0 : Math.min(asked.last, today) - held.last];
      const missing = Math.max(0, ...gaps.filter(Number.isFinite));
      if (missing <= QUIET_DAYS || asked.last === Infinity || NOT_A_RECORD.test(field.column.name)) continue;
      const count = Number((await subject.probe(`SELECT count(DISTINCT ${column}) ${from}`))?.rows[0]?.[0]?.text);
      if (missing > (QUIET_GAPS * (held.last - held.first)) / Math.max(1, count - 1)) {
        yield {
          kind: 'partial-period',
          warning: `The data covers only part of the time ${describe(asked)}: ${range}.`,
        };
      }
    }
  }
}

function describe({ first, last }: Period): string {
  if (first === last) return `for ${dayText(first)}`;
  if (first === -Infinity) return `up to ${dayText(last)}`;
  return `from ${dayText(first)} ${last === Infinity ? 'on' : `to ${dayText(last)}`}`;
}
