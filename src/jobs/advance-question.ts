import pRetry from 'p-retry';
import type { Logger } from 'pino';
import { noUsage, type Outcome } from '../answer/outcome.ts';
import { UTC } from '../database/time-zone.ts';
import type { Lease } from '../store/leases.ts';
import { messageKey } from '../store/question-keys.ts';
import type { Question, Schedule, Store } from '../store/store.ts';
import { AWAITED, type FinalState } from '../store/tables.ts';
import { type AnswerRequest, answerOrFail, type Precedents } from './answer-or-fail.ts';
import { type Delivery, isSameAdmission, type PostedQuestion, type Reply } from './delivery.ts';
import { reportProgress } from './report-progress.ts';
import { retryWait } from './schedules/retry-wait.ts';
import { isWorthPosting, resultDigest } from './schedules/worth-posting.ts';

export interface WorkerParts {
  store: Store;
  delivery: Delivery;
  answer(request: AnswerRequest): Promise<Outcome>;
  logger: Logger;
  onFinished?(state: FinalState, totalMs: number): void;
}

export class LeaseLostError extends Error {
  override readonly name = 'LeaseLostError';
}

/** A claimed question, and what its worker has to work with. */
interface Turn extends WorkerParts {
  progressMs: number;
  lease: Lease;
  signal: AbortSignal;
}

/**
 * `behind`: the question that it follows is not answered yet. `deliver-again`: the outcome is shown, but a progress
 * update may yet land on it. `waitMs`: a scheduled run failed, and is tried again then.
 */
type TurnEnd = FinalState | 'waiting' | 'behind' | 'deliver-again' | { waitMs: number };

/**
 * Takes a claimed question from wherever its last worker left it to its end, or to where its asker must decide. Each
 * step is saved before the next.
 */
export async function advanceQuestion(turn: Turn, claimed: Question): Promise<TurnEnd> {
  if (claimed.scheduleId) return advanceRun(turn, claimed, await turn.store.schedules.find(claimed.scheduleId));
  const previous = claimed.outcome ? undefined : await turn.store.questions.previous(claimed);
  if (previous?.state === 'queued' || previous?.state === 'running') return 'behind';
  const admitted = claimed.outcome ? claimed : await admit(turn, claimed, previous);
  const posted = admitted && (await post(turn, admitted));
  if (!posted) return 'cancelled';

  // Nobody knows what became of the last update from a worker that was cut short.
  let mayLandLate = claimed.outcome === null && claimed.hasSentProgress;
  let outcome = posted.outcome as Reply | null;
  if (!outcome) {
    if (posted.decided) await turn.delivery.showResumed(posted);
    const progress = reportProgress(turn, posted, turn.lease);
    try {
      outcome = await answer(turn, posted, { previous, onProgress: progress.note });
    } finally {
      if ((await progress.stop()).mayLandLate) mayLandLate = true;
    }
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
  const admitted = claimed.outcome ? claimed : await admit(turn, claimed);
  if (!admitted) return 'cancelled';
  const answered = (admitted.outcome as Reply | null) ?? (await answer(turn, admitted, { schedule }));
  const waitMs = answered.status === 'failed' && !claimed.outcome && retryWait(claimed.askedAt);
  if (waitMs) return { waitMs };
  const ended = await saveOutcome(turn, claimed, admitted, answered);
  const { outcome } = ended;
  if (outcome.status !== 'answered') {
    await delivery.failRun(ended, outcome.message);
    return 'cancelled';
  }
  if (ended.placeholderTs === null && !(schedule && isWorthPosting(schedule, outcome))) return 'skipped';
  const posted = await post(turn, ended);
  if (!posted) return 'cancelled';
  const withheld = await deliver(turn, posted, outcome);
  if (schedule && !withheld) await store.schedules.saveDigest(schedule.id, resultDigest(outcome));
  return 'delivered';
}

/** The question with its database, or else with an unsaved outcome. Null if there is nothing more to say. */
async function admit({ store, delivery, lease }: Turn, question: Question, previous?: Question) {
  const { questions } = store;
  const verdict = await delivery.admit(question, previous);
  if (verdict && 'status' in verdict) return { ...question, outcome: verdict };
  // What the asker chose or agreed to was for one database, and may mean something else in another.
  if (!verdict || (question.decided && !isSameAdmission(verdict, question))) {
    const message = 'Access to the database changed before this could be answered. Ask again, or ask an admin.';
    const usage = (question.decided as Reply | null)?.usage ?? noUsage();
    const outcome: Outcome = { status: 'declined', cause: 'access-changed', message, usage };
    return question.placeholderTs === null ? null : { ...question, outcome };
  }
  const { database, only, channelId: bindingId, answerIn } = verdict;
  await fenced(questions.saveDatabase(lease, database, only, bindingId));
  if (previous) await fenced(questions.saveFollows(lease, previous.id));
  const thread = question.threadTs && messageKey(question.channelId, question.threadTs);
  if (answerIn) await fenced(questions.saveChannel(lease, answerIn, thread));
  return {
    ...question,
    database,
    only,
    bindingId,
    ...(answerIn && { channelId: answerIn, threadTs: null, responseUrl: null }),
  };
}

async function post<Asked extends Question>({ store, delivery, lease, signal }: Turn, question: Asked) {
  const placeholderTs = question.placeholderTs ?? (await delivery.postPlaceholder(question))?.ts;
  if (!placeholderTs) return null;
  if (question.placeholderTs === null) {
    // Only this worker knows the ts, so it waits for a store that is down.
    const save = () => store.questions.savePlaceholder(lease, placeholderTs);
    await fenced(pRetry(save, { retries: Number.POSITIVE_INFINITY, minTimeout: 200, factor: 1, signal }));
  }
  return { ...question, placeholderTs } satisfies PostedQuestion;
}

async function answer(turn: Turn, question: Question, precedents: Precedents): Promise<Outcome> {
  const { store, lease } = turn;
  const { database } = question;
  if (database === null) throw new Error('A question was admitted without a database');
  // An approved query keeps the zone that it was written in.
  if ((question.decided as Reply | null)?.status !== 'confirm') {
    await fenced(store.questions.saveTimeZone(lease, (await store.options.get(database)).timeZone ?? UTC));
  }
  return answerOrFail(turn, { ...question, database }, precedents);
}

/** If the question has been stopped meanwhile, that is its outcome, with what was spent until then. */
async function saveOutcome<Asked extends Question>(turn: Turn, claimed: Question, question: Asked, outcome: Reply) {
  const { store, lease, signal } = turn;
  signal.throwIfAborted();
  const isSaved = claimed.outcome !== null || (await store.questions.saveOutcome(lease, outcome));
  if (isSaved) return { ...question, outcome };
  const stopped = (await store.questions.heldOutcome(lease)) as Reply | undefined;
  if (!stopped) throw new LeaseLostError();
  const stands: Reply = { ...stopped, usage: outcome.usage };
  await fenced(store.questions.amendOutcome(lease, stands));
  return { ...question, outcome: stands };
}

/** A power cut must not lose the message or the outcome once it is shown, or the question would be answered twice. */
async function deliver({ store, delivery }: Turn, question: PostedQuestion, outcome: Reply) {
  await store.flush();
  return delivery.deliver(question, outcome);
}

async function fenced(write: Promise<boolean>): Promise<void> {
  if (!(await write)) throw new LeaseLostError();
}
