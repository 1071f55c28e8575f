import pRetry from 'p-retry';

// Errors are marked in a set and not wrapped, so that callers still get the driver's own error and its code.
const awayErrors = new WeakSet<object>();

/** Throws a driver's error again, marked as one that means that the store is away. */
export function throwStoreAway(error: Error): never {
  awayErrors.add(error);
  throw error;
}

/** Whether the store could not be reached, or stayed locked. A write that failed so may have happened all the same. */
export function isStoreAway(error: unknown): boolean {
  return error instanceof Error && awayErrors.has(error);
}

/** Does `work`, and repeats it for as long as the store is away and `signal` has not fired. */
export function untilStoreIsBack<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  return pRetry(work, {
    shouldRetry: ({ error }) => isStoreAway(error) && !signal?.aborted,
    retries: Number.POSITIVE_INFINITY,
    minTimeout: 100,
    maxTimeout: 1000,
    randomize: true,
  });
}
