import type { QueryResult } from '../sql/result.ts';

export interface Usage {
  modelCalls: number;
  promptTokens: number;
  completionTokens: number;
}

export interface Answered {
  status: 'answered';
  /** As the model or the person wrote it, before hidden columns were projected away. */
  sql: string;
  result: QueryResult;
  /** How long the database took. */
  queryMs: number;
  /** Plain sentences that must be shown with the result. */
  warnings: string[];
}

/** `message` says what happened and what to do. It may quote a model or a database, so it is shown as plain text. */
export type Unanswered =
  | { status: 'clarify'; message: string; readings: string[] }
  | { status: 'declined'; message: string }
  | { status: 'refused' | 'failed'; message: string; sql: string | null };

/** How a question ended. It survives JSON, and is stored that way. */
export type Outcome = (Answered | Unanswered) & { usage: Usage };

export function noUsage(): Usage {
  return { modelCalls: 0, promptTokens: 0, completionTokens: 0 };
}
