import type { Cause, Outcome } from '../store/outcome.ts';

/** A part that answering needs, and that may be away for a while. */
export type Service = 'model' | 'database' | 'store';

const AWAY: Partial<Record<Cause, Service>> = {
  'model-away': 'model',
  'model-rate-limited': 'model',
  'query-away': 'database',
  'store-away': 'store',
};
// Each try checks access with Slack, which allows about 50 such look-ups a minute.
const LONGEST_WAIT_MS = 15_000;

/** The service whose absence made a question fail. Undefined for any other outcome. */
export function absentService(outcome: Outcome): Service | undefined {
  return outcome.status === 'failed' && outcome.cause ? AWAY[outcome.cause] : undefined;
}

/** How long to wait for the next try. The wait doubles, and is undefined once the question has waited long enough. */
export function outageWait(since: number, limits: { firstWaitMs: number; patienceMs: number }): number | undefined {
  const elapsedMs = Date.now() - since;
  const leftMs = limits.patienceMs - elapsedMs;
  return leftMs > 0 ? Math.min(Math.max(elapsedMs, limits.firstWaitMs), LONGEST_WAIT_MS, leftMs) : undefined;
}
