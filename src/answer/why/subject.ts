import type { Period } from '../../core/calendar.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import type { Plan } from '../../metrics/compile/plan.ts';
import type { Components } from '../../metrics/components.ts';
import type { Measure } from '../../metrics/definitions.ts';
import type { Comparison } from '../../metrics/language/comparison.ts';
import type { Cell } from '../../sql/result.ts';

/** A search's queries are far longer than any that a person writes. */
export const MAX_SQL_CHARS = 200_000;

/** Something by which rows are divided into segments. */
export interface Dimension {
  /** Such as `account__region`. */
  name: string;
  label: string;
  /** How many different values it has in a sample. */
  size: number;
}

/** The figure whose change is explained, which is a metric's or a plain query's, and the rows that it is made from. */
export interface Subject {
  label: string;
  components: Components;
  dimensions: Dimension[];
  /** Whether its asker gave conditions, which may be why it has no rows. */
  hasConditions: boolean;
  /** The dimensions that a condition tests with no other column. */
  tested: Dimension[];
  /** A query without macros that reads every table and column that the search does. */
  searchedSql: string;
  /**
   * SQL for the rows of some measures that have the same table and time. Its columns are `g0`, `g1`… for the
   * dimensions, `day_`, and `v0`, `v1`… for the measures.
   */
  rowsSql(plan: Plan, measures: Measure[], period: Period): string;
  /**
   * SQL for the same rows together with those that the conditions on `tested` leave out. Its columns are `g0`, `g1`…
   * and, for each of `tested`, `k0`, `k1`…, which is 1 if the row meets the conditions on it.
   */
  widerRowsSql(plan: Plan, period: Period): string;
}

/** One dimension with one of its values. */
export interface Condition {
  dimension: Dimension;
  value: Cell;
}

/** A subject in two periods, with the view through which it is read. */
export interface Search {
  view: DatabaseView;
  subject: Subject;
  measures: Measure[];
  periods: Comparison;
  signal?: AbortSignal;
}

/** The columns `k0`, `k1`…, from the conditions on each tested dimension. */
export function passColumns(conditions: string[][]): string[] {
  return conditions.map((all, at) => `CASE WHEN ${all.join(' AND ')} THEN 1 ELSE 0 END AS k${at}`);
}
