import { applyEdits } from '../../sql/edit.ts';
import { type ParsedQuery, parseQuery, statementTokens } from '../../sql/parse.ts';
import { QueryError } from '../../sql/query-error.ts';
import { resolveReferences } from '../../sql/references.ts';
import { checkTypes } from '../hiding/hidden-types.ts';
import type { VisibleSchema } from '../hiding/visible-schema.ts';
import { checkClauses, checkFunctions } from './check-form.ts';
import { checkRelations, checkRewritten } from './check-relations.ts';
import { rewrite } from './rewrite.ts';

export interface GuardedQuery {
  /** What the engine must run in place of the original. */
  sql: string;
  /** Puts the original wording back into a column's name or an error that quotes the query. */
  restore(text: string): string;
}

/** Passes one read-only query over visible tables and known functions. Throws a `QueryError` for anything else. */
export function guardQuery(sql: string, visible: VisibleSchema, maxCharacters?: number): GuardedQuery {
  const { dialect } = visible.schema;
  const tokens = statementTokens(sql, dialect, maxCharacters);
  // These come first, so that a write is called a write whatever else is wrong with it.
  checkClauses(tokens, dialect);
  const query = parseQuery(sql, dialect, tokens);
  const placeholder = tokens.find((token) => token.kind === 'parameter');
  if (placeholder) {
    throw new QueryError('not-allowed', `The query holds ${placeholder.text} where a value should be.`);
  }

  const refusal = dialect.refusal?.(query, visible.schema);
  if (refusal) throw new QueryError('not-allowed', refusal);
  checkTypes(tokens, visible.schema, visible.hiddenTypes);
  checkFunctions(query);
  return confine(query, visible);
}

/** The part of the guard that keeps a query to what is visible. It also serves for SQL that we made from a guarded query. */
export function confine(query: ParsedQuery, visible: VisibleSchema): GuardedQuery {
  const { sql } = query;
  const references = resolveReferences(query, visible.schema);
  checkRelations(query, references, visible);

  const edits = rewrite(query, references, visible);
  const rewritten = applyEdits(sql, edits);
  checkRewritten(rewritten, query, references);
  const undo = edits.filter(({ text }) => text.trim()).sort((a, b) => b.text.length - a.text.length);
  return {
    sql: rewritten,
    restore: (text) => undo.reduce((t, edit) => t.replaceAll(edit.text, () => sql.slice(edit.start, edit.end)), text),
  };
}
