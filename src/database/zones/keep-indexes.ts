import type { Block } from '../../sql/query.ts';
import { clauseAt } from '../../sql/select-clauses.ts';
import { contains, covers, type Span } from '../../sql/statement.ts';
import type { Render } from '../../sql/time-syntax.ts';
import type { ColumnQuery } from './column-uses.ts';
import type { TimeValue } from './time-values.ts';

/** Where the stored value serves as well, it is left alone, so that the engine's indexes still apply. */
export function needsConverting(query: ColumnQuery, value: TimeValue, all: TimeValue[]): boolean {
  const { span, term, stored, zone, wanted } = value;
  if (zone === wanted && !(stored && query.dialect.time.isText)) return false;
  if (!stored) return true;
  const block = query.blockAt(span.from);
  const isAlone = covers(span, term.span);
  if (isAlone && isSortKey(query, value)) return false;
  // After a UNION, ORDER BY names an output.
  if (isAlone && block?.isArm && query.only(span) && contains(block.order, span.from) && isTopLevel(query, block, span))
    return false;
  if (!isFilter(query, span) || term.operator === undefined) return true;
  if (term.span.from === span.from && /^is (not )?null$/.test(query.key({ from: span.to, to: term.span.to })))
    return false;
  const sides = [
    { from: term.span.from, to: term.operator },
    { from: term.operator + 1, to: term.span.to },
  ];
  const isLikeStored = (side: Span) =>
    all.some(
      (other) => covers(other.span, side) && other.stored?.isSortable && other.zone === zone && other.wanted === wanted,
    );
  return !(query.word(term.operator) === '=' && sides.every(isLikeStored));
}

/** Whether a column is by itself a key of GROUP BY, or of an ORDER BY that may use columns which are not outputs. */
export function isSortKey(query: ColumnQuery, { span, term, stored }: TimeValue): boolean {
  const block = query.blockAt(span.from);
  if (!block || !stored?.isSortable || !covers(span, term.span) || !covers(stored.field.span, span)) return false;
  const level = query.levelOf(span.from);
  if (contains(block.group, span.from)) return isTopLevel(query, block, span);
  const isInOrder = query.topLevel({ from: level.from, to: span.from }).some((at) => query.word(at) === 'order');
  // In an aggregate, as in `WITHIN GROUP (ORDER BY t)`, the key may also be the value.
  const sortsRows = isTopLevel(query, block, span)
    ? !block.isDistinct && !block.isArm
    : query.word(level.from - 2) === 'over';
  return isInOrder && sortsRows && !block.group;
}

function isTopLevel(query: ColumnQuery, block: Block, span: Span): boolean {
  return query.levelOf(span.from).from <= block.whole.from;
}

function isFilter(query: ColumnQuery, span: Span): boolean {
  return /^(where|from)$/.test(clauseAt(query.blockAt(span.from), span.from) ?? '');
}

/**
 * A converted column cannot be looked up in an index. So where a filter compares one with something, this gives a
 * wider condition on the stored value, which the comparison implies.
 */
export function indexBounds(
  query: ColumnQuery,
  { span, term, stored }: TimeValue,
): ((render: Render) => string) | undefined {
  const { operator: at } = term;
  if (!stored || at === undefined || !isFilter(query, span) || !covers(stored.field.span, span)) return undefined;
  // An ASOF join takes exactly one inequality.
  if (query.find(query.blockAt(at)?.from, 'asof').length > 0) return undefined;
  const end = /^[=>]$/.test(query.word(at + 1)) ? at + 2 : at + 1;
  const operator = query.key({ from: at, to: end }).replace(' ', '');
  const [left, right] = [
    { from: term.span.from, to: at },
    { from: end, to: term.span.to },
  ];
  let [low, high]: (Span | undefined)[] = [];
  if (operator === 'between' && covers(span, left)) {
    [low, high] = query.split(
      right,
      query.topLevel(right).filter((index) => query.word(index) === 'and'),
    );
  } else if (/^([<>]=?|=)$/.test(operator) && (covers(span, left) || covers(span, right))) {
    const [other, upward] = covers(span, left) ? [right, '>'] : [left, '<'];
    if (operator === '=' || operator[0] === upward) low = other;
    if (operator === '=' || operator[0] !== upward) high = other;
  }
  const limits = [low, high].filter((limit) => limit !== undefined);
  if (limits.length === 0 || !limits.every((limit) => isPlainTime(query, limit))) return undefined;
  const { widen } = query.dialect.time;
  const column = query.qualified(stored.field);
  return (render) =>
    [low && `${column} >= ${widen(render(low), 'earlier')}`, high && `${column} <= ${widen(render(high), 'later')}`]
      .filter(Boolean)
      .join(' AND ');
}

/** Whether an operand is whole, and can safely have days added to it. A zero date cannot, nor can `ANY (…)`. */
function isPlainTime(query: ColumnQuery, span: Span): boolean {
  const only = query.only(span);
  if (only?.kind === 'string' || only?.kind === 'number') return /^'(19|20)\d\d-\d\d-\d\d/.test(only.text);
  const isOdd = (at: number) => /^(any|all|some|symmetric|is|collate|[=<>&@~#?])$/.test(query.word(at));
  return span.from < span.to && !query.topLevel(span).some(isOdd);
}
