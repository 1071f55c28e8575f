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
import type { Question, SavedReply } from '../store/questions/questions.ts';
import type { Schedule } from '../store/questions/schedules.ts';
import type { Store } from '../store/store.ts';
import { withoutMessage } from './background.ts';
import type { Service } from './delivery.ts';

/** What is needed to answer a question, besides the question itself. */
export interface AnswerContext extends Pick<Ask, 'onProgress'> {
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

// A worker may die of a deploy or of bad luck. Once three have died on one question, that is the likely cause.
export const MAX_ATTEMPTS = 3;
// A click on Stop may reach any process, so the worker learns of it by polling the store.
const STOP_CHECK_MS = 250;
// The wait between tries in an outage. Each try checks access with Slack, which allows about 50 such lookups a minute.
const LONGEST_WAIT_MS = 15_000;

const AWAY: Partial<Record<Cause, Service>> = {
  'model-away': 'model',
  'model-rate-limited': 'model',
  'query-away': 'database',
  'store-away': 'store',
};

/** Answers a question, and turns an error or a stop into an outcome. Rejects only when the worker's signal fires. */
export async function answerOrFail(parts: Answering, question: Question, context: AnswerContext): Promise<Outcome> {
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
    const { granted, replies = [], onProgress } = context;
    const answering = answer({ ...toAsk(question, granted, context), onProgress, signal, spent, replies });
    const stopping = untilStopped(parts, signal).then((stopped) => ({ ...stopped, usage: spent }));
    const outcome = await Promise.race([answering, stopping]);
    const { decided } = question;
    return decided ? { ...outcome, usage: addUsage(decided.usage, outcome.usage) } : outcome;
  } catch (error) {
    parts.signal.throwIfAborted();
    if (error instanceof UserError) return failure(undefined, error.message);
    if (isStoreAway(error)) return failure('store-away', 'I could not reach my own store. Ask again in a few minutes.');
    logger.error({ questionId, error: withoutMessage(error) }, 'Answering threw an error');
    return failure(
      'bug',
      "Something went wrong while answering. Ask again; if it repeats, ask an admin to check the bot's logs.",
    );
  } finally {
    over.abort();
  }
}

async function untilStopped({ store, lease, logger }: Answering, signal: AbortSignal): Promise<Outcome> {
  for (;;) {
    await sleep(STOP_CHECK_MS, undefined, { signal });
    const outcome = await store.questions.heldOutcome(lease).catch((error) => {
      // A store that is away is reported by the renewal of the lease.
      if (!isStoreAway(error)) logger.warn({ error: loggableError(error) }, 'Could not check whether to stop');
    });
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

/** The service whose absence made a question fail. Undefined for any other outcome. */
export function absentService(outcome: Outcome): Service | undefined {
  return outcome.status === 'failed' && outcome.cause ? AWAY[outcome.cause] : undefined;
}

/** How long to wait for the next try. The wait doubles, and is undefined once the question has waited long enough. */
export function outageWait(since: number, limits: { firstWaitMs: number; patienceMs: number }): number | undefined {
  const elapsedMs = Date.now() - since;
  const leftMs = limits.patienceMs - elapsedMs;
  return leftMs > 0 ? Math.min(Math.max(elapsedMs, limits.firstWaitMs), LONGEST_WAIT_MS, leftMs) : undefined;
}
