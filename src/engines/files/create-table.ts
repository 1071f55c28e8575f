import type { DuckDBConnection } from '@duckdb/node-api';
import { doubleQuoted, singleQuoted } from '../../sql/dialect.ts';
import { type Classified, type Conversion, classify, surveyBulk, surveyRows, trimmed } from './columns.ts';
import { convertDates } from './dates.ts';
import { distinctName, extent, FileFault, type Grid, STORED_MARK } from './grid.ts';
import type { ImportedTable } from './imported-files.ts';
import { convertNested } from './nested.ts';
import { amountOf, convertNumbers, decimalMark, digitsSql } from './numbers.ts';
import { checkBulk, findTotals } from './totals.ts';

const MAX_COLUMNS = 2000;

const holdsTimes = (column: Classified) =>
  column.kind === 'date' && column.spellings.every(({ type }) => /^(TIME|INTERVAL)$/.test(type));
const secondsOf = (cell: string) =>
  cell
    .match(/^\d+:\d\d(:[\d.]+)?/)?.[0]
    .split(':')
    .reduce((sum, part, at) => sum + Number(part) * 60 ** (2 - at), 0) ?? null;

/** Makes a table with types of a grid's data. A column that cannot be converted for certain stays text. */
export async function createTable(connection: DuckDBConnection, name: string, grid: Grid): Promise<ImportedTable> {
  const { bulk, names = [], separator } = grid;
  const width = grid.rows.reduce((most, row) => Math.max(most, extent(row)), Math.max(names.length, bulk?.width ?? 0));
  if (width > MAX_COLUMNS) throw new FileFault(`It has over ${MAX_COLUMNS} columns. Export fewer.`);
  const taken = new Set<string>();
  const headings = Array.from({ length: width }, (_, index) =>
    distinctName(names[index]?.normalize().replace(/\s+/g, ' ').trim() || `column_${index + 1}`, taken),
  );
  const numbersIn = (columns: Classified[]) => columns.filter((column) => column.kind === 'number');

  // A total's label must not make its column text, so the columns are classified before and after the totals are found.
  const first = headings.map((heading, index) => classify(heading, index, surveyRows(grid.rows, index), false));
  const amounts = numbersIn(first).map((column) => ({
    column,
    mark: decimalMark(column, numbersIn(first), separator),
  }));
  const sums = amounts.map(({ column, mark }) =>
    column.index < (bulk?.width ?? 0) ? `sum(TRY_CAST(${digitsSql(column, mark)} AS DOUBLE))` : 'NULL',
  );
  const middle = bulk && (await surveyBulk(connection, bulk.source, first.slice(0, bulk.width), ['count(*)', ...sums]));
  const [bulkRows, ...bulkSums] = middle?.extras ?? [];
  const totals = findTotals(
    grid,
    first.filter((column) => column.kind !== 'number' || column.odd).map(({ index }) => index),
    [
      ...first.filter(holdsTimes).map(({ index }) => ({ index, read: secondsOf })),
      ...amounts.map(({ column: { index }, mark }, at) => ({
        index,
        read: (cell: string) => amountOf(cell, mark),
        middle: bulkSums[at],
      })),
    ],
    bulkRows ?? 0,
  );
  const leftOut = new Set(totals.lines);
  const rows = grid.rows.filter(({ line }) => !leftOut.has(line));
  const columns = headings
    .map((heading, index) => {
      const more = middle?.shapes[index] ?? [];
      return classify(
        heading,
        index,
        [...surveyRows(rows, index), ...more],
        more.some(({ sample, written }) => sample !== written),
      );
    })
    .filter(({ index, kind }) => names[index] || kind !== 'empty' || rows.some(({ cells }) => cells[index]));

  const from = await stage(connection, { ...grid, rows }, width);
  const dates = columns.filter((column) => column.kind === 'date').filter(({ odd }) => !odd);
  const convertedDates = await convertDates(connection, dates, from);
  async function convert(column: Classified): Promise<Conversion | undefined> {
    if (column.kind === 'boolean') return { sql: `(${column.value})::BOOLEAN` };
    if (column.kind !== 'number' && column.kind !== 'date')
      return separator || grid.place === 'row' ? undefined : convertNested(connection, column, from);
    if (column.odd) {
      const where = column.odd.line ? ` on ${grid.place} ${column.odd.line} of the file` : '';
      return {
        comment: `Text, since some cells are not ${column.kind}s. Convert the others before comparing or adding them, as with TRY_CAST.`,
        computingCaveat: `"${column.name}" is text, since a cell${where} is not a ${column.kind}. Such cells may be left out of this answer, or out of order in it.`,
      };
    }
    if (column.kind === 'date') return convertedDates[dates.indexOf(column)];
    return convertNumbers(
      column,
      decimalMark(column, numbersIn(columns), separator),
      rows.flatMap(({ cells }) => cells[column.index] || []),
    );
  }
  const converted = [];
  for (const column of columns) {
    const [cell, isStored] = [`c${column.index}`, separator === undefined];
    const text = isStored ? `rtrim(replace(${cell}, ${singleQuoted(STORED_MARK)}, ' '))` : trimmed(cell);
    const conversion = await convert(column);
    const caveat = [grid.doubts?.get(column.index), conversion?.caveat].join(' ').trim() || undefined;
    converted.push({
      name: column.name,
      sql: text,
      ...conversion,
      caveat,
      startsHidden: grid.hidden?.includes(column.index) || undefined,
    });
  }

  const table = `files.main.${doubleQuoted(name)}`;
  const list = converted.map((column) => `${column.sql} AS ${doubleQuoted(column.name)}`);
  await connection.run(`CREATE OR REPLACE TABLE ${table} AS SELECT ${list} FROM ${from}`);
  if (bulk)
    await checkBulk(
      connection,
      table,
      converted
        .filter((column) => /::(BIGINT|DECIMAL.*|DOUBLE)$/.test(column.sql))
        .map((column) => doubleQuoted(column.name)),
    );
  const comment = [
    ...(grid.notes ?? []),
    ...(leftOut.size > 0 ? ["The file's rows of totals were left out."] : []),
  ].join(' ');
  const caveat = [...(grid.caveats ?? []), totals.caveat ?? []].flat().join(' ');
  return {
    name,
    comment: comment || undefined,
    caveat: caveat ? `${name}: ${caveat}` : undefined,
    columns: converted.map(({ sql, ...column }) => column),
  };
}

/** Hands the rows to DuckDB as text, and gives SQL for all the table's rows, with the bulk in its place. */
async function stage(connection: DuckDBConnection, { rows, bulk }: Grid, width: number): Promise<string> {
  const cells = Array.from({ length: width }, (_, index) => `c${index}`);
  await connection.run(`CREATE OR REPLACE TABLE staged (line INTEGER, ${cells.map((cell) => `${cell} VARCHAR`)})`);
  const appender = await connection.createAppender('staged');
  for (const row of rows) {
    appender.appendInteger(row.line);
    for (let index = 0; index < width; index++) {
      const cell = row.cells[index];
      if (cell) appender.appendVarchar(cell);
      else appender.appendNull();
    }
    appender.endRow();
  }
  appender.closeSync();
  const part = (operator: string) => `(FROM staged WHERE line ${operator} ${bulk?.afterLine})`;
  return bulk ? `(${[part('<='), `(FROM ${bulk.source})`, part('>')].join(' UNION ALL BY NAME ')})` : 'staged';
}
