import { answerQuestion, answerWithSql } from '../answer/answer-question.ts';
import { checkAnswer } from '../answer/checks/check-answer.ts';
import { mayNotRead } from '../answer/endings.ts';
import { explainQuery } from '../answer/explain/explain-query.ts';
import { type Confirm, noUsage, type Outcome } from '../answer/outcome.ts';
import type { Blending } from '../answer/run-sql.ts';
import { isBlendSql } from '../blend/scan.ts';
import type { Database } from '../database/database.ts';
import type { Model } from '../model/model.ts';
import { dayOf } from '../prompt/wording.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Store } from '../store/store.ts';
import { UserError } from '../user-error.ts';
import type { PromptExtras, Prompter } from './prompter.ts';
import { findVerified } from './verified-example.ts';

export interface Ask extends PromptExtras {
  question: string;
  askedAt: Date;
  /** Patterns for the only tables that the asker may see. */
  only?: string[] | null;
  /** This question's earlier outcome, once the asker has agreed to it. Its query then runs as it was shown. */
  approved?: Confirm;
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

/** The whole path from a question to its outcome, with what people have taught. */
export async function answerWithExamples(parts: AnswerParts, database: Database, ask: Ask): Promise<Outcome> {
  const { question, approved, onProgress, signal } = ask;
  try {
    const view = await database.view(ask.only);
    const trial = { view, signal, blending: { ...parts.blending, onProgress, approvedCalls: approved?.calls } };
    const today = dayOf(ask.askedAt, view.timeZone);
    const verified = approved ? undefined : await findVerified(parts.store, view, question, ask.leaveOut);
    const known = approved ?? verified;
    const refusal = known && isBlendSql(known.sql, view.schema.dialect) && mayNotRead(view);
    if (refusal) return { ...refusal, usage: noUsage() };
    if (known) {
      const outcome = await answerWithSql(trial, known);
      if (outcome.status !== 'answered') return outcome;
      // The query is right, but today's data may still have a gap or a tie.
      const doubts = verified ? await checkAnswer({ view, sql: known.sql, result: outcome.result, today, signal }) : [];
      const warnings = [...outcome.warnings, ...doubts.map(({ warning }) => warning)];
      return {
        ...outcome,
        warnings,
        explanation: explainQuery(known.sql, view.schema),
        verifiedBy: verified?.verifiedBy,
      };
    }

    const prompts = await parts.prompter.prompts(view, question, today, ask);
    return await answerQuestion({
      ...trial,
      today,
      question,
      prompts,
      model: parts.model,
      isSmallModel: parts.isSmallModel,
      secondOpinion: parts.secondOpinion,
    });
  } catch (error) {
    if (!(error instanceof QueryError || error instanceof UserError)) throw error;
    const status = error instanceof UserError ? 'refused' : 'failed';
    return { status, message: error.message, sql: null, usage: noUsage() };
  }
}
