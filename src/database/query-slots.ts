import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { QueryError } from '../sql/query-error.ts';
import type { Turn, Turns } from '../store/leases.ts';

export interface SlotLimits {
  /** Across all processes that share the store. */
  atOnce: number;
  waitMs: number;
}

interface Slot {
  turn: Turn;
  reuseUntil: number;
  renewal: NodeJS.Timeout;
  idleTimer?: NodeJS.Timeout;
}

const LEASE_MS = 15_000;
const POLL_MS = 50;
// A slot passes from one query of this process to the next without a word to the store, for about so long.
const REUSE_MS = 1000;
const IDLE_MS = 100;
// It is then left to other processes, until each has polled.
const YIELD_MS = 2 * POLL_MS;

/** Caps the queries that run on one database. Each slot is a turn in the store, so a dead process frees its own. */
export class QuerySlots {
  readonly #turns: Turns;
  readonly #names: string[];
  readonly #waitMs: number;
  readonly #held = new Set<Slot>();
  readonly #idle: Slot[] = [];
  readonly #waiting = new Set<PromiseWithResolvers<Slot>>();
  readonly #yielded = new Set<string>();
  readonly #returning = new Set<Promise<unknown>>();
  readonly #preparing = new PQueue({ concurrency: 2 });
  #isFetching = false;

  constructor(turns: Turns, database: string, { atOnce, waitMs }: SlotLimits) {
    this.#turns = turns;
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
        const turn = names.length > 0 && (await this.#turns.take(names, LEASE_MS));
        if (!turn) await sleep(jittered(POLL_MS));
        else this.#passOn(this.#keep(turn));
      }
    } catch (error) {
      for (const waiter of this.#waiting) waiter.reject(error);
      this.#waiting.clear();
    } finally {
      this.#isFetching = false;
    }
  }

  #keep(turn: Turn): Slot {
    const renewal = setInterval(() => this.#turns.hold(turn, LEASE_MS).catch(() => {}), LEASE_MS / 3).unref();
    const slot = { turn, reuseUntil: performance.now() + jittered(REUSE_MS), renewal };
    this.#held.add(slot);
    return slot;
  }

  #passOn(slot: Slot): void {
    const [next] = this.#waiting;
    if (performance.now() > slot.reuseUntil) {
      this.#yielded.add(slot.turn.name);
      setTimeout(() => this.#yielded.delete(slot.turn.name), YIELD_MS).unref();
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
    clearInterval(slot.renewal);
    if (this.#idle.includes(slot)) this.#idle.splice(this.#idle.indexOf(slot), 1);
    // If the store is down, the lease runs out.
    const returning = this.#turns.hold(slot.turn, 0).catch(() => {});
    this.#returning.add(returning);
    void returning.then(() => this.#returning.delete(returning));
  }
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
