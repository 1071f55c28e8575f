import type { Logger } from 'pino';
import { type AnswerRequest, outdatesDecision, saveGrant } from '../app/ask.ts';
import type { Granted } from '../app/grants.ts';
import { resultDigest } from '../app/schedules.ts';
import { UTC } from '../core/time.ts';
import { noUsage } from '../model/model.ts';
import { untilStoreIsBack } from '../store/backends/store-away.ts';
import type { Outcome, Reply } from '../store/outcome.ts';
import { sqlKey } from '../store/pair-keys.ts';
import type { Lease } from '../store/questions/claims.ts';
import { messageKey, type Question, type SavedReply } from '../store/questions/questions.ts';
import type { Schedule } from '../store/questions/schedules.ts';
import type { Store } from '../store/store.ts';
import { AWAITED, type FinalState } from '../store/tables.ts';
import { type AnswerContext, absentService, answerOrFail, outageWait } from './answer-or-fail.ts';
import type { Delivery, PostedQuestion } from './delivery.ts';
import { reportProgress } from './report-progress.ts';
import { isWorthPosting, retryWait } from './scheduled-runs.ts';

export interface WorkerParts {
  store: Store;
  delivery: Delivery;
  answer(request: AnswerRequest): Promise<Outcome>;
  logger: Logger;
  onOutcome?(outcome: Reply): void;
  onFinished?(state: FinalState, totalMs: number): void;
}

export interface Timing {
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
interface Claim extends WorkerParts, Timing {
  lease: Lease;
  signal: AbortSignal;
}

/** Where a question stands when its worker lets go of it. */
export type ClaimEnd =
  | FinalState
  /** Its asker has to decide something. */
  | 'waiting'
  /** The question that it follows is not answered yet. */
  | 'behind'
  /** Its outcome is shown, but a late progress update may yet replace it. */
  | 'deliver-again'
  /** It failed for a reason that may pass, and is to be tried again after this wait. */
  | { waitMs: number };

type Admitted = { question: Question } & ({ granted: Granted } | { outcome: Reply });

export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';
}

/**
 * Takes a claimed question from wherever its last worker left it to its end, or to where its asker must decide. Each
 * step is saved before the next.
 */
export async function advanceQuestion(claim: Claim, claimed: Question): Promise<ClaimEnd> {
  if (claimed.scheduleId) return advanceRun(claim, claimed, await claim.store.schedules.find(claimed.scheduleId));
  const previous = claimed.outcome ? undefined : await claim.store.questions.previous(claimed);
  if (previous?.state === 'queued' || previous?.state === 'running') return 'behind';
  const admitted = await admit(claim, claimed, previous);
  const posted = admitted && (await post(claim, admitted.question));
  if (!posted) return 'cancelled';

  // If an earlier worker was cut short, its last progress update may still be on its way.
  let mayLandLate = claimed.outcome === null && claimed.hasSentProgress;
  let outcome: Reply;
  if ('outcome' in admitted) outcome = admitted.outcome;
  else {
    if (posted.decided && !posted.outage) await claim.delivery.showResumed(posted);
    const progress = reportProgress(claim, posted, claim.lease);
    const replies = posted.outage?.replies ?? [];
    try {
      outcome = await answer(claim, posted, {
        granted: admitted.granted,
        previous,
        replies,
        onProgress: progress.note,
      });
    } finally {
      if ((await progress.stop()).mayLandLate) mayLandLate = true;
    }
    const waitMs = await waitOutOutage(claim, posted, outcome, replies);
    if (waitMs) return { waitMs };
  }
  const saved = await saveOutcome(claim, posted, outcome);
  const withheld = await deliver(claim, posted, saved);
  if (mayLandLate) return 'deliver-again';
  return !withheld && AWAITED.some((status) => status === saved.status) ? 'waiting' : 'delivered';
}

/** Advances a scheduled run. Nobody waits for one, so it gets a message only once it has a result worth posting. */
async function advanceRun(claim: Claim, claimed: Question, schedule: Schedule | undefined): Promise<ClaimEnd> {
  const { store, delivery } = claim;
  if (!schedule?.nextAt && !claimed.outcome) return 'skipped';
  const admitted = await admit(claim, claimed);
  if (!admitted) return 'cancelled';
  const { question } = admitted;
  const answered =
    'outcome' in admitted ? admitted.outcome : await answer(claim, question, { granted: admitted.granted, schedule });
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
  const { basisId } = outcome;
  if (
    schedule &&
    basisId &&
    basisId !== schedule.repeats.basisId &&
    sqlKey(outcome.sql) === sqlKey(schedule.repeats.sql)
  ) {
    await store.schedules.saveBasis(schedule.id, basisId);
  }
  if (question.placeholderTs === null && !(schedule && isWorthPosting(schedule, outcome))) return 'skipped';
  const posted = await post(claim, question);
  if (!posted) return 'cancelled';
  const withheld = await deliver(claim, posted, outcome);
  if (schedule && !withheld) await store.schedules.saveDigest(schedule.id, resultDigest(outcome));
  return 'delivered';
}

/**
 * Gives a question that has no outcome its grant, or else an unsaved outcome that says why it gets none. Null if the
 * asker has been told, and there is nothing more to say.
 */
async function admit(
  { store, delivery, lease }: Claim,
  question: Question,
  previous?: Question,
): Promise<Admitted | null> {
  const { questions } = store;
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
  if (previous) await underLease(questions.saveFollows(lease, previous.id));
  if (!answerIn) return { question: saved, granted };
  const leftThread = question.threadTs && messageKey(question.channelId, question.threadTs);
  await underLease(questions.saveChannel(lease, answerIn, leftThread));
  return { question: { ...saved, channelId: answerIn, threadTs: null, responseUrl: null }, granted };
}

/** Gives the question its placeholder message, unless it has one. Null if none can be posted. */
async function post({ store, delivery, lease, signal }: Claim, question: Question): Promise<PostedQuestion | null> {
  const { id: questionId, channelId, placeholderTs: known } = question;
  if (known !== null) return { ...question, placeholderTs: known };
  const ts = (await delivery.postPlaceholder(question))?.ts;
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

async function answer(claim: Claim, question: Question, context: AnswerContext): Promise<Outcome> {
  const { store, lease } = claim;
  const { database } = context.granted.grant;
  // An approved query keeps the zone that it was written in.
  if (question.decided?.status !== 'confirm') {
    await underLease(store.questions.saveTimeZone(lease, (await store.options.get(database)).timeZone ?? UTC));
  }
  return answerOrFail(claim, question, context);
}

/**
 * If the question failed because a service is away, saves what its next try needs, tells the asker, and gives the time
 * to wait. Undefined if the outcome stands.
 */
async function waitOutOutage(claim: Claim, question: PostedQuestion, outcome: Outcome, replies: SavedReply[]) {
  const { store, delivery, logger, lease, signal } = claim;
  const service = absentService(outcome);
  const { since, isShown } = question.outage ?? { since: Date.now(), isShown: false };
  const waitMs = service && outageWait(since, { firstWaitMs: 2 * claim.backoffMs, patienceMs: claim.outageWaitMs });
  if (!service || !waitMs) return undefined;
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
async function saveOutcome(
  { store, lease, signal, onOutcome }: Claim,
  question: Question,
  outcome: Reply,
): Promise<Reply> {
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

/** The store is flushed first: if a power cut lost an outcome that was shown, the question would be answered twice. */
async function deliver({ store, delivery }: Claim, question: PostedQuestion, outcome: Reply) {
  await store.flush();
  return delivery.deliver({ ...question, outcome }, outcome, question.outcome === null);
}

/** The store turns down a write whose lease has ended, as another worker may have the question by then. */
async function underLease(write: Promise<boolean>): Promise<void> {
  if (!(await write)) throw new LeaseLostError();
}
