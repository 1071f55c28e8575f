import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { QueryError } from '../sql/query-error.ts';
import { isStoreAway } from '../store/backends/store-away.ts';
import { keepRenewed, type Leases, type NamedLease } from '../store/leases.ts';

interface Slot {
  lease: NamedLease;
  reuseUntil: number;
  stopRenewing(): Promise<void>;
  idleTimer?: NodeJS.Timeout;
}

const LEASE_MS = 15_000;
const POLL_MS = 50;
// For about this long, a slot passes from one query of this process to the next with no call to the store.
const REUSE_MS = 1000;
const IDLE_MS = 100;
// After that, this process leaves the slot alone for long enough that every other process has polled for it.
const YIELD_MS = 2 * POLL_MS;

/** Caps the queries that run on one database. Each slot is a lease in the store, so a dead process frees its own. */
export class QuerySlots {
  readonly #leases: Leases;
  readonly #names: string[];
  readonly #waitMs: number;
  readonly #held = new Set<Slot>();
  readonly #idle: Slot[] = [];
  readonly #waiting = new Set<PromiseWithResolvers<Slot>>();
  readonly #yielded = new Set<string>();
  readonly #returning = new Set<Promise<unknown>>();
  readonly #preparing = new PQueue({ concurrency: 2 });
  #isFetching = false;

  /** `atOnce` counts across all processes that share the store. */
  constructor(leases: Leases, database: string, { atOnce, waitMs }: { atOnce: number; waitMs: number }) {
    this.#leases = leases;
    this.#names = Array.from({ length: atOnce }, (_, slot) => `query-${slot}-${database}`);
    this.#waitMs = waitMs;
  }

  /** Rejects with a `QueryError` if no slot comes free in time. */
  async use<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    const slot = this.#idle.pop() ?? (await this.#wait(signal));
    clearTimeout(slot.idleTimer);
    try {
      return await work();
    } finally {
      this.#passOn(slot);
    }
  }

  /** For a query that is only prepared. It needs no slot, but would still take a process or a connection. */
  prepare<T>(work: () => Promise<T>): Promise<T> {
    return this.#preparing.add(work);
  }

  async close(): Promise<void> {
    for (const slot of this.#held) this.#giveBack(slot);
    await Promise.all(this.#returning);
  }

  async #wait(signal?: AbortSignal): Promise<Slot> {
    const waiter = Promise.withResolvers<Slot>();
    const leave = (reason: unknown) => this.#waiting.delete(waiter) && waiter.reject(reason);
    const onAbort = () => leave(signal?.reason);
    const timer = setTimeout(() => leave(busy(this.#names.length)), this.#waitMs);
    signal?.addEventListener('abort', onAbort);
    this.#waiting.add(waiter);
    void this.#fetch();
    try {
      return await waiter.promise;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
    }
  }

  async #fetch(): Promise<void> {
    if (this.#isFetching) return;
    this.#isFetching = true;
    try {
      while (this.#waiting.size > 0) {
        const names = this.#names.filter((name) => !this.#yielded.has(name));
        const lease = names.length > 0 && (await this.#leases.take(names, LEASE_MS));
        if (!lease) await sleep(jittered(POLL_MS));
        else this.#passOn(this.#keep(lease));
      }
    } catch (error) {
      for (const waiter of this.#waiting) waiter.reject(error);
      this.#waiting.clear();
    } finally {
      this.#isFetching = false;
    }
  }

  #keep(lease: NamedLease): Slot {
    const renew = () => this.#leases.hold(lease, LEASE_MS);
    const stopRenewing = keepRenewed({ leaseMs: LEASE_MS, renew, onError: warnUnlessStoreIsAway });
    const slot = { lease, reuseUntil: performance.now() + jittered(REUSE_MS), stopRenewing };
    this.#held.add(slot);
    return slot;
  }

  #passOn(slot: Slot): void {
    const [next] = this.#waiting;
    if (performance.now() > slot.reuseUntil) {
      this.#yielded.add(slot.lease.name);
      setTimeout(() => this.#yielded.delete(slot.lease.name), YIELD_MS).unref();
      this.#giveBack(slot);
    } else if (next) {
      this.#waiting.delete(next);
      next.resolve(slot);
    } else {
      slot.idleTimer = setTimeout(() => this.#giveBack(slot), IDLE_MS).unref();
      this.#idle.push(slot);
    }
  }

  #giveBack(slot: Slot): void {
    if (!this.#held.delete(slot)) return;
    void slot.stopRenewing();
    if (this.#idle.includes(slot)) this.#idle.splice(this.#idle.indexOf(slot), 1);
    const returning = this.#leases.hold(slot.lease, 0).catch(warnUnlessStoreIsAway);
    this.#returning.add(returning);
    void returning.then(() => this.#returning.delete(returning));
  }
}

/** If the store is away, the lease simply runs out. */
function warnUnlessStoreIsAway(error: unknown): void {
  if (!isStoreAway(error)) process.emitWarning(`Could not update the lease of a query slot: ${error}`);
}

function jittered(ms: number): number {
  return ms * (0.5 + Math.random());
}

function busy(atOnce: number): QueryError {
  return new QueryError(
    'unavailable',
    `The database is busy with other questions. I run at most ${atOnce} at once on it, and yours got no turn. ` +
      'Ask again in a few minutes.',
  );
}
