import type { Span } from '../../sql/statement.ts';
import { asComparison } from '../checks/comparisons.ts';
import { giveUp } from './too-complex.ts';
import { listed, type Place, plainText, valueWords } from './value-words.ts';

const VERBS: Record<string, [plain: string, forDates?: string]> = {
  '=': ['is'],
  '<>': ['is not'],
  '>': ['is over', 'is after'],
  '>=': ['is at least', 'is on or after'],
  '<': ['is under', 'is before'],
  '<=': ['is at most', 'is no later than'],
};

/** Conditions that must all hold. */
export function allWords(place: Place, conditions: Span[]): string {
  return conditions.map((condition) => conditionWords(place, condition, conditions.length > 1)).join(' and ');
}

function conditionWords(place: Place, written: Span, isNested: boolean): string {
  const { query } = place;
  const span = query.bare(written);
  const nested = (words: string) => (isNested ? `(${words})` : words);
  const ors = query.topLevel(span).filter((at) => query.word(at) === 'or');
  if (ors.length > 0) {
    const parts = query.split(span, ors).map((part) => conditionWords(place, part, true));
    return nested(parts.join(' or '));
  }
  const conjuncts = query.conjuncts(span);
  if (conjuncts.length > 1) return nested(allWords(place, conjuncts));
  if (query.word(span.from) === 'not') {
    return `it is not true that (${conditionWords(place, { from: span.from + 1, to: span.to }, false)})`;
  }
  return comparisonWords(place, span);
}

function comparisonWords(place: Place, span: Span): string {
  const { query } = place;
  const field = query.field(span);
  if (field && /bool/i.test(field.column.type)) return `${valueWords(place, span)} is true`;
  const { left, operator, right } = asComparison(query, span) ?? giveUp();
  const [first = giveUp()] = right;
  const subject = valueWords(place, left);
  const isNegated = operator.startsWith('not ');
  const is = isNegated ? 'is not' : 'is';
  if (operator.endsWith('is') && query.only(first) && query.word(first.from) === 'null') {
    return `${subject} has ${isNegated ? 'a' : 'no'} value`;
  }
  if (operator.endsWith('like')) return `${subject} ${patternWords(plainText(query, first) ?? giveUp(), isNegated)}`;

  const values = right.map((side) => valueWords(place, side));
  if (operator.endsWith('between')) return `${subject} ${is} from ${values[0]} to ${values[1]}`;
  if (/\bin$/.test(operator)) {
    if (query.isSubquery(first) && right.length === 1) return `${subject} ${is} among ${values[0]}`;
    return `${subject} ${is} ${values.length > 1 ? 'one of ' : ''}${listed(values, 'disjunction')}`;
  }
  const [plain, forDates = plain] = VERBS[operator] ?? giveUp();
  return `${subject} ${/^("\d{4}-\d\d|today$)/.test(values[0] ?? '') ? forDates : plain} ${values[0]}`;
}

function patternWords(pattern: string, isNegated: boolean): string {
  const [, before, text, after] = /^(%?)([^%_]+)(%?)$/.exec(pattern) ?? [];
  const verb = (base: string, third: string) => (isNegated ? `does not ${base}` : third);
  if (before && after) return `${verb('contain', 'contains')} "${text}"`;
  if (before) return `${verb('end', 'ends')} with "${text}"`;
  if (after) return `${verb('start', 'starts')} with "${text}"`;
  return `${verb('match', 'matches')} the pattern "${pattern}"`;
}
