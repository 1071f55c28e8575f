import type { DatabaseView } from '../database/database-view.ts';
import type { Schema, Table } from '../sql/schema.ts';
import type { Cache } from '../store/cache.ts';
import { type StoredTexts, storedTextsCache } from './list-values.ts';
import { matchValues, type ValueMatch } from './match-values.ts';
import { type ColumnProfile, profileCache } from './profile-table.ts';
import type { TableCache } from './table-cache.ts';
import { TableRanker } from './table-ranker.ts';

interface LookUp {
  question: string;
  /** The notes that bear on it, which may name its tables. */
  notes: string[];
  /** The tables that a similar question used. */
  proven?: Table[];
  /** How many of the likeliest tables the prompt can show values for. */
  shown: number;
}

interface Found {
  /** Every table, the most likely first. */
  ranked: Table[];
  profiles: Map<Table, ColumnProfile[]>;
  values: ValueMatch[];
}

/** Each may hold tens of thousands of texts. */
const TABLES_SEARCHED = 20;
const TEXTS_BUDGET_MS = 1800;

/** What is known of one database's contents. */
export class Catalog {
  readonly #profiles: TableCache<ColumnProfile[]>;
  readonly #texts: TableCache<StoredTexts>;
  readonly #rankers = new WeakMap<Schema, TableRanker>();

  constructor(cache: Cache, lowCardinality: number) {
    this.#profiles = profileCache(cache, lowCardinality);
    this.#texts = storedTextsCache(cache, this.#profiles);
  }

  async lookUp(view: DatabaseView, { question, notes, proven = [], shown }: LookUp): Promise<Found> {
    const ranker = this.#rankers.get(view.schema) ?? new TableRanker(view.schema);
    this.#rankers.set(view.schema, ranker);
    const rank = () => ranker.rank([question, ...notes].join(' '), proven);

    // Of a schema that will be narrowed, only the likeliest tables need values that are current.
    const loaded = await this.#profiles.load(
      view,
      rank().filter((table, place) => place < shown || !ranker.knowsValuesOf(table)),
    );
    ranker.addValues(loaded);
    const ranked = rank();
    const likeliest = ranked.slice(0, shown);
    const profiles = new Map([...(await this.#profiles.load(view, likeliest, 0)), ...loaded]);
    const searched = likeliest.slice(0, TABLES_SEARCHED).filter((table) => profiles.has(table));
    return { ranked, profiles, values: matchValues(question, await this.#texts.load(view, searched, TEXTS_BUDGET_MS)) };
  }
}
