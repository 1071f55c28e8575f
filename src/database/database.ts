import { shared } from '../core/async.ts';
import type { Engine, QueryLimits } from '../engines/engine.ts';
import { QueryError } from '../sql/query-error.ts';
import { type ColumnsByTable, hasColumns } from '../sql/references.ts';
import type { Schema } from '../sql/schema.ts';
import type { Store } from '../store/store.ts';
import { DatabaseAdmin, settingsOf } from './admin.ts';
import type { Aliases } from './aliases.ts';
import { BasisRecorder } from './basis.ts';
import { type DatabaseView, openView } from './database-view.ts';
import type { Grant } from './grant.ts';
import { wholeDatabase } from './grant.ts';
import { Hiding } from './hiding/hiding.ts';
import { RuleSet } from './hiding/rules.ts';
import { overlayNotes } from './overlay-notes.ts';
import { QuerySlots, type SlotLimits } from './query-slots.ts';
import { SensitiveScan } from './sensitive/scan.ts';

export interface DatabaseOptions {
  name: string;
  openEngine(): Promise<Engine>;
  aliases: Aliases;
  /** The other registered databases, which may hold the same data. */
  others(): Database[];
  store: Store;
  limits: QueryLimits;
  slots: SlotLimits;
}

/**
 * One database, as askers read it: `view` is the only way to its data. What a view shows is decided in three places.
 *
 * - The grant says which tables this request may read (`grant.ts`).
 * - Admins' rules hide tables and columns from everyone (`hiding/`), and follow that data when it is renamed or copied
 *   (`changes/`).
 * - Secrets are hidden by default, and personal data is kept out of prompts (`sensitive/`).
 */
export class Database {
  readonly name: string;
  readonly admin: DatabaseAdmin;
  readonly #options: DatabaseOptions;
  readonly #hiding: Hiding;
  readonly #scan: SensitiveScan;
  readonly #slots: QuerySlots;
  readonly #bases: BasisRecorder;
  // Questions that come together share one read, since each read takes a process or a connection.
  readonly #readSchema = shared(async () => {
    this.#lastSchema = await this.#scan.readSchema(await this.#open());
    return this.#lastSchema;
  });
  #lastSchema?: Schema;
  #engine?: Promise<Engine>;

  constructor(options: DatabaseOptions) {
    this.name = options.name;
    this.#options = options;
    this.#hiding = new Hiding({ ...options, database: options.name, engine: () => this.#open() });
    this.#bases = new BasisRecorder(options.store, options.name, (grant) => this.#view(grant));
    this.#scan = new SensitiveScan(options.store.cache, options.name);
    this.#slots = new QuerySlots(options.store.leases, options.name, options.slots);
    this.admin = new DatabaseAdmin({
      ...options,
      hiding: this.#hiding,
      others: () => options.others().map(({ admin }) => admin),
      engine: () => this.#open(),
      readSchema: this.#readSchema,
      takeBaselines: () => this.#takeBaselines(),
    });
  }

  /** The part of this database that a grant allows. Rejects with a `QueryError` when it cannot be read. */
  async view(grant: Grant): Promise<DatabaseView> {
    if (grant.database !== this.name) throw new Error(`A grant for ${grant.database} was used on ${this.name}.`);
    await this.#takeBaselines();
    return this.#view(grant);
  }

  async #view(grant: Grant): Promise<DatabaseView> {
    const { store, limits } = this.#options;
    const engine = await this.#open();
    // This comes before the settings are read, because it lowers the sharing level if the same data has a stricter one
    // under another name.
    let first: Schema | undefined = await this.#readSchemaForAsker(grant);
    await this.#hiding.followChanges(first);
    const { sharing, ...zones } = await settingsOf(store, this.name);
    const revision = await store.notes.revision(this.name);
    const readVisible = async () => {
      const full = first ?? (await this.#readSchemaForAsker(grant));
      first = undefined;
      return this.#hiding.apply(full, grant, {
        key: `${revision} ${sharing}`,
        lay: async (plain) => overlayNotes(full, await store.notes.list(this.name), plain, sharing),
      });
    };
    const record = (sql: string) => store.audit.add({ action: 'query', database: this.name, detail: sql });
    const basisOf = (schema: Schema) =>
      this.#bases.record({ schema, grant, zones: [zones.timeZone, zones.storedIn], notesRevision: revision });
    return openView({ basisOf, grant, engine, sharing, ...zones, limits, slots: this.#slots, record, readVisible });
  }

  /**
   * Whether none of these columns is hidden now. The schema that was last read will do where it has them all, so an
   * answer can be posted while its database is down. Otherwise this rejects with a `QueryError` if it cannot be read.
   */
  async shows(columns: ColumnsByTable): Promise<boolean> {
    const areVisibleIn = async (full: Schema) =>
      hasColumns((await this.#hiding.apply(full, wholeDatabase(this))).schema, columns);
    return (this.#lastSchema && (await areVisibleIn(this.#lastSchema))) || areVisibleIn(await this.#readSchema());
  }

  async close(): Promise<void> {
    await this.#scan.close();
    // If the engine failed to open, its caller has had the error, and there is nothing to close.
    await (await this.#engine?.catch(() => undefined))?.close();
    await this.#slots.close();
  }

  /** Fills the empty bases. The examples under other names are copied first, since some of them have an empty one. */
  async #takeBaselines(): Promise<void> {
    await this.#options.aliases.adopt();
    await this.#bases.takeBaselines();
  }

  async #open(): Promise<Engine> {
    await this.#options.aliases.adopt();
    this.#engine ??= this.#options.openEngine().catch((error) => {
      this.#engine = undefined;
      throw error;
    });
    return this.#engine;
  }

  /**
   * When no data file can be read, the error gives each file's name and fault. They are taken out of it if the asker
   * may not know of them.
   */
  async #readSchemaForAsker(grant: Grant): Promise<Schema> {
    try {
      return await this.#readSchema();
    } catch (error) {
      if (!(error instanceof QueryError) || error.message === error.withoutValues) throw error;
      const rules = new RuleSet(await this.#options.store.visibility.list(this.name));
      throw grant.isLimited || rules.mayBeNamedIn(error.message) ? error.reworded(() => error.withoutValues) : error;
    }
  }
}
