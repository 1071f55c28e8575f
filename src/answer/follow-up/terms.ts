import { stemmer } from 'stemmer';
import { fold, withoutAccents } from '../../core/text.ts';
import { UNSPACED } from '../../core/words.ts';
import { wordSet } from '../../sql/dialect.ts';

// The words that hold a question together, without case or accents: English first, then the commonest of German,
// French, Spanish, Portuguese, Italian, Dutch, Chinese and Japanese. A word that is in no list counts as part of what
// is asked, so a rewording must keep it. A gap here can therefore only cause a good rewording to be refused.

const anyOf = (list: string) => new RegExp(String.raw`(?<![\p{L}\p{N}])(${list})(?![\p{L}\p{N}])`, 'u');

/** These carry no condition, so a rewording may add or drop them. */
const FILLERS = wordSet(`a an the this that these those it its they them their there here we us our i me my you your
  is are was were be been am do does did have has had having can could would will shall should let s t d
  what which who whom whose when where how many much show list give get find tell display return see look want need like
  please thanks thank ok okay so then now next again just only also too well but and or about same thing one ones as if
  all any every total overall altogether sum number count amount figure figures numbers totals result results data row rows
  break down up out split group grouped sort sorted rank filter filtered limit restrict narrow
  keep make made got placed try use change switch add include including instead actually rather than compare compared versus vs among
  der die das den dem des ein eine einen und oder aber nur jetzt nun auch bitte wie was welche viele ist sind gibt es gab
  zeige zeig mir davon le la les l un une et ou mais seulement uniquement maintenant aussi combien quel quelle quels
  el los las y o pero solo solamente ahora tambien cuantos cuantas que cual e os apenas somente agora soltanto ora anche
  het een alleen nu ook 只 仅 看 那 么 呢 吗 的 要 请 是 有 多 少 再 在 だ け の み は を で に か す`);

/** Each of these words starts a phrase. The words that group all count as `by`. */
const GROUPING = wordSet('by per each across nach pro par por 按');
const PREPOSITIONS = wordSet(`in on at of for from to with during within
  im aus von fur mit bei en de du dans pour avec para con em di da nel uit voor met`);

type Operator = 'not' | '>' | '>=' | '<' | '<=' | 'between';

/** Longer phrases come before those that they contain. */
const OPERATORS: [Operator, string][] = [
  [
    '>=',
    '>=|≥|at least|no(t)? (less|fewer) than|or (more|higher|above|greater|later)|on or after|since|seit|depuis|desde|mindestens|au moins|al menos',
  ],
  [
    '<=',
    '<=|≤|at most|no(t)? more than|or (less|fewer|lower|below|earlier)|on or before|up to|until|through|bis|hochstens|hasta',
  ],
  [
    'not',
    '!=|<>|other than|apart from|(everything|anything|all) but|remove|ignor(e|ing)|drop|skip|(leave|leaving|left|filter) out|not|no|non|never|neither|nor|without|except|exclud(e|es|ed|ing)|outside|nicht|kein(e|en|er)?|ohne|außer|ausser|pas|sans|sauf|hors|sin|excepto|nao|sem|exceto|senza|tranne|niet|geen|zonder|behalve',
  ],
  ['>', '>|more|over|above|greater|higher|larger|bigger|exceed(s|ing)?|after|later|uber|mehr|plus|apres|mas|despues'],
  ['<', '<|less|fewer|under|below|lower|smaller|before|earlier|prior|unter|weniger|moins|avant|menos|antes'],
  ['between', 'between|zwischen|entre'],
];

/** Each group has words for the same thing, and its first word is their key. */
const SYNONYMS = [
  'top highest most largest biggest greatest best maximum max',
  'bottom lowest least fewest smallest worst minimum min',
  'average mean avg',
  'day daily',
  'week weekly',
  'month monthly',
  'quarter quarterly',
  'year yearly annual annually',
  ...'two three four five six seven eight nine ten'.split(' ').map((word, at) => `${at + 2} ${word}`),
].map((group) => group.split(' '));

const MONTH_OR_QUARTER =
  /^(q[1-4]|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)$/;
const RELATIVE_PERIOD =
  '(last|past|previous|this|current|next|all|any) (\\d+ )?(day|week|month|quarter|year|time)s?|today|yesterday|[ymq]td';

/** A follow-up with one of these adds a value or a column, and takes nothing away. */
export const ADDS = anyOf('also|too|as well|add|includ(e|ing)|compare|auch|aussi|tambien|anche|ook');
/** A follow-up with one of these asks for a part of what the earlier question found. */
export const NARROWS = anyOf('only|just|of (those|these|them)|nur|davon|seulement|uniquement|solo|apenas|alleen');
/** A follow-up with one of these puts something in the place of something else. */
export const SWAPS = anyOf('instead|rather|(what|how) about|change|switch|make (it|that)');
/** What comes after one of these in a follow-up no longer applies. */
export const LIFTS = anyOf(
  'instead of|rather than|regardless of|not (just|only)|forget( about)?|(drop|remove|ignore)(?= .*(filter|condition|limit))',
);
/** A follow-up with one of these asks for other columns or figures than before. */
export const ASKS_ANEW = anyOf(
  'how (many|much)|wh(at|ich|o)(?! about)|total|overall|altogether|count|sum|average|list|wie viele|combien|cuant[oa]s',
);
/** A follow-up with one of these cannot be understood by itself. */
export const REFERS_BACK = new RegExp(
  `^\\W*(and|but|now|then|also|add|(show )?(only|just)|und|aber|nur|et|mais|y|pero)\\b|${anyOf('(what|how) about|instead|same|too|as well|only\\W*$|those|these|them|their|they|ones|(is|was) (that|it)|(how many|which) (are|were|have|had)(?! the)').source}|呢`,
  'u',
);

/** A word or value that is part of what a question asks: in "orders not in Germany", `order` and a negated `germani`. */
export interface Term {
  /** The key is the same for every spelling of the term. */
  key: string;
  /** `month` includes quarters. A `period` is a date, or is relative to today. A `name` starts with a capital. */
  kind: 'year' | 'month' | 'period' | 'number' | 'name' | 'word';
  /** The preposition that starts its phrase, if any. It is `by` for every word that groups. */
  phrase: string;
  /** The negation and the comparison that apply to it. */
  operators: Operator[];
  /** It continues the name before it, as in "New York". */
  continuesName: boolean;
}

export interface Reading {
  terms: Term[];
  /** The operators that apply to no term, as in "what about under?". */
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
 * Splits a question into its terms. `isKnown` says which terms an operator can apply to, because a rewording may put
 * words of its own in between, as in "not shipped to Germany" for "not Germany".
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
      // In "100 or more", the operator applies to the term before it.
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
  // A negation at the end applies to the last term, as in "with Germany excluded".
  const last = terms.findLast(({ key }) => isKnown(key));
  if (!last || !pending.includes('not')) return { terms, looseOperators: pending };
  last.operators = inOrder([...last.operators, 'not']);
  return { terms, looseOperators: pending.filter((operator) => operator !== 'not') };
}

function tokensOf(text: string): string[] {
  const plain = withoutAccents(text)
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
  const isNeverName = /^(I|NOT|AND|OR|ALL|ONLY)$/.test(written);
  return /^\p{Lu}/u.test(written) && /\p{Ll}/u.test(text) && !startsSentence && !isNeverName;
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

/** Sorts operators, so that two lists of them can be compared. */
function inOrder(operators: Operator[]): Operator[] {
  return [...new Set(operators)].sort();
}
