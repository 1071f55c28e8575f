import { answerQuestion, answerWithSql, mayNotRead } from '../answer/answer-question.ts';
import { type Confirm, noUsage, type Outcome } from '../answer/outcome.ts';
import type { Blending } from '../answer/run-sql.ts';
import type { Database } from '../database/database.ts';
import type { Model } from '../model/model.ts';
import { dayOf } from '../prompt/wording.ts';
import { QueryError } from '../sql/query-error.ts';
import { UserError } from '../user-error.ts';
import type { Prompter } from './prompter.ts';

export interface Ask {
  question: string;
  askedAt: Date;
  timeZone: string;
  /** Patterns for the only tables that the asker may see. */
  only?: string[] | null;
  /** This question's earlier outcome, once the asker has agreed to it. Its query then runs as it was shown. */
  approved?: Confirm;
  onProgress?: Blending['onProgress'];
  signal?: AbortSignal;
}

export interface AnswerParts {
  prompter: Prompter;
  model: Model;
  blending: Blending;
}

/** The whole path from a question to its outcome, with what people have taught. */
export async function answerWithExamples(parts: AnswerParts, database: Database, ask: Ask): Promise<Outcome> {
  const { question, approved, onProgress, signal } = ask;
  try {
    const view = await database.view(ask.only);
    const blending = { ...parts.blending, onProgress, approvedCalls: approved?.calls };
    const refusal = approved && mayNotRead(view);
    if (refusal) return { ...refusal, usage: noUsage() };
    if (approved) return await answerWithSql({ view, blending, signal }, approved);
    const prompt = await parts.prompter.prompt(view, question, dayOf(ask.askedAt, ask.timeZone));
    return await answerQuestion({ view, model: parts.model, blending, question, prompt, signal });
  } catch (error) {
    if (!(error instanceof QueryError || error instanceof UserError)) throw error;
    const status = error instanceof UserError ? 'refused' : 'failed';
    return { status, message: error.message, sql: null, usage: noUsage() };
  }
}
