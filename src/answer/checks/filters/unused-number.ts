import { later, readWallTime, timeUnitNamed } from '../../../core/calendar.ts';
import { DAY_MS } from '../../../core/time.ts';
import { searchWords } from '../../../core/words.ts';
import type { BoundQuery } from '../../../sql/bind/bind-query.ts';
import { parentsOf } from '../../../sql/keys.ts';
import { isCall, textOf } from '../../../sql/query/expression.ts';
import { lengthOf } from '../../../sql/query/times.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import type { Table } from '../../../sql/schema.ts';
import type { Finding, Subject } from '../check.ts';
import { textsUsedBy } from '../query-uses.ts';
import { namedPeriods, periodAt } from '../time/named-periods.ts';
import { nounOf, numbersIn, type WrittenNumber } from '../wording.ts';

const BEFORE_BOUND =
  /(\b(than|least|most|over|under|above|below|exceed\w*|within|exactly|up to|(min|max)imum of|between \S+ and)|[<>]=?) ?$/i;
const BEFORE_PRICE = /\b(costs?|costing|priced at) $/i;
const AFTER_BOUND =
  /^(\+| and [$€£]?\d|( ?\w+)? or (more|fewer|less|higher|lower|above|below|older|younger|longer|shorter))/i;
const BEFORE_RANKS = /\b(first|the|our|which|what) $/i;
const RANKS = /^ (\w+est|most|least|best|worst|top|(\w+ ){1,3}(the )?(most|\w+est))\b/i;
/** A number may be converted to another unit of time or of size, besides any power of ten. */
const SCALES = [1, 3, 7, 12, 24, 30, 60, 365, 1024, 1440, 3600, 86_400, 1024 ** 2, 1024 ** 3];

/** Finds a bound, a length of list or an id that the question gives as a number, and that the query has in no form. */
export function* unusedNumber(subject: Subject): Iterable<Finding> {
  const { query, question, now } = subject;
  const asked = numbersIn(question).filter((number) => picksRows(subject, number));
  if (asked.length === 0 || query.expressions.some(countsByPattern)) return;
  const periods = namedPeriods(question, now);
  const used = numbersUsedBy(query);
  for (const { text, value, index } of asked) {
    const rest = question.slice(index + text.length);
    if (periodAt(periods, index) || used.some((number) => standsFor(number, value))) continue;
    if (/^ and a (half|quarter)/i.test(rest) || hasLength(subject, value, rest)) continue;
    yield {
      kind: 'unused-number',
      warning: `The question says "${text}", but the query does not use that number.`,
      advice: `The question says ${text}, and the query does not use that number.`,
    };
  }
}

/** Whether a number of the question is a bound, a price, the length of a list that came out longer, or an id. */
function picksRows({ query, question, result }: Subject, { text, value, index }: WrittenNumber): boolean {
  const [before, rest] = [question.slice(0, index), question.slice(index + text.length)];
  // "List at least five" is met by a longer list.
  if (value <= 1 || /^(list|show|give|name)\b.{0,6} at least $/i.test(before)) return false;
  const isBound = BEFORE_BOUND.test(before) || AFTER_BOUND.test(rest) || BEFORE_PRICE.test(before);
  const isLength = /\b(top|bottom) $/i.test(before) || (BEFORE_RANKS.test(before) && RANKS.test(rest));
  // "Store 2" is an id, and "stores 2" and "store two" are not.
  const followsNoun = /[^s\s] $/.test(before) && nounsNear(query).includes(searchWords(before).at(-1) ?? '');
  return isBound || (isLength && result.rows.length > value) || (/\d/.test(text) && followsNoun);
}

/** The nouns of the tables that a query reads, and of those that are one or two references away. */
function nounsNear({ schema, sources }: BoundQuery): string[] {
  const withParents = (table: Table) => [table, ...parentsOf(schema, table)];
  return sources.flatMap(({ table }) => (table ? withParents(table).flatMap(withParents).map(nounOf) : []));
}

/** Whether the query has the question's "7 days" as an interval of about that length, or may have made it a date. */
function hasLength({ query, now }: Subject, count: number, rest: string): boolean {
  const unit = timeUnitNamed(/^[ -](\w+)/.exec(rest)?.[1]);
  if (!unit) return false;
  const asked = later(now, count, unit) - now;
  const steps = query.expressions.flatMap((part) => lengthOf(part) ?? []);
  const isAboutAsLong = steps.some(
    (step) => Math.abs((later(now, Math.abs(step.count), step.unit) - now) / asked - 1) < 0.1,
  );
  return isAboutAsLong || (asked >= DAY_MS && textsUsedBy(query).some(isDate));
}

const isDate = (text: string) => text.includes('-') && readWallTime(text) !== undefined;

/** A pattern without letters, such as `____`, can say "four" with no digit. */
function countsByPattern(part: Expression): boolean {
  return part.kind === 'comparison' && part.operator === 'like' && /^\P{L}+$/u.test(textOf(part.right[0]) ?? '');
}

/** Those in its constants, its limits, its window frames and its columns' names. Decimals to round to are not among them. */
function numbersUsedBy(query: BoundQuery): number[] {
  const decimals = new Set(query.expressions.flatMap((part) => (isCall(part, 'round') ? (part.args[1] ?? []) : [])));
  const texts = [
    ...textsUsedBy(query, (part) => !decimals.has(part)).filter((text) => !isDate(text)),
    ...query.scopes.map(({ clauses }) => query.text(clauses.limit)),
    ...query.expressions.map((part) =>
      query.text(part.kind === 'call' ? part.window?.frame : part.kind === 'unknown' ? part.span : undefined),
    ),
  ];
  return texts.flatMap((text) => text.match(/\d*\.?\d+(e\d+)?/gi) ?? []).map(Number);
}

/** Whether a number in the query may be the question's: one off, in another unit, or a percentage in another form. */
function standsFor(used: number, asked: number): boolean {
  if (Math.abs(used - asked) <= 1) return true;
  // These are in too many queries to stand for 10 or 1,000.
  if (used === 0 || used === 1 || used === 100) return false;
  const hasSameDigits = (number: number) =>
    Math.abs(Math.log10(used / number) - Math.round(Math.log10(used / number))) < 1e-9;
  const inOtherUnits = SCALES.some((scale) => hasSameDigits(asked * scale) || used * scale === asked);
  return inOtherUnits || [100 - asked, 100 + asked, 100 / asked].some(hasSameDigits);
}
