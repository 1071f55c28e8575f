import { DAY_MS } from '../../core/time.ts';
import type { Block, Field, Query } from '../../sql/query.ts';
import type { Span } from '../../sql/statement.ts';
import { unquoted } from '../../sql/tokens.ts';
import type { Finding, Subject } from './check.ts';
import { asComparison, type Comparison } from './clauses.ts';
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

/** Days since 1970, both included. An open end is infinite. */
interface Period {
  first: number;
  last: number;
}

const CLOCK = /\b(now|current_date|current_timestamp|curdate|today)\b/;
/** Ways to write a column's date, or its start, with `@` for the column. Any other use of it gives no period. */
const DATE_FORMS = [
  /^@( : : (date|timestamp))?$|^(date|datetime|year) \( @ \)$|^cast \( @ as date \)$|^extract \( year from @ \)$/,
  /^(cast \( )?strftime \( ('%Y(-%m(-%d)?)?' , @|@ , '%Y(-%m(-%d)?)?') \)( as int\w* \))?$/,
  /^(date_format|to_char) \( @ , '(%Y(-%m(-%d)?)?|YYYY(-MM(-DD)?)?)' \)$|^substr(ing)? \( @ , 1 , (4|7|10) \)$/,
  /^date_(trunc \( '(year|quarter|month|day)'|part \( 'year') , @ \)$/,
];
const MONTH_FORM = /^(month \( @ \)|extract \( month from @ \)|strftime \( '%m' , @ \))$/;
const MONTHS_IN: Record<string, number> = { year: 12, quarter: 3, month: 1 };

const dayText = (day: number) => new Date(day * DAY_MS).toISOString().slice(0, 10);

/** The year, month or day that ISO text names, or that many months from it. */
function periodOf(text: string, months?: number): Period | undefined {
  const [, year, month, day] = /^([12]\d{3})(?:-(0[1-9]|1[0-2])(?:-(\d\d)(?:[ T].*)?)?)?$/.exec(text) ?? [];
  if (!year) return undefined;
  const start = (later: number) => Date.UTC(Number(year), Number(month ?? 1) - 1 + later, Number(day ?? 1)) / DAY_MS;
  const length = months ?? (day ? 0 : month ? 1 : 12);
  return { first: start(0), last: length > 0 ? start(length) - 1 : start(0) };
}

/** The period to which a SELECT's WHERE limits each date column. One that starts relative to now runs to today. */
async function* askedPeriods(subject: Subject, block: Block): AsyncIterable<[Field, Period]> {
  const { query, today } = subject;
  const tests = query.conjuncts(block.where).flatMap((condition) => {
    const comparison = asComparison(query, condition);
    const [field, ...more] = comparison ? query.fields(comparison.left) : [];
    if (!comparison || !field || more.length > 0 || !mayHoldDates(query, field, comparison)) return [];
    const form = ` ${query.key(comparison.left)} `.replace(` ${query.key(field.span)} `, ' @ ').trim();
    return [{ ...comparison, field, form }];
  });
  for (const own of Map.groupBy(tests, ({ field }) => `${field.source.whole.from} ${field.column.name}`).values()) {
    let period = { first: -Infinity, last: Infinity };
    for (const test of own.filter(({ form }) => DATE_FORMS.some((pattern) => pattern.test(form)))) {
      const months = MONTHS_IN[/date_trunc \( '(\w+)'/.exec(test.form)?.[1] ?? ''];
      const next = await limitsOf(subject, test, months);
      period = {
        first: Math.max(period.first, next?.first ?? -Infinity),
        last: Math.min(period.last, next?.last ?? Infinity),
      };
    }
    const month = own.find(({ form, operator }) => operator === '=' && MONTH_FORM.test(form))?.right[0];
    if (month && period.last - period.first < 366) {
      const number = (await constantAt(subject, month))?.padStart(2, '0');
      period = periodOf(`${dayText(period.first).slice(0, 4)}-${number}`) ?? period;
    }
    const now = periodOf(today.date)?.last ?? Infinity;
    const isRelative = own.some(({ whole }) => CLOCK.test(query.key(whole)));
    if (isRelative && period.last === Infinity && period.first <= now) period.last = now;
    const isBounded = Number.isFinite(period.first) || Number.isFinite(period.last);
    if (own[0] && isBounded && period.first <= period.last) yield [own[0].field, period];
  }
}

function mayHoldDates(query: Query, { column }: Field, { whole }: Comparison): boolean {
  const text = query.key(whole);
  return /date|time/i.test(column.type) || /'\d{4}-\d\d|\b(strftime|date) \(/.test(text) || CLOCK.test(text);
}

async function limitsOf(subject: Subject, { operator, right }: Comparison, months?: number) {
  if (!/^([<>]=?|=|between|like)$/.test(operator)) return undefined;
  const texts: string[] = [];
  for (const side of right) texts.push((await constantAt(subject, side)) ?? '');
  const [low, high = low] = texts.map((text) =>
    periodOf(operator === 'like' ? text.replace(/-?%$/, '') : text, months),
  );
  if (!low || !high) return undefined;
  const hasTime = /[ T](?!00:00:00)\d/.test(texts[0] ?? '');
  if (operator[0] === '>') return { first: operator === '>' && !hasTime ? low.last + 1 : low.first, last: Infinity };
  if (operator[0] === '<') return { first: -Infinity, last: operator === '<' && !hasTime ? low.first - 1 : low.last };
  return { first: low.first, last: high.last };
}

/** The database works out any arithmetic on dates. */
async function constantAt({ query, probe }: Subject, span: Span): Promise<string | undefined> {
  const isTyped = /^(date|timestamp)$/.test(query.word(span.from));
  const token = query.only({ from: span.from + Number(isTyped), to: span.to });
  if (token?.kind === 'string' || token?.kind === 'number') return unquoted(token);
  if (query.fields(span).length > 0 || query.find(span, 'select').length > 0) return undefined;
  return (await probe(`SELECT ${query.text(span)}`))?.rows[0]?.[0]?.text;
}
