import { splitCamelCase } from '../core/text.ts';

const LINKS = new Set('of per by with without in for from to at on since this last next prior previous'.split(' '));

/** `COUNT(DISTINCT userID)` gives count, distinct, user, id. */
export function wordsOf(name: string): string[] {
  const spaced = splitCamelCase(name).replaceAll('%', ' percent ');
  return spaced.toLowerCase().match(/\p{L}+/gu) ?? [];
}

/** The word that says what a column holds: "year" in `birth_year` and `year_of_birth`, but not in `sales_per_year`. */
export function headWord(name: string): string {
  const words = wordsOf(name);
  const link = words.findIndex((word, index) => index > 0 && index < words.length - 1 && LINKS.has(word));
  return (link === -1 ? words.at(-1) : words[link - 1]) ?? '';
}

export function hasWord(name: string, pattern: RegExp): boolean {
  return wordsOf(name).some((word) => pattern.test(word));
}
