import { until } from './until.js';

/**
 * Every call to Slack or the model passes here before it takes effect, as `{ method, args, caller }`. The model's
 * method is 'model'. A trap may hold a call up, and may resolve to a fault for it.
 */
export function createTraps() {
  const traps = new Set();

  /** Returns a function that lifts the trap. */
  function set(trap) {
    traps.add(trap);
    return () => traps.delete(trap);
  }

  return {
    set,

    async spring(call) {
      const faults = await Promise.all([...traps].map((trap) => trap(call)));
      return faults.find(Boolean);
    },

    /** Holds the next call that `matches` until `act` is done. Resolves to whether one came. */
    async atNext(matches, act, limitMs) {
      let acting;
      const lift = set((call) => {
        if (acting || !matches(call)) return undefined;
        acting = act(call);
        return acting;
      });
      await until(() => acting !== undefined, limitMs);
      lift();
      await acting;
      return acting !== undefined;
    },

    /** Keeps the model from replying until `release`. */
    holdModel() {
      const held = [];
      const { promise, resolve } = Promise.withResolvers();
      const lift = set((call) => call.method === 'model' && held.push(call) && promise);
      return { held, release: () => lift() && resolve() };
    },
  };
}
