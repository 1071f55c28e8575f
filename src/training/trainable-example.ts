import type { DatabaseView } from '../database/database-view.ts';
import { isSensitiveValue } from '../database/sensitive/values.ts';
import { isAboutAsker } from '../knowledge/examples/own-question.ts';
import { holdsOnlyOwnValues } from '../knowledge/examples/own-values.ts';
import { mayBeShared, personalConditions, usableExample } from '../knowledge/examples/usable-example.ts';
import { hasMacro } from '../metrics/language/macro.ts';
import type { PromptExample } from '../prompt/build-prompt.ts';
import { partsOf } from '../sql/parts.ts';
import { applyEdits } from '../sql/statement.ts';
import { type Token, tokenize, unquoted } from '../sql/tokens.ts';
import { periodsInComment } from '../sql/why-comment.ts';
import type { Pair } from '../store/examples/pairs.ts';

export const SKIP_REASONS = {
  noDatabase: 'the database is missing or cannot be read',
  faulty: 'the SQL does not run, or needs something hidden',
  private: 'it holds a value that a model may not see, or needs sharing level rows',
  limited: 'it may hold a value from rows that an access filter limits',
  own: 'it is about the person who asked it',
  metric: 'it calls a metric, which a training line has no way to offer',
  why: 'it asks why a figure changed, which a training line has no way to offer',
  parts: 'it has several parts, which a training line has no way to offer',
  held: 'it is disputed, in conflict, set aside or retired',
  confined: 'it comes only from private channels or direct messages',
  repeated: 'it repeats an earlier example',
  tooLong: 'it needs more than --tokens',
};

export interface Skip {
  reason: keyof typeof SKIP_REASONS;
  detail?: string;
}

/** Checks that an example may be trained on. The rules are stricter than a prompt's, since a model cannot forget. */
export async function trainableExample(view: DatabaseView, pair: Pair): Promise<PromptExample | Skip> {
  if (!mayBeShared(view, pair) || holdsPersonalValue(view, pair)) return { reason: 'private' };
  if (isAboutAsker(pair, view.schema.dialect)) return { reason: 'own' };
  if (hasMacro(pair.sql, view.schema.dialect)) return { reason: 'metric' };
  if (partsOf(pair.sql, view.schema.dialect)) return { reason: 'parts' };
  if (periodsInComment(pair.sql, view.schema.dialect)) return { reason: 'why' };
  const usable = await usableExample(view, pair);
  if ('problem' in usable) return { reason: 'faulty', detail: usable.problem };
  return (await holdsOnlyOwnValues(view, pair)) ? usable : { reason: 'limited' };
}

/** Looks for a personal value in the question, in a comment, and in any condition on a personal column. */
function holdsPersonalValue(view: DatabaseView, { question, sql }: Pair): boolean {
  const tokens = tokenize(sql, view.schema.dialect);
  const withoutCode = tokens.map((token) => ({ ...token, text: '' }));
  const comments = applyEdits(sql, withoutCode);
  const words = `${question} ${comments}`.split(/[\s"'?,]+/).map((word) => word.replace(/\.$/, ''));
  if ([question, comments, ...words].some(isSensitiveValue)) return true;

  // A literal of one or two characters is a separator, a flag or a length.
  const isValue = (token: Token) => /^(string|number)$/.test(token.kind) && unquoted(token).length > 2;
  return personalConditions(view, sql).some((condition) => condition.some(isValue));
}
