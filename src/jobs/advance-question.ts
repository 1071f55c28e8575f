import type { Logger } from 'pino';
import { type Confirm, noUsage, type Outcome, type Usage } from '../answer/outcome.ts';
import type { Progress } from '../blend/blender.ts';
import { UTC } from '../database/time-zone.ts';
import type { Lease } from '../store/leases.ts';
import type { Question, Store } from '../store/store.ts';
import type { FinalState } from '../store/tables.ts';
import { UserError } from '../user-error.ts';
import { type Delivery, isSameAdmission, type PostedQuestion } from './delivery.ts';
import { loggableError } from './loggable-error.ts';
import { reportProgress } from './report-progress.ts';

export interface AnswerRequest {
  database: string;
  only: string[] | null;
  question: string;
  askedAt: Date;
  approved?: Confirm;
  onProgress(progress: Progress): void;
  /** Fires when the worker is stopping or has lost the question. Whatever is returned after that is discarded. */
  signal: AbortSignal;
}

export interface WorkerParts {
  store: Store;
  delivery: Delivery;
  answer(request: AnswerRequest): Promise<Outcome>;
  logger: Logger;
}

export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';
}

// One dead worker may be a deploy and two bad luck; after three, the question is the likely cause.
export const MAX_ATTEMPTS = 3;

/**
 * Takes a claimed question from wherever its last worker left it to its end, or to where its asker must decide. Each
 * step is saved before the next. `deliver-again`: the outcome is shown, but a progress update may yet land on it.
 */
export async function advanceQuestion(
  parts: WorkerParts & { progressMs: number },
  question: Question,
  lease: Lease,
  signal: AbortSignal,
): Promise<FinalState | 'waiting' | 'deliver-again'> {
  const { delivery } = parts;
  const { questions, options } = parts.store;
  let { database, only, placeholderTs } = question;
  let outcome = question.outcome as Outcome | null;
  const approved = (question.approved ?? undefined) as (Confirm & Outcome) | undefined;

  if (!outcome) {
    const admission = await delivery.admit(question);
    // An approved query was written for one database, and may mean something else in another.
    if (admission && (!approved || isSameAdmission(admission, question))) {
      ({ database, only } = admission);
      await fenced(questions.saveDatabase(lease, database, only));
    } else {
      outcome = {
        status: 'declined',
        message: 'Access to the database changed before this could be answered. Ask again, or ask an admin.',
        usage: noUsage(),
      };
      if (placeholderTs === null) return 'cancelled';
    }
  }
  if (database === null) return 'cancelled';

  if (placeholderTs === null) {
    const placeholder = await delivery.postPlaceholder({ ...question, database });
    if (!placeholder) return 'cancelled';
    placeholderTs = placeholder.ts;
    await fenced(questions.savePlaceholder(lease, placeholderTs));
  }

  const posted = { ...question, database, only, placeholderTs };
  // Nobody knows what became of the last update from a worker that was cut short.
  let mayLandLate = question.outcome === null && question.hasSentProgress;
  if (!outcome) {
    if (approved) await delivery.showResumed(posted);
    // An approved query keeps the zone that it was written in.
    else await fenced(questions.saveTimeZone(lease, (await options.get(database)).timeZone ?? UTC));
    const progress = reportProgress(parts, posted, lease);
    try {
      outcome = await answerOrFail(parts, posted, { approved, onProgress: progress.note, signal });
    } finally {
      if ((await progress.stop()).mayLandLate) mayLandLate = true;
    }
  }
  signal.throwIfAborted();
  if (question.outcome === null) {
    if (approved) outcome = { ...outcome, usage: sum(approved.usage, outcome.usage) };
    await fenced(questions.saveOutcome(lease, outcome));
  }
  const withheld = await delivery.deliver({ ...posted, outcome, state: 'answered' }, outcome);
  if (mayLandLate) return 'deliver-again';
  return outcome.status === 'confirm' && !withheld ? 'waiting' : 'delivered';
}

async function answerOrFail(
  { answer, logger }: WorkerParts,
  question: PostedQuestion,
  run: Pick<AnswerRequest, 'approved' | 'onProgress' | 'signal'>,
) {
  const { id: questionId, database, only, text, askedAt } = question;
  if (question.attempts > MAX_ATTEMPTS) {
    logger.error({ questionId }, 'Gave up on a question whose workers keep dying');
    return failure(
      `Work on this question was cut short ${MAX_ATTEMPTS} times, so I gave up. ` +
        "Try a narrower question, or ask an admin to check the bot's logs.",
    );
  }
  try {
    return await answer({ database, only, question: text, askedAt, ...run });
  } catch (error) {
    run.signal.throwIfAborted();
    if (error instanceof UserError) return failure(error.message);
    // The message is left out, as it may quote a cell.
    logger.error({ questionId, error: { ...loggableError(error), message: undefined } }, 'Answering threw an error');
    return failure(
      "Something went wrong while answering. Ask again; if it repeats, ask an admin to check the bot's logs.",
    );
  }
}

function failure(message: string): Outcome {
  return { status: 'failed', message, sql: null, usage: noUsage() };
}

function sum(a: Usage, b: Usage): Usage {
  return {
    modelCalls: a.modelCalls + b.modelCalls,
    promptTokens: a.promptTokens + b.promptTokens,
    completionTokens: a.completionTokens + b.completionTokens,
  };
}

async function fenced(write: Promise<boolean>): Promise<void> {
  if (!(await write)) throw new LeaseLostError();
}
