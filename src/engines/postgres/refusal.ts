import { wordSet } from '../../sql/dialect.ts';
import type { ParsedQuery } from '../../sql/parse.ts';
import { isName, keyword, type Token, tokenKey } from '../../sql/tokens.ts';

export interface ServerNames {
  /** Built-in functions that can take one argument, and so can be called as `argument.name`. */
  unaryFunctions: ReadonlySet<string>;
  tables: ReadonlySet<string>;
  columns: ReadonlySet<string>;
}

/** A cast to one of these looks a name up in the catalogs. */
const CATALOG_TYPE =
  /^_?(aclitem|reg(class|collation|config|database|dictionary|namespace|oper|operator|proc|procedure|role|type))$/;
/** Functions that are called without brackets. */
const SESSION_WORDS = wordSet('current_catalog current_role current_schema current_user session_user system_user user');

export function refusal(query: ParsedQuery, names: ServerNames): string | undefined {
  const { tokens, dialect } = query;
  const spelling = unclearSpelling(tokens);
  if (spelling) return spelling;
  for (const [index, token] of tokens.entries()) {
    if (!isName(token)) continue;
    const name = tokenKey(token, dialect);
    const before = keyword(tokens[index - 1]);
    if (
      before === '.' &&
      names.unaryFunctions.has(name) &&
      !dialect.functions.has(name) &&
      followsValue(query, index)
    ) {
      return `The function ${name} is not available in PostgreSQL here. Write a column of that name without its table.`;
    }
    if (SESSION_WORDS.has(keyword(token)) && before !== '.' && before !== 'as') {
      return `${token.text} describes the login, and is not available. Write a table or column of that name as "${name}".`;
    }
    // `_users` is the type of an array of a table's rows, whose fields include the hidden ones.
    const isBarredType = CATALOG_TYPE.test(name) || (name.startsWith('_') && names.tables.has(name.slice(1)));
    if (isBarredType && (before === ':' || !(names.columns.has(name) || names.tables.has(name)))) {
      return `The type ${name} is not available in PostgreSQL here.`;
    }
  }
  return undefined;
}

/**
 * Whether the name after a dot may be applied to a plain value, as in `('x').pg_read_file`. In `c.timestamp`, `c` is a
 * row unless it is the alias of a function, and the built-in functions that take a row only compute.
 */
function followsValue({ tokens, dialect, outline }: ParsedQuery, index: number): boolean {
  let first = index;
  while (keyword(tokens[first - 1]) === '.') first -= 2;
  const key = (at: number) => (isName(tokens[at]) ? tokenKey(tokens[at], dialect) : '');
  // The server cuts a long name short, so two names may mean the same if they start alike.
  const start = (at: number) => key(at).slice(0, 15).toLowerCase();
  return (
    !isName(tokens[first]) ||
    outline.tableFunctions.some(
      ({ alias, columns }) =>
        alias === undefined || (start(alias) === start(index - 2) && !columns.some((at) => key(at) === key(index))),
    )
  );
}

/** Text that disguises a name, or that some version of the server cuts into other tokens than we do. */
export function unclearSpelling(tokens: Token[]): string | undefined {
  for (const [index, token] of tokens.entries()) {
    const next = tokens[index + 1];
    const touching = next?.start === token.end ? next : undefined;
    if (token.kind === 'symbol' && !/[-+*/<>=~!@#%^&|?()[\],.:;]/.test(token.text)) {
      return `The query holds ${JSON.stringify(token.text)} outside quotes, which PostgreSQL cannot read.`;
    }
    if (keyword(token) === 'u' && keyword(touching) === '&' && tokens[index + 2]?.kind === 'quotedName') {
      return 'Names cannot be written with U& here. Write the characters themselves.';
    }
    if (token.kind === 'number' && (touching?.kind === 'word' || touching?.kind === 'string')) {
      return `Put a space after the number ${token.text}, or double quotes round a name that starts with a digit.`;
    }
    if ((token.kind === 'string' ? next : keyword(token) === 'e' ? touching : undefined)?.kind === 'string') {
      return 'The query has a quote that is never closed, or two strings with nothing between them.';
    }
  }
  return undefined;
}
