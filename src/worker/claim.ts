import type { Logger } from 'pino';
import type { AnswerRequest } from '../app/ask.ts';
import type { Show } from '../app/show-answer.ts';
import type { Outcome, Reply } from '../store/outcome.ts';
import type { Lease } from '../store/questions/claims.ts';
import type { Question } from '../store/questions/questions.ts';
import type { Store } from '../store/store.ts';
import type { FinalState } from '../store/tables.ts';
import type { Delivery } from './delivery.ts';

export interface WorkerParts {
  store: Store;
  delivery: Delivery;
  /** In the bot, this is `answerWithinBudget` of `app/ask.ts`. */
  answer(request: AnswerRequest): Promise<Outcome>;
  /** In the bot, this is `showIfAllowed` of `app/show-answer.ts`. */
  showIfAllowed(question: Question, outcome: Reply, show: Show): Promise<boolean>;
  logger: Logger;
  onOutcome?(outcome: Reply): void;
  onFinished?(state: FinalState, totalMs: number): void;
  /** How long a dead worker's question waits. A live worker renews its lease three times in this period. */
  leaseMs: number;
  /** The first wait after a failed delivery. It doubles each time, up to a minute. */
  backoffMs: number;
  /** How often a long run checks whether it may show its progress. */
  progressMs: number;
  /** How long a question is tried again while the model or its database is away. */
  outageWaitMs: number;
}

/** A worker's hold on one question, and what it has to work with. */
export type Claim = WorkerParts & { lease: Lease; signal: AbortSignal };

export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';
}

/** The store turns down a write whose lease has ended, as another worker may have the question by then. */
export async function underLease(write: Promise<boolean>): Promise<void> {
  if (!(await write)) throw new LeaseLostError();
}
