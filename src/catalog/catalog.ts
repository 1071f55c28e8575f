import MiniSearch from 'minisearch';
import { subjectWords } from '../core/words.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { type Schema, type Table, tableId } from '../sql/schema.ts';
import type { Cache } from '../store/cache.ts';
import { type ColumnProfile, profileSurvey, type TableProfile } from './profile-table.ts';
import { type Background, TableCache } from './table-cache.ts';
import { indexSurvey, matchValues, type ValueIndex, type ValueMatch } from './value-index.ts';

interface LookUp {
  question: string;
  /** The notes that are relevant to the question, which may name its tables. */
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

/** How many tables are searched for the words of a question. Each may hold tens of thousands of texts. */
const TABLES_SEARCHED = 20;
/** In a larger schema, a table's value index is made when a question first needs it. */
const TABLES_INDEXED_AHEAD = 200;

/** A table that joins to a good match is probably needed too, even when the question never names it. */
const NEIGHBOUR_SHARE = 0.6;
const HOPS = 2;
const BOOSTS = { name: 2, columns: 1, comments: 0.7, values: 0.7 };

/** Knows what one database's tables hold, and finds the tables and values that a question is likely to need. */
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
    // This loads one table at a time, so that a question's own tables never queue behind the rest.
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

/** Orders a schema's tables by how likely a question is to need them. */
class TableRanker {
  readonly #schema: Schema;
  readonly #ids: Map<Table, number>;
  readonly #neighbours: number[][];
  readonly #indexedValues = new Map<Table, ColumnProfile[]>();
  readonly #index = new MiniSearch({
    fields: Object.keys(BOOSTS),
    tokenize: subjectWords,
  });

  constructor(schema: Schema) {
    this.#schema = schema;
    this.#ids = new Map(schema.tables.map((table, id) => [table, id]));
    this.#index.addAll(schema.tables.map((table) => this.#document(table)));
    const byName = new Map(schema.tables.map((table, id) => [tableId(table, schema), id]));
    this.#neighbours = schema.tables.map(() => []);
    schema.tables.forEach((table, id) => {
      for (const target of table.foreignKeys.flatMap((key) => byName.get(tableId(key.target, schema)) ?? [])) {
        if (target === id) continue;
        this.#neighbours[id]?.push(target);
        this.#neighbours[target]?.push(id);
      }
    });
  }

  addValues(profiles: Map<Table, ColumnProfile[]>): void {
    for (const [table, columns] of profiles) {
      if (this.#indexedValues.get(table) === columns) continue;
      this.#index.remove(this.#document(table));
      this.#indexedValues.set(table, columns);
      this.#index.add(this.#document(table));
    }
  }

  /** `proven` are the tables that a similar question used. `related` has those that match at all, or join to a match. */
  rank(question: string, proven: Table[] = []): { ranked: Table[]; related: Set<Table> } {
    const own = this.#schema.tables.map(() => 0);
    const hits = this.#index.search(question, { boost: BOOSTS });
    for (const { id, score } of hits) own[id] = score;
    for (const id of proven.flatMap((table) => this.#ids.get(table) ?? [])) {
      own[id] = Math.max(own[id] ?? 0, NEIGHBOUR_SHARE * (hits[0]?.score ?? 1));
    }

    let scores = own;
    for (let hop = 0; hop < HOPS; hop += 1) {
      const last = scores;
      const best = (id: number) => Math.max(0, ...(this.#neighbours[id] ?? []).map((other) => last[other] ?? 0));
      scores = own.map((score, id) => score + NEIGHBOUR_SHARE * best(id));
    }
    const order = this.#schema.tables.map((table, id) => ({ table, score: scores[id] ?? 0 }));
    const related = new Set(order.filter(({ score }) => score > 0).map(({ table }) => table));
    return { ranked: order.sort((a, b) => b.score - a.score).map(({ table }) => table), related };
  }

  #document(table: Table) {
    const profiles = this.#indexedValues.get(table) ?? [];
    const values = profiles.flatMap((column) => column.values);
    const jsonPaths = profiles.flatMap((column) => column.jsonPaths.map(({ path }) => path));
    return {
      id: this.#ids.get(table),
      name: tableId(table, this.#schema),
      columns: [...table.columns.map((column) => column.name), ...jsonPaths].join(' '),
      comments: [table, ...table.columns].map((part) => part.comment ?? '').join(' '),
      values: values.flatMap(({ type, text }) => (type === 'text' ? text : [])).join(' '),
    };
  }
}
