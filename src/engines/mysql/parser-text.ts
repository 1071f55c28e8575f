import { keyword, type Token } from '../../sql/tokens.ts';

const CHARACTER_SET = /^(utf8(mb[34])?|latin1|ascii|binary)$/i;

/** Syntax that the parser lacks and can do without. Each is the words to drop, given the word before them. */
const DROPPED: { after?: string[]; words: (string | ((token: Token) => boolean))[] }[] = [
  { words: ['from', 'dual'] },
  { words: ['character', 'set', (token) => CHARACTER_SET.test(token.text)] },
  { after: ['signed', 'unsigned'], words: ['integer'] },
  // JSON_TABLE's and JSON_VALUE's fallbacks.
  ...['empty', 'error'].flatMap((event) => [
    { words: ['default', (token: Token) => token.kind === 'string', 'on', event] },
    { words: ['null', 'on', event] },
    { words: ['error', 'on', event] },
  ]),
];

export function parserText(tokens: Token[], index: number): string | undefined {
  const word = (offset: number) => keyword(tokens[index + offset]);
  if (word(0) === '!' && word(1) !== '=') return '-';
  if (word(0) === 'json_arrayagg' && word(1) === '(') return 'GROUP_CONCAT';
  const dropped = DROPPED.some(({ after, words }) =>
    words.some((_, offset) => {
      const start = index - offset;
      const before = keyword(tokens[start - 1]);
      if (before === '.' || (after && !after.includes(before))) return false;
      return words.every((wanted, at) => {
        const token = tokens[start + at];
        return typeof wanted === 'string' ? keyword(token) === wanted : token !== undefined && wanted(token);
      });
    }),
  );
  return dropped ? '' : undefined;
}
