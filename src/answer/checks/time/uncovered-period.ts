import { later, type Period, readWallTime, startOf, type WallTime } from '../../../core/calendar.ts';
import { plural } from '../../../core/inflect.ts';
import { DAY_MS } from '../../../core/time.ts';
import type { TableColumn } from '../../../sql/keys.ts';
import { partsOf } from '../../../sql/query/expression.ts';
import { inputsOf, type Origin, originOf } from '../../../sql/query/lineage.ts';
import { constantTime, isClock, looksLikeTime, timeFormOf } from '../../../sql/query/times.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import { sqlOf } from '../../../sql/query/write-sql.ts';
import { columnLabel, dayLabel, periodLabel, rowsLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { spelled } from '../probe-sql.ts';
import { periodsIn } from './conditions.ts';
import { type Asked, askedThroughDates } from './date-tables.ts';
import { daysBetween, endsSql, isKnownToSpan, storedRange } from './stored-range.ts';

/** A weekend with a holiday on each side. */
const QUIET_DAYS = 4;
/** Where rows arrive at random, one gap in twenty is longer than three times the average. */
const QUIET_GAPS = 3;
/** Dates that describe a row, and do not record how far the data goes. */
const NOT_A_RECORD = /birth|born|dob|expir|due|deadline/i;

/** Gives no advice: a model told where the data ends would answer for another period. */
export async function* uncoveredPeriod(subject: Subject): AsyncIterable<Finding> {
  const tomorrow = later(startOf('day', subject.now), 1, 'day');
  for (const asked of await askedPeriods(subject)) {
    const { origin, via } = asked;
    // Days that have not come yet are not missing, and a period with no end is only doubted if it holds no data.
    const end = asked.showsEveryDate ? asked.until : Math.min(asked.until, tomorrow);
    const gapsTo = (held: Period) => [held.from - asked.from, end - held.until];
    const missingDays = (held: Period) =>
      Number.isFinite(asked.until) ? Math.max(0, ...gapsTo(held).filter(Number.isFinite)) / DAY_MS : 0;
    const isOutside = (held: Period) => asked.until <= held.from || asked.from >= held.until;
    if (!via && (await isKnownToSpan(subject, origin, (part) => !isOutside(part) && missingDays(part) <= QUIET_DAYS)))
      continue;

    const held = via ? await rangeThrough(subject, origin, via) : await storedRange(subject, origin);
    if (!held) continue;
    const name = via ? 'date' : columnLabel(origin);
    const dates = /\b(date|time|day|month)$/.test(name)
      ? `the ${plural(name)} of ${rowsLabel(origin.table)} run`
      : `${rowsLabel(origin.table)} run, by their ${name},`;
    const range = `${dates} from ${dayLabel(held.from)} to ${dayLabel(later(held.until, -1, 'day'))}`;
    if (isOutside(held))
      yield { kind: 'uncovered-period', warning: `There is no data ${periodLabel(asked)}: ${range}.` };
    if (isOutside(held) || missingDays(held) <= QUIET_DAYS || NOT_A_RECORD.test(origin.column.name)) continue;
    if (missingDays(held) > QUIET_GAPS * (await averageGap(subject, origin, held))) {
      yield {
        kind: 'partial-period',
        warning: `The data covers only part of the time ${periodLabel(asked)}: ${range}.`,
      };
    }
  }
}

/** In days. There is no need to count beyond one value for each day. */
async function averageGap({ query, data }: Subject, stored: TableColumn, held: Period): Promise<number> {
  const days = (held.until - held.from) / DAY_MS;
  const { table, column } = spelled(query.schema, stored);
  const count = await data.number(
    `SELECT count(*) FROM (SELECT DISTINCT ${column} FROM ${table} LIMIT ${Math.ceil(days) + 1}) AS part`,
  );
  return count === undefined ? Number.POSITIVE_INFINITY : (days - 1) / Math.max(1, count - 1);
}

async function rangeThrough(
  subject: Subject,
  origin: Origin,
  { date, key }: NonNullable<Asked['via']>,
): Promise<Period | undefined> {
  const { query, data } = subject;
  const ends = (await data.fact(endsSql(subject, origin)))?.rows[0]?.flatMap((cell) =>
    cell ? (cell.type === 'number' ? cell.text : query.dialect.quoteText(cell.text)) : [],
  );
  const [{ table, column }, keys] = [spelled(query.schema, date), spelled(query.schema, key).column];
  const dates = ends?.length
    ? await data.need(`SELECT min(${column}), max(${column}) FROM ${table} WHERE ${keys} IN (${ends.join(', ')})`)
    : undefined;
  return daysBetween(dates?.rows[0]?.map((cell) => cell?.text));
}

/** The periods that the query asks of stored columns, directly or through the dates that it joins them to. */
async function askedPeriods(subject: Subject): Promise<Asked[]> {
  const { now } = subject;
  const computed = await computedTimes(subject);
  const timeOf = (constant: Expression) => computed.get(constant) ?? constantTime(constant, now);
  const asked = periodsIn(subject, timeOf).flatMap(({ subject: value, from, until, isRelative }) => {
    // A period that starts at some time before now runs to today.
    const end =
      isRelative && until === Number.POSITIVE_INFINITY && from <= now ? later(startOf('day', now), 1, 'day') : until;
    const origin = originOf(timeFormOf(value)?.of ?? value);
    return origin && from < end ? { from, until: end, origin } : [];
  });
  return [...asked, ...(await askedThroughDates(subject, asked))];
}

/** Has the database work out the bounds that `constantTime` cannot. */
async function computedTimes({ query, data, now }: Subject): Promise<Map<Expression, WallTime>> {
  const times = new Map<Expression, WallTime>();
  for (const comparison of query.expressions.filter((part) => part.kind === 'comparison')) {
    for (const bound of looksLikeTime(comparison.left) ? comparison.right : []) {
      const isConstant = partsOf(bound).every(({ kind }) => /^(literal|call|cast|interval|operation)$/.test(kind));
      const isDate = inputsOf(bound).some(
        (part) => isClock(part) || (part.kind === 'literal' && readWallTime(part.value ?? '')),
      );
      if (!isConstant || !isDate || bound.kind === 'literal' || constantTime(bound, now) !== undefined) continue;
      const time = readWallTime((await data.want(`SELECT ${sqlOf(bound)}`))?.rows[0]?.[0]?.text ?? '')?.time;
      if (time !== undefined) times.set(bound, time);
    }
  }
  return times;
}
