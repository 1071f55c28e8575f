import type { Logger } from 'pino';
import type { Store } from '../store/store.ts';
import { takeTurns } from './take-turns.ts';

const DAY_MS = 86_400_000;
const IDLE_MS = 3_600_000;

/** Erases stored results and cache entries once they are `keepDays` old. */
export function startExpiry(parts: { store: Store; logger: Logger }, keepDays: number): { stop(): Promise<void> } {
  const work = async () =>
    (await parts.store.expiry.eraseSome(new Date(Date.now() - keepDays * DAY_MS))) ? 0 : IDLE_MS;
  return takeTurns(parts, [{ name: 'expiry', work }]);
}
