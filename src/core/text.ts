/** Far more than a person types, and little enough to leave a prompt room for the database. */
export const MAX_QUESTION_CHARS = 1000;

const graphemes = new Intl.Segmenter();

/** At most `maxChars` UTF-16 units, ending in "…" if cut. A cut never falls inside a character or a number. */
export function clip(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  let end = graphemes.segment(text.slice(0, maxChars + 1)).containing(maxChars - 1)?.index ?? 0;
  if (/^[.,]?\d/.test(text.slice(end, end + 2))) {
    while (end > 0 && /[\d.,]/.test(text.charAt(end - 1))) end--;
  }
  return `${text.slice(0, end)}…`;
}
