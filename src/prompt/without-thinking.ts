const OPENING = /^\s*(?:<think(?:ing)?>|\[THINK\])/;
const CLOSING = /<\/think(?:ing)?>|\[\/THINK\]/g;

/**
 * What follows a reasoning model's thoughts; nothing while they are unfinished. Some servers leave the opening tag in
 * the prompt, so a closing tag counts by itself, unless it stands in quotes.
 */
export function withoutThinking(text: string): string {
  const last = [...text.matchAll(CLOSING)].findLast(({ index, 0: tag }) => !isQuoted(text, index, tag.length));
  const rest = last ? text.slice(last.index + last[0].length) : text;
  return OPENING.test(rest) ? '' : rest;
}

function isQuoted(text: string, index: number, length: number): boolean {
  return (
    /(^|[\s(=,])'[^'\n]*$/.test(text.slice(0, index)) &&
    /^[^'\n]*'(?!\w)/.test(text.slice(index + length)) &&
    text.slice(text.lastIndexOf('\n', index) + 1, index).split("'").length % 2 === 0
  );
}
