import { checkSql } from '../blend/run-blend.ts';
import { isBlendSql } from '../blend/scan.ts';
import { fold } from '../core/words.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { isSensitiveValue } from '../database/hiding/sensitive-values.ts';
import type { PromptExample } from '../prompt/build-prompt.ts';
import type { Dialect } from '../sql/dialect.ts';
import { QueryError } from '../sql/query-error.ts';
import { keyword, type Token, tokenize, unquoted } from '../sql/tokens.ts';
import type { Pair } from '../store/example-set.ts';
import { asksRelativeTime, DATE_WORDS, datesIn } from './example-dates.ts';
import { personalConditions } from './personal-conditions.ts';

/** The pair as a prompt shows it, or why it cannot be used now: its table is gone, say, or its column was hidden. */
export async function usableExample(view: DatabaseView, pair: Pair): Promise<PromptExample | { problem: string }> {
  const { question, sql, askedOn, timeZone = null } = pair;
  const day = askedOn && dependsOnDate(pair, view.schema.dialect) ? { date: askedOn, timeZone } : undefined;
  try {
    return { question, sql, usage: await checkSql(view, sql), day };
  } catch (error) {
    if (!(error instanceof QueryError) || error.code === 'unavailable') throw error;
    return { problem: error.message };
  }
}

/**
 * Whether a model may see the pair when answering someone else. Not if it has an email address or the like, and not,
 * at sharing level `schema`, if its SQL has text that its question lacks, which may be a stored value. BlendSQL is
 * shown only at level `rows`.
 */
export function mayBeShared(view: DatabaseView, { question, sql }: Pair): boolean {
  const { sharing, schema } = view;
  const tokens = tokenize(sql, schema.dialect);
  const texts = tokens.filter(({ kind }) => kind === 'string').map(unquoted);
  if (texts.some(isSensitiveValue) || (sharing !== 'rows' && isBlendSql(sql, schema.dialect))) return false;

  if (personalConditions(view, sql).some((condition) => valuesLookedFor(condition).length > 0)) return false;
  if (sharing !== 'schema') return true;

  // Without a word in it, a text is a date, a format or a separator. A single digit is a flag.
  const words = texts.flatMap((text) => fold(text).match(/\p{L}[\p{L}\p{N}]+/gu) ?? []);
  const numbers = valuesLookedFor(tokens)
    .map(unquoted)
    .filter((text) => /^\d{2,}$/.test(text));
  return [...words, ...numbers].every((word) => fold(question).includes(word) || DATE_WORDS.has(word));
}

/** The literals on either side of `=`, `IN` and `LIKE`. The bound of a range, as after `>=`, is not one. */
function valuesLookedFor(tokens: Token[]): Token[] {
  return tokens.flatMap((token, at) => {
    if (!/^(=|in|i?like)$/.test(keyword(token)) || /^[<>]$/.test(keyword(tokens[at - 1]))) return [];
    const isCall = (one: Token) => keyword(tokens[tokens.indexOf(one, at) + 1]) === '(';
    const after = tokens.slice(at + 1, at + 6).find((one) => one.kind !== 'symbol' && !isCall(one));
    return [tokens[at - 1], after].flatMap((one) => (one?.kind === 'string' || one?.kind === 'number' ? one : []));
  });
}

/** True when the SQL has a date that its question does not state, as "last month" gives. */
export function dependsOnDate(pair: Pair, dialect: Dialect): boolean {
  return asksRelativeTime(pair.question) || datesIn(pair, dialect).some(({ isStated }) => !isStated);
}
