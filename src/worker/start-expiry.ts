import type { Logger } from 'pino';
import type { Store } from '../store/store.ts';
import { takeTurns } from './take-turns.ts';

const DAY_MS = 86_400_000;
const IDLE_MS = 3_600_000;

/** How many days things are kept, or infinity. `results` also covers cache entries. */
export interface Retention {
  results: number;
  audit: number;
}

/** Erases stored results, cache entries and the audit trail's entries once they are too old. */
export function startExpiry(parts: { store: Store; logger: Logger }, days: Retention): { stop(): Promise<void> } {
  const { expiry, audit } = parts.store;
  const chores = [
    { name: 'expiry', keepDays: days.results, eraseSome: expiry.eraseSome },
    { name: 'audit-expiry', keepDays: days.audit, eraseSome: audit.eraseSome },
  ]
    .filter(({ keepDays }) => Number.isFinite(keepDays))
    .map(({ name, keepDays, eraseSome }) => ({
      name,
      work: async () => ((await eraseSome(new Date(Date.now() - keepDays * DAY_MS))) ? 0 : IDLE_MS),
    }));
  return takeTurns(parts, chores);
}
