import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Ask } from '../answer/answer-question.ts';
import { type AnswerRequest, toAsk } from '../app/ask.ts';
import type { Granted } from '../app/grants.ts';
import { loggableError, UserError } from '../core/errors.ts';
import { addUsage, noUsage } from '../model/model.ts';
import { isStoreAway } from '../store/backends/store-away.ts';
import type { Cause, Outcome } from '../store/outcome.ts';
import type { Lease } from '../store/questions/claims.ts';
import type { SavedReply } from '../store/questions/questions.ts';
import type { Question, Schedule, Store } from '../store/store.ts';

/** What a question draws on besides its own words. */
export interface Precedents extends Pick<Ask, 'onProgress'> {
  granted: Granted;
  previous?: Question;
  schedule?: Schedule;
  replies?: SavedReply[];
}

interface Answering {
  store: Store;
  answer(request: AnswerRequest): Promise<Outcome>;
  logger: Logger;
  lease: Lease;
  signal: AbortSignal;
}

// One dead worker may be a deploy and two bad luck; after three, the question is the likely cause.
export const MAX_ATTEMPTS = 3;
// The click may reach any process, so the worker learns of it from the store.
const STOP_CHECK_MS = 250;

/** The question's outcome, or that of its being stopped. Rejects only when the worker's signal fires. */
export async function answerOrFail(parts: Answering, question: Question, precedents: Precedents): Promise<Outcome> {
  const { answer, logger } = parts;
  const { id: questionId } = question;
  if (question.attempts > MAX_ATTEMPTS) {
    logger.error({ questionId }, 'Gave up on a question whose workers keep dying');
    return cutShort();
  }
  const over = new AbortController();
  const signal = AbortSignal.any([parts.signal, over.signal]);
  const spent = noUsage();
  try {
    const { granted, replies = [], onProgress } = precedents;
    const answering = answer({ ...toAsk(question, granted, precedents), onProgress, signal, spent, replies });
    const stopping = untilStopped(parts, signal).then((stopped) => ({ ...stopped, usage: spent }));
    const outcome = await Promise.race([answering, stopping]);
    const decided = question.decided;
    return decided ? { ...outcome, usage: addUsage(decided.usage, outcome.usage) } : outcome;
  } catch (error) {
    parts.signal.throwIfAborted();
    if (error instanceof UserError) return failure(undefined, error.message);
    if (isStoreAway(error)) return failure('store-away', 'I could not reach my own store. Ask again in a few minutes.');
    // The message is left out, as it may quote a cell.
    logger.error({ questionId, error: { ...loggableError(error), message: undefined } }, 'Answering threw an error');
    return failure(
      'bug',
      "Something went wrong while answering. Ask again; if it repeats, ask an admin to check the bot's logs.",
    );
  } finally {
    over.abort();
  }
}

async function untilStopped({ store, lease }: Answering, signal: AbortSignal): Promise<Outcome> {
  for (;;) {
    await sleep(STOP_CHECK_MS, undefined, { signal });
    // Renewing the lease reports a store that is down.
    const outcome = await store.questions.heldOutcome(lease).catch(() => undefined);
    if (outcome && outcome.status !== 'choose') return outcome;
  }
}

export function cutShort(): Outcome {
  return failure(
    'workers-died',
    `Work on this question was cut short ${MAX_ATTEMPTS} times, so I gave up. ` +
      "Try a narrower question, or ask an admin to check the bot's logs.",
  );
}

function failure(cause: Cause | undefined, message: string): Outcome {
  return { status: 'failed', cause, message, sql: null, usage: noUsage() };
}
