import { shared } from '../core/async.ts';
import { UserError } from '../core/errors.ts';
import { UTC, type Zones } from '../core/time.ts';
import type { Engine, LoginRights, QueryLimits } from '../engines/engine.ts';
import { QueryError } from '../sql/query-error.ts';
import { type ColumnsByTable, hasColumns } from '../sql/references.ts';
import { describeBrokenView, type Schema, tableId } from '../sql/schema.ts';
import { ASKROWS, actAs } from '../store/audit.ts';
import type { Store } from '../store/store.ts';
import type { SharingLevel } from '../store/tables.ts';
import { describeZones, readZones } from './admin.ts';
import type { Aliases } from './aliases.ts';
import { BasisRecorder } from './basis.ts';
import { type DatabaseView, openView } from './database-view.ts';
import { type Grant, matchesPattern } from './grant.ts';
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

export interface Overview extends Zones {
  tables: string[];
  hidden: string[];
  /** The tables that match the limit only since they were renamed, and wait for an admin to give it again. */
  withheld: string[];
  /** What answers will say of the tables that they read, such as that the login sees only some of their rows. */
  caveats: string[];
  /** A sentence for each view that the engine cannot run. */
  brokenViews: string[];
  /** A sentence for each file that could not be read. */
  unreadable: string[];
  sharing: SharingLevel;
}

/** From the strictest to the most open. */
const LEVELS: SharingLevel[] = ['schema', 'samples', 'rows'];
const DEFAULT_LEVEL = 'samples';
const SHARING_LEVELS: Record<SharingLevel, string> = {
  schema: 'names, types and comments, and no stored value',
  samples: 'the schema and a few values of each column that does not look personal',
  rows: 'the schema, samples, and the values that a question asks it to read',
};

/** One database: what admins decide about it, and the views through which questions see it. */
export class Database {
  readonly name: string;
  readonly #options: DatabaseOptions;
  readonly #hiding: Hiding;
  readonly #scan: SensitiveScan;
  readonly #slots: QuerySlots;
  readonly #bases: BasisRecorder;
  // Otherwise each question would take a process or a connection for it.
  readonly #readSchema = shared(async () => {
    this.#lastSchema = await this.#scan.readSchema(await this.#open());
    return this.#lastSchema;
  });
  #lastSchema?: Schema;
  #engine?: Promise<Engine>;
  #adopted?: Promise<void>;

  constructor(options: DatabaseOptions) {
    this.name = options.name;
    this.#options = options;
    this.#hiding = new Hiding({ ...options, database: options.name, engine: () => this.#open() });
    this.#bases = new BasisRecorder(options.store, options.name, (only) => this.#view(only));
    this.#scan = new SensitiveScan(options.store.cache, options.name);
    this.#slots = new QuerySlots(options.store.turns, options.name, options.slots);
  }

  /** The part of this database that a grant allows. Rejects with a `QueryError` when it cannot be read. */
  async view({ database, tables }: Grant): Promise<DatabaseView> {
    if (database !== this.name) throw new Error(`A grant for ${database} was used on ${this.name}.`);
    await this.#takeBaselines();
    return this.#view(tables === 'all' ? null : tables);
  }

  async #view(only: string[] | null): Promise<DatabaseView> {
    const { store, limits } = this.#options;
    const engine = await this.#open();
    // A look at the schema may lower the sharing level, if the data has a stricter one under another name.
    let first: Schema | undefined = await this.#readSchemaForAsker(only);
    await this.#hiding.followChanges(first);
    const { sharing, ...zones } = await this.#chosen();
    const revision = await store.notes.revision(this.name);
    const readVisible = async () => {
      const full = first ?? (await this.#readSchemaForAsker(only));
      first = undefined;
      return this.#hiding.apply(full, only, {
        key: `${revision} ${sharing}`,
        lay: async (plain) => overlayNotes(full, await store.notes.list(this.name), plain, sharing),
      });
    };
    const record = (sql: string) => store.audit.add({ action: 'query', database: this.name, detail: sql });
    const basisOf = (schema: Schema) =>
      this.#bases.record({ schema, only, zones: [zones.timeZone, zones.storedIn], notesRevision: revision });
    return openView({
      basisOf,
      name: this.name,
      engine,
      sharing,
      ...zones,
      limits,
      slots: this.#slots,
      record,
      readVisible,
    });
  }

  /**
   * Whether none of these columns is hidden now. The schema that was last read will do where it has them all, so an
   * answer can be posted while its database is down. Otherwise this rejects with a `QueryError` if it cannot be read.
   */
  async shows(columns: ColumnsByTable): Promise<boolean> {
    const areVisibleIn = async (full: Schema) => hasColumns((await this.#hiding.apply(full, null)).schema, columns);
    return (this.#lastSchema && (await areVisibleIn(this.#lastSchema))) || areVisibleIn(await this.#readSchema());
  }

  /** This and the next three resolve to a sentence for the admin. */
  async hide(target: string): Promise<string> {
    const reply = await this.#hiding.hide(await this.schemaForAdmin(), target);
    await this.#protectCopies();
    return reply;
  }

  async show(target: string): Promise<string> {
    return this.#hiding.show(await this.schemaForAdmin(), target);
  }

  async share(typed: string): Promise<string> {
    const { store } = this.#options;
    const level = LEVELS.find((one) => one === typed.trim().toLowerCase());
    if (!level) {
      const levels = Object.entries(SHARING_LEVELS).map(([name, meaning]) => `${name}: ${meaning}`);
      throw new UserError(`Choose what the model may see.\n${levels.join('\n')}`);
    }
    const otherNames = await this.otherNames();
    await store.options.set(this.name, { sharing: level });
    for (const name of otherNames) {
      const { sharing = DEFAULT_LEVEL } = await store.options.get(name);
      if (LEVELS.indexOf(level) < LEVELS.indexOf(sharing)) await store.options.set(name, { sharing: level });
    }
    if (level === 'schema') {
      await this.#lookIfReadable();
      await this.#protectCopies();
    }
    return `Sharing level ${level}: the model may see ${SHARING_LEVELS[level]}.`;
  }

  async setTimeZone(typed: string): Promise<string> {
    await this.#adopt();
    await this.#options.store.options.set(this.name, readZones(typed));
    return describeZones(await this.#chosen());
  }

  /** A pattern that matches nothing is more likely a slip than a plan. */
  async checkPatterns(only: string[]): Promise<void> {
    const { schema } = await this.#hiding.apply(await this.schemaForAdmin(), null);
    const unmatched = only.find((pattern) => !schema.tables.some((table) => matchesPattern(pattern, table, schema)));
    if (unmatched === undefined) return;
    const some = schema.tables.slice(0, 10).map((table) => tableId(table, schema));
    throw new UserError(`No visible table matches ${unmatched}, so nothing was changed. Tables: ${some.join(', ')}.`);
  }

  /** Checks the patterns that an admin gives a channel, and lets them take in the tables that were renamed into them. */
  async acceptPatterns(only: string[]): Promise<void> {
    await this.checkPatterns(only);
    await this.#hiding.acceptPatterns(await this.schemaForAdmin(), only);
  }

  /** False only if it is certain that none of the patterns matches a table. */
  async mayMatch(only: string[]): Promise<boolean> {
    const full = await unlessUnreadable(this.#readSchema());
    return !full || full.tables.some((table) => only.some((pattern) => matchesPattern(pattern, table, full)));
  }

  /** The other names under which this database is or was registered. */
  async otherNames(): Promise<string[]> {
    await this.#adopt();
    return this.#options.aliases.list();
  }

  async overview(only: string[] | null = null): Promise<Overview> {
    const full = await this.schemaForAdmin();
    const { schema, withheld } = await this.#hiding.apply(full, only);
    return {
      tables: schema.tables.map((table) => tableId(table, schema)),
      hidden: await this.#hiding.list(full),
      withheld: withheld.map((table) => tableId(table, full)),
      caveats: schema.tables.flatMap(({ caveat }) => caveat ?? []),
      brokenViews: (full.brokenViews ?? []).map(describeBrokenView),
      unreadable: (full.unreadable ?? []).map(({ name, reason }) => `${name}: ${reason}`),
      ...(await this.#chosen()),
    };
  }

  async rights(): Promise<LoginRights | undefined> {
    return (await this.#open()).rights?.();
  }

  async close(): Promise<void> {
    await this.#scan.close();
    await (await this.#engine?.catch(() => undefined))?.close();
    await this.#slots.close();
  }

  async #chosen(): Promise<Zones & { sharing: SharingLevel }> {
    const {
      sharing = DEFAULT_LEVEL,
      timeZone = UTC,
      storedIn = UTC,
    } = await this.#options.store.options.get(this.name);
    return { sharing, timeZone, storedIn };
  }

  /** Brings over what was decided about the database under other names. It needs no connection to it. */
  #adopt(): Promise<void> {
    this.#adopted ??= actAs(ASKROWS, () => this.#options.aliases.adopt()).catch((error) => {
      this.#adopted = undefined;
      throw error;
    });
    return this.#adopted;
  }

  /** After the examples that were imported by path have come over, since some may have no baseline yet. */
  async #takeBaselines(): Promise<void> {
    await this.#adopt();
    await this.#bases.takeBaselines();
  }

  async #open(): Promise<Engine> {
    await this.#adopt();
    this.#engine ??= this.#options.openEngine().catch((error) => {
      this.#engine = undefined;
      throw error;
    });
    return this.#engine;
  }

  /** Has each database with tables like this one's check whether it holds the data that was just protected here. */
  async #protectCopies(): Promise<void> {
    const { store, others } = this.#options;
    const shapes = async (name: string) =>
      ((await store.visibility.knownTables(name)) ?? []).map(({ columns }) => JSON.stringify(columns));
    const own = new Set(await shapes(this.name));
    for (const other of others()) {
      if ((await shapes(other.name)).some((shape) => own.has(shape))) await other.#lookIfReadable();
    }
  }

  /** A database that cannot be read now gets the same look when it is next opened. */
  async #lookIfReadable(): Promise<void> {
    await unlessUnreadable(this.#readSchema().then((full) => this.#hiding.lookAgain(full)));
  }

  /** Where no data file can be read, the error gives each file's reason, which the asker may not be allowed to know. */
  async #readSchemaForAsker(only: string[] | null): Promise<Schema> {
    try {
      return await this.#readSchema();
    } catch (error) {
      if (!(error instanceof QueryError) || error.message === error.withoutValues) throw error;
      const rules = new RuleSet(await this.#options.store.visibility.list(this.name));
      throw only || rules.mayBeNamedIn(error.message) ? error.reworded(() => error.withoutValues) : error;
    }
  }

  /** With what is hidden, and without notes. Never for a prompt. */
  async schemaForAdmin(): Promise<Schema> {
    try {
      await this.#takeBaselines();
      return await this.#readSchema();
    } catch (error) {
      throw error instanceof QueryError ? new UserError(error.message) : error;
    }
  }
}

function unlessUnreadable<T>(attempt: Promise<T>): Promise<T | undefined> {
  return attempt.catch((error) => {
    if (error instanceof QueryError) return undefined;
    throw error;
  });
}
