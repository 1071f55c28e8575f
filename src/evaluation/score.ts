import { isBlendSql } from '../blend/parse/read-ingredients.ts';
import type { DatabaseView } from '../database/database-view.ts';
import type { Dialect } from '../sql/dialect.ts';
import { QueryError } from '../sql/query-error.ts';
import { type QueryResult, sameRows } from '../sql/result.ts';
import type { Schema } from '../sql/schema.ts';
import { applyEdits } from '../sql/statement.ts';
import { keyword, tokenize, unquoted } from '../sql/tokens.ts';
import type { Answered, Outcome } from '../store/outcome.ts';

export const VERDICTS = {
  right: 'right',
  rightWarned: 'right, with a warning',
  wrongWarned: 'wrong, with a warning',
  wrong: 'wrong, with no warning',
  failed: 'failed',
  declined: 'declined',
  clarify: 'asked to clarify',
  leftOut: 'left out',
};

export type Verdict = keyof typeof VERDICTS;

type Score = { verdict: Verdict; problem?: string };

interface Scoring {
  /** The database as the question saw it. */
  view: DatabaseView;
  goldView: DatabaseView;
  keepDistinct?: boolean;
  /** An answer may have columns that the gold result lacks. No benchmark's measure allows that. */
  mayAddColumns?: boolean;
}

interface Reference {
  written: QueryResult;
  /** The result of the gold query with DISTINCT removed, unless `keepDistinct` is set. */
  compared: QueryResult;
  isOrdered: boolean;
}

/** Without its DISTINCT, a short answer can have as many rows as a table. */
const LARGE_LIMITS = { limits: { maxRows: 200_000, maxBytes: 50_000_000 } };

export function isRight(verdict: Verdict): boolean {
  return verdict === 'right' || verdict === 'rightWarned';
}

/** Judges an outcome by comparing its rows with those of the gold queries. `problem` says why it was left out. */
export async function score(outcome: Outcome, gold: string[], scoring: Scoring): Promise<Score> {
  const runs: (Reference | string)[] = [];
  for (const sql of gold) runs.push(await runGold(sql, scoring));
  const references = runs.filter((run) => typeof run !== 'string');
  if (references.length === 0 && typeof runs[0] === 'string') return { verdict: 'leftOut', problem: runs[0] };

  if (outcome.status === 'declined' || outcome.status === 'clarify') return { verdict: outcome.status };
  if (outcome.status !== 'answered') return { verdict: 'failed' };
  const isWarned = outcome.warnings.length > 0;
  if (await matches(outcome, references, scoring)) return { verdict: isWarned ? 'rightWarned' : 'right' };
  return { verdict: isWarned ? 'wrongWarned' : 'wrong' };
}

/** Returns the gold query's results, or a text that says why it cannot be used. */
async function runGold(gold: string, { goldView, keepDistinct }: Scoring): Promise<Reference | string> {
  const { dialect } = goldView.schema;
  if (isBlendSql(gold, dialect)) return 'The gold query is BlendSQL, so its result depends on a model.';
  const sql = withStandardStrings(gold, goldView.schema);
  const plain = keepDistinct ? sql : withoutDistinct(sql, dialect);
  try {
    const written = await goldView.run(sql);
    if (written.truncated) return 'The gold result is truncated. Raise ASKROWS_MAX_ROWS or ASKROWS_MAX_RESULT_BYTES.';
    const compared = plain === sql ? written : await goldView.run(plain, LARGE_LIMITS);
    if (compared.truncated) return 'The gold result is too large without its DISTINCT. Add --keep-distinct.';
    const words = tokenize(sql, dialect).map(keyword);
    return { written, compared, isOrdered: words.some((word, at) => word === 'order' && words[at + 1] === 'by') };
  } catch (error) {
    if (!isQueryFault(error)) throw error;
    return `The gold query failed: ${error.withoutValues}`;
  }
}

async function matches({ sql, result }: Answered, references: Reference[], scoring: Scoring): Promise<boolean> {
  if (result.truncated) return false;
  const { view, keepDistinct, mayAddColumns } = scoring;
  // BlendSQL cannot run again without more model calls.
  const isAsWritten = keepDistinct || isBlendSql(sql, view.schema.dialect);
  const plain = isAsWritten ? sql : withoutDistinct(sql, view.schema.dialect);
  try {
    const rows = plain === sql ? result : await view.run(plain, LARGE_LIMITS);
    if (rows.truncated) return false;
    return references.some(({ written, compared, isOrdered }) =>
      sameRows(isAsWritten ? written : compared, rows, { isOrdered, mayAddColumns }),
    );
  } catch (error) {
    if (!isQueryFault(error)) throw error;
    return false;
  }
}

/** A database that has gone away says nothing about a query. */
function isQueryFault(error: unknown): error is QueryError {
  return error instanceof QueryError && error.code !== 'unavailable';
}

/** `IS DISTINCT FROM` and `DISTINCT ON` stay, since the query would not parse without the word. */
function withoutDistinct(sql: string, dialect: Dialect): string {
  const removed = tokenize(sql, dialect).filter(
    (token, at, tokens) => keyword(token) === 'distinct' && !['from', 'on'].includes(keyword(tokens[at + 1])),
  );
  const edits = removed.map((token) => ({ ...token, text: '' }));
  return applyEdits(sql, edits);
}

/**
 * Rewrites `name = "Ann"` as `name = 'Ann'`. Most builds of SQLite read an unknown double-quoted name as a string, and
 * gold queries rely on that, but ours does not. A model's SQL is never rewritten, as that would hide a misspelt column.
 */
export function withStandardStrings(sql: string, { dialect, tables }: Schema): string {
  if (!dialect.doubleQuotesMayBeText) return sql;
  const tokens = tokenize(sql, dialect);
  const aliases = tokens.filter((_, index) => keyword(tokens[index - 1]) === 'as').map(unquoted);
  const written = new Set(tokens.map((token) => unquoted(token).toLowerCase()));
  const used = tables.filter((table) => written.has(table.name.toLowerCase()));
  const stored = used.flatMap((table) => [table, ...table.columns]).map(({ name }) => name);
  const names = new Set([...aliases, ...stored].map((name) => name.toLowerCase()));
  const strings = tokens.filter((token) => token.text.startsWith('"') && !names.has(unquoted(token).toLowerCase()));
  const edits = strings.map((token) => ({ ...token, text: dialect.quoteText(unquoted(token)) }));
  return applyEdits(sql, edits);
}
