import type { Store } from '../../store/store.ts';
import { nextRun } from './next-run.ts';

const BATCH_SIZE = 100;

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
