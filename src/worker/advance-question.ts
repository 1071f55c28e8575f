import type { Reply } from '../answer/outcome.ts';
import { sqlKey } from '../store/pair-keys.ts';
import type { Question, Schedule } from '../store/store.ts';
import { AWAITED, type FinalState } from '../store/tables.ts';
import { admit, answer, deliver, post, saveOutcome, type Turn, waitOutOutage } from './question-steps.ts';
import { reportProgress } from './report-progress.ts';
import { retryWait } from './schedules/retry-wait.ts';
import { isWorthPosting, resultDigest } from './schedules/worth-posting.ts';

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
  const admitted = claimed.outcome ? claimed : await admit(turn, claimed, previous);
  const posted = admitted && (await post(turn, admitted));
  if (!posted) return 'cancelled';

  // Nobody knows what became of the last update from a worker that was cut short.
  let mayLandLate = claimed.outcome === null && claimed.hasSentProgress;
  let outcome = posted.outcome as Reply | null;
  if (!outcome) {
    if (posted.decided && !posted.outage) await turn.delivery.showResumed(posted);
    const progress = reportProgress(turn, posted, turn.lease);
    const replies = posted.outage?.replies ?? [];
    try {
      outcome = await answer(turn, posted, { previous, replies, onProgress: progress.note });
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
  const admitted = claimed.outcome ? claimed : await admit(turn, claimed);
  if (!admitted) return 'cancelled';
  const answered = (admitted.outcome as Reply | null) ?? (await answer(turn, admitted, { schedule }));
  const waitMs = answered.status === 'failed' && !claimed.outcome && retryWait(claimed.askedAt);
  if (waitMs) {
    turn.logger.warn({ questionId: claimed.id, waitMs }, 'A scheduled run failed, and will be tried again');
    return { waitMs };
  }
  const ended = await saveOutcome(turn, claimed, admitted, answered);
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
