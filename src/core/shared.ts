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
