import { searchWords } from '../../core/words.ts';
import type { BoundQuery } from '../../sql/bind/bind-query.ts';
import { tableWords } from '../../sql/keys.ts';
import type { Table } from '../../sql/schema.ts';

// What the words of a question or of a name say about the query. The patterns are English, so for a question in another
// language the checks that rest on them stay silent.

/** The stem of the noun for a table's rows: that of "lines" for `invoice_lines`. */
export function nounOf(table: Table): string {
  return tableWords(table).findLast((word) => !/^\d+$/.test(word)) ?? '';
}

export function nounsIn({ sources }: BoundQuery): string[] {
  return sources.flatMap(({ table }) => (table ? nounOf(table) : []));
}

export function mentions(text: string, table: Table): boolean {
  return searchWords(text).includes(nounOf(table));
}

/** A test for whether a name has any of these words, in any of their forms. */
export function hasAnyWord(words: string): (name: string) => boolean {
  const stems = new Set(searchWords(words));
  return (name) => searchWords(name).some((word) => stems.has(word));
}

const ENDS_NOUN_PHRASE =
  /^(of|in|on|at|by|for|from|to|with|without|per|and|or|that|who|whose|which|where|there|each|we|they|are|is|was|were|do|does|did|have|has|had|having|can|will|would|\w+n't|\w{2,}ed|paid|made|sold|bought|held|sent|written|born)$/i;

/** The words from the start of a text to the end of its first noun, as "active customers" in "active customers who…". */
export function nounPhrase(text: string): { words: string[]; next: string } {
  const all = text.match(/[\p{L}\p{N}'’-]+|[,.?;:!]/gu) ?? [];
  // A plural ends the phrase, and a participle ends it unless it comes first, as in "closed tickets".
  const ends = (word: string, at: number) =>
    /^\W$/.test(word) ||
    (at > 0 && (ENDS_NOUN_PHRASE.test(word) || /^(?!sales$)[a-z]+[^su]s$/.test(all[at - 1] ?? '')));
  const end = all.findIndex(ends);
  return { words: searchWords(all.slice(0, end < 0 ? undefined : end).join(' ')), next: all[end]?.toLowerCase() ?? '' };
}

export const NUMBER_WORDS = 'two three four five six seven eight nine ten eleven twelve'.split(' ');
const NUMBER = new RegExp(
  String.raw`(?<![\p{L}\d.,-])[$€£#]?(\d+(?:,\d{3})*(?:\.\d+)?(?![\d-])|(?:${NUMBER_WORDS.join('|')})\b(?!-))(?!st|nd|rd|th|s\b)`,
  'giu',
);

export interface WrittenNumber {
  text: string;
  value: number;
  index: number;
}

/** The numbers in a text, in digits or as small words. Ordinals and parts of codes such as `NC-17` are left out. */
export function numbersIn(text: string): WrittenNumber[] {
  return [...text.matchAll(NUMBER)].map(({ 0: written, 1: digits = '', index }) => {
    const place = NUMBER_WORDS.indexOf(digits.toLowerCase());
    return { text: written, value: place < 0 ? Number(digits.replaceAll(',', '')) : place + 2, index };
  });
}
