// The words that hold a question together, without case or accents: English first, then the commonest of German,
// French, Spanish, Portuguese, Italian, Dutch, Chinese and Japanese. A word that is in no list counts as part of what
// is asked, so a rewording must keep it. A gap here can therefore only cause a good rewording to be refused.

const words = (list: string) => new Set(list.split(/\s+/));
const anyOf = (list: string) => new RegExp(String.raw`(?<![\p{L}\p{N}])(${list})(?![\p{L}\p{N}])`, 'u');

/** These carry no condition, so a rewording may add or drop them. */
export const FILLERS =
  words(`a an the this that these those it its they them their there here we us our i me my you your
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

/** Each starts a phrase. Those that group are one and the same. */
export const GROUPING = words('by per each across nach pro par por 按');
export const PREPOSITIONS = words(`in on at of for from to with during within
  im aus von fur mit bei en de du dans pour avec para con em di da nel uit voor met`);

export type Operator = 'not' | '>' | '>=' | '<' | '<=' | 'between';

/** Longer phrases come before those that they contain. */
export const OPERATORS: [Operator, string][] = [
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

/** Words for the same thing, by the first of them. */
export const SYNONYMS = [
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

export const MONTH_OR_QUARTER =
  /^(q[1-4]|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)$/;
export const RELATIVE_PERIOD =
  '(last|past|previous|this|current|next|all|any) (\\d+ )?(day|week|month|quarter|year|time)s?|today|yesterday|[ymq]td';

/** A follow-up with one of these adds a value or a column, and takes nothing away. */
export const ADDS = anyOf('also|too|as well|add|includ(e|ing)|compare|auch|aussi|tambien|anche|ook');
/** One with these asks for a part of what the earlier question found. */
export const NARROWS = anyOf('only|just|of (those|these|them)|nur|davon|seulement|uniquement|solo|apenas|alleen');
/** One with these puts something in the place of something else. */
export const SWAPS = anyOf('instead|rather|(what|how) about|change|switch|make (it|that)');
/** After these comes something that no longer applies. */
export const LIFTS = anyOf(
  'instead of|rather than|regardless of|not (just|only)|forget( about)?|(drop|remove|ignore)(?= .*(filter|condition|limit))',
);
/** One with these asks for other columns or figures than before. */
export const ASKS_ANEW = anyOf(
  'how (many|much)|wh(at|ich|o)(?! about)|total|overall|altogether|count|sum|average|list|wie viele|combien|cuant[oa]s',
);
/** One with these cannot be understood by itself. */
export const REFERS_BACK = new RegExp(
  `^\\W*(and|but|now|then|also|add|(show )?(only|just)|und|aber|nur|et|mais|y|pero)\\b|${anyOf('(what|how) about|instead|same|too|as well|only\\W*$|those|these|them|their|they|ones|(is|was) (that|it)|(how many|which) (are|were|have|had)(?! the)').source}|呢`,
  'u',
);
