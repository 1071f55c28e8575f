import type { ValueIndex } from '../../catalog/value-index.ts';
import type { WallTime } from '../../core/calendar.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import type { Metric } from '../../metrics/definitions.ts';
import type { Day } from '../../prompt/wording.ts';
import type { BoundQuery } from '../../sql/bind/bind-query.ts';
import type { Replacement } from '../../sql/query/write-sql.ts';
import type { QueryResult } from '../../sql/result.ts';
import type { Table } from '../../sql/schema.ts';
import type { Prober } from './prober.ts';

/** An answer that is being checked. */
export interface Subject {
  view: DatabaseView;
  query: BoundQuery;
  result: QueryResult;
  /** The rows that were read with `lookAhead`, if the query was run in that way. */
  ahead?: QueryResult;
  /** It is empty for SQL that came without one. */
  question: string;
  /** The metrics that the query's macros call. */
  calledMetrics?: Metric[];
  today: Day;
  now: WallTime;
  data: Prober;
  /** The short texts that these tables hold, as far as they are known. */
  textsIn(tables: Table[]): Promise<Map<Table, ValueIndex>>;
}

export interface Finding {
  kind: string;
  /** For someone who cannot read SQL. It may quote stored values, so the model never sees it. */
  warning: string;
  /** What the model is told, where it has probably slipped. What only the asker can decide has none. */
  advice?: string;
  other?: OtherReading;
}

/** A change to the query that removes a doubt. If it turns out to change nothing in the result, there is no doubt. */
export interface OtherReading {
  /** A short command for the asker's button. */
  label: string;
  replacements: Replacement[];
  /** Set where the query as written cannot have been meant. The change is then made, and this sentence says so. */
  fix?: string;
  /** A careful writer may have meant it all the same, so the fix is made only for a model that is not one. */
  mayBeMeant?: boolean;
  /** Nothing but a change in the result can prove the doubt, so without that the check is unfinished. */
  isOnlyProof?: boolean;
  /** The same rows in another order count as a change. */
  changesOrder?: boolean;
  /** Figures that agree to this many decimals count as the same. */
  decimals?: number;
}

export type Check = (subject: Subject) => AsyncIterable<Finding> | Iterable<Finding>;

/** False for no rows, and for the zeros and NULLs that aggregates give over none. */
export function foundRows({ rows }: QueryResult): boolean {
  return rows.length > 1 || rows.some((row) => row.some((cell) => cell !== null && Number(cell.text) !== 0));
}
