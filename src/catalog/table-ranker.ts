import MiniSearch from 'minisearch';
import { subjectWords } from '../core/words.ts';
import { type Schema, type Table, tableId } from '../sql/schema.ts';
import type { ColumnProfile } from './profile-table.ts';

/** A table that joins to a good match is probably needed too, even when the question never names it. */
const NEIGHBOUR_SHARE = 0.6;
const HOPS = 2;
const BOOSTS = { name: 2, columns: 1, comments: 0.7, values: 0.7 };

/** Orders a schema's tables by how likely a question is to need them. */
export class TableRanker {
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
