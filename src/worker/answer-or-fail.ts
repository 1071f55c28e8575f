import { setTimeout as sleep } from 'node:timers/promises';
import type { Ask } from '../answer/answer-question.ts';
import { toAsk } from '../app/ask.ts';
import type { Granted } from '../app/grants.ts';
import { loggableError, UserError } from '../core/errors.ts';
import { UTC } from '../core/time.ts';
import { addUsage, noUsage } from '../model/model.ts';
import { isStoreAway } from '../store/backends/store-away.ts';
import type { Cause, Outcome } from '../store/outcome.ts';
import type { Question, SavedReply } from '../store/questions/questions.ts';
import type { Schedule } from '../store/questions/schedules.ts';
import { withoutMessage } from './background.ts';
import { type Claim, underLease } from './claim.ts';

/** What is needed to answer a question, besides the question itself. */
interface AnswerContext extends Pick<Ask, 'onProgress'> {
  granted: Granted;
  previous?: Question;
  schedule?: Schedule;
  replies?: SavedReply[];
}

// A worker may die of a deploy or of bad luck. Once three have died on one question, that is the likely cause.
export const MAX_ATTEMPTS = 3;
// A click on Stop may reach any process, so the worker learns of it by polling the store.
const STOP_CHECK_MS = 250;
const BUG = "Something went wrong while answering. Ask again; if it repeats, ask an admin to check the bot's logs.";

/** Answers a question. A stop, or an error while answering, becomes the outcome. Rejects if the claim's signal fires. */
export async function answerOrFail(claim: Claim, question: Question, context: AnswerContext): Promise<Outcome> {
  const { store, lease, answer, logger } = claim;
  const { id: questionId, decided } = question;
  const { granted, replies = [], onProgress } = context;
  // An approved query keeps the zone that it was written in.
  if (decided?.status !== 'confirm') {
    const { timeZone = UTC } = await store.options.get(granted.grant.database);
    await underLease(store.questions.saveTimeZone(lease, timeZone));
  }
  if (question.attempts > MAX_ATTEMPTS) {
    logger.error({ questionId }, 'Gave up on a question whose workers keep dying');
    return cutShort();
  }
  const over = new AbortController();
  const signal = AbortSignal.any([claim.signal, over.signal]);
  const spent = noUsage();
  try {
    const answering = answer({ ...toAsk(question, granted, context), onProgress, signal, spent, replies });
    const stopping = untilStopped(claim, signal).then((stopped) => ({ ...stopped, usage: spent }));
    const outcome = await Promise.race([answering, stopping]);
    return decided ? { ...outcome, usage: addUsage(decided.usage, outcome.usage) } : outcome;
  } catch (error) {
    claim.signal.throwIfAborted();
    if (error instanceof UserError) return failure(undefined, error.message);
    if (isStoreAway(error)) return failure('store-away', 'I could not reach my own store. Ask again in a few minutes.');
    logger.error({ questionId, error: withoutMessage(error) }, 'Answering threw an error');
    return failure('bug', BUG);
  } finally {
    over.abort();
  }
}

async function untilStopped({ store, lease, logger }: Claim, signal: AbortSignal): Promise<Outcome> {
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
