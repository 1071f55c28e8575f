import type { WallTime } from '../../core/calendar.ts';
import type { Expression, Scope, Source } from '../../sql/query/tree.ts';
import type { Schema } from '../../sql/schema.ts';

/** What has been said so far about one query. */
export interface Story {
  schema: Schema;
  now: WallTime;
  /** The steps that come before the last one. Each tells one nested query. */
  steps: Step[];
  told: Map<Scope, Step>;
  /** The short words for each figure that has been defined, by `keyOf` its expression. */
  names: Map<number, string>;
  /** What each name was defined as, so that no name gets two meanings. */
  meanings: Map<string, number>;
  /** How many more values may be put into words. A query can double in size with each of its CTEs. */
  budget: number;
  /** Gives a nested query a step of its own. */
  tell(scope: Scope): Step;
  /** Values, conditions and queries nest in each other. Files reach them through the story, and so form no cycle. */
  value(value: Expression, voice: Voice): string;
  conditions(conditions: Expression[], voice: Voice, isNegated: boolean): string;
}

export interface Step {
  /** As in "the first step". */
  title: string;
  /** Where its query stands in the SQL. */
  place: string;
  sentences: string[];
  /** Those of its sentences that say which rows it takes. */
  filters: string[];
  /** What one of its rows stands for, as in "customer". */
  row: string;
  subject?: Source;
}

/** The point of view from which the expressions of one scope are put into words. */
export interface Voice {
  story: Story;
  scope: Scope;
  /** What the sentence is about. Its columns need no owner: "the title", but "the customer's country". */
  subject?: Source;
  /** The value decides which rows count, so rounding it is more than presentation. */
  isExact?: boolean;
  /** Sentences that define the figures which the scope's other sentences call by name. */
  definitions: string[];
}

/** A value as a noun phrase, such as "the customer's country". */
export const valueWords = (value: Expression, voice: Voice): string => voice.story.value(value, voice);

/** Conditions as they follow a plural noun: `whose rating is "G" and that have no rentals`. */
export const relative = (conditions: Expression[], voice: Voice, isNegated = false): string =>
  voice.story.conditions(conditions, voice, isNegated);

/** The same with a space first, or nothing if there are no conditions. */
export const which = (conditions: Expression[], voice: Voice): string =>
  conditions.length > 0 ? ` ${relative(conditions, voice)}` : '';

/** Words for a value that are longer than this are said once, and the value then goes by its name. */
export const LONG = 50;

/** Thrown where nothing true can be said. */
export class Unexplainable extends Error {}

/** "a, b and c". Items that have an "and" or a comma of their own are set further apart. */
export function listed(items: string[], word = 'and'): string {
  const last = items.length > 1 && items.some((item) => /, | and | or /.test(item)) ? `, ${word} ` : ` ${word} `;
  return [items.slice(0, -1).join(', '), ...items.slice(-1)].filter(Boolean).join(last);
}

export const unique = <Item>(items: Item[]): Item[] => [...new Set(items)];

/** Text cannot close its own quotes, and so cannot pass for a part of the explanation. */
export const quoted = (text: string): string => `"${text.replaceAll('"', '”')}"`;

/** A wording with `$1` and `$2` filled in. */
export const filled = (wording: string, parts: string[]): string =>
  wording.replace(/\$(\d)/g, (_, at) => parts[at - 1] ?? '');

export const withoutThe = (words: string): string => words.replace(/^the /, '');

/** Words without their article, and a simple name without its quotes. */
export const bare = (words: string): string => withoutThe(words).replace(/^"([\p{L}\p{M}\p{N} ]*)"$/u, '$1');

export const withArticle = (noun: string): string => `${/^([aeio]|u(?!s|ni))/i.test(noun) ? 'an' : 'a'} ${noun}`;

const ORDINALS = 'first second third fourth fifth sixth seventh eighth ninth tenth'.split(' ');

/** "first" for 1. */
export function ordinal(place: number): string {
  const ending = (place % 100) - (place % 10) === 10 ? undefined : ['th', 'st', 'nd', 'rd'][place % 10];
  return ORDINALS[place - 1] ?? `${place}${ending ?? 'th'}`;
}

/** Years and short codes stay as they are, and only longer numbers get separators. */
export function numberWords(value: number): string {
  return Math.abs(value) < 10_000 ? String(value) : value.toLocaleString('en-GB', { maximumFractionDigits: 10 });
}

/** One test in words. Without `of`, it is about the voice's subject itself, and `says` starts with "is" or "has". */
export interface Test {
  of?: string;
  says: string;
}
