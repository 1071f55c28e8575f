import { answerChecked } from '../answer/answer-checked.ts';
import { answerQuestion } from '../answer/answer-question.ts';
import { causeOf } from '../answer/cause.ts';
import { mayNotRead } from '../answer/endings.ts';
import { metered } from '../answer/metered-model.ts';
import { addUsage, type Confirm, noUsage, type Outcome } from '../answer/outcome.ts';
import type { Blending } from '../answer/run-sql.ts';
import type { Trial } from '../answer/try-query.ts';
import { lastingWarnings } from '../answer/vote-warnings.ts';
import { isBlendSql } from '../blend/scan.ts';
import type { Database } from '../database/database.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { type Model, ModelError } from '../model/model.ts';
import { dayOf } from '../prompt/wording.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Pair } from '../store/example-set.ts';
import type { Store } from '../store/store.ts';
import { UserError } from '../user-error.ts';
import { type Earlier, restate } from './follow-up.ts';
import { checkQuestion, type PromptExtras, type Prompter } from './prompter.ts';
import { findVerified, stillAnswers } from './verified-example.ts';

export interface Ask extends Omit<PromptExtras, 'precedent'> {
  question: string;
  askedAt: Date;
  /** Patterns for the only tables that the asker may see. */
  only?: string[] | null;
  /** What this question follows on from. */
  earlier?: Earlier;
  /** An answer to this same question, on `askedOn`. Its query runs again, unless its dates have to move. */
  repeats?: { sql: string; warnings: string[]; askedOn: string };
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
  warnings?: string[];
  verifiedBy?: string | null;
}

const REJECTED = 'An admin has rejected this query for this question. Do not rely on the result.';

/** The whole path from a question to its outcome, with what people have taught. */
export async function answerWithExamples(parts: AnswerParts, database: Database, ask: Ask): Promise<Outcome> {
  const { earlier, approved, signal } = ask;
  const usage = noUsage();
  let understood = approved?.understood;
  try {
    const view = await database.view(ask.only);
    if (earlier && !approved) {
      checkQuestion(ask.question);
      understood = await restate(metered(parts.model, usage), earlier.question, ask.question, signal);
    }
    const outcome = await answerStandalone(parts, view, { ...ask, question: understood ?? ask.question });
    // The model may come to a query by itself that an admin has turned down.
    const isRejected =
      outcome.status === 'answered' &&
      (await parts.store.examples.isRetired(view.name, { question: understood ?? ask.question, sql: outcome.sql }));
    const warned = isRejected ? { ...outcome, warnings: [...new Set([REJECTED, ...outcome.warnings])] } : outcome;
    return { ...warned, understood, usage: addUsage(usage, outcome.usage) };
  } catch (error) {
    if (!(error instanceof QueryError || error instanceof UserError || error instanceof ModelError)) throw error;
    const status = error instanceof UserError ? 'refused' : 'failed';
    return { status, cause: causeOf(error), message: error.message, sql: null, understood, usage };
  }
}

async function answerStandalone(parts: AnswerParts, view: DatabaseView, ask: Ask): Promise<Outcome> {
  const { store, prompter, model, isSmallModel, secondOpinion } = parts;
  const { question, earlier, repeats, approved, isClarified, onProgress, signal } = ask;
  const today = dayOf(ask.askedAt, view.timeZone);
  const trial = {
    question,
    view,
    today,
    signal,
    blending: { ...parts.blending, onProgress, approvedCalls: approved?.calls },
  };

  const unlessRetired = async <P extends Pair>(pair: P) =>
    (await store.examples.isRetired(view.name, pair)) ? undefined : pair;
  const repeated = repeats && (await unlessRetired({ question, sql: repeats.sql, askedOn: repeats.askedOn }));
  const known: Known | undefined =
    approved ??
    (await findVerified(store, view, question, ask)) ??
    (repeats && repeated && (await stillAnswers(view, repeated))
      ? { ...repeated, warnings: lastingWarnings(repeats.warnings) }
      : undefined);
  if (known) {
    return {
      ...(await runKnown(trial, known)),
      used: approved?.used ?? { examples: known.id ? [known.id] : [], notes: [] },
    };
  }

  const before =
    repeated ?? (earlier?.sql ? await unlessRetired({ question: earlier.question, sql: earlier.sql }) : undefined);
  const precedent = before && !(await store.examples.isDisputed(view.name, before)) ? before : undefined;
  const prompts = await prompter.prompts(view, question, today, { ...ask, precedent });
  const outcome = await answerQuestion({ ...trial, prompts, model, isSmallModel, secondOpinion, isClarified });
  return { ...outcome, used: prompts.used };
}

async function runKnown(trial: Trial, known: Known): Promise<Outcome> {
  const { view } = trial;
  const refusal = isBlendSql(known.sql, view.schema.dialect) && mayNotRead(view);
  if (refusal) return { ...refusal, usage: noUsage() };
  const outcome = await answerChecked(trial, known);
  return outcome.status === 'answered' ? { ...outcome, verifiedBy: known.verifiedBy } : outcome;
}
