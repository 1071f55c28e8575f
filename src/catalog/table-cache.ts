import { hash } from 'node:crypto';
import PQueue from 'p-queue';
import type { DatabaseView } from '../database/database-view.ts';
import type { Table } from '../sql/schema.ts';
import type { Cache } from '../store/cache.ts';

/** Reads something of a table, and stops by `deadline`, which is on the clock of `performance.now()`. */
export type Survey<Found> = (view: DatabaseView, table: Table, deadline: number) => Promise<Found>;

interface Entry<Found> {
  found: Found;
  dataVersion: string | null;
  madeAt: number;
  costMs: number;
}

/** What one question may spend. Tables that it does not reach are left for the next question. */
const QUESTION_BUDGET_MS = 3000;
const TABLE_BUDGET_MS = 1500;
/** A survey that took longer than this is not made again for every change to a busy database. */
const CHEAP_MS = 250;
const MAX_AGE_MS = 10 * 60_000;

/** What a survey found in each of one database's tables, kept in memory and in the store. */
export class TableCache<Found> {
  readonly #cache: Cache;
  readonly #kind: string;
  readonly #survey: Survey<Found>;
  readonly #entries = new Map<string, Entry<Found>>();
  readonly #keys = new WeakMap<Table, string>();
  // Questions that arrive together share one pass.
  readonly #oneAtATime = new PQueue({ concurrency: 1 });

  /** `kind` names the survey and its settings. */
  constructor(cache: Cache, kind: string, survey: Survey<Found>) {
    this.#cache = cache;
    this.#kind = kind;
    this.#survey = survey;
  }

  /** Surveys the tables in the order given, for as long as the budget lasts. What is stale is left out. */
  async load(view: DatabaseView, tables: Table[], budgetMs = QUESTION_BUDGET_MS): Promise<Map<Table, Found>> {
    if (view.sharing === 'schema') return new Map();
    const dataVersion = await view.dataVersion();
    const fresh = (table: Table) => {
      const entry = this.#entries.get(this.#key(view, table));
      return entry && isFresh(entry, dataVersion) ? entry : undefined;
    };

    const refresh = async (view: DatabaseView, deadline: number) => {
      const wanted = tables.filter((table) => !fresh(table)).map((table) => this.#key(view, table));
      for (const [key, entry] of await this.#cache.get<Entry<Found>>(view.name, this.#kind, wanted))
        this.#entries.set(key, entry);
      const made = new Map<string, Entry<Found>>();
      for (const table of tables.filter((candidate) => !fresh(candidate))) {
        const start = performance.now();
        // A table is not started without its full share, or a hurried survey would be kept as if it were whole.
        if (start + TABLE_BUDGET_MS > deadline) break;
        const found = await this.#survey(view, table, start + TABLE_BUDGET_MS);
        made.set(this.#key(view, table), {
          found,
          dataVersion,
          madeAt: Date.now(),
          costMs: performance.now() - start,
        });
      }
      for (const [key, entry] of made) this.#entries.set(key, entry);
      await this.#cache.set(view.name, this.#kind, made);
    };
    if (!tables.every(fresh)) {
      // The turn comes first: a pass that waited for one could be holding up a survey that has it.
      await view.inTurn((held) => {
        const deadline = performance.now() + budgetMs;
        return this.#oneAtATime.add(() => refresh(held, deadline));
      });
    }

    const current = new Map<Table, Found>();
    for (const table of tables) {
      const entry = fresh(table);
      if (entry) current.set(table, entry.found);
    }
    return current;
  }

  #key(view: DatabaseView, table: Table): string {
    let key = this.#keys.get(table);
    if (key) return key;
    const sampled = table.columns.map((column) => !view.personal.has(column));
    key = hash('sha256', JSON.stringify([table, sampled]));
    this.#keys.set(table, key);
    return key;
  }
}

function isFresh(entry: Entry<unknown>, dataVersion: string | null): boolean {
  if (dataVersion !== null && dataVersion === entry.dataVersion) return true;
  return (dataVersion === null || entry.costMs > CHEAP_MS) && Date.now() - entry.madeAt < MAX_AGE_MS;
}
