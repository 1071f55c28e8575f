import type { Progress } from '../blend/ask/blender.ts';
import { loggableError } from '../core/errors.ts';
import { pause } from './background.ts';
import type { Claim } from './claim.ts';
import type { PostedQuestion } from './delivery.ts';

// These waits are counted in ticks of `progressMs`, which is a second by default.
const FIRST_TICKS = 2;
// Slack allows a workspace about 50 updates a minute. This leaves 35 of them for answers and votes.
const SHARED_GAP_TICKS = 4;
// One question's updates are further apart than the shared gap, so that other questions can show theirs.
const OWN_GAP_TICKS = 10;
const AFTER_FAILURE_TICKS = 60;

/** Shows a question's latest progress now and then, at a pace that all workers share through the store. */
export function reportProgress({ store, delivery, logger, lease, progressMs }: Claim, question: PostedQuestion) {
  const stopping = new AbortController();
  const { signal } = stopping;
  let unshown: Progress | undefined;
  let mayLandLate = false;

  async function report() {
    let ticks = FIRST_TICKS;
    while (await pause(ticks * progressMs, signal)) {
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
    onProgress(progress: Progress) {
      unshown = progress;
    },
    /** Waits for an update that is on its way. `mayLandLate` says that one got no reply, and may yet replace the answer. */
    async stop() {
      stopping.abort();
      await reporting;
      return { mayLandLate };
    },
  };
}
