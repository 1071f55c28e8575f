import { type Dialect as Grammar, parse } from '@polyglot-sql/sdk';
import { LRUCache } from 'lru-cache';
import type { Dialect } from './dialect.ts';
import { QueryError } from './query-error.ts';
import { asNode } from './syntax-tree.ts';
import { keyword, type Token, tokenize } from './tokens.ts';

const MAX_SQL_CHARACTERS = 100_000;
// The guard, the checks and the explanation each parse the same query. The size is in characters of SQL.
const recent = new LRUCache<string, ReturnType<typeof parse>>({ maxSize: 10_000 });

export interface ParsedQuery {
  sql: string;
  dialect: Dialect;
  /** Without the closing semicolon. */
  tokens: Token[];
  /** Shared between callers, so never changed. */
  tree: unknown;
  /** The token behind one of the tree's identifiers. */
  tokenOf(identifier: unknown): Token | undefined;
}

/** Operators that the parser does not know, each with one of the same shape that it does. */
const PATTERN_OPERATORS = new Set(['glob', 'match', 'regexp']);

/**
 * What the parser is shown for a token. Its tokenizer differs from the engines' over escapes, comments and text
 * outside ASCII, so it gets none of these, and the two cannot disagree about where a token ends.
 */
function standIn(token: Token, index: number, previous: Token | undefined, dialect: Dialect): string {
  if (token.kind === 'string') return `'${index}'`;
  if (token.kind === 'number') return /^\d+$/.test(token.text) ? token.text : '1.5';
  if (token.kind === 'quotedName') return dialect.quoteName(`q${index}`);
  if (keyword(previous) === 'not' && PATTERN_OPERATORS.has(keyword(token))) return 'LIKE';
  return token.kind === 'word' && /\W/.test(token.text) ? `w${index}` : token.text;
}

export function checkLength(sql: string, maxCharacters = MAX_SQL_CHARACTERS): void {
  if (sql.length <= maxCharacters) return;
  throw new QueryError('not-allowed', `The query is longer than the limit of ${maxCharacters} characters.`);
}

/** The tokens of the only statement in `sql`. */
export function statementTokens(sql: string, dialect: Dialect, maxCharacters?: number): Token[] {
  checkLength(sql, maxCharacters);
  // Engines written in C stop reading there, which would drop the rest of the query.
  if (sql.includes('\0')) throw new QueryError('not-allowed', 'The query holds a NUL character.');
  const tokens = tokenize(sql, dialect);
  while (keyword(tokens.at(-1)) === ';') tokens.pop();
  if (tokens.length === 0) throw new QueryError('not-allowed', 'The query is empty.');
  if (tokens.some((token) => keyword(token) === ';')) {
    throw new QueryError('not-allowed', 'Only one statement can be run at a time.');
  }
  if (tokens.at(-1)?.kind === 'unclosed') {
    throw new QueryError('not-allowed', 'The query has a quote or a comment that is never closed.');
  }
  return tokens;
}

export function parseQuery(sql: string, dialect: Dialect, tokens = statementTokens(sql, dialect)): ParsedQuery {
  const byOffset = new Map<unknown, Token>();
  let text = '';
  tokens.forEach((token, index) => {
    const previous = tokens[index - 1];
    const oneOperator = previous?.kind === 'symbol' && token.kind === 'symbol' && previous.end === token.start;
    if (previous && !oneOperator) text += ' ';
    byOffset.set(text.length, token);
    text += dialect.parserText?.(tokens, index) ?? standIn(token, index, previous, dialect);
  });

  const key = `${dialect.grammar} ${text}`;
  const parsed = recent.get(key) ?? parse(text, dialect.grammar as Grammar);
  recent.set(key, parsed, { size: key.length });
  if (!parsed.success || parsed.ast?.length !== 1) {
    const at = byOffset.get(parsed.errorStart);
    const place = at ? ` near: ${sql.slice(at.start, at.start + 40)}` : '.';
    throw new QueryError('not-allowed', `The query could not be read as ${dialect.label} SQL${place}`);
  }
  const tokenOf = (identifier: unknown) => byOffset.get(asNode(asNode(identifier)?.span)?.start);
  return { sql, dialect, tokens, tree: parsed.ast[0], tokenOf };
}
