import { once } from 'node:events';
import { loggableError } from '../core/errors.ts';
import { actAs } from '../store/audit.ts';
import { isStoreAway, untilStoreIsBack } from '../store/backends/store-away.ts';
import { keepRenewed } from '../store/leases.ts';
import type { Question } from '../store/questions/questions.ts';
import { advanceQuestion, type ClaimEnd, deliver } from './advance-question.ts';
import { cutShort, MAX_ATTEMPTS } from './answer-or-fail.ts';
import { type Claim, LeaseLostError, type WorkerParts } from './claim.ts';
import { DeliveryError } from './delivery.ts';

const MAX_BACKOFF_MS = 60_000;
// These retries take about a day.
const MAX_RETRIES = 1440;

/** Works on a question if it can be claimed. Aborting `work` hands it back for another worker to resume. */
export async function processQuestion(parts: WorkerParts, questionId: string, work: AbortController): Promise<void> {
  const { store, logger, leaseMs, backoffMs } = parts;
  const claimed = await store.questions.claim(questionId, leaseMs);
  if (!claimed) return;
  const { question, lease } = claimed;
  const { signal } = work;
  const claim = { ...parts, lease, signal };
  const actor = { who: question.userId, channelId: question.channelId, questionId };

  const stopRenewing = keepRenewed({
    leaseMs,
    renew: () => store.questions.renew(lease, leaseMs),
    onLost: () => work.abort(new LeaseLostError()),
    onError: (error) => logger.warn({ questionId, error: loggableError(error) }, 'Could not renew a lease'),
  });

  try {
    signal.throwIfAborted();
    if (question.attempts > 2 * MAX_ATTEMPTS) await giveUp(parts, question);
    // With the race, a step that ignores the signal cannot hold up a stop. Its late writes fail, as the lease has ended.
    const end = await Promise.race([actAs(actor, () => advanceQuestion(claim, question)), rejectOnAbort(signal)]);
    await untilStoreIsBack(() => endClaim(claim, question, end), signal);
  } catch (error) {
    if (error instanceof LeaseLostError) logger.warn({ questionId }, 'Another worker has taken over a question');
    else if (signal.aborted) await store.questions.release(lease);
    // The lease is released, since one that ran out would delay the question and count as the death of a worker.
    else if (isStoreAway(error))
      await untilStoreIsBack(() => store.questions.release(lease, { waitMs: backoffMs }), signal);
    else await untilStoreIsBack(() => retryOrGiveUp(claim, question, error), signal);
  } finally {
    void stopRenewing();
  }
}

async function endClaim({ store, lease, logger, onFinished }: Claim, question: Question, end: ClaimEnd): Promise<void> {
  if (typeof end === 'object') await store.questions.release(lease, end);
  else if (end === 'waiting') await store.questions.awaitAsker(lease);
  else if (await store.questions.finish(lease, end)) {
    const { id: questionId, userId, channelId, askedAt } = question;
    const totalMs = Date.now() - askedAt.getTime();
    logger.info({ questionId, userId, channelId, state: end, totalMs }, 'Finished a question');
    onFinished?.(end, totalMs);
  }
}

/** Workers keep dying on this question. Its outcome may be the cause, so a few tries show a plain failure instead. */
async function giveUp(parts: WorkerParts, question: Question): Promise<never> {
  const { placeholderTs, attempts } = question;
  if (placeholderTs && attempts <= 3 * MAX_ATTEMPTS) await deliver(parts, { ...question, placeholderTs }, cutShort());
  throw new DeliveryError('Workers keep dying while delivering this question', { permanent: true });
}

async function retryOrGiveUp(claim: Claim, question: Question, error: unknown) {
  const { store, lease, logger, backoffMs } = claim;
  const details = { questionId: question.id, error: loggableError(error) };
  const advice = error instanceof DeliveryError ? error : undefined;
  if (advice?.permanent || question.retries >= MAX_RETRIES) {
    logger.error(details, 'Gave up delivering a question');
    return endClaim(claim, question, 'undeliverable');
  }
  const retryInMs = Math.max(advice?.retryAfterMs || 0, Math.min(backoffMs * 2 ** question.retries, MAX_BACKOFF_MS));
  logger.warn({ ...details, retryInMs }, 'Could not deliver a question yet');
  await store.questions.release(lease, { retryInMs });
}

async function rejectOnAbort(signal: AbortSignal): Promise<never> {
  if (!signal.aborted) await once(signal, 'abort');
  throw signal.reason;
}
