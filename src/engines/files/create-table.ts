import type { DuckDBConnection } from '@duckdb/node-api';
import { doubleQuoted, singleQuoted } from '../../sql/dialect.ts';
import { type ClassifiedColumn, classifyColumn } from './classify-column.ts';
import { convertDates, durationSql } from './convert-dates.ts';
import { convertNested } from './convert-nested.ts';
import { convertNumbers, digitsSql } from './convert-numbers.ts';
import { distinctName } from './distinct-name.ts';
import type { ImportedTable } from './imported-files.ts';
import { STAGED, type StagedTable, stagedColumn } from './staging.ts';
import { type Conversion, plainText, present, surveyColumn } from './survey-column.ts';
import { type RowCells, removeTotals } from './totals.ts';

/** Turns the staged text into a table with types. */
export async function createTable(
  connection: DuckDBConnection,
  name: string,
  staged: StagedTable,
): Promise<ImportedTable> {
  let columns = await classify(connection, staged);
  const { removed, caveat } = await removeTotals(connection, rowCells(columns, staged), staged);
  const notes = [...staged.notes];
  if (removed > 0) {
    notes.push(`${removed === 1 ? 'A row' : `${removed} rows`} of totals in the file: left out.`);
    columns = await classify(connection, staged);
  }
  columns.forEach(checkOneKind);

  const numbers = columns.filter((column) => column.kind === 'number');
  const dates = await convertDates(
    connection,
    columns.filter((column) => column.kind === 'date'),
  );
  const converted: (Conversion & ClassifiedColumn)[] = [];
  for (const column of columns) {
    const conversion =
      column.kind === 'number'
        ? await convertNumbers(connection, column, numbers, staged.separator)
        : (dates.get(column.cell) ?? (staged.nested && (await convertNested(connection, column))));
    converted.push({ ...column, ...(conversion || convertText(column)) });
  }

  const table = `files.main.${doubleQuoted(name)}`;
  const list = converted.map((column) => `${column.sql} AS ${doubleQuoted(column.name)}`);
  await connection.run(`CREATE OR REPLACE TABLE ${table} AS SELECT ${list} FROM ${STAGED}`);
  if (notes.length > 0) await connection.run(`COMMENT ON TABLE ${table} IS ${singleQuoted(notes.join(' '))}`);
  for (const { name, comment } of converted) {
    if (comment) await connection.run(`COMMENT ON COLUMN ${table}.${doubleQuoted(name)} IS ${singleQuoted(comment)}`);
  }
  const caveats = [...staged.caveats, ...(caveat ? [caveat] : [])];
  return {
    name,
    caveat: caveats.length > 0 ? `${name}: ${caveats.join(' ')}` : undefined,
    columns: converted.map(({ name, caveat, isHidden }) => ({ name, caveat, startsHidden: isHidden || undefined })),
  };
}

async function classify(connection: DuckDBConnection, { names, place, hidden = [] }: StagedTable) {
  const written = names.map((name) => name.normalize().replace(/\s+/g, ' ').trim());
  const taken = new Set<string>();
  const columns: ClassifiedColumn[] = [];
  for (const [index, header] of written.entries()) {
    const name = distinctName(header || `column_${index + 1}`, taken);
    const column = await surveyColumn(connection, {
      name,
      cell: stagedColumn(index),
      place,
      isHidden: hidden.includes(index),
    });
    if (header || column.shapes.length > 0) columns.push(classifyColumn(column));
  }
  return columns;
}

/** Numbers and durations are the amounts that a total may add up. */
function rowCells(columns: ClassifiedColumn[], { separator }: StagedTable): RowCells {
  const numbers = columns.filter((column) => column.kind === 'number');
  const cells: RowCells = { all: columns.map(({ cell }) => cell), labels: [], amounts: [] };
  for (const column of columns) {
    const isClock = column.kind === 'date' && column.spellings.every(({ hasDate }) => !hasDate);
    if (column.kind === 'number') cells.amounts.push(digitsSql(column, numbers, separator));
    if (isClock) cells.amounts.push(`epoch(${durationSql(column.cell)})`);
    if (column.kind !== 'number' || column.oddLine) cells.labels.push(column.cell);
  }
  return cells;
}

/** A column that is mostly numbers or dates must be wholly so, since text sorts 9 after 10. */
function checkOneKind(column: ClassifiedColumn): void {
  if ((column.kind !== 'number' && column.kind !== 'date') || column.oddLine === undefined) return;
  throw column.fault(
    column.oddLine,
    `the cell is not a ${column.kind}, though most in its column are. Correct it or empty it. ` +
      'If the column holds codes, end its name with "code" or "id".',
  );
}

function convertText({ kind, cell }: ClassifiedColumn): Conversion {
  if (kind === 'boolean') return { sql: `(${present(cell)})::BOOLEAN` };
  const comment = kind === 'mixed' ? 'Text, with some numbers or dates: cast those before comparing them.' : undefined;
  return { sql: plainText(cell), comment };
}
