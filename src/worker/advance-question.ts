import { outdatesDecision, saveGrant } from '../app/ask.ts';
import type { Granted } from '../app/grants.ts';
import { resultDigest } from '../app/schedules.ts';
import { noUsage } from '../model/model.ts';
import { untilStoreIsBack } from '../store/backends/store-away.ts';
import type { Cause, Outcome, Reply } from '../store/outcome.ts';
import { sqlKey } from '../store/pair-keys.ts';
import { messageKey, type Question, type SavedReply } from '../store/questions/questions.ts';
import type { Schedule } from '../store/questions/schedules.ts';
import { AWAITED, type FinalState } from '../store/tables.ts';
import { answerOrFail } from './answer-or-fail.ts';
import { type Claim, LeaseLostError, underLease, type WorkerParts } from './claim.ts';
import type { PostedQuestion, Service } from './delivery.ts';
import { reportProgress } from './report-progress.ts';
import { isWorthPosting, retryWait, withAlertChecked } from './scheduled-runs.ts';

// After this many ticks of `progressMs`, Slack has applied or dropped a progress update that got no reply.
const DELIVER_AGAIN_TICKS = 60;
// The wait between tries in an outage. Each try checks access with Slack, which allows about 50 such lookups a minute.
const LONGEST_WAIT_MS = 15_000;

const AWAY: Partial<Record<Cause, Service>> = {
  'model-away': 'model',
  'model-rate-limited': 'model',
  'query-away': 'database',
  'store-away': 'store',
};

/** When its worker lets go, a question is finished, is `waiting` for its asker to decide, or is to be resumed later. */
export type ClaimEnd = FinalState | 'waiting' | { waitMs: number } | { retryInMs: number };

type Admitted = { question: Question } & ({ granted: Granted } | { outcome: Reply });

/**
 * Takes a claimed question from wherever its last worker left it to its end, or to where its asker must decide. Each
 * step is saved before the next.
 */
export async function advanceQuestion(claim: Claim, claimed: Question): Promise<ClaimEnd> {
  if (claimed.scheduleId) return advanceRun(claim, claimed, await claim.store.schedules.find(claimed.scheduleId));
  const previous = claimed.outcome || claimed.chosenQuery ? undefined : await claim.store.questions.previous(claimed);
  if (previous?.state === 'queued' || previous?.state === 'running') return { waitMs: claim.backoffMs };
  const admitted = await admit(claim, claimed, previous);
  const posted = admitted && (await post(claim, admitted.question));
  if (!posted) return 'cancelled';

  // If an earlier worker was cut short, its last progress update may still be on its way.
  let mayLandLate = claimed.outcome === null && claimed.hasSentProgress;
  let outcome: Reply;
  if ('outcome' in admitted) outcome = admitted.outcome;
  else {
    if (posted.decided && !posted.outage) await claim.delivery.showResumed(posted);
    const { onProgress, stop } = reportProgress(claim, posted);
    const replies = posted.outage?.replies ?? [];
    try {
      outcome = await answerOrFail(claim, posted, { granted: admitted.granted, previous, replies, onProgress });
    } finally {
      if ((await stop()).mayLandLate) mayLandLate = true;
    }
    const waitMs = await waitOutOutage(claim, posted, outcome, replies);
    if (waitMs) return { waitMs };
  }
  const saved = await saveOutcome(claim, posted, outcome);
  const isShown = await deliver(claim, posted, saved);
  // A late progress update may yet replace the outcome, so that is delivered once more.
  if (mayLandLate) return { retryInMs: DELIVER_AGAIN_TICKS * claim.progressMs };
  return isShown && AWAITED.some((status) => status === saved.status) ? 'waiting' : 'delivered';
}

/** Advances a scheduled run. Nobody waits for one, so it gets a message only once it has a result worth posting. */
async function advanceRun(claim: Claim, claimed: Question, schedule: Schedule | undefined): Promise<ClaimEnd> {
  const { store, delivery } = claim;
  if (!schedule?.nextAt && !claimed.outcome) return 'skipped';
  const admitted = await admit(claim, claimed);
  if (!admitted) return 'cancelled';
  const { question, ...given } = admitted;
  const answered =
    'outcome' in given
      ? given.outcome
      : withAlertChecked(await answerOrFail(claim, question, { ...given, schedule }), schedule);
  const waitMs = answered.status === 'failed' && !claimed.outcome && retryWait(claimed.askedAt);
  if (waitMs) {
    claim.logger.warn({ questionId: claimed.id, waitMs }, 'A scheduled run failed, and will be tried again');
    return { waitMs };
  }
  const outcome = await saveOutcome(claim, question, answered);
  if (outcome.status !== 'answered') {
    await delivery.failRun(question, outcome.message);
    return 'cancelled';
  }
  // If the model wrote the same query after the tables or notes changed, later runs need not ask it again.
  if (schedule && outcome.basisId && sqlKey(outcome.sql) === sqlKey(schedule.repeats.sql)) {
    if (outcome.basisId !== schedule.repeats.basisId) await store.schedules.saveBasis(schedule.id, outcome.basisId);
  }
  const noteAlert = async () => schedule && outcome.alert && store.schedules.saveAlert(schedule.id, outcome.alert);
  if (question.placeholderTs === null && !(schedule && isWorthPosting(schedule, outcome))) {
    await noteAlert();
    return 'skipped';
  }
  const posted = await post(claim, question, outcome);
  if (!posted) return 'cancelled';
  // A crossing is noted only once it has been told, so that none is missed.
  if ((await deliver(claim, posted, outcome)) && schedule) {
    await store.schedules.saveDigest(schedule.id, resultDigest(outcome));
    await noteAlert();
  }
  return 'delivered';
}

/**
 * Gives a question that has no outcome its grant, or else an unsaved outcome that says why it gets none. Null if the
 * asker has been told, and there is nothing more to say.
 */
async function admit(claim: Claim, question: Question, previous?: Question): Promise<Admitted | null> {
  const { store, delivery, lease } = claim;
  if (question.outcome) return { question, outcome: question.outcome };
  const verdict = await delivery.admit(question, previous);
  if (verdict && 'status' in verdict) return { question, outcome: verdict };
  if (!verdict || outdatesDecision(verdict, question)) {
    const message = 'Access to the database changed before this could be answered. Ask again, or ask an admin.';
    const usage = question.decided?.usage ?? noUsage();
    const outcome: Outcome = { status: 'declined', cause: 'access-changed', message, usage };
    return question.placeholderTs === null ? null : { question, outcome };
  }
  const { answerIn, ...granted } = verdict;
  const saved = await saveGrant(store, lease, question, granted);
  if (!saved) throw new LeaseLostError();
  if (previous) await underLease(store.questions.saveFollows(lease, previous.id));
  if (!answerIn) return { question: saved, granted };
  const leftThread = question.threadTs && messageKey(question.channelId, question.threadTs);
  await underLease(store.questions.saveChannel(lease, answerIn, leftThread));
  return { question: { ...saved, channelId: answerIn, threadTs: null, responseUrl: null }, granted };
}

/** Gives the question its placeholder message, unless it has one. Null if none can be posted. */
async function post(
  { store, delivery, lease, signal }: Claim,
  question: Question,
  ready?: Reply,
): Promise<PostedQuestion | null> {
  const { id: questionId, channelId, placeholderTs: known } = question;
  if (known !== null) return { ...question, placeholderTs: known };
  const ts = (await delivery.postPlaceholder(question, ready))?.ts;
  if (!ts) return null;
  // Perhaps only this worker knows the ts, so it waits for a store that is away. An earlier post whose reply was lost
  // may have been found meanwhile, and then that one is the question's message.
  const save = async () =>
    (await store.questions.savePlaceholder(lease, ts))
      ? ts
      : store.questions.reportPlaceholder({ questionId, channelId, ts });
  const placeholderTs = await untilStoreIsBack(save, signal);
  if (!placeholderTs) throw new LeaseLostError();
  return { ...question, placeholderTs };
}

/**
 * If the question failed because a service is away, saves what its next try needs, tells the asker, and gives the time
 * to wait. Undefined if the outcome is final.
 */
async function waitOutOutage(claim: Claim, question: PostedQuestion, outcome: Outcome, replies: SavedReply[]) {
  const { store, delivery, logger, lease, signal } = claim;
  const service = outcome.status === 'failed' && outcome.cause && AWAY[outcome.cause];
  const { since, isShown } = question.outage ?? { since: Date.now(), isShown: false };
  const elapsedMs = Date.now() - since;
  // Waiting for as long as the outage has lasted doubles the wait each time.
  const waitMs = Math.min(Math.max(elapsedMs, 2 * claim.backoffMs), LONGEST_WAIT_MS, claim.outageWaitMs - elapsedMs);
  if (!service || waitMs <= 0) return undefined;
  const save = (isShown: boolean, mayLandLate?: boolean) =>
    untilStoreIsBack(() => store.questions.saveOutage(lease, { since, isShown, replies }, mayLandLate), signal);
  if (!(await save(isShown))) return undefined;
  logger.warn({ questionId: question.id, service, waitMs }, 'A service is away, so the question will be tried again');
  // If the store was away, it has just taken a write, so there is no delay to report.
  if (!isShown && service !== 'store') {
    const shown = await delivery.showDelay(question, service);
    await save(shown === 'shown', shown === 'unknown');
  }
  return waitMs;
}

/** Saves a new outcome. If the question has been stopped meanwhile, the stop is its outcome, with what was spent. */
async function saveOutcome({ store, lease, signal, onOutcome }: Claim, question: Question, outcome: Reply) {
  signal.throwIfAborted();
  if (question.outcome) return question.outcome;
  let saved = outcome;
  if (!(await untilStoreIsBack(() => store.questions.saveOutcome(lease, outcome), signal))) {
    const stopped = await store.questions.heldOutcome(lease);
    if (!stopped) throw new LeaseLostError();
    saved = { ...stopped, usage: outcome.usage };
    await underLease(store.questions.amendOutcome(lease, saved));
  }
  onOutcome?.(saved);
  return saved;
}

/** False if the outcome was withheld, since its asker may no longer see it. */
export async function deliver(
  { store, delivery, showIfAllowed }: WorkerParts,
  question: PostedQuestion,
  outcome: Reply,
) {
  // If a power cut lost an outcome that was shown, the question would be answered twice.
  await store.flush();
  const answered = { ...question, outcome };
  return showIfAllowed(answered, outcome, (shown, isVisible) =>
    delivery.deliver(answered, shown, { isFresh: question.outcome === null, isVisible }),
  );
}
