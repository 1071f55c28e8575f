import { UTC, type Zones } from '../core/time.ts';
import type { Engine, EngineQuery, QueryLimits, TableStatistics } from '../engines/engine.ts';
import { parseQuery, statementTokens } from '../sql/parse.ts';
import { isMendable, QueryError } from '../sql/query-error.ts';
import { type ColumnsByTable, columnsShown } from '../sql/references.ts';
import type { QueryResult } from '../sql/result.ts';
import type { Column, Schema, Table } from '../sql/schema.ts';
import type { SharingLevel } from '../store/tables.ts';
import type { SavedBasis } from './basis.ts';
import type { Grant } from './grant.ts';
import { confine, type GuardedQuery, guardQuery } from './guard/guard-query.ts';
import type { VisibleSchema } from './hiding/visible-schema.ts';
import type { QuerySlots } from './query-slots.ts';
import { applyZones } from './zones/apply-zones.ts';
import { TimeColumns } from './zones/time-columns.ts';

export type RunOptions = Omit<EngineQuery, 'sql' | 'limits' | 'timeZone'> & {
  limits?: Partial<QueryLimits>;
  maxCharacters?: number;
};

/** A database as one question sees it. Nothing hidden can be reached through it. */
export interface DatabaseView extends Zones {
  name: string;
  grant: Grant;
  /** The visible tables. It is the same object from one question to the next, for as long as nothing changes. */
  schema: Schema;
  /** How much of the data the model may see. */
  sharing: SharingLevel;
  /** The first table or column that a text names and this view lacks. Such a text must stay out of prompts. */
  hiddenNameIn(text: string): string | undefined;
  /** The columns whose values must stay out of prompts. */
  personal: ReadonlySet<Column>;
  /** The basis of a query that is written or run through this view: a record of what could be seen at the time. */
  basis(): Promise<SavedBasis>;
  dataVersion(): Promise<string | null>;
  statistics(table: Table): Promise<TableStatistics | undefined>;
  /** The only way to run SQL. Rejects with a `QueryError`. The time limit can be lowered, but not raised. */
  run(sql: string, options?: RunOptions): Promise<QueryResult>;
  /** The columns that a query may have shown. Those that were already hidden when it ran are not among them. */
  columnsShown(sql: string): ColumnsByTable;
  /**
   * Waits for one query slot, in which `work` runs all its queries. Work that has a deadline should start it inside, so
   * that the wait does not count.
   */
  inSlot<T>(work: (view: DatabaseView) => Promise<T>, signal?: AbortSignal): Promise<T>;
  /** Puts a query that a model or a person wrote in the audit trail. */
  record(sql: string): Promise<void>;
}

interface ViewParts extends Zones {
  grant: Grant;
  engine: Engine;
  sharing: SharingLevel;
  limits: QueryLimits;
  slots: QuerySlots;
  record: DatabaseView['record'];
  basisOf(schema: Schema): Promise<SavedBasis>;
  readVisible(): Promise<VisibleSchema>;
}

/** A column may be hidden or renamed while the model writes, so a query rereads what is visible after this long. */
const RECHECK_MS = 200;

export async function openView(parts: ViewParts): Promise<DatabaseView> {
  const { grant, engine, sharing, timeZone, storedIn, limits, slots, record, basisOf, readVisible } = parts;
  let visible = await readVisible();
  let readAt = performance.now();
  const ranOn = new Map<string, Set<Schema>>();
  const isAllUtc = timeZone === UTC && storedIn === UTC;

  async function run(sql: string, { limits: own, maxCharacters, ...options }: RunOptions = {}): Promise<QueryResult> {
    if (performance.now() - readAt > RECHECK_MS) {
      visible = await readVisible();
      readAt = performance.now();
    }
    const guarded = guardQuery(sql, visible, maxCharacters);
    if (!options.dryRun) ranOn.set(sql, (ranOn.get(sql) ?? new Set<Schema>()).add(visible.schema));
    const timeoutMs = Math.min(own?.timeoutMs ?? Number.POSITIVE_INFINITY, limits.timeoutMs);
    const query = { ...options, timeZone, limits: { ...limits, ...own, timeoutMs } };
    return isAllUtc || options.dryRun ? send(guarded, query) : sendInZones(sql, guarded, query);
  }

  async function send({ sql, restore }: GuardedQuery, query: Omit<EngineQuery, 'sql'>): Promise<QueryResult> {
    try {
      const result = await engine.run({ ...query, sql });
      return { ...result, columns: result.columns.map(restore) };
    } catch (error) {
      throw error instanceof QueryError ? error.reworded(restore) : error;
    }
  }

  async function sendInZones(sql: string, guarded: GuardedQuery, query: Omit<EngineQuery, 'sql'>) {
    const seen = visible;
    const { dialect } = seen.schema;
    const zones = { timeZone, storedIn };
    const zoned = await applyZones(sql, seen.schema, zones, new TimeColumns(engine, seen, zones, query));
    let result: QueryResult;
    if (zoned.sql === sql) result = await send(guarded, query);
    else {
      // A dry run of the original gives the columns their names, and makes an error quote the SQL as it was written.
      const { columns } = await send(guarded, { ...query, dryRun: true });
      const sendRewritten = (rewritten: string) => {
        const tokens = statementTokens(rewritten, dialect, Number.POSITIVE_INFINITY);
        return send(confine(parseQuery(rewritten, dialect, tokens), seen), query);
      };
      result = await sendRewritten(zoned.sql).catch((error) => {
        const other = isMendable(error) ? zoned.withPlainTypes() : zoned.sql;
        if (other === zoned.sql) throw error;
        return sendRewritten(other);
      });
      if (columns.length === result.columns.length) result = { ...result, columns };
    }
    const doubts = [result.doubt ?? [], zoned.doubts].flat();
    return doubts.length > 0 ? { ...result, doubt: doubts.join(' ') } : result;
  }

  const withSlot: DatabaseView = {
    name: grant.database,
    grant,
    schema: visible.schema,
    sharing,
    timeZone,
    storedIn,
    hiddenNameIn: visible.hiddenNameIn,
    personal: visible.personal,
    basis: () => basisOf(withSlot.schema),
    dataVersion: () => engine.dataVersion(),
    async statistics(table) {
      const statistics = await engine.statistics?.(table);
      // The engine's statistics hold times as they are stored, so they are left out where times get converted.
      const isShown = ({ type }: Column) => isAllUtc || !visible.schema.dialect.time.columnKind(type);
      const shown = [...(statistics?.commonValues ?? [])].filter(([name]) =>
        table.columns.some((column) => column.name === name && isShown(column)),
      );
      return statistics && { ...statistics, commonValues: new Map(shown) };
    },
    record,
    run,
    columnsShown: (sql) => [...(ranOn.get(sql) ?? [withSlot.schema])].flatMap((schema) => columnsShown(sql, schema)),
    inSlot: (work) => work(withSlot),
  };
  return {
    ...withSlot,
    run: (sql, options) =>
      options?.dryRun ? slots.prepare(() => run(sql, options)) : slots.use(() => run(sql, options), options?.signal),
    inSlot: (work, signal) => slots.use(() => work(withSlot), signal),
  };
}
