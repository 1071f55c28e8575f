import { later, type Period, readWallTime, startOf, type WallTime } from '../../../core/calendar.ts';
import { DAY_MS } from '../../../core/time.ts';
import type { TableColumn } from '../../../sql/keys.ts';
import { isCall, partsOf } from '../../../sql/query/expression.ts';
import { equalSides, rowsOf } from '../../../sql/query/grain.ts';
import { inputsOf, type Origin, originOf, resolved } from '../../../sql/query/lineage.ts';
import { constantTime, isClock, looksLikeTime, timeFormOf, withoutConversions } from '../../../sql/query/times.ts';
import type { Expression, Source } from '../../../sql/query/tree.ts';
import { sqlOf } from '../../../sql/query/write-sql.ts';
import { columnLabel, dayLabel, periodLabel, rowsLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { spelled } from '../probe-sql.ts';
import { hasAnyWord } from '../wording.ts';
import { periodsIn } from './conditions.ts';
import { daysBetween, endsSql, storedRange } from './stored-range.ts';

/** A weekend with a holiday on each side. */
const QUIET_DAYS = 4;
/** Where rows arrive at random, one gap in twenty is longer than three times the average. */
const QUIET_GAPS = 3;
/** Dates that describe a row, and do not record how far the data goes. */
const NOT_A_RECORD = /birth|born|dob|expir|due|deadline/i;
const isCalendar = hasAnyWord('calendar date spine day time period');

/** A period that is asked of a stored column. `via` is a date table's date and key, where the column holds that key. */
interface Asked extends Period {
  origin: Origin;
  via?: { date: Origin; key: Origin };
}

/** Gives no advice: a model told where the data ends would answer for another period. */
export async function* uncoveredPeriod(subject: Subject): AsyncIterable<Finding> {
  const tomorrow = later(startOf('day', subject.now), 1, 'day');
  for (const asked of await askedPeriods(subject)) {
    const { origin, via } = asked;
    // Days that have not come yet are not missing, and a period with no end is only doubted if it holds no data.
    const gapsTo = (held: Period) => [held.from - asked.from, Math.min(asked.until, tomorrow) - held.until];
    const missingDays = (held: Period) =>
      Number.isFinite(asked.until) ? Math.max(0, ...gapsTo(held).filter(Number.isFinite)) / DAY_MS : 0;
    const isOutside = (held: Period) => asked.until <= held.from || asked.from >= held.until;
    const estimate = via
      ? undefined
      : daysBetween((await subject.data.statistics(origin.table))?.ranges?.get(origin.column.name));
    if (estimate && !isOutside(estimate) && missingDays(estimate) <= QUIET_DAYS) continue;

    const held = via ? await rangeThrough(subject, origin, via) : await storedRange(subject, origin);
    if (!held) continue;
    const dates = via ? 'dates' : columnLabel(origin);
    const range = `the ${dates} of ${rowsLabel(origin.table)} ${via ? 'run' : 'runs'} from ${dayLabel(held.from)} to ${dayLabel(later(held.until, -1, 'day'))}`;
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
  const ends = (await data.need(endsSql(subject, origin)))?.rows[0]?.flatMap((cell) =>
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
  const { query, now } = subject;
  const computed = await computedTimes(subject);
  const timeOf = (constant: Expression) => computed.get(constant) ?? constantTime(constant, now);
  const asked = periodsIn(subject, timeOf).flatMap(({ subject: value, from, until, isRelative }) => {
    // A period that starts at some time before now runs to today.
    const end =
      isRelative && until === Number.POSITIVE_INFINITY && from <= now ? later(startOf('day', now), 1, 'day') : until;
    const origin = originOf(timeFormOf(value)?.of ?? value);
    return origin && from < end ? { from, until: end, origin } : [];
  });
  const series = query.scopes
    .flatMap(({ sources }) => sources)
    .flatMap((source) => {
      const [from, last] =
        isCall(source.call, 'generate_series') && looksLikeTime(source.call.args[0] ?? source.call)
          ? source.call.args.map(timeOf)
          : [];
      return from === undefined || last === undefined
        ? []
        : joinedTo(subject, source, { from, until: later(last, 1, 'day') });
    });
  const reached = asked.flatMap((one) =>
    isCalendar(one.origin.table.name) ? joinedTo(subject, one.origin.source, one, one.origin) : [],
  );
  const direct = [
    ...asked,
    ...calendarParts(subject).flatMap((one) => joinedTo(subject, one.origin.source, one, one.origin)),
  ];
  const isSame = (a: Asked, b: Asked) => a.origin.field === b.origin.field;
  return [
    ...direct,
    ...[...series, ...reached].filter(
      (one) => !asked.some((other) => isSame(one, other) && other.from >= one.from && other.until <= one.until),
    ),
  ];
}

function equalitiesIn({ query }: Subject): [Expression, Expression][] {
  const conditions = new Set(
    query.scopes.flatMap((scope) => rowsOf(scope).conditions.map(({ expression }) => expression)),
  );
  return [...conditions].flatMap(equalSides);
}

/** The columns that are matched with a date table's rows, and so are asked for the same period. */
function joinedTo(subject: Subject, calendar: Source, { from, until }: Period, date?: Origin): Asked[] {
  const timeIn = (side: Expression) => resolved(timeFormOf(side)?.of ?? withoutConversions(side));
  const pairs = equalitiesIn(subject);
  return pairs.flatMap(([own, other]) => {
    const [near, origin] = [timeIn(own), originOf(timeIn(other))];
    if (near.kind !== 'column' || near.field?.source !== calendar || !origin || origin.table === calendar.table)
      return [];
    const key = originOf(near);
    if (!date || key?.field === date.field) return { from, until, origin };
    return key && timeFormOf(other) === undefined ? { from, until, origin, via: { date, key } } : [];
  });
}

/** The periods that are set by a date table's own columns, as in `d.year = 2026 AND d.quarter = 4`. */
function calendarParts(subject: Subject): Asked[] {
  const tests = equalitiesIn(subject).flatMap(([side, constant]) => {
    const origin = originOf(side);
    const number = Number(constant.kind === 'literal' ? constant.value?.replace(/^Q/i, '') : Number.NaN);
    return origin && isCalendar(origin.table.name) && Number.isInteger(number) && !/fiscal/i.test(origin.column.name)
      ? { ...origin, number }
      : [];
  });
  return [...Map.groupBy(tests, ({ source }) => source)].flatMap(([source, own]) => {
    const [year, quarter, month] = [/year/i, /quarter|qtr/i, /month/i].map(
      (name, at) => own.find(({ column, number }) => name.test(column.name) && (at === 0) === number > 1900)?.number,
    );
    const field = source.fields.find(
      ({ type, name }) => type === 'date' || (type !== 'integer' && /date$/i.test(name)),
    );
    if (!year || !field?.column || !source.table) return [];
    const from = Date.UTC(year, month ? month - 1 : quarter ? 3 * quarter - 3 : 0);
    return {
      from,
      until: later(from, 1, month ? 'month' : quarter ? 'quarter' : 'year'),
      origin: { field, source, table: source.table, column: field.column },
    };
  });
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
