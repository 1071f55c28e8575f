import { isBlendSql } from '../blend/parse/read-ingredients.ts';
import { UserError } from '../core/errors.ts';
import type { Database } from '../database/database.ts';
import type { DatabaseView } from '../database/database-view.ts';
import type { Grant } from '../database/grant.ts';
import { knownDoubt } from '../knowledge/examples/known-doubt.ts';
import { isMeantFor } from '../knowledge/examples/own-question.ts';
import { addUsage, type Model, ModelError, metered, noUsage } from '../model/model.ts';
import { dayOf } from '../prompt/wording.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Pair } from '../store/examples/pairs.ts';
import type { Confirm, Outcome } from '../store/outcome.ts';
import { distinctWarnings, type Warning } from '../store/outcome.ts';
import { sqlKey } from '../store/pair-keys.ts';
import type { Schedule, Store } from '../store/store.ts';
import { answerChecked } from './answer-checked.ts';
import { type Earlier, restate } from './follow-up/restate.ts';
import { causeOf, lastingWarnings } from './outcomes.ts';
import { checkQuestion, type PromptExtras, type Prompter } from './prompter.ts';
import type { Blending } from './run-sql.ts';
import { findObstacle, findVerified } from './saved-query.ts';
import { mayNotRead, type Trial } from './strategies/conversation.ts';
import { writeQuery } from './strategies/write-query.ts';

export interface Ask extends Omit<PromptExtras, 'precedent'> {
  question: string;
  askedAt: Date;
  grant: Grant;
  /** What this question follows on from. */
  earlier?: Earlier;
  /** An answer to this same question, on `askedOn`. Its query runs again, unless its dates or its basis have moved. */
  repeats?: Schedule['repeats'];
  /** The question holds a reading that its asker chose, so they are not asked again. */
  isClarified?: boolean;
  /** This question's earlier outcome, once the asker has agreed to it. Its query then runs as it was shown. */
  approved?: Confirm & Pick<Outcome, 'understood' | 'used'>;
  onProgress?: Blending['onProgress'];
  signal?: AbortSignal;
}

export interface AnswerParts {
  store: Store;
  prompter: Prompter;
  model: Model;
  blending: Blending;
  isSmallModel?: boolean;
  secondOpinion?: boolean;
}

/** A query that needs no model to write it. */
interface Known {
  /** Of the example that it comes from. */
  id?: string;
  sql: string;
  warnings?: Warning[];
  verifiedBy?: string | null;
}

/** The whole path from a question to its outcome, with what people have taught. */
export async function answerQuestion(parts: AnswerParts, database: Database, ask: Ask): Promise<Outcome> {
  const { earlier, approved, signal } = ask;
  const usage = noUsage();
  let understood = approved?.understood;
  try {
    const view = await database.view(ask.grant);
    // Before the prompt is made, so that a note which comes meanwhile counts as a change.
    const { id: basisId } = await view.basis();
    if (earlier && !approved) {
      checkQuestion(ask.question);
      understood = await restate(metered(parts.model, usage), earlier.question, ask.question, signal);
    }
    const question = understood ?? ask.question;
    const outcome = await answerStandalone(parts, view, { ...ask, question });
    const doubt =
      outcome.status === 'answered' &&
      (await knownDoubt(parts.store.examples, view.name, { question, sql: outcome.sql }));
    return {
      ...withWarnings(outcome, doubt ? [doubt] : []),
      understood,
      basisId,
      columnsShown: 'sql' in outcome && outcome.sql ? view.columnsShown(outcome.sql) : undefined,
      usage: addUsage(usage, outcome.usage),
    };
  } catch (error) {
    if (!(error instanceof QueryError || error instanceof UserError || error instanceof ModelError)) throw error;
    const status = error instanceof UserError ? 'refused' : 'failed';
    return { status, cause: causeOf(error), message: error.message, sql: null, understood, usage };
  }
}

async function answerStandalone(parts: AnswerParts, view: DatabaseView, ask: Ask): Promise<Outcome> {
  const { store, prompter, model, isSmallModel, secondOpinion } = parts;
  const { question, repeats, approved, isClarified, onProgress, signal } = ask;
  const today = dayOf(ask.askedAt, view.timeZone);
  const trial = {
    question,
    view,
    today,
    signal,
    blending: { ...parts.blending, onProgress, approvedCalls: approved?.calls },
  };

  const scheduled = repeats && { ...repeats, question };
  const repeated = scheduled && !(await store.examples.isRetired(view.name, scheduled)) ? scheduled : undefined;
  const obstacle = repeated && (await findObstacle(store, view, repeated, repeated.basisId ? [repeated.basisId] : []));
  const known: Known | undefined =
    approved ??
    (await findVerified(store, view, question, ask)) ??
    (repeated && !obstacle ? { sql: repeated.sql, warnings: lastingWarnings(repeated.warnings) } : undefined);
  if (known) {
    return {
      ...(await runKnown(trial, known)),
      used: approved?.used ?? { examples: known.id ? [known.id] : [], notes: [] },
    };
  }

  const precedent = await unlessDoubted(store, view, repeated ?? followedPair(ask, view));
  const prompts = await prompter.prompts(view, question, today, { ...ask, precedent });
  const outcome = await writeQuery({ ...trial, prompts, model, isSmallModel, secondOpinion, isClarified });
  const isRewritten =
    obstacle &&
    obstacle !== 'other-day' &&
    outcome.status === 'answered' &&
    sqlKey(outcome.sql) !== sqlKey(repeated.sql);
  return {
    ...withWarnings(outcome, [...(isRewritten ? [{ kind: 'rewritten' } as const] : []), ...prompts.warnings]),
    used: prompts.used,
  };
}

/** The answer that a follow-up builds on, unless that was about the other person who asked it. */
function followedPair({ earlier, askerId }: Ask, { schema }: DatabaseView): Pair | undefined {
  const pair = earlier?.sql ? { ...earlier, sql: earlier.sql } : undefined;
  return pair && isMeantFor(askerId, pair, schema.dialect) ? pair : undefined;
}

async function unlessDoubted({ examples }: Store, view: DatabaseView, pair?: Pair): Promise<Pair | undefined> {
  return pair && !(await knownDoubt(examples, view.name, pair)) ? pair : undefined;
}

/** A query that waits for its asker's word keeps its warnings for the answer. */
function withWarnings(outcome: Outcome, warnings: Warning[]): Outcome {
  return 'warnings' in outcome
    ? { ...outcome, warnings: distinctWarnings([...warnings, ...outcome.warnings]) }
    : outcome;
}

async function runKnown(trial: Trial, known: Known): Promise<Outcome> {
  const { view } = trial;
  const refusal = isBlendSql(known.sql, view.schema.dialect) && mayNotRead(view);
  if (refusal) return { ...refusal, usage: noUsage() };
  const outcome = await answerChecked(trial, known);
  return outcome.status === 'answered' ? { ...outcome, verifiedBy: known.verifiedBy } : outcome;
}
