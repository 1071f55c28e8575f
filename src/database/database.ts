import { type ColumnsByTable, hasColumns } from '../sql/references.ts';
import type { Schema } from '../sql/schema.ts';
import { DatabaseAdmin } from './admin.ts';
import type { Taught } from './binding-definitions.ts';
import type { Connection } from './connection.ts';
import { type DatabaseView, openView } from './database-view.ts';
import { type Grant, grantOf, wholeDatabase } from './grant.ts';
import { Hiding } from './hiding/hiding.ts';

/**
 * One database, as askers read it: `view` is the only way to its data. What a view shows is decided in four places.
 *
 * - The grant says which tables this request may read (`grant.ts`).
 * - Access filters say which rows its reader may see (`access/`).
 * - Admins' rules hide tables and columns from everyone (`hiding/`), and follow that data when it is renamed or copied
 *   (`changes/`).
 * - Secrets are hidden by default, and personal data is kept out of prompts (`sensitive/`).
 */
export class Database {
  readonly name: string;
  readonly admin: DatabaseAdmin;
  readonly #connection: Connection;
  readonly #hiding: Hiding;
  #hasBaselines = false;

  /** `others` gives the admins of the other registered databases, which may hold the same data. */
  constructor(connection: Connection, others: () => DatabaseAdmin[]) {
    this.name = connection.name;
    this.#connection = connection;
    this.#hiding = new Hiding(connection);
    this.admin = new DatabaseAdmin(connection, this.#hiding, others, () => this.#takeBaselines());
  }

  /** The part of this database that a grant allows. Rejects with a `QueryError` when it cannot be read. */
  async view(grant: Grant, trial?: Partial<Taught>): Promise<DatabaseView> {
    if (grant.database !== this.name) throw new Error(`A grant for ${grant.database} was used on ${this.name}.`);
    await this.#takeBaselines();
    return openView(this.#connection, this.#hiding, grant, trial);
  }

  /**
   * Whether none of these columns is hidden now. The schema that was last read will do where it has them all, so an
   * answer can be posted while its database is down. Otherwise this rejects with a `QueryError` if it cannot be read.
   */
  async shows(columns: ColumnsByTable): Promise<boolean> {
    const areVisibleIn = async (full: Schema) =>
      hasColumns((await this.#hiding.apply(full, wholeDatabase(this))).schema, columns);
    const last = this.#connection.lastSchema();
    return (last && (await areVisibleIn(last))) || areVisibleIn(await this.#connection.readSchema());
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  /**
   * Queries that were saved before bases were kept have an empty one. This fills each with the present state, as seen
   * with the grant that the query was asked with. It must run before an admin changes anything.
   */
  async #takeBaselines(): Promise<void> {
    const { store, aliases } = this.#connection;
    // The examples under other names are copied first, since some of them have an empty basis.
    await aliases.adopt();
    if (this.#hasBaselines) return;
    for (const { id, only } of await store.bases.listEmpty(this.name)) {
      const view = await openView(
        this.#connection,
        this.#hiding,
        grantOf({ database: this.name, only }).for('operator'),
      );
      const basis = await view.basis();
      // A file that is being replaced, or a server that is being restored, has no tables for a while.
      if (basis.tables.length > 0) await store.bases.fill(id, basis);
    }
    this.#hasBaselines = true;
  }
}
