import type { DuckDBConnection } from '@duckdb/node-api';
import { doubleQuoted, singleQuoted } from '../../sql/dialect.ts';
import { selectRows } from '../duckdb/connection.ts';
import { MAX_SHAPES, type Planned, shapeOf } from './columns.ts';
import { type Grid, NeedsEveryRow } from './grid.ts';

/**
 * What a trial load found in the bulk, which is the middle of a large file. The lists have an entry for each column.
 */
export interface Middle {
  rows: number;
  sums: (number | null)[];
  /** A sample cell for each shape that the guessed type did not foresee. All its digits but the first are made up. */
  cells: string[][];
  /** Makes the trial's table the final one, with only these columns, and without the rows on these lines. */
  keep(columns: Planned[], leftOut: Set<number>): Promise<void>;
}

/** The trial's extra column. Its name has a line break, so no column of the file can have the same one. */
const UNFORESEEN = doubleQuoted('unforeseen\ncells');

/** SQL for `shapeOf` that keeps a cell's padding and its first character. */
const shapeSql = (cell: string) =>
  `regexp_extract(${cell}, '^ *.') || translate(ltrim(${cell})[2:80], '012345678', '999999999')`;

/** Loads all the rows as `guess` says, and notes beside each row the cells that could change a column's type. */
export async function loadOnTrial(
  connection: DuckDBConnection,
  table: string,
  { rows, bulk }: Grid,
  guess: Planned[],
  from: string,
): Promise<Middle> {
  const tests = guess.map(isUnforeseen);
  const shapes = tests.map((test, index) => `if(${test}, ${shapeSql(`c${index}`)}, NULL)`);
  await connection.run(`CREATE OR REPLACE TABLE ${table} AS
    SELECT ${guess.map(({ name, index }) => `v${index} AS ${doubleQuoted(name)}`)}, if(${tests.join(' OR ')}, [${shapes}], NULL) AS ${UNFORESEEN}
    FROM (SELECT *, ${guess.map(({ sql, index }) => `TRY(${sql}) AS v${index}`)} FROM ${from})`);

  const before = rows.filter(({ line }) => line <= (bulk?.afterLine ?? 0)).length;
  const after = rows.length - before;
  const inBulk = `FROM ${table} WHERE rowid >= ${before} AND rowid < (SELECT count(*) FROM ${table}) - ${after}`;
  const sums = guess.map(({ kind, name }) =>
    kind === 'number' ? `sum(TRY_CAST(${doubleQuoted(name)} AS DOUBLE))` : 'NULL',
  );
  const cells = guess.map(({ index }) => `coalesce(approx_top_k(${UNFORESEEN}[${index + 1}], ${MAX_SHAPES}), [])`);
  const [found = { rows: 0, sums: [], cells: [] }] = await selectRows<Omit<Middle, 'keep'>>(
    connection,
    `SELECT count(*)::INTEGER AS "rows", [${sums}]::DOUBLE[] AS sums, (SELECT [${cells}]::VARCHAR[][] ${inBulk} AND ${UNFORESEEN} IS NOT NULL) AS cells ${inBulk}`,
  );

  async function keep(columns: Planned[], leftOut: Set<number>): Promise<void> {
    const rowIds = rows.flatMap(({ line }, at) => (leftOut.has(line) ? at + (at < before ? 0 : found.rows) : []));
    if (rowIds.length > 0) await connection.run(`DELETE FROM ${table} WHERE rowid IN (${rowIds})`);
    const unwanted = guess.filter(({ index }) => !columns.some((column) => column.index === index));
    for (const name of [UNFORESEEN, ...unwanted.map((column) => doubleQuoted(column.name))])
      await connection.run(`ALTER TABLE ${table} DROP ${name}`);
  }
  return { ...found, keep };
}

/** SQL that is true for a cell that may not fit its guessed type. Matching known shapes is faster than `shapeSql`. */
function isUnforeseen({ kind, index, shapes, value, sql, isConverted, isDoubtful }: Planned): string {
  if (kind === 'text') return 'false';
  if (kind === 'date' && isConverted)
    return `(v${index} IS NULL AND ${value} IS NOT NULL OR ${isDoubtful?.(`v${index}`) ?? 'false'})`;
  if (kind === 'boolean') return `${value} NOT IN (${shapes.map(({ sample }) => singleQuoted(sample))})`;
  if (sql === `(${value})::BIGINT`) return `v${index}::VARCHAR IS DISTINCT FROM ${value}`;
  const patterns = shapes.map(({ sample }) => {
    // A plain number with fewer digits before its point needs nothing that this one does not.
    const [, whole = '', rest = ''] = /^(9+(?=(?:\.9+)?$))?(.*)$/s.exec(shapeOf(sample)) ?? [];
    const literal = rest.replace(/[!-/:-@[-`{-~]/g, '\\$&').replace(/9/g, (_, at) => (at > 0 ? '\\d' : '[1-9]'));
    return (whole && `(0|[1-9]\\d{0,${whole.length - 1}})`) + literal;
  });
  return `NOT regexp_full_match(${value}, ${singleQuoted(patterns.join('|'))})`;
}

/** Throws `NeedsEveryRow` if the very large numbers of a column add up to the rest, or one adds up the rows since the last. */
export async function checkForSubtotals(connection: DuckDBConnection, table: string, columns: Planned[]) {
  for (const { name } of columns.filter(({ kind, isConverted }) => kind === 'number' && isConverted)) {
    const numbers = `(SELECT ${doubleQuoted(name)}::DOUBLE AS v FROM ${table})`;
    const sizes = `SELECT 50 * avg(abs(v)) AS large, sum(v) AS whole FROM ${numbers} HAVING max(abs(v)) > large AND isfinite(whole)`;
    for (const { large, whole } of await selectRows<{ large: number; whole: number }>(connection, sizes)) {
      const isEqual = (a: string, b: unknown) => `abs(${a} / ${b} - 1) < 1e-7`;
      const matches = await selectRows(
        connection,
        `SELECT 1 FROM (SELECT v, running - v - lag(running, 1, 0) OVER () AS between_sum, lag(v) OVER () AS previous
           FROM (SELECT v, sum(v) OVER (ROWS UNBOUNDED PRECEDING) AS running FROM ${numbers}) WHERE abs(v) > ${large})
         HAVING bool_or(${isEqual('between_sum', 'v')} OR ${isEqual('between_sum', 'previous')}) OR ${isEqual('2 * sum(v)', whole)}`,
      );
      if (matches.length > 0) throw new NeedsEveryRow();
    }
  }
}
