import { hash } from 'node:crypto';
import PQueue from 'p-queue';
import type { DatabaseView } from '../database/database-view.ts';
import type { Table } from '../sql/schema.ts';
import type { Cache } from '../store/cache.ts';
import { type ColumnProfile, profileTable } from './profile-table.ts';

interface Entry {
  columns: ColumnProfile[];
  dataVersion: string | null;
  madeAt: number;
  costMs: number;
}

/** What one question may spend. Tables that it does not reach are left for the next question. */
const QUESTION_BUDGET_MS = 3000;
const TABLE_BUDGET_MS = 1500;
/** A profile that took longer than this is not made again for every change to a busy database. */
const CHEAP_MS = 250;
const MAX_AGE_MS = 10 * 60_000;

/** One database's table profiles, kept in memory and in the store. */
export class Profiles {
  readonly #cache: Cache;
  readonly #lowCardinality: number;
  readonly #entries = new Map<string, Entry>();
  readonly #keys = new WeakMap<Table, string>();
  // Questions that arrive together share one pass.
  readonly #oneAtATime = new PQueue({ concurrency: 1 });

  constructor(cache: Cache, lowCardinality: number) {
    this.#cache = cache;
    this.#lowCardinality = lowCardinality;
  }

  /** Profiles the tables in the order given, for as long as the budget lasts. A stale profile is left out. */
  async load(view: DatabaseView, tables: Table[], budgetMs = QUESTION_BUDGET_MS): Promise<Map<Table, ColumnProfile[]>> {
    if (view.sharing === 'schema') return new Map();
    const deadline = performance.now() + budgetMs;
    const dataVersion = await view.dataVersion();
    const fresh = (table: Table) => {
      const entry = this.#entries.get(this.#key(view, table));
      return entry && isFresh(entry, dataVersion) ? entry : undefined;
    };

    const refresh = async () => {
      const wanted = tables.filter((table) => !fresh(table)).map((table) => this.#key(view, table));
      for (const [key, entry] of await this.#cache.get<Entry>(view.name, 'profile', wanted))
        this.#entries.set(key, entry);
      const made = new Map<string, Entry>();
      for (const table of tables.filter((candidate) => !fresh(candidate))) {
        const start = performance.now();
        // A table is not started without its full share, or a hurried profile would be kept as if it were whole.
        if (start + TABLE_BUDGET_MS > deadline) break;
        const limits = { lowCardinality: this.#lowCardinality, deadline: start + TABLE_BUDGET_MS };
        const columns = await profileTable(view, table, limits);
        made.set(this.#key(view, table), {
          columns,
          dataVersion,
          madeAt: Date.now(),
          costMs: performance.now() - start,
        });
      }
      for (const [key, entry] of made) this.#entries.set(key, entry);
      await this.#cache.set(view.name, 'profile', made);
    };
    if (!tables.every(fresh)) await this.#oneAtATime.add(refresh);

    const profiles = new Map<Table, ColumnProfile[]>();
    for (const table of tables) {
      const entry = fresh(table);
      if (entry) profiles.set(table, entry.columns);
    }
    return profiles;
  }

  #key(view: DatabaseView, table: Table): string {
    let key = this.#keys.get(table);
    if (key) return key;
    const sampled = table.columns.map((column) => !view.personal.has(column));
    key = hash('sha256', JSON.stringify([table, sampled, this.#lowCardinality]));
    this.#keys.set(table, key);
    return key;
  }
}

function isFresh(entry: Entry, dataVersion: string | null): boolean {
  if (dataVersion !== null && dataVersion === entry.dataVersion) return true;
  return (dataVersion === null || entry.costMs > CHEAP_MS) && Date.now() - entry.madeAt < MAX_AGE_MS;
}
