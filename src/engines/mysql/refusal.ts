import { wordSet } from '../../sql/dialect.ts';
import type { Schema } from '../../sql/schema.ts';
import { isName, keyword, type Token, unquoted } from '../../sql/tokens.ts';

const SYMBOLS = new Set('(),.;+-*/%=<>!&|^~');
const LOCKS = ['for update', 'for share', 'lock in'];
const SEQUENCES = ['next value for', 'previous value for'];
/** `ROWS EXAMINED` ends a query early with part of its result. */
const UNAVAILABLE = ['procedure', 'rows examined', 'current_user', 'current_role'];
const BEFORE_TEXT = wordSet('= < > as like regexp rlike escape separator then else');

export function isExecutableComment(token: Token): boolean {
  return token.kind === 'string' && token.text.startsWith('/*');
}

/** True where a query would lock rows, move a sequence, or write to a file or a variable. */
export function hasEffect(tokens: Token[]): boolean {
  return findPhrase(tokens, ['into', ...LOCKS, ...SEQUENCES]) !== undefined;
}

/** `routines` are the stored functions' names, in lower case. `schema` holds only what is visible. */
export function refusal(tokens: Token[], routines: ReadonlySet<string>, schema: Schema): string | undefined {
  if (tokens.some(isExecutableComment)) return 'Hints and comments that the server would run are not allowed.';
  const phrase = findPhrase(tokens, [...LOCKS, ...SEQUENCES, ...UNAVAILABLE]);
  if (phrase) return `${phrase.toUpperCase()} is not allowed. Use a plain SELECT.`;
  for (const [index, token] of tokens.entries()) {
    const next = tokens[index + 1];
    // One that is named like a function on the list would be called in its place.
    if (isName(token) && keyword(next) === '(' && routines.has(unquoted(token).toLowerCase())) {
      return `The stored function ${unquoted(token)} is not available here.`;
    }
    const reason = misreading(token, next?.start === token.end ? next : undefined);
    if (reason) return reason;
  }
  return textForColumn(tokens, schema);
}

/** After a dot, a keyword is a column's name. */
function findPhrase(tokens: Token[], phrases: string[]): string | undefined {
  const words = tokens.map(keyword);
  return phrases.find((phrase) => {
    const parts = phrase.split(' ');
    return words.some((_, at) => words[at - 1] !== '.' && parts.every((part, index) => words[at + index] === part));
  });
}

/** Text that the server would read otherwise than the guard, or than its author meant. */
function misreading(token: Token, touching: Token | undefined): string | undefined {
  const pair = token.text + (touching?.text ?? '');
  if (token.text === '@') return 'Variables are not allowed. Use a window function or a CTE.';
  if (token.kind === 'symbol' && !SYMBOLS.has(token.text)) return `${token.text} is not allowed outside quotes.`;
  // Taking the comment out of `--/**/` would start another.
  if (pair === '--') return 'A comment needs a space after --, and two minus signs need one between them.';
  if (pair === '||') return '|| does not join text here. Use CONCAT(), or write OR.';
  // A name may start with digits: the server takes `1from`, `1_000` and the `2` of `t.2` for names.
  const isNameWithDigits =
    token.kind === 'number'
      ? touching?.kind === 'word' || /[_X]/.test(token.text)
      : isName(token) && touching?.kind === 'number';
  return isNameWithDigits ? `Write a name that starts with a digit in backticks, near: ${pair}` : undefined;
}

/** `SELECT "title"` runs without complaint, and gives the word "title" in every row. */
function textForColumn(tokens: Token[], schema: Schema): string | undefined {
  const doubtful = tokens.filter((token, index) => token.text[0] === '"' && !isPlainlyText(tokens, index));
  if (doubtful.length === 0) return undefined;
  const names = new Set(schema.tables.flatMap(({ columns }) => columns.map(({ name }) => name.toLowerCase())));
  for (const [index, token] of tokens.entries()) {
    if (keyword(tokens[index - 1]) === 'as') names.add(unquoted(token).toLowerCase());
  }
  const found = doubtful.find((token) => names.has(unquoted(token).toLowerCase()));
  return found && `${found.text} is text here, not a column. Write a name in backticks, and text in single quotes.`;
}

/** An alias, or the right side of a comparison, which includes each item of an IN list. */
function isPlainlyText(tokens: Token[], index: number): boolean {
  let first = index;
  while (keyword(tokens[first - 1]) === ',' && tokens[first - 2]?.kind === 'string') first -= 2;
  const inList = keyword(tokens[first - 1]) === '(' && keyword(tokens[first - 2]) === 'in';
  return inList || BEFORE_TEXT.has(keyword(tokens[index - 1])) || keyword(tokens[index - 1]) === ')';
}
