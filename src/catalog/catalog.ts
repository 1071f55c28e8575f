import type { DatabaseView } from '../database/database-view.ts';
import type { Schema, Table } from '../sql/schema.ts';
import type { Cache } from '../store/cache.ts';
import { indexSurvey, type ValueIndex } from './index-values.ts';
import { matchValues, type ValueMatch } from './match-values.ts';
import { type ColumnProfile, profileSurvey, type TableProfile } from './profile-table.ts';
import { type Background, TableCache } from './table-cache.ts';
import { TableRanker } from './table-ranker.ts';

interface LookUp {
  question: string;
  /** The notes that bear on it, which may name its tables. */
  notes: string[];
  /** The tables that a similar question used. */
  proven?: Table[];
  /** How many of the likeliest tables the prompt can show values for. */
  shown: number;
  background?: Background;
}

interface Found {
  /** Every table, the most likely first. */
  ranked: Table[];
  profiles: Map<Table, ColumnProfile[]>;
  values: ValueMatch[];
  /** The tables whose values could have helped with the question, and were not read in time. */
  unread: Table[];
}

/** Each may hold tens of thousands of texts. */
const TABLES_SEARCHED = 20;
/** In a larger schema, a table's value index is made when a question first needs it. */
const TABLES_INDEXED_AHEAD = 200;

/** What is known of one database's contents. */
export class Catalog {
  readonly #profiles: TableCache<TableProfile>;
  readonly #indexes: TableCache<ValueIndex>;
  readonly #rankers = new WeakMap<Schema, TableRanker>();

  constructor(cache: Cache, lowCardinality?: number) {
    this.#profiles = new TableCache(cache, profileSurvey(lowCardinality));
    this.#indexes = new TableCache(cache, indexSurvey(this.#profiles));
  }

  /** Makes the profiles and value indexes before any question needs them. */
  async prepare(view: DatabaseView, signal?: AbortSignal): Promise<void> {
    const { tables } = view.schema;
    const isAhead = tables.length <= TABLES_INDEXED_AHEAD;
    // One table at a time, so that a question's own tables never queue behind the rest.
    for (const table of viewsLast(tables)) {
      signal?.throwIfAborted();
      const { found } = await this.#profiles.load(view, [table], { signal });
      if (isAhead && found.has(table)) await this.#indexes.load(view, [table], { signal });
    }
  }

  /** The profile of every table, however long that takes. */
  async profiles(view: DatabaseView): Promise<Map<Table, ColumnProfile[]>> {
    return columnsOf((await this.#profiles.load(view, view.schema.tables)).found);
  }

  async lookUp(view: DatabaseView, { question, notes, proven = [], shown, background }: LookUp): Promise<Found> {
    const ranker = this.#rankers.get(view.schema) ?? new TableRanker(view.schema);
    this.#rankers.set(view.schema, ranker);
    const rank = () => ranker.rank([question, ...notes].join(' '), proven);

    // Every table's values count in the ranking, but only the likeliest tables need values that are current.
    const byNames = rank().ranked;
    const all = await this.#profiles.load(view, byNames, { ...background, mayBeOld: new Set(byNames.slice(shown)) });
    const profiles = columnsOf(all.found);
    ranker.addValues(profiles);
    const { ranked, related } = rank();
    const likeliest = ranked.slice(0, shown);
    const risen = likeliest.filter((table) => profiles.has(table) && byNames.indexOf(table) >= shown);
    if (risen.length > 0) {
      const { found } = await this.#profiles.load(view, risen, background);
      for (const [table, { columns }] of found) profiles.set(table, columns);
    }

    const searched = likeliest.slice(0, TABLES_SEARCHED).filter((table) => profiles.has(table));
    const indexes = await this.#indexes.load(view, searched, background);
    // A view that is always too slow is no reason to doubt every answer about other things.
    const matters = (table: Table) => likeliest.includes(table) && (related.size === 0 || related.has(table));
    const unread = [all, indexes].flatMap(({ pending, tooSlow }) => [...pending, ...tooSlow.filter(matters)]);
    return { ranked, profiles, values: matchValues(question, indexes.found), unread };
  }
}

export function viewsLast(tables: Table[]): Table[] {
  return tables.toSorted((a, b) => Number(a.kind === 'view') - Number(b.kind === 'view'));
}

function columnsOf(profiles: Map<Table, TableProfile>): Map<Table, ColumnProfile[]> {
  return new Map(Array.from(profiles, ([table, { columns }]) => [table, columns]));
}
