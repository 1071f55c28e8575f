import { UTC } from '../../database/time-zone.ts';
import type { Finding, Subject } from './check.ts';

const NOW = String.raw`('now'|now \( \)|current_timestamp)`;
const DATE_FUNCTION = 'date|strftime|date_trunc|date_part|extract|date_format|to_char|year|month|day';
/** A span that ends now, such as the last 24 hours, is the same in every zone, so the clock alone is no fault. */
const READS_DATE = new RegExp(
  String.raw` (current_date |(curdate|today|date) \( \)|(${DATE_FUNCTION}) \( [^()]*${NOW}|${NOW} (: :|::|as) date )`,
  'i',
);
const CONVERTS = /time ?zone|convert_tz|\d'? ?(hour|minute)|'[+-]\d\d?:\d\d'/i;

/** Queries run in UTC, so for part of each day the database's own date is not the asker's. */
export function* utcDate({ query, today: { date, timeZone } }: Subject): Iterable<Finding> {
  const inUtc = new Date().toISOString().slice(0, 10);
  if (timeZone === UTC || date === inUtc) return;
  const words = ` ${query.tokens.map(({ text }) => text).join(' ')} `;
  if (!READS_DATE.test(words) || CONVERTS.test(words)) return;
  yield {
    kind: 'utc-date',
    warning: `This takes today's date in UTC, but in ${timeZone} it is ${date}, so the period may be a day out.`,
    advice: `The database's clock is in UTC, where the date differs. Today is ${date}: write the dates out.`,
  };
}
