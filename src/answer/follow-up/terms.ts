import { stemmer } from 'stemmer';
import { fold, UNSPACED } from '../../core/words.ts';
import {
  FILLERS,
  GROUPING,
  MONTH_OR_QUARTER,
  OPERATORS,
  type Operator,
  PREPOSITIONS,
  RELATIVE_PERIOD,
  SYNONYMS,
} from './words.ts';

/** A word or value that is part of what a question asks: in "orders not in Germany", `order` and a negated `germani`. */
export interface Term {
  /** The same for every spelling of it. */
  key: string;
  /** `month` includes quarters. A `period` is a date, or is relative to today. A `name` starts with a capital. */
  kind: 'year' | 'month' | 'period' | 'number' | 'name' | 'word';
  /** The preposition that starts its phrase, which is `by` for all that group, and empty before the first. */
  phrase: string;
  /** The negation and the comparison that apply to it. */
  operators: Operator[];
  /** It continues the name before it, as in "New York". */
  continuesName: boolean;
}

export interface Reading {
  terms: Term[];
  /** Those that apply to no term, as in "what about under?". */
  looseOperators: Operator[];
}

const LETTER = String.raw`(?!${UNSPACED.source})[\p{L}\p{M}]`;
const phrase = (pattern: string) => `(?:(?<!${LETTER})|(?!${LETTER}))(?:${pattern})(?:(?<!${LETTER})|(?!${LETTER}))`;
const TOKEN = new RegExp(
  [
    phrase(RELATIVE_PERIOD),
    phrase(OPERATORS.map(([, pattern]) => pattern).join('|')),
    String.raw`\d{4}-\d\d(?:-\d\d)?|(?<![\p{L}\p{N}])-\d+|\d+(?:[.,]\d+)*|q[1-4]`,
    `${UNSPACED.source}|(?:${LETTER})+|,`,
  ].join('|'),
  'giu',
);
const whole = (pattern: string) => new RegExp(`^(?:${pattern})$`, 'u');
const IS_PERIOD = whole(String.raw`${RELATIVE_PERIOD}|\d{4}-\d\d(-\d\d)?`);
const IS_OPERATOR = OPERATORS.map(([operator, pattern]) => [operator, whole(pattern)] as const);

/**
 * `isKnown` says which terms an operator can apply to. A rewording may put words of its own in between, as in "not
 * shipped to Germany" for "not Germany".
 */
export function readTerms(text: string, isKnown: (key: string) => boolean = () => true): Reading {
  const terms: Term[] = [];
  let pending: Operator[] = [];
  let phrase = '';
  let before = '';
  for (const [at, written] of tokensOf(text).entries()) {
    const word = fold(written);
    const last = terms.at(-1);
    const operator = IS_OPERATOR.find(([, pattern]) => pattern.test(word))?.[0];
    const isName = (at > 0 || /^\p{Lu}{2,3}$/u.test(written)) && isWrittenAsName(written, text);
    if (operator && !isName) {
      // "100 or more" looks back.
      if (word.startsWith('or ') && last) last.operators = [operator];
      else pending.push(operator);
    } else if (!isName && (GROUPING.has(word) || PREPOSITIONS.has(word))) {
      phrase = GROUPING.has(word) ? 'by' : word;
    } else if (word !== ',' && (isName || !FILLERS.has(word))) {
      const key = keyOf(word);
      const kind = kindOf(key, word, isName);
      const continuesName = kind === 'name' && last?.kind === 'name' && keyOf(before) === last.key;
      const isRepeat = terms.some((term) => term.key === key);
      if (!isKnown(key) || (isRepeat && pending.length > 0 && kind === 'word')) {
        terms.push({ key, kind, phrase, operators: [], continuesName });
      } else {
        // An operator reaches along a list, as in "except France and Spain".
        const isListed = last?.kind === kind && kind !== 'word' && /^(and|or|,)$/.test(before);
        const inherited = pending.length === 0 && last && (isListed || continuesName) ? last.operators : [];
        terms.push({ key, kind, phrase, operators: inOrder([...inherited, ...pending]), continuesName });
        pending = [];
      }
    }
    before = word;
  }
  // "With Germany excluded" looks back too.
  const last = terms.findLast(({ key }) => isKnown(key));
  if (!last || !pending.includes('not')) return { terms, looseOperators: pending };
  last.operators = inOrder([...last.operators, 'not']);
  return { terms, looseOperators: pending.filter((operator) => operator !== 'not') };
}

function tokensOf(text: string): string[] {
  const plain = text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .normalize()
    .replace(/n['’]t\b/gi, ' not')
    .replace(/\bun-?(?=\p{L}{2,}(ed|id|nt|ld)\b)(?!ited)/giu, 'not ')
    .replace(/\bover(?= (the|time)\b)/gi, 'in')
    .replace(/(?<=\b(with|than|least|most|exactly|top) )one\b/gi, '1')
    .replace(/\bbroken (?=down|out)/gi, '')
    .replace(/\s+/g, ' ');
  return plain.match(TOKEN) ?? [];
}

/** A capital within a sentence makes a name even of a small word: "the US", "plan A", "orders by Will". */
function isWrittenAsName(written: string, text: string): boolean {
  const startsSentence = ['. ', '? ', '! ', ': '].some((mark) => text.includes(mark + written));
  return (
    /^\p{Lu}/u.test(written) && /\p{Ll}/u.test(text) && !startsSentence && !/^(I|NOT|AND|OR|ALL|ONLY)$/.test(written)
  );
}

function keyOf(word: string): string {
  // 1,000 is 1000, and 1,5 is 1.5.
  if (/^-?\d[\d.,]*$/.test(word)) return word.replace(/[.,](?=\d{3}(?!\d))/g, '').replace(',', '.');
  if (IS_PERIOD.test(word))
    return word
      .replace(/^(past|previous)/, 'last')
      .replace(/^current/, 'this')
      .replace(/s$/, '');
  if (MONTH_OR_QUARTER.test(word)) return word.slice(0, 3);
  return SYNONYMS.find((group) => group.includes(word))?.[0] ?? stemmer(word);
}

function kindOf(key: string, word: string, isName: boolean): Term['kind'] {
  if (/^(19|20)\d\d$/.test(key)) return 'year';
  if (IS_PERIOD.test(word)) return 'period';
  if (/^-?\d/.test(key)) return 'number';
  if (MONTH_OR_QUARTER.test(word)) return 'month';
  return isName ? 'name' : 'word';
}

/** In a fixed order, so that two lists can be compared. */
function inOrder(operators: Operator[]): Operator[] {
  return [...new Set(operators)].sort();
}
