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
import { messageKey, type SavedReply } from '../store/questions/questions.ts';
import type { Question, Schedule, Store } from '../store/store.ts';
import { AWAITED, type FinalState } from '../store/tables.ts';
import { answerOrFail, type Precedents } from './answer-or-fail.ts';
import type { Delivery, PostedQuestion } from './delivery.ts';
import { absentService, outageWait } from './outages.ts';
import { reportProgress } from './report-progress.ts';
import { isWorthPosting, retryWait } from './scheduled-runs.ts';

/**
 * `behind`: the question that it follows is not answered yet. `deliver-again`: the outcome is shown, but a progress
 * update may yet land on it. `waitMs`: it failed for a reason that may pass, and is tried again then.
 */
export type TurnEnd = FinalState | 'waiting' | 'behind' | 'deliver-again' | { waitMs: number };

/**
 * Takes a claimed question from wherever its last worker left it to its end, or to where its asker must decide. Each
 * step is saved before the next.
 */
export async function advanceQuestion(turn: Turn, claimed: Question): Promise<TurnEnd> {
  if (claimed.scheduleId) return advanceRun(turn, claimed, await turn.store.schedules.find(claimed.scheduleId));
  const previous = claimed.outcome ? undefined : await turn.store.questions.previous(claimed);
  if (previous?.state === 'queued' || previous?.state === 'running') return 'behind';
  const admitted = await admit(turn, claimed, previous);
  const posted = admitted && (await post(turn, admitted.question));
  if (!posted) return 'cancelled';

  // Nobody knows what became of the last update from a worker that was cut short.
  let mayLandLate = claimed.outcome === null && claimed.hasSentProgress;
  let outcome: Reply;
  if ('outcome' in admitted) outcome = admitted.outcome;
  else {
    if (posted.decided && !posted.outage) await turn.delivery.showResumed(posted);
    const progress = reportProgress(turn, posted, turn.lease);
    const replies = posted.outage?.replies ?? [];
    try {
      outcome = await answer(turn, posted, { granted: admitted.granted, previous, replies, onProgress: progress.note });
    } finally {
      if ((await progress.stop()).mayLandLate) mayLandLate = true;
    }
    const waitMs = await waitOutOutage(turn, posted, outcome, replies);
    if (waitMs) return { waitMs };
  }
  const ended = await saveOutcome(turn, claimed, posted, outcome);
  const withheld = await deliver(turn, ended, ended.outcome);
  if (mayLandLate) return 'deliver-again';
  return !withheld && AWAITED.some((status) => status === ended.outcome.status) ? 'waiting' : 'delivered';
}

/** Nobody waits for a scheduled run, so it has no message until it has something to say. */
async function advanceRun(turn: Turn, claimed: Question, schedule: Schedule | undefined): Promise<TurnEnd> {
  const { store, delivery } = turn;
  if (!schedule?.nextAt && !claimed.outcome) return 'skipped';
  const admitted = await admit(turn, claimed);
  if (!admitted) return 'cancelled';
  const answered =
    'outcome' in admitted
      ? admitted.outcome
      : await answer(turn, admitted.question, { granted: admitted.granted, schedule });
  const waitMs = answered.status === 'failed' && !claimed.outcome && retryWait(claimed.askedAt);
  if (waitMs) {
    turn.logger.warn({ questionId: claimed.id, waitMs }, 'A scheduled run failed, and will be tried again');
    return { waitMs };
  }
  const ended = await saveOutcome(turn, claimed, admitted.question, answered);
  const { outcome } = ended;
  if (outcome.status !== 'answered') {
    await delivery.failRun(ended, outcome.message);
    return 'cancelled';
  }
  // The model may have come to the same query after a change, and then need not be asked again.
  const { basisId } = outcome;
  if (
    schedule &&
    basisId &&
    basisId !== schedule.repeats.basisId &&
    sqlKey(outcome.sql) === sqlKey(schedule.repeats.sql)
  ) {
    await store.schedules.saveBasis(schedule.id, basisId);
  }
  if (ended.placeholderTs === null && !(schedule && isWorthPosting(schedule, outcome))) return 'skipped';
  const posted = await post(turn, ended);
  if (!posted) return 'cancelled';
  const withheld = await deliver(turn, posted, outcome);
  if (schedule && !withheld) await store.schedules.saveDigest(schedule.id, resultDigest(outcome));
  return 'delivered';
}

export interface WorkerParts {
  store: Store;
  delivery: Delivery;
  answer(request: AnswerRequest): Promise<Outcome>;
  logger: Logger;
  onOutcome?(outcome: Reply): void;
  onFinished?(state: FinalState, totalMs: number): void;
}

type Admitted = { question: Question } & ({ granted: Granted } | { outcome: Reply });

export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';
}

/** A claimed question, and what its worker has to work with. */
export interface Turn extends WorkerParts {
  progressMs: number;
  backoffMs: number;
  outageWaitMs: number;
  lease: Lease;
  signal: AbortSignal;
}

/**
 * Gives a question that has no outcome its grant, or else an unsaved outcome that says why it gets none. Null if the
 * asker has been told, and there is nothing more to say.
 */
async function admit(
  { store, delivery, lease }: Turn,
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
  if (previous) await fenced(questions.saveFollows(lease, previous.id));
  if (!answerIn) return { question: saved, granted };
  const leftThread = question.threadTs && messageKey(question.channelId, question.threadTs);
  await fenced(questions.saveChannel(lease, answerIn, leftThread));
  return { question: { ...saved, channelId: answerIn, threadTs: null, responseUrl: null }, granted };
}

export async function post<Asked extends Question>({ store, delivery, lease, signal }: Turn, question: Asked) {
  const { id: questionId, channelId, placeholderTs: known } = question;
  if (known !== null) return { ...question, placeholderTs: known } satisfies PostedQuestion;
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
  return { ...question, placeholderTs } satisfies PostedQuestion;
}

export async function answer(turn: Turn, question: Question, precedents: Precedents): Promise<Outcome> {
  const { store, lease } = turn;
  const { database } = precedents.granted.grant;
  // An approved query keeps the zone that it was written in.
  if (question.decided?.status !== 'confirm') {
    await fenced(store.questions.saveTimeZone(lease, (await store.options.get(database)).timeZone ?? UTC));
  }
  return answerOrFail(turn, question, precedents);
}

/**
 * If the question failed because a service is away, saves what its next try needs, tells the asker, and gives the time
 * to wait. Undefined if the outcome stands.
 */
export async function waitOutOutage(turn: Turn, question: PostedQuestion, outcome: Outcome, replies: SavedReply[]) {
  const { store, delivery, logger, lease, signal } = turn;
  const service = absentService(outcome);
  const { since, isShown } = question.outage ?? { since: Date.now(), isShown: false };
  const waitMs = service && outageWait(since, { firstWaitMs: 2 * turn.backoffMs, patienceMs: turn.outageWaitMs });
  if (!service || !waitMs) return undefined;
  const save = (isShown: boolean, mayLandLate?: boolean) =>
    untilStoreIsBack(() => store.questions.saveOutage(lease, { since, isShown, replies }, mayLandLate), signal);
  if (!(await save(isShown))) return undefined;
  logger.warn({ questionId: question.id, service, waitMs }, 'A service is away, so the question will be tried again');
  // The store has just taken a write, so there is no more to say of it.
  if (!isShown && service !== 'store') {
    const shown = await delivery.showDelay(question, service);
    await save(shown === 'shown', shown === 'unknown');
  }
  return waitMs;
}

/** If the question has been stopped meanwhile, that is its outcome, with what was spent until then. */
export async function saveOutcome<Asked extends Question>(
  turn: Turn,
  claimed: Question,
  question: Asked,
  outcome: Reply,
) {
  const { store, lease, signal } = turn;
  signal.throwIfAborted();
  const isSaved =
    claimed.outcome !== null || (await untilStoreIsBack(() => store.questions.saveOutcome(lease, outcome), signal));
  if (isSaved && claimed.outcome === null) turn.onOutcome?.(outcome);
  if (isSaved) return { ...question, outcome };
  const stopped = await store.questions.heldOutcome(lease);
  if (!stopped) throw new LeaseLostError();
  const stands: Reply = { ...stopped, usage: outcome.usage };
  await fenced(store.questions.amendOutcome(lease, stands));
  turn.onOutcome?.(stands);
  return { ...question, outcome: stands };
}

/** A power cut must not lose the message or the outcome once it is shown, or the question would be answered twice. */
export async function deliver({ store, delivery }: Turn, question: PostedQuestion, outcome: Reply) {
  await store.flush();
  return delivery.deliver(question, outcome);
}

async function fenced(write: Promise<boolean>): Promise<void> {
  if (!(await write)) throw new LeaseLostError();
}
