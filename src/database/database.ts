import type { Engine, LoginRights, QueryLimits } from '../engines/engine.ts';
import { shared } from '../shared.ts';
import { QueryError } from '../sql/query-error.ts';
import { type Schema, tableId } from '../sql/schema.ts';
import type { Store } from '../store/store.ts';
import type { SharingLevel } from '../store/tables.ts';
import { UserError } from '../user-error.ts';
import { BasisRecorder } from './basis.ts';
import { type DatabaseView, openView } from './database-view.ts';
import { Hiding } from './hiding/hiding.ts';
import { SensitiveScan } from './hiding/sensitive-scan.ts';
import { matchesPattern } from './hiding/table-patterns.ts';
import { overlayNotes } from './overlay-notes.ts';
import { QuerySlots, type SlotLimits } from './query-slots.ts';
import { describeZones, readZones, UTC, type Zones } from './time-zone.ts';

export interface DatabaseOptions {
  name: string;
  openEngine(): Promise<Engine>;
  store: Store;
  limits: QueryLimits;
  slots: SlotLimits;
}

export interface Overview extends Zones {
  tables: string[];
  hidden: string[];
  /** A sentence for each file that could not be read. */
  unreadable: string[];
  sharing: SharingLevel;
}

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
  readonly #readSchema = shared(async () => this.#scan.readSchema(await this.#open()));
  #engine?: Promise<Engine>;

  constructor(options: DatabaseOptions) {
    this.name = options.name;
    this.#options = options;
    this.#hiding = new Hiding(options.store, options.name);
    this.#bases = new BasisRecorder(options.store, options.name, (only) => this.#view(only));
    this.#scan = new SensitiveScan(options.store.cache, options.name);
    this.#slots = new QuerySlots(options.store.turns, options.name, options.slots);
  }

  /** Limited to the tables that match `only`, if it is given. Rejects with a `QueryError` when it cannot be read. */
  async view(only: string[] | null = null): Promise<DatabaseView> {
    await this.#bases.takeBaselines();
    return this.#view(only);
  }

  async #view(only: string[] | null): Promise<DatabaseView> {
    const { store, limits } = this.#options;
    // Opening may bring over what was chosen while the database went by its path.
    const engine = await this.#open();
    const { sharing, ...zones } = await this.#chosen();
    const revision = await store.notes.revision(this.name);
    const readVisible = async () => {
      const full = await this.#readSchema();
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

  /** This and the next three resolve to a sentence for the admin. */
  async hide(target: string): Promise<string> {
    return this.#hiding.set(await this.schemaForAdmin(), target, false);
  }

  async show(target: string): Promise<string> {
    return this.#hiding.set(await this.schemaForAdmin(), target, true);
  }

  async share(typed: string): Promise<string> {
    const level = typed.trim().toLowerCase();
    if (!Object.hasOwn(SHARING_LEVELS, level)) {
      const levels = Object.entries(SHARING_LEVELS).map(([name, meaning]) => `${name}: ${meaning}`);
      throw new UserError(`Choose what the model may see.\n${levels.join('\n')}`);
    }
    await this.#options.store.options.set(this.name, { sharing: level as SharingLevel });
    return `Sharing level ${level}: the model may see ${SHARING_LEVELS[level as SharingLevel]}.`;
  }

  async setTimeZone(typed: string): Promise<string> {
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

  async overview(only: string[] | null = null): Promise<Overview> {
    const full = await this.schemaForAdmin();
    const { schema } = await this.#hiding.apply(full, only);
    return {
      tables: schema.tables.map((table) => tableId(table, schema)),
      hidden: await this.#hiding.list(full),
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
    const { sharing = 'samples', timeZone = UTC, storedIn = UTC } = await this.#options.store.options.get(this.name);
    return { sharing, timeZone, storedIn };
  }

  #open(): Promise<Engine> {
    this.#engine ??= this.#options.openEngine().catch((error) => {
      this.#engine = undefined;
      throw error;
    });
    return this.#engine;
  }

  /** With what is hidden, and without notes. Never for a prompt. */
  async schemaForAdmin(): Promise<Schema> {
    try {
      await this.#bases.takeBaselines();
      return await this.#readSchema();
    } catch (error) {
      throw error instanceof QueryError ? new UserError(error.message) : error;
    }
  }
}
