import type { DuckDBConnection } from '@duckdb/node-api';
import { doubleQuoted, singleQuoted } from '../../sql/dialect.ts';
import { selectRows } from '../duckdb/connection.ts';
import { checkForSubtotals, loadOnTrial, type Middle } from './bulk.ts';
import { type Classified, classify, type Planned, surveyRows, trimmed } from './columns.ts';
import { convertDates } from './dates.ts';
import { type Conversion, distinctName, extent, FileFault, type Grid, type Row } from './grid.ts';
import type { ImportedTable } from './imported-files.ts';
import { convertNumbers, decimalMark } from './numbers.ts';
import { findTotals } from './totals.ts';

/** Nested values with a longer description than this, or with more layouts, have keys that are data and not fields. */
const MAX_STRUCTURE_CHARACTERS = 2000;
const MAX_LAYOUTS = 1000;

const MAX_COLUMNS = 2000;
/** A total or its label may be among this many rows at each end, so they have no part in the guess at the types. */
const OUTER_ROWS = 12;

/**
 * Makes a typed table from a grid's data. A large file is read once, with the types that its ends suggest, and again
 * only if its middle calls for others.
 */
export async function createTable(connection: DuckDBConnection, name: string, grid: Grid): Promise<ImportedTable> {
  const table = `files.main.${doubleQuoted(name)}`;
  const declared = Math.max(grid.names?.length ?? 0, grid.bulk?.width ?? 0);
  const width = grid.rows.reduce((most, row) => Math.max(most, extent(row)), declared);
  if (width > MAX_COLUMNS) throw new FileFault(`It has over ${MAX_COLUMNS} columns. Export fewer.`);
  const taken = new Set<string>();
  const names = Array.from({ length: width }, (_, index) =>
    distinctName(grid.names?.[index]?.normalize().replace(/\s+/g, ' ').trim() || `column_${index + 1}`, taken),
  );
  const classifyAll = (rows: Row[], middle?: Middle) =>
    names.map((name, index) => classify(name, index, surveyRows(rows, index), middle?.cells[index]));

  let guess: Planned[] = [];
  let middle: Middle | undefined;
  if (grid.bulk) {
    const inner = { ...grid, rows: grid.rows.slice(OUTER_ROWS, -OUTER_ROWS) };
    await stage(connection, inner, width);
    guess = await plan(connection, inner, classifyAll(inner.rows), 'staged');
    middle = await loadOnTrial(connection, table, grid, guess, await stage(connection, grid, width));
  }

  // A total's label must not make its column text, so the columns are classified again without the totals.
  const withTotals = classifyAll(grid.rows, middle);
  const totals = findTotals(grid, withTotals, middle);
  const leftOut = new Set(totals.lines);
  const data = { ...grid, rows: grid.rows.filter(({ line }) => !leftOut.has(line)) };
  const from = await stage(connection, data, width);
  const classified = leftOut.size > 0 ? classifyAll(data.rows, middle) : withTotals;
  // The ends alone decide a column of dates only if the trial read all of its middle without a doubt.
  const isSettled = ({ kind, index }: Classified) =>
    kind !== 'date' || (guess[index]?.kind === 'date' && guess[index].isConverted && !middle?.cells[index]?.length);
  const all = await plan(connection, data, classified, grid.separator && classified.every(isSettled) ? 'staged' : from);
  const columns = all.filter(({ index, isBlank }) => grid.names?.[index] || !isBlank);

  if (middle && all.every(({ sql }, index) => sql === guess[index]?.sql)) await middle.keep(columns, leftOut);
  else {
    const list = columns.map((column) => `${column.sql} AS ${doubleQuoted(column.name)}`);
    await connection.run(`CREATE OR REPLACE TABLE ${table} AS SELECT ${list} FROM ${from}`);
  }
  if (middle) await checkForSubtotals(connection, table, columns);
  const notes = [...(grid.notes ?? []), ...(leftOut.size > 0 ? ["The file's totals were left out."] : [])];
  const caveats = [...(grid.caveats ?? []), ...(totals.caveat ? [totals.caveat] : [])];
  return {
    name,
    comment: notes.join(' ') || undefined,
    caveat: caveats.length > 0 ? `${name}: ${caveats.join(' ')}` : undefined,
    columns: columns.map(({ name, index, comment, caveat, computingCaveat }) => ({
      name,
      comment,
      caveat: [grid.doubts?.get(index), caveat].join(' ').trim() || undefined,
      computingCaveat,
      startsHidden: grid.hidden?.includes(index) || undefined,
    })),
  };
}

/** Decides how each column is converted. One that cannot be converted for certain stays text. */
async function plan(
  connection: DuckDBConnection,
  { rows, place, separator }: Grid,
  columns: Classified[],
  from: string,
): Promise<Planned[]> {
  const dates = columns.filter((column) => column.kind === 'date').filter(({ odd }) => !odd);
  const numbers = columns.filter((column) => column.kind === 'number');
  const convertedDates = await convertDates(connection, dates, from);

  async function convert(column: Classified): Promise<Conversion | undefined> {
    if (column.kind === 'boolean') return { sql: `(${column.value})::BOOLEAN` };
    if (column.kind !== 'number' && column.kind !== 'date')
      return separator || place === 'row' ? undefined : convertNested(connection, column, from);
    if (column.odd) {
      const where = column.odd.line ? ` on ${place} ${column.odd.line} of the file` : '';
      return {
        comment: `Text, since some cells are not ${column.kind}s. Convert the others before comparing or adding them.`,
        computingCaveat: `"${column.name}" is text, since a cell${where} is not a ${column.kind}. This answer may leave out such cells, or have the column in the wrong order.`,
      };
    }
    if (column.kind === 'date') return convertedDates[dates.indexOf(column)];
    const cells = rows.flatMap((row) => row.cells[column.index] || []);
    return convertNumbers(column, decimalMark(column, numbers, separator), cells);
  }

  const planned: Planned[] = [];
  for (const column of columns) {
    const conversion = await convert(column);
    const text = separator ? trimmed(`c${column.index}`) : `rtrim(replace(c${column.index}, chr(1), ' '))`;
    const sql = conversion?.sql;
    planned.push({ ...column, ...conversion, sql: sql ?? text, isConverted: sql !== undefined });
  }
  return planned;
}

/** Hands the rows to DuckDB as text, in the table `staged`. Gives SQL for those rows with the bulk in its place. */
async function stage(connection: DuckDBConnection, { rows, bulk }: Grid, width: number): Promise<string> {
  const indexes = Array.from({ length: width }, (_, index) => index);
  await connection.run(`CREATE OR REPLACE TABLE staged (line INTEGER, ${indexes.map((index) => `c${index} VARCHAR`)})`);
  const appender = await connection.createAppender('staged');
  for (const { line, cells } of rows) {
    appender.appendInteger(line);
    for (const index of indexes) {
      if (cells[index]) appender.appendVarchar(cells[index]);
      else appender.appendNull();
    }
    appender.endRow();
  }
  appender.closeSync();
  const part = (operator: string) => `(FROM staged WHERE line ${operator} ${bulk?.afterLine})`;
  return bulk ? `(${[part('<='), `(FROM ${bulk.source})`, part('>')].join(' UNION ALL BY NAME ')})` : 'staged';
}

/** A type's name, a list of one structure, or an object of structures. */
type Structure = string | { [key: string]: Structure };

type Layout = { structure: Structure | undefined; rows: number };

/**
 * Objects become structs and arrays become lists. They stay JSON where a number would lose digits, or where the keys
 * may be data, since a struct's keys are in its type and that reaches the model at every sharing level.
 */
async function convertNested(
  connection: DuckDBConnection,
  { index, shapes }: Classified,
  rows: string,
): Promise<Conversion | undefined> {
  if (shapes.length === 0 || !shapes.every(({ sample }) => /^[[{]/.test(sample))) return undefined;
  const cell = `c${index}`;
  const from = `FROM ${rows} WHERE ${cell} IS NOT NULL`;
  const [found] = await selectRows<{ nested: boolean; long: boolean; structure: string }>(
    connection,
    String.raw`SELECT bool_and(${cell}[1] IN ('[', '{') AND json_valid(${cell})) AS nested,
      bool_or(regexp_matches(${cell}, '[:,\[]-?[\d.]{19}')) AS long,
      json_group_structure(TRY_CAST(${cell} AS JSON)) AS structure ${from}`,
  );
  if (!found?.nested) return undefined;
  const json = { sql: `${cell}::JSON`, comment: 'Rows may have different keys, which json_keys lists.' };
  if (found.long || found.structure.length > MAX_STRUCTURE_CHARACTERS) return json;
  const kinds = await selectRows<{ text: string; rows: number }>(
    connection,
    `SELECT json_structure(${cell}) AS text, count(*)::INTEGER AS "rows" ${from} GROUP BY ALL LIMIT ${MAX_LAYOUTS + 1}`,
  );
  const layouts = kinds.map(({ text, rows }) => ({ structure: JSON.parse(text), rows }));
  if (layouts.length > MAX_LAYOUTS || !keysAreFields(JSON.parse(found.structure), layouts)) return json;
  // Subtraction fails on unsigned numbers.
  const structure = found.structure.replaceAll('"UBIGINT"', '"BIGINT"');
  // `json_transform_strict` would fail on a key that some objects of a list lack.
  return { sql: `json_transform(${cell}, ${singleQuoted(structure)})` };
}

/** True when each object is in several rows, with the same keys in all of them. */
function keysAreFields(merged: Structure, layouts: Layout[]): boolean {
  if (typeof merged === 'string') return true;
  const holders = layouts.flatMap(({ structure, rows }) => (typeof structure === 'object' ? { structure, rows } : []));
  if (!Array.isArray(merged) && holders.reduce((sum, { rows }) => sum + rows, 0) < 2) return false;
  return Object.entries(merged).every(([key, inner]) => {
    const parts = holders.map(({ structure, rows }) => ({ structure: structure[key], rows }));
    return holders.every(({ structure }) => Object.hasOwn(structure, key)) && keysAreFields(inner, parts);
  });
}
