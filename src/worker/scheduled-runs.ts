import { nextRun, resultDigest } from '../app/schedules.ts';
import { checkAlert } from '../present/alerts.ts';
import { type Answered, findingsOf, type Outcome } from '../store/outcome.ts';
import type { Schedule } from '../store/questions/schedules.ts';
import type { Store } from '../store/store.ts';

const BATCH_SIZE = 100;
const FIRST_WAIT_MS = 60_000;
const PATIENCE_MS = 30 * 60_000;

/** Saves a question for each schedule that is due. However many runs were missed, one makes up for them all. */
export async function startDueRuns({ schedules }: Store): Promise<void> {
  for (const due of await schedules.listDue(BATCH_SIZE)) {
    try {
      await schedules.startRun(due, nextRun(due.recurrence, Date.now()));
    } catch (error) {
      // Another version of Node may not know the zone, and that must not hold up every other question.
      if (!(error instanceof RangeError)) throw error;
      await schedules.pause(due.id, 'Its time zone is no longer known. Delete it, and make it again.');
    }
  }
}

/** How long a failed run waits for its next try. The wait doubles, and is undefined once it is time to give up. */
export function retryWait(startedAt: Date): number | undefined {
  const elapsedMs = Date.now() - startedAt.getTime();
  return elapsedMs < PATIENCE_MS ? Math.max(elapsedMs, FIRST_WAIT_MS) : undefined;
}

/** The outcome of an alert's run with the state of its figure, or else one that says why the alert cannot go on. */
export function withAlertChecked(outcome: Outcome, schedule: Schedule | undefined): Outcome {
  if (!schedule?.alert || outcome.status !== 'answered') return outcome;
  const alert = checkAlert(schedule.alert, outcome);
  return typeof alert === 'string'
    ? { status: 'declined', message: alert, usage: outcome.usage }
    : { ...outcome, alert };
}

export function isWorthPosting({ postsWhen, lastDigest, alert }: Schedule, answer: Answered): boolean {
  if (alert) return answer.alert?.state !== 'within' && answer.alert?.state !== alert.state;
  if (postsWhen === 'rows') return findingsOf(answer).some(({ result }) => result.rows.length > 0 || result.truncated);
  if (postsWhen === 'changed') return lastDigest === null || lastDigest !== resultDigest(answer);
  return true;
}
