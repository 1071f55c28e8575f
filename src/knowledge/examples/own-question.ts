import { fold } from '../../core/text.ts';
import { withMacroValues } from '../../metrics/language/macro.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { parametersIn } from '../../sql/parameters.ts';
import { keyword, tokenize, unquoted } from '../../sql/tokens.ts';
import type { Pair } from '../../store/examples/pairs.ts';
import { type Access, knowsPeople } from '../../store/settings/access.ts';
import { DATE_WORDS } from './dates.ts';

/** In "show me the orders", the speaker is only the one who wants to know. */
const REQUEST =
  /\b(show|give|tell|get|send|find|fetch|help|let) me\b|\b(can|could|may|do) i (see|get|know|find)\b|\b(can|could|may) i have\b|\bi(['’]d| would)? (want|need|like|wonder)\b|\bich (mochte|will|brauche)\b|\bje (veux|voudrais)\b|\b(por|el|del|al|un|cada|este|ultimo|no|do) mes\b|[给帮诉請请]我|我[想要们們]/g;
/** Matches the first person singular, and "our" before a part of the company, in text without case or accents. */
const SPEAKER = new RegExp(
  `(?<![\\p{L}\\p{N}])(${[
    'my|mine|me|myself|(?<!(phase|type|tier|class|level|grade|stage|part) )i',
    'our (own )?(team|group|department|region|territory|office|branch|store|squad|desk)s?',
    'mein(e[mnrs]?)?|ich|mijn|ik',
    "mon|ma|mes|je|j(?=['’])",
    'mis?|yo|meus?|minhas?|mi[aoe]|miei',
    'moj(a|e|ego|ej|ich)?|benim|мо(и|я|е|их|его|еи|ему)|меня|я',
  ].join('|')})(?![\\p{L}\\p{N}])|我|私[のが]|自分|僕の|(^| )(내|나의|제) `,
  'u',
);
const COMPARISON = /^(=|in|i?like|glob|regexp|~)$/;

export function speaksOfAsker(question: string): boolean {
  // Words in capitals are codes, such as MA, ME and MI for states.
  const words = /\p{Ll}/u.test(question) ? question.replace(/\b(?!MY\b)[A-Z]{2,}\b/g, '') : question;
  return SPEAKER.test(fold(words).replace(REQUEST, ''));
}

/** Whether the answer to a question depends on who asks it, so that only they may get it. */
export function dependsOnAsker(access: Access, question: string): boolean {
  return access.filters.length > 0 || (knowsPeople(access) && speaksOfAsker(question));
}

/** Whether a question is about its asker, as "my pipeline" is, and its SQL has a value that may be their name or id. */
export function isAboutAsker({ question, sql }: Pair, dialect: Dialect): boolean {
  // A query with a parameter is about whoever runs it.
  if (!speaksOfAsker(question) || parametersIn(sql, dialect).length > 0) return false;
  const tokens = tokenize(withMacroValues(sql, dialect), dialect);
  const isCompared = (at: number) => [-2, -1, 1].some((offset) => COMPARISON.test(keyword(tokens[at + offset])));
  return tokens.some((token, at) => {
    if (token.kind === 'string' && !isDateArgument(unquoted(token))) return true;
    return (token.kind === 'string' || token.kind === 'number') && isCompared(at);
  });
}

/** A format or a unit for a date function, such as `%Y-%m` or `-7 days`, names nobody. */
export function isDateArgument(text: string): boolean {
  const words = text.toLowerCase().match(/%?\p{L}+/gu) ?? [];
  return words.length > 0 && words.every((word) => DATE_WORDS.has(word) || /^%[a-z]$/.test(word));
}

/** Whether a pair may answer, or be shown to, this person. Imports and terminal questions count as one person's. */
export function isMeantFor(askerId: string | undefined, pair: Pair, dialect: Dialect): boolean {
  return (pair.askerId ?? undefined) === askerId || !isAboutAsker(pair, dialect);
}
