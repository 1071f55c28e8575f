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
