import { addAbortListener } from 'node:events';

/**
 * A signal that fires after `timeoutMs`, or with one of `others`. Unlike `AbortSignal.timeout` and `any`, it holds no
 * memory once `end` is called.
 */
export function startDeadline(timeoutMs: number, ...others: (AbortSignal | undefined)[]) {
  const stop = new AbortController();
  let hasPassed = false;
  const timer = setTimeout(() => {
    hasPassed = true;
    stop.abort();
  }, timeoutMs);
  const listeners = others.flatMap((other) => (other ? [addAbortListener(other, () => stop.abort(other.reason))] : []));
  return {
    signal: stop.signal,
    hasPassed: () => hasPassed,
    end() {
      clearTimeout(timer);
      for (const listener of listeners) listener[Symbol.dispose]();
    },
  };
}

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

/**
 * Lets calls with the same key share one run of `work`. A call that comes during a run waits for the next, so no
 * result is older than the call that gets it.
 */
export function shared<Result, Key = void>(work: (key: Key) => Promise<Result>): (key: Key) => Promise<Result> {
  const runs = new Map<Key, { current: Promise<Result>; next?: Promise<Result> }>();
  return function call(key): Promise<Result> {
    const run = runs.get(key);
    if (run) {
      const again = () => call(key);
      run.next ??= run.current.then(again, again);
      return run.next;
    }
    const current = work(key).finally(() => runs.delete(key));
    runs.set(key, { current });
    return current;
  };
}
