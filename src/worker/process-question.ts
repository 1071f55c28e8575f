import { once } from 'node:events';
import { loggableError } from '../core/errors.ts';
import { actAs } from '../store/audit.ts';
import { isStoreAway, untilStoreIsBack } from '../store/backends/store-away.ts';
import { keepRenewed } from '../store/leases.ts';
import type { Lease } from '../store/questions/claims.ts';
import type { Question } from '../store/questions/questions.ts';
import type { FinalState } from '../store/tables.ts';
import { advanceQuestion, type ClaimEnd, LeaseLostError, type Timing, type WorkerParts } from './advance-question.ts';
import { cutShort, MAX_ATTEMPTS } from './answer-or-fail.ts';
import { DeliveryError } from './delivery.ts';

const MAX_BACKOFF_MS = 60_000;
// These retries take about a day.
const MAX_RETRIES = 1440;
// After this many ticks of `progressMs`, Slack has applied or dropped a progress update that got no reply.
const DELIVER_AGAIN_TICKS = 60;

/** Works on a question if it can be claimed. Aborting `work` hands it back for another worker to resume. */
export async function processQuestion(
  parts: WorkerParts & Timing,
  questionId: string,
  work: AbortController,
): Promise<void> {
  const { store, logger, leaseMs } = parts;
  const claim = await store.questions.claim(questionId, leaseMs);
  if (!claim) return;
  const { question, lease } = claim;
  const actor = { who: question.userId, channelId: question.channelId, questionId };

  const stopRenewing = keepRenewed({
    leaseMs,
    renew: () => store.questions.renew(lease, leaseMs),
    onLost: () => work.abort(new LeaseLostError()),
    onError: (error) => logger.warn({ questionId, error: loggableError(error) }, 'Could not renew a lease'),
  });

  try {
    work.signal.throwIfAborted();
    if (question.attempts > 2 * MAX_ATTEMPTS) await giveUp(parts, question);
    // With the race, a step that ignores the signal cannot hold up a stop. Its late writes fail, as the lease has ended.
    const end = await Promise.race([
      actAs(actor, () => advanceQuestion({ ...parts, lease, signal: work.signal }, question)),
      rejectOnAbort(work.signal),
    ]);
    await untilStoreIsBack(() => endClaim(parts, question, lease, end), work.signal);
  } catch (error) {
    if (error instanceof LeaseLostError) logger.warn({ questionId }, 'Another worker has taken over a question');
    else if (work.signal.aborted) await store.questions.release(lease);
    // The lease is released, since one that ran out would delay the question and count as the death of a worker.
    else if (isStoreAway(error))
      await untilStoreIsBack(() => store.questions.release(lease, { waitMs: parts.backoffMs }), work.signal);
    else await untilStoreIsBack(() => retryOrGiveUp(parts, question, lease, error), work.signal);
  } finally {
    void stopRenewing();
  }
}

async function endClaim(parts: WorkerParts & Timing, question: Question, lease: Lease, end: ClaimEnd): Promise<void> {
  const { questions } = parts.store;
  if (typeof end === 'object') await questions.release(lease, end);
  else if (end === 'waiting') await questions.awaitAsker(lease);
  else if (end === 'behind') await questions.release(lease, { waitMs: parts.backoffMs });
  else if (end === 'deliver-again')
    await questions.release(lease, { retryInMs: DELIVER_AGAIN_TICKS * parts.progressMs });
  else await finish(parts, question, lease, end);
}

/** Workers keep dying on this question. Its outcome may be the cause, so a few tries show a plain failure instead. */
async function giveUp({ delivery }: WorkerParts, question: Question): Promise<never> {
  const { placeholderTs, attempts } = question;
  if (placeholderTs && attempts <= 3 * MAX_ATTEMPTS) await delivery.deliver({ ...question, placeholderTs }, cutShort());
  throw new DeliveryError('Workers keep dying while delivering this question', { permanent: true });
}

async function finish({ store, logger, onFinished }: WorkerParts, question: Question, lease: Lease, state: FinalState) {
  if (!(await store.questions.finish(lease, state))) return;
  const { id: questionId, userId, channelId, askedAt } = question;
  const totalMs = Date.now() - askedAt.getTime();
  logger.info({ questionId, userId, channelId, state, totalMs }, 'Finished a question');
  onFinished?.(state, totalMs);
}

async function retryOrGiveUp(parts: WorkerParts & Timing, question: Question, lease: Lease, error: unknown) {
  const { store, logger, backoffMs } = parts;
  const details = { questionId: question.id, error: loggableError(error) };
  const advice = error instanceof DeliveryError ? error : undefined;
  if (advice?.permanent || question.retries >= MAX_RETRIES) {
    logger.error(details, 'Gave up delivering a question');
    await finish(parts, question, lease, 'undeliverable');
    return;
  }
  const retryInMs = Math.max(advice?.retryAfterMs || 0, Math.min(backoffMs * 2 ** question.retries, MAX_BACKOFF_MS));
  logger.warn({ ...details, retryInMs }, 'Could not deliver a question yet');
  await store.questions.release(lease, { retryInMs });
}

async function rejectOnAbort(signal: AbortSignal): Promise<never> {
  if (!signal.aborted) await once(signal, 'abort');
  throw signal.reason;
}
