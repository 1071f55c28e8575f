import type { DuckDBConnection } from '@duckdb/node-api';
import { singleQuoted } from '../../sql/dialect.ts';
import { selectRows } from '../duckdb/session.ts';
import { FileFault } from './file-fault.ts';
import { STORED_MARK_SQL } from './grid.ts';
import { MISSING_MARKS } from './missing-marks.ts';
import { STAGED } from './staging.ts';

/** The cells of a column that differ only in their digits. */
export interface Shape {
  /** The least of them, which has a leading zero if any has. */
  sample: string;
  count: number;
  /** Where the first is. */
  line: number;
}

export interface SurveyedColumn {
  name: string;
  /** Its name in the staging table. */
  cell: string;
  /** The file hides it, so no message may name it. */
  isHidden: boolean;
  shapes: Shape[];
  fault(line: number, cause: string): FileFault;
}

/** How a column goes from text to its type. */
export interface Conversion {
  sql: string;
  /** For the model. */
  comment?: string;
  /** For the reader of every answer that uses the column. */
  caveat?: string;
}

/** Numbers and dates come in far fewer shapes. */
const MAX_SHAPES = 5000;
const MARKS = [...MISSING_MARKS].map(singleQuoted).join();

/** The cell, or NULL where it says that there is no value. */
export function present(cell: string): string {
  return `CASE WHEN length(${cell}) > 4 OR lower(${cell}) NOT IN (${MARKS}) THEN ${cell} END`;
}

/** The cell as a person would read it. */
export function plainText(cell: string): string {
  return `rtrim(replace(${cell}, ${STORED_MARK_SQL}, ' '))`;
}

/** Reads every cell, so that the types hold for the whole file, and brings back only a few. */
export async function surveyColumn(
  connection: DuckDBConnection,
  { name, cell, place, isHidden }: { name: string; cell: string; place: string; isHidden: boolean },
): Promise<SurveyedColumn> {
  const shapes = await selectRows<Shape>(
    connection,
    String.raw`
    SELECT min(left(v, 80)) AS sample, count(*)::INTEGER AS count, min(line) AS line
    FROM (SELECT line, ${present(cell)} AS v FROM ${STAGED}) WHERE v IS NOT NULL
    GROUP BY CASE
      WHEN lower(v) IN ('true', 'false') THEN 'true'
      WHEN strlen(v) < 80 AND regexp_matches(v, '\p{Nd}') AND regexp_full_match(v, '\PL*(\pL+\PL*){0,5}')
      THEN translate(v, '012345678０１２３４５６７８', '999999999９９９９９９９９９') END
    ORDER BY count DESC LIMIT ${MAX_SHAPES + 1}`,
  );
  const count = shapes.reduce((sum, shape) => sum + shape.count, 0);
  return {
    name,
    cell,
    isHidden,
    shapes: shapes.length > MAX_SHAPES ? [{ sample: '', count, line: 0 }] : shapes.sort((a, b) => a.line - b.line),
    fault: (line, cause) =>
      new FileFault(`${isHidden ? 'A hidden column' : `Column "${name}"`}, ${place} ${line}: ${cause}`),
  };
}
