import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Progress } from '../blend/ask/blender.ts';
import { loggableError } from '../core/errors.ts';
import type { Lease } from '../store/questions/claims.ts';
import type { Store } from '../store/store.ts';
import type { Delivery, PostedQuestion } from './delivery.ts';

// The other waits are multiples of `progressMs`, which is a second by default.
const FIRST_TICKS = 2;
// Slack allows a workspace about 50 updates a minute. This leaves 35 of them for answers and votes.
const SHARED_GAP_TICKS = 4;
// Longer than the shared gap, so that other questions get a turn.
const OWN_GAP_TICKS = 10;
const AFTER_FAILURE_TICKS = 60;

export interface ProgressReport {
  note(progress: Progress): void;
  /** Waits for an update that is on its way. `mayLandLate`: one got no reply, so it may yet replace what comes next. */
  stop(): Promise<{ mayLandLate: boolean }>;
}

/** Shows the latest progress now and then. All workers take their turns through the store. */
export function reportProgress(
  parts: { store: Store; delivery: Delivery; logger: Logger; progressMs: number },
  question: PostedQuestion,
  lease: Lease,
): ProgressReport {
  const { store, delivery, logger, progressMs } = parts;
  const stopping = new AbortController();
  const { signal } = stopping;
  let unshown: Progress | undefined;
  let mayLandLate = false;

  async function report() {
    let ticks = FIRST_TICKS;
    while (await sleep(ticks * progressMs, true, { signal }).catch(() => false)) {
      ticks = 1;
      if (!unshown || !(await store.questions.claimProgressUpdate(lease, SHARED_GAP_TICKS * progressMs))) continue;
      if (signal.aborted) return;
      const progress = unshown;
      unshown = undefined;
      const result = await delivery.showProgress(question, progress);
      mayLandLate ||= result === 'unknown';
      ticks = result === 'shown' ? OWN_GAP_TICKS : AFTER_FAILURE_TICKS;
    }
  }
  const reporting = report().catch((error) => {
    logger.warn({ questionId: question.id, error: loggableError(error) }, 'Stopped showing progress');
  });

  return {
    note(progress) {
      unshown = progress;
    },
    async stop() {
      stopping.abort();
      await reporting;
      return { mayLandLate };
    },
  };
}
