/**
 * Waits for `work`, but no longer than `ms`, which may be infinite. Resolves to whether it ended in that time. The
 * work is not stopped, and its failure is passed on only if it comes in time.
 */
export async function endsWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  const late = Promise.withResolvers<boolean>();
  const timer = Number.isFinite(ms) ? setTimeout(late.resolve, ms, false) : undefined;
  try {
    return await Promise.race([work.then(() => true), late.promise]);
  } finally {
    clearTimeout(timer);
  }
}
