import { setTimeout as sleep } from 'node:timers/promises';

// Twice the longest backoff of a question. It catches a hang, and measures nothing.
export const PATIENCE_MS = 120_000;

/** Resolves to the first truthy value of `check`, or to false when the time is up. */
export async function until(check, limitMs = PATIENCE_MS) {
  for (const end = Date.now() + limitMs; Date.now() < end; await sleep(50)) {
    const value = await check();
    if (value) return value;
  }
  return false;
}
