import { type Dialect, wordSet } from '../../sql/dialect.ts';
import { QueryError } from '../../sql/query-error.ts';
import { type Column, type Schema, type Table, typeKey, type UserType } from '../../sql/schema.ts';
import { foldedName, isName, keyword, type Token, tokenKey, unquoted } from '../../sql/tokens.ts';

const LISTS_AN_ENUM = wordSet('enum_first enum_last enum_range');
const STARTS_A_QUERY = wordSet('select with values');
const TAKES_A_TYPE_AS_TEXT = wordSet(
  'from_json from_json_strict json_transform json_transform_strict pg_input_is_valid',
);

/**
 * The user-defined types that would reveal something hidden, such as an enum's values or the columns in a table's row
 * type. A type that a visible column also has reveals nothing new.
 */
export function hiddenTypes(full: Schema, hidden: ReadonlySet<Table | Column>): UserType[] {
  const [shown, secret] = [new Set<string>(), new Set<string>()];
  for (const table of full.tables) {
    for (const column of table.columns) {
      const isHidden = hidden.has(table) || hidden.has(column);
      if (isHidden) secret.add(typeKey(table));
      for (const type of column.userTypes ?? []) (isHidden ? secret : shown).add(type);
    }
  }
  return (full.userTypes ?? []).filter(({ parts }) => parts.some((part) => secret.has(part) && !shown.has(part)));
}

/** Refuses a query that uses one of the `hidden` types, as if there were no such type. `schema` lists the others. */
export function checkTypes(tokens: Token[], schema: Schema, hidden: UserType[]): void {
  if (hidden.length === 0) return;
  const { dialect } = schema;
  const isCalled = (name: string, token: Token) => dialect.nameKey(name, true) === tokenKey(token, dialect);

  for (const index of typePlaces(tokens, dialect)) {
    const name = tokens[index];
    if (!isName(name) || !hidden.some((type) => isCalled(type.name, name))) continue;
    const qualifier = keyword(tokens[index - 1]) === '.' ? tokens[index - 2] : undefined;
    const meansVisibleType = schema.userTypes?.some(
      (type) =>
        isCalled(type.name, name) &&
        (qualifier ? isCalled(type.schema, qualifier) : type.schema === schema.defaultSchema),
    );
    if (!meansVisibleType) throw new QueryError('invalid', `type "${unquoted(name)}" does not exist`);
  }

  for (const [index, token] of tokens.entries()) {
    if (!isCall(tokens, index, TAKES_A_TYPE_AS_TEXT)) continue;
    const end = closingBracket(tokens, index + 1);
    const last = tokens[end - 1];
    const isPlain =
      last?.kind === 'string' && ['(', ','].includes(keyword(tokens[end - 2])) && !last.text.includes('\\');
    const words = isPlain ? last.text.toLowerCase().split(/[^\p{L}\p{N}_$]+/u) : [];
    const isNamed = ({ name }: UserType) =>
      name
        .toLowerCase()
        .split(/[^\p{L}\p{N}_$]+/u)
        .every((w) => words.includes(w));
    if (!isPlain || hidden.some(isNamed)) {
      throw new QueryError('not-allowed', `The last argument of ${token.text} must be plain text with built-in types.`);
    }
  }
}

/** The places of the tokens that may be a type's name. */
function typePlaces(tokens: Token[], dialect: Dialect): number[] {
  const word = (index: number) => keyword(tokens[index]);
  const isOwnName = (index: number) => isName(tokens[index]) && !dialect.reservedWords.has(word(index));
  const listsAnEnum = tokens.some((_, index) => isCall(tokens, index, LISTS_AN_ENUM));
  const hasPivot = tokens.some((token) => keyword(token).includes('pivot'));
  const brackets: number[] = [];

  /** A type is a name, perhaps with its schema, and perhaps with more types in brackets, as in `STRUCT(a mood)`. */
  function typeFrom(start: number): number[] {
    let end = start;
    while (word(end + 1) === '.') end += 2;
    const last = word(end + 1) === '(' ? closingBracket(tokens, end + 1) : end;
    return Array.from({ length: last - end + 1 }, (_, offset) => end + offset);
  }

  // A function in FROM may give plain values, not rows. Its alias then stands for a value, as does its own name.
  const valueNames = new Set(
    tokens.flatMap((_, index) => {
      if (word(index) !== '(' || STARTS_A_QUERY.has(word(index + 1))) return [];
      const end = closingBracket(tokens, index);
      const names = [tokens[index - 1], tokens[word(end + 1) === 'as' ? end + 2 : end + 1]];
      return names.flatMap((name) => (isName(name) ? tokenKey(name, dialect) : []));
    }),
  );
  const mayBeValue = (token: Token | undefined) =>
    keyword(token) === ')' || (isName(token) && valueNames.has(tokenKey(token, dialect)));

  return tokens.flatMap((token, index) => {
    if (word(index) === '(') brackets.push(index);
    if (word(index) === ')') brackets.pop();
    const open = brackets.at(-1) ?? -2;
    const isColumnList = isOwnName(open + 1) && [word(open - 1), word(open - 2)].some((w) => w === 'as' || w === ')');
    const startsType =
      (word(index) === ':' && word(index - 1) === ':') ||
      (word(index) === 'as' && ['cast', 'try_cast', 'treat'].includes(word(open - 1))) ||
      word(index) === 'returning' ||
      // `PIVOT t ON x IN mood` makes a column for each of an enum's values.
      (word(index) === 'in' && hasPivot && isName(tokens[index + 1])) ||
      // A list of columns with their types, as in `json_to_record(j) AS r(a mood)`.
      (isColumnList && isName(token) && ['(', ','].includes(word(index - 1)) && isName(tokens[index + 1]));
    if (startsType) return typeFrom(word(index + 1) === 'setof' ? index + 2 : index + 1);
    // `mood 'glad'` is a cast, and in PostgreSQL so is `value.mood`.
    const mayBeCast =
      word(index - 1) === '.' && (mayBeValue(tokens[index - 2]) || listsAnEnum) && word(index + 1) !== '.';
    return mayBeCast || tokens[index + 1]?.kind === 'string' ? index : [];
  });
}

function isCall(tokens: Token[], index: number, functions: ReadonlySet<string>): boolean {
  const token = tokens[index];
  const mayBeCall = keyword(tokens[index + 1]) === '(' || keyword(tokens[index - 1]) === '.';
  return mayBeCall && isName(token) && functions.has(foldedName(token));
}

function closingBracket(tokens: Token[], open: number): number {
  let depth = 0;
  for (let index = open; index < tokens.length; index += 1) {
    depth += Number(keyword(tokens[index]) === '(') - Number(keyword(tokens[index]) === ')');
    if (depth === 0) return index;
  }
  return tokens.length;
}
