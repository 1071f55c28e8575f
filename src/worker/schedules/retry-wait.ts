const FIRST_WAIT_MS = 60_000;
const PATIENCE_MS = 30 * 60_000;

/** How long a run that failed waits for its next try, which doubles. Undefined once it has been tried for long enough. */
export function retryWait(startedAt: Date): number | undefined {
  const elapsedMs = Date.now() - startedAt.getTime();
  return elapsedMs < PATIENCE_MS ? Math.max(elapsedMs, FIRST_WAIT_MS) : undefined;
}
