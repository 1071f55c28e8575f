import { stemmer } from 'stemmer';
import { fold, splitCamelCase } from './text.ts';

const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' });
/** Scripts that are written without spaces, in which the same text may be split differently in different sentences. */
export const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]/u;
const UNSPACED_RUNS = new RegExp(`${UNSPACED.source}{2,}`, 'gu');

/** The words to search by, alike for a question, a name such as `orderItems`, and a stored value. */
export function searchWords(text: string): string[] {
  const folded = fold(splitCamelCase(text)).replace(/[_.:]/g, ' ');
  // Plain ASCII skips the segmenter, which is some 20 times slower. That matters for thousands of names.
  if (/^[ -~]*$/.test(folded)) return (folded.match(/[a-z]+|\d+/g) ?? []).map(stemmer);
  const words = [...segmenter.segment(folded)].filter((part) => part.isWordLike).map((part) => stemmer(part.segment));
  const pairs = (folded.match(UNSPACED_RUNS) ?? []).flatMap((run) =>
    [...run].slice(1).map((last, at) => [...run][at] + last),
  );
  return [...words, ...pairs];
}

/** Words that questions are made of, and that say nothing of their subject. */
const QUESTION_WORDS = new Set(
  searchWords(`a all an and any are as at be by did do does each every find for from give had has have how in is it
    list many me much not of on or our per return show than that the their there they to us was we were what when where
    which who whose with`),
);

/** Takes a word as `searchWords` gives it. */
export function isQuestionWord(word: string): boolean {
  return QUESTION_WORDS.has(word);
}

/** The search words that say what a text is about. */
export function subjectWords(text: string): string[] {
  return searchWords(text).filter((word) => !isQuestionWord(word));
}

/** A shorter word is part of too many others by chance. */
const LEAST_PART_CHARS = 4;

/** Whether a word is, or is in, another. Names are often run together, as in `surname` and `unitprice`. */
export function isPartOf(part: string, whole: string): boolean {
  return whole === part || (part.length >= LEAST_PART_CHARS && whole.includes(part));
}
