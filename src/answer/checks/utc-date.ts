import { UTC } from '../../core/time.ts';
import type { Finding, Subject } from './check.ts';

const NOW_IN_UTC = String.raw`(\( )?(utc_timestamp( \( \))?|(now \( \)|current_timestamp) at time zone 'utc')( \))?`;
/** A span that ends now, such as the last 24 hours, is the same in every zone, so the UTC clock alone is no fault. */
const READS_UTC_DATE = new RegExp(
  String.raw` (utc_date|date \( ${NOW_IN_UTC} \)|date_trunc \( '\w+' , ${NOW_IN_UTC} \)|${NOW_IN_UTC} (: :|as) date) `,
  'i',
);

/** The clock tells the reporting zone's date, but a query can ask for UTC's by name, which for part of each day differs. */
export function* utcDate({ query, today: { date, timeZone } }: Subject): Iterable<Finding> {
  const inUtc = new Date().toISOString().slice(0, 10);
  if (timeZone === UTC || date === inUtc) return;
  if (!READS_UTC_DATE.test(` ${query.tokens.map(({ text }) => text).join(' ')} `)) return;
  yield {
    kind: 'utc-date',
    warning: `This takes today's date in UTC, but in ${timeZone} it is ${date}, so the period may be a day out.`,
    advice: `The date in UTC differs from today's, which is ${date}. Unless the question asks for UTC, use CURRENT_DATE.`,
  };
}
