import { wordSet } from '../../sql/dialect.ts';
import { caseAround } from '../../sql/operands.ts';
import { type Call, covers, type Span, type Statement } from '../../sql/statement.ts';

/** A whole comparison, or else a whole item of a clause. The times in one term must be on the same clock. */
export interface Term {
  span: Span;
  /** Where its comparison operator starts. */
  operator?: number;
}

const SEPARATORS = wordSet(`
  , and or not xor case when then else end as select distinct from where on using by group having order limit offset
  window qualify union intersect except join inner left right full cross natural straight_join asof semi anti positional fetch
  asc desc nulls`);
const COMPARISONS = wordSet('= < > ! between in is like');

/** The term that holds a span. */
export function termOf(statement: Statement, inner: Span): Term {
  const level = statement.levelOf(inner.from);
  let span = { ...level };
  let operator: number | undefined;
  let isInBetween = false;
  for (let at = level.from; at < level.to; at = Math.max(at, statement.partner(at)) + 1) {
    const word = statement.word(at);
    const whole = word === 'case' ? caseAround(statement, at + 1) : undefined;
    if (whole && !covers(whole, inner)) at = whole.to - 1;
    else if (word === 'and' && isInBetween) isInBetween = false;
    else if (isSeparator(statement, at) && !covers(inner, { from: at, to: at + 1 })) {
      if (at >= inner.to) {
        span.to = at;
        break;
      }
      [span, operator] = [{ from: at + 1, to: level.to }, undefined];
    } else if (COMPARISONS.has(word) && !isArrow(statement, at)) {
      operator ??= at;
      isInBetween ||= word === 'between';
    }
  }
  const isClause = level.from === 0 || /^(select|with|order|partition)$/.test(statement.word(level.from));
  if (operator !== undefined || isClause) return { span, operator };
  return termOf(statement, { from: level.from - 1, to: level.to + 1 });
}

function isSeparator(statement: Statement, at: number): boolean {
  const [word, next] = [statement.word(at), statement.word(at + 1)];
  if (word === 'not') return !COMPARISONS.has(next) && statement.word(at - 1) !== 'is';
  // A window's frame follows its sort keys.
  if (/^(rows|range|groups)$/.test(word)) return /^(between|unbounded)$/.test(next);
  return SEPARATORS.has(word) && !(/^(left|right)$/.test(word) && next === '(');
}

/** `->` and `->>` take a part of a JSON value. */
function isArrow(statement: Statement, at: number): boolean {
  return statement.word(at) === '>' && (statement.word(at - 1) === '-' || isArrow(statement, at - 1));
}

/** The calls that turn times into numbers, or measure the time between two. */
export function measuresIn(statement: Statement): Call[] {
  return (
    statement
      .calls('julianday', 'unixepoch', 'unix_timestamp', 'to_seconds', 'timestampdiff', 'timediff', 'strftime')
      .filter(({ name, parts }) => name !== 'strftime' || /^%[sJ]$/.test(statement.literal(parts[0]) ?? ''))
      // Months and years are counted on the calendar, and not in time that has passed.
      .filter(
        ({ name, inside }) => name !== 'timestampdiff' || !/^(month|quarter|year)$/.test(statement.word(inside.from)),
      )
      // Without a time, they read the clock, which is right as it is.
      .filter(({ name, parts }) => parts.length > Number(name === 'strftime'))
  );
}

/** Words that pick a time or move it by a length of time, and so mean the same on every clock. */
const ZONE_FREE_WORDS = wordSet(`
  min max lag lead first_value last_value coalesce ifnull least greatest datetime date_add date_sub timestampadd
  interval microsecond second minute hour day week month between and not`);
const LENGTH_OF_TIME = /^'([-+]?[\d.]+( ?[a-z]+)?|%[sJ]|localtime|subsec)'$/i;

/** Whether a span is made only of these times and lengths of time, and so has no use for days or hours of the day. */
export function isZoneFree(statement: Statement, span: Span, times: { span: Span }[]): boolean {
  for (let at = span.from; at < span.to; at += 1) {
    const time = times.find((candidate) => candidate.span.from === at && covers(span, candidate.span));
    const [word, token] = [statement.word(at), statement.tokens[at]];
    if (time) at = time.span.to - 1;
    else if (word === 'over') at = statement.partner(at + 1);
    else if (token?.kind === 'string') {
      if (!LENGTH_OF_TIME.test(token.text)) return false;
    } else if (token?.kind !== 'number' && token?.kind !== 'symbol') {
      // `hour(t)` is not the unit of `INTERVAL 1 HOUR`.
      const takesPart =
        /^(microsecond|second|minute|hour|day|week|month)$/.test(word) && statement.word(at + 1) === '(';
      if (!ZONE_FREE_WORDS.has(word) || takesPart) return false;
    }
  }
  return true;
}
