import { answerQuestion } from '../answer/answer-question.ts';
import { noUsage, type Outcome } from '../answer/outcome.ts';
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
  signal?: AbortSignal;
}

/** The whole path from a question to its outcome, with what people have taught. */
export async function answerWithExamples(
  { prompter, model }: { prompter: Prompter; model: Model },
  database: Database,
  { question, askedAt, timeZone, only, signal }: Ask,
): Promise<Outcome> {
  try {
    const view = await database.view(only);
    const prompt = await prompter.prompt(view, question, dayOf(askedAt, timeZone));
    return await answerQuestion({ view, model, question, prompt, signal });
  } catch (error) {
    if (!(error instanceof QueryError || error instanceof UserError)) throw error;
    return {
      status: error instanceof UserError ? 'refused' : 'failed',
      message: error.message,
      sql: null,
      usage: noUsage(),
    };
  }
}
