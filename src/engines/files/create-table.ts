import type { DuckDBConnection } from '@duckdb/node-api';
import { doubleQuoted, singleQuoted } from '../../sql/dialect.ts';
import { selectRows } from '../duckdb/session.ts';
import { type ClassifiedColumn, classifyColumn } from './classify-column.ts';
import { convertDates } from './convert-dates.ts';
import { convertNested } from './convert-nested.ts';
import { convertNumbers } from './convert-numbers.ts';
import { distinctName } from './distinct-name.ts';
import { STORED_MARK_SQL } from './grid.ts';
import { STAGED, type StagedTable, stagedColumn } from './staging.ts';
import { type Conversion, present, surveyColumn } from './survey-column.ts';
import { checkEndRows, removeTotals } from './totals.ts';

/** Turns the staged text into a table with types. `table` is its name as SQL. */
export async function createTable(connection: DuckDBConnection, table: string, staged: StagedTable): Promise<void> {
  const notes = [...staged.notes];
  let columns = await classify(connection, staged, 'suspicion = 0');
  const suspects = async () => (await selectRows(connection, `FROM ${STAGED} WHERE suspicion > 0 LIMIT 1`)).length > 0;
  if (await suspects()) {
    const numbers = columns.filter((column) => column.kind === 'number');
    // A total may have separators that the smaller numbers above it lack.
    const amounts = numbers.map((column) => convertNumbers(column, numbers, staged.separator).digitsSql);
    const removed = await removeTotals(connection, amounts, staged.place);
    if (removed > 0) notes.push(`${removed === 1 ? 'A row' : `${removed} rows`} of totals in the file: left out.`);
    if (await suspects()) columns = await classify(connection, staged, 'true');
  }

  const numbers = columns.filter((column) => column.kind === 'number');
  if (!staged.nested) {
    const amounts = numbers.map((column) => convertNumbers(column, numbers, staged.separator).sql);
    await checkEndRows(connection, amounts, staged.place);
  }
  const dates = await convertDates(
    connection,
    columns.filter((column) => column.kind === 'date'),
  );
  const converted: (Conversion & { name: string })[] = [];
  for (const column of columns) {
    const conversion =
      column.kind === 'number'
        ? convertNumbers(column, numbers, staged.separator)
        : (dates.get(column.cell) ?? (staged.nested && (await convertNested(connection, column))));
    converted.push({ ...(conversion || convertText(column)), name: doubleQuoted(column.name) });
  }

  const list = converted.map(({ sql, name }) => `${sql} AS ${name}`);
  await connection.run(`CREATE OR REPLACE TABLE ${table} AS SELECT ${list} FROM ${STAGED}`);
  if (notes.length > 0) await connection.run(`COMMENT ON TABLE ${table} IS ${singleQuoted(notes.join(' '))}`);
  for (const { name, comment } of converted) {
    if (comment) await connection.run(`COMMENT ON COLUMN ${table}.${name} IS ${singleQuoted(comment)}`);
  }
}

async function classify(connection: DuckDBConnection, { names, place }: StagedTable, where: string) {
  const written = names.map((name) => name.normalize().replace(/\s+/g, ' ').trim());
  const taken = new Set<string>();
  const columns: ClassifiedColumn[] = [];
  for (const [index, header] of written.entries()) {
    const name = distinctName(header || `column_${index + 1}`, taken);
    const column = await surveyColumn(connection, { name, cell: stagedColumn(index), place, where });
    if (header || column.shapes.length > 0) columns.push(classifyColumn(column));
  }
  return columns;
}

function convertText({ kind, cell }: ClassifiedColumn): Conversion {
  if (kind === 'boolean') return { sql: `(${present(cell)})::BOOLEAN` };
  const comment = kind === 'mixed' ? 'Text, with some numbers or dates: cast those before comparing them.' : undefined;
  return { sql: `rtrim(${cell}, ${STORED_MARK_SQL})`, comment };
}
