import { hash } from 'node:crypto';
import { type Column, type Schema, type Table, tableId } from '../sql/schema.ts';
import type { Basis } from '../store/examples/bases.ts';
import { sqlKey } from '../store/pair-keys.ts';
import type { Store } from '../store/store.ts';
import { type Grant, grantOf } from './grant.ts';

export type SavedBasis = Basis & { id: string };

type OpenView = (grant: Grant) => Promise<{ basis(): Promise<Basis> }>;

interface State extends Pick<Basis, 'zones'> {
  grant: Grant;
  /** The schema as the asker sees it, with the descriptions from notes. */
  schema: Schema;
  notesRevision: string | undefined;
}

/**
 * Saves the bases of one database. A basis records what the writer of a query could see: the tables, the definitions
 * and the time zones. Comparing two of them tells whether a verified query can still be trusted.
 */
export class BasisRecorder {
  readonly #store: Store;
  readonly #database: string;
  readonly #openView: OpenView;
  readonly #latest = new WeakMap<Schema, { key: string; basis: SavedBasis }>();
  #hasBaselines = false;

  constructor(store: Store, database: string, openView: OpenView) {
    this.#openView = openView;
    this.#store = store;
    this.#database = database;
  }

  async record({ schema, grant, zones, notesRevision }: State): Promise<SavedBasis> {
    const key = JSON.stringify([grant.key, zones, notesRevision]);
    const latest = this.#latest.get(schema);
    if (latest?.key === key) return latest.basis;

    const notes = await this.#store.notes.list(this.#database);
    const content: Basis = {
      only: grant.toStored().only,
      tables: schema.tables.map((table) => [tableId(table, schema), fingerprint(table)]),
      definitions: notes.flatMap((note) => (note.kind === 'definition' ? note.text : [])),
      zones,
    };
    const basis = { ...content, id: await this.#store.bases.save(this.#database, content) };
    this.#latest.set(schema, { key, basis });
    return basis;
  }

  /**
   * Queries that were saved before bases were kept have an empty one. This fills each with the present state, as seen
   * with the grant that the query was asked with. It must run before an admin changes anything.
   */
  async takeBaselines(): Promise<void> {
    if (this.#hasBaselines) return;
    for (const { id, only } of await this.#store.bases.listEmpty(this.#database)) {
      const basis = await (await this.#openView(grantOf({ database: this.#database, only }))).basis();
      // A file that is being replaced, or a server that is being restored, has no tables for a while.
      if (basis.tables.length > 0) await this.#store.bases.fill(id, basis);
    }
    this.#hasBaselines = true;
  }
}

/**
 * A hash of what a table means: its columns, their descriptions, and the SQL behind a view or a generated column.
 * A type's length is left out, since in a data file it follows the longest value.
 */
function fingerprint(table: Table): string {
  const meaningOf = ({ comment, definition }: Table | Column) => [comment, definition && sqlKey(definition)];
  const columns = table.columns.map((column) => [
    column.name,
    column.type.replace(/\([\d, ]*\)/g, ''),
    meaningOf(column),
  ]);
  return hash('sha256', JSON.stringify([meaningOf(table), columns]), 'base64url').slice(0, 16);
}
