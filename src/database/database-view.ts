import type { Engine, EngineQuery, QueryLimits, TableStatistics } from '../engines/engine.ts';
import { QueryError } from '../sql/query-error.ts';
import type { QueryResult } from '../sql/result.ts';
import type { Column, Schema, Table } from '../sql/schema.ts';
import type { SharingLevel } from '../store/tables.ts';
import type { SavedBasis } from './basis.ts';
import { guardQuery } from './guard/guard-query.ts';
import type { VisibleSchema } from './hiding/visible-schema.ts';
import type { QuerySlots } from './query-slots.ts';
import { UTC, type Zones } from './time-zone.ts';

export type RunOptions = Omit<EngineQuery, 'sql' | 'limits'> & {
  limits?: Partial<QueryLimits>;
  maxCharacters?: number;
};

/** A database as one question sees it. Nothing hidden can be reached through it. */
export interface DatabaseView extends Zones {
  name: string;
  /** The same object from one question to the next, for as long as nothing changes. */
  schema: Schema;
  /** How much of the data the model may see. */
  sharing: SharingLevel;
  /** The first table or column that a text names and this view lacks. Such a text must stay out of prompts. */
  hiddenNameIn(text: string): string | undefined;
  /** The columns whose values must stay out of prompts. */
  personal: ReadonlySet<Column>;
  /** What a query that is written or run through this view rests on. */
  basis(): Promise<SavedBasis>;
  dataVersion(): Promise<string | null>;
  statistics(table: Table): Promise<TableStatistics | undefined>;
  /** The only way to run SQL. Rejects with a `QueryError`. The time limit can be lowered, but not raised. */
  run(sql: string, options?: RunOptions): Promise<QueryResult>;
  /** Waits for one turn on the database, in which `work` runs its queries. Work with a deadline sets it inside. */
  inTurn<T>(work: (view: DatabaseView) => Promise<T>, signal?: AbortSignal): Promise<T>;
  /** Puts a query that a model or a person wrote in the audit trail. */
  record(sql: string): Promise<void>;
}

interface ViewParts {
  name: string;
  engine: Engine;
  sharing: SharingLevel;
  timeZone: string;
  storedIn?: string;
  limits: QueryLimits;
  slots: QuerySlots;
  record: DatabaseView['record'];
  basisOf(schema: Schema): Promise<SavedBasis>;
  readVisible(): Promise<VisibleSchema>;
}

/** A column may be hidden or renamed while the model writes. Queries in quick succession share one look. */
const RECHECK_MS = 200;

export async function openView({
  name,
  engine,
  sharing,
  timeZone,
  storedIn = UTC,
  limits,
  slots,
  record,
  basisOf,
  readVisible,
}: ViewParts): Promise<DatabaseView> {
  let visible = await readVisible();
  let readAt = performance.now();

  async function run(sql: string, { limits: own, maxCharacters, ...options }: RunOptions = {}): Promise<QueryResult> {
    if (performance.now() - readAt > RECHECK_MS) {
      visible = await readVisible();
      readAt = performance.now();
    }
    const guarded = guardQuery(sql, visible, maxCharacters);
    const timeoutMs = Math.min(own?.timeoutMs ?? Number.POSITIVE_INFINITY, limits.timeoutMs);
    try {
      const result = await engine.run({ ...options, sql: guarded.sql, limits: { ...limits, ...own, timeoutMs } });
      return { ...result, columns: result.columns.map(guarded.restore) };
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      throw error.reworded(guarded.restore);
    }
  }

  const withTurn: DatabaseView = {
    name,
    schema: visible.schema,
    sharing,
    timeZone,
    storedIn,
    hiddenNameIn: visible.hiddenNameIn,
    personal: visible.personal,
    basis: () => basisOf(withTurn.schema),
    dataVersion: () => engine.dataVersion(),
    async statistics(table) {
      const statistics = await engine.statistics?.(table);
      const shown = [...(statistics?.commonValues ?? [])].filter(([column]) =>
        table.columns.some((c) => c.name === column),
      );
      return statistics && { ...statistics, commonValues: new Map(shown) };
    },
    record,
    run,
    inTurn: (work) => work(withTurn),
  };
  return {
    ...withTurn,
    run: (sql, options) =>
      options?.dryRun ? slots.prepare(() => run(sql, options)) : slots.use(() => run(sql, options), options?.signal),
    inTurn: (work, signal) => slots.use(() => work(withTurn), signal),
  };
}
