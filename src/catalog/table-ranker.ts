import MiniSearch from 'minisearch';
import { type Schema, type Table, tableId } from '../sql/schema.ts';
import { searchWords } from './words.ts';

/** A table that joins to a good match is probably needed too, even when the question never names it. */
const NEIGHBOUR_SHARE = 0.6;
const HOPS = 2;

/** Orders a schema's tables by how likely a question is to need them. */
export class TableRanker {
  readonly #tables: Table[];
  readonly #neighbours: number[][];
  readonly #index = new MiniSearch({ fields: ['name', 'columns'], tokenize: searchWords });

  constructor(schema: Schema) {
    this.#tables = schema.tables;
    this.#index.addAll(
      schema.tables.map((table, id) => ({
        id,
        name: tableId(table, schema),
        columns: table.columns.map((column) => column.name).join(' '),
      })),
    );
    const ids = new Map(schema.tables.map((table, id) => [tableId(table, schema), id]));
    this.#neighbours = schema.tables.map(() => []);
    schema.tables.forEach((table, id) => {
      for (const target of table.foreignKeys.flatMap((key) => ids.get(tableId(key.target, schema)) ?? [])) {
        this.#neighbours[id]?.push(target);
        this.#neighbours[target]?.push(id);
      }
    });
  }

  /** `proven` are the tables that similar questions used. */
  rank(question: string, proven: Table[] = []): Table[] {
    let scores = this.#tables.map(() => 0);
    const hits = this.#index.search(question, { boost: { name: 2 } });
    for (const { id, score } of hits) scores[id] = score;
    for (const table of proven) scores[this.#tables.indexOf(table)] = hits[0]?.score ?? 1;

    const own = scores;
    for (let hop = 0; hop < HOPS; hop += 1) {
      const last = scores;
      const best = (id: number) => Math.max(0, ...(this.#neighbours[id] ?? []).map((other) => last[other] ?? 0));
      scores = own.map((score, id) => score + NEIGHBOUR_SHARE * best(id));
    }
    const order = this.#tables.map((table, id) => ({ table, score: scores[id] ?? 0 }));
    return order.sort((a, b) => b.score - a.score).map(({ table }) => table);
  }
}
