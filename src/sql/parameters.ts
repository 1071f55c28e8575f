import { applyEdits } from './statement.ts';
import { type Token, type TokenRules, tokenize } from './tokens.ts';

// A query speaks of its asker through parameters such as `:email`. Their values reach the engine beside the SQL, so they
// are in no prompt and no saved query.

/** The value of each parameter, by its name. */
export type Parameters = Record<string, string>;

/** The name of a parameter such as `:email`, in lower case. Undefined for any other token. */
export function parameterName({ kind, text }: Token): string | undefined {
  return kind === 'parameter' ? /^:([a-z_]\w*)$/.exec(text.toLowerCase())?.[1] : undefined;
}

export function parametersIn(sql: string, dialect: TokenRules): string[] {
  return sql.includes(':') ? [...new Set(tokenize(sql, dialect).flatMap((token) => parameterName(token) ?? []))] : [];
}

/** `textFor` is called for each place where a parameter stands, in their order, with the two tokens before it. */
export function replaceParameters(
  sql: string,
  dialect: TokenRules,
  textFor: (name: string, before: string) => string,
): string {
  const edits = tokenize(sql, dialect).flatMap((token, at, tokens) => {
    const name = parameterName(token);
    const before = () => `${tokens[at - 2]?.text} ${tokens[at - 1]?.text}`;
    return name ? { start: token.start, end: token.end, text: `${textFor(name, before())} ` } : [];
  });
  return applyEdits(sql, edits);
}
