// The entry point of the process that imports data files.
import { access, constants } from 'node:fs/promises';
import { join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { NotText } from '../../core/read-text.ts';
import { doubleQuoted, singleQuoted } from '../../sql/dialect.ts';
import { QueryError } from '../../sql/query-error.ts';
import { withSession } from '../duckdb/connection.ts';
import { driverError } from '../duckdb/errors.ts';
import { memoryError } from '../engine.ts';
import { serve } from '../process/serve.ts';
import { createTable } from './create-table.ts';
import { distinctName, FileFault, type Grid, NeedsEveryRow, type Part, pathSql } from './grid.ts';
import type { Imported, ImportRequest } from './imported-files.ts';
import { splitTables, trimTable } from './layout.ts';
import { readDelimited } from './read-delimited.ts';
import { readJson } from './read-json.ts';
import { tableName } from './sources.ts';

/** Row groups are smaller than usual, since a writer holds one in memory and those of wide tables would not fit. */
const STORAGE = '(ROW_GROUP_SIZE 16384)';
/** What the JavaScript heap and the rows on their way to DuckDB take. */
const READER_MB = 80;

/** How much of a large file is read row by row. Each way is slower than the one before, and finds more. */
type Way = 'ends' | 'streamed' | 'whole';

await serve(async (request: ImportRequest) => {
  const { database, workDir, memoryMb } = request;
  try {
    return await withSession(
      { memoryMb: memoryMb - READER_MB, spillDir: join(workDir, 'spill') },
      async (connection) => {
        // The `in_clause` optimizer makes a join of each IN list, which takes over 2 MB for every column.
        await connection.run(
          `SET disabled_optimizers = 'in_clause'; ATTACH ${singleQuoted(database)} AS files ${STORAGE}`,
        );
        return importFile(connection, request, 'ends').catch((error) => {
          if (!(error instanceof NeedsEveryRow)) throw error;
          return importFile(connection, request, 'whole');
        });
      },
    );
  } catch (error) {
    if (driverError(error)?.type === 'Out of Memory') throw memoryError(memoryMb);
    if (!isDiskError(error)) throw error;
    throw new QueryError('unavailable', 'The files cannot be imported. Check that ASKROWS_DATA_DIR has room for them.');
  }
});

function isDiskError(error: unknown): boolean {
  return driverError(error)?.type === 'IO' || (error instanceof Error && 'syscall' in error);
}

/** Why the file cannot be read. An error of the machine is thrown again, since the next attempt may not meet it. */
function reasonOf(error: unknown): string {
  if (error instanceof FileFault || error instanceof NotText) return error.message;
  const type = driverError(error)?.type;
  if (type === 'Out of Memory' || isDiskError(error) || error instanceof NeedsEveryRow) throw error;
  // The message may quote a cell.
  if (!type)
    return `askrows failed on it (${error instanceof Error ? error.name : 'error'}). Save it as CSV or Parquet, and report this.`;
  return `It is damaged, only partly written, or not of the kind that its name says (${type} error). Export it again.`;
}

/** Adds a file's tables to the database. */
async function importFile(connection: DuckDBConnection, request: ImportRequest, way: Way): Promise<Imported> {
  const { path, format, table, fileName } = request.source;
  const imported: Imported = { tables: [], unreadable: [] };
  const taken = new Set(request.otherTables);
  const bulkPath = way === 'whole' ? undefined : join(request.workDir, way);
  let found: (Part & { grids: Grid[] })[] = [];
  try {
    let parts: Part[] = [];
    await access(path, constants.R_OK).catch(({ code }) => {
      throw new FileFault(`It cannot be opened (${code}). Check that askrows may read it.`);
    });
    if (format === 'workbook') parts = await (await import('./read-workbook.ts')).readWorkbook(path);
    else if (format === 'delimited')
      parts = [{ name: '', isMain: true, grid: await readDelimited(path, bulkPath, way === 'ends') }];
    else if (format !== 'parquet')
      parts = await readJson(connection, request.source, join(request.workDir, 'copy'), bulkPath);
    else {
      const name = distinctName(table, taken);
      await connection.run(
        `CREATE OR REPLACE TABLE files.main.${doubleQuoted(name)} AS FROM read_parquet(${pathSql(path)}, hive_partitioning = false)`,
      );
      imported.tables.push({ name, columns: [] });
    }
    found = parts.map((part) => ({ ...part, grids: splitTables(part.grid) }));
  } catch (error) {
    imported.unreadable.push({ name: fileName, table, reason: reasonOf(error) });
  }

  for (const { name, isMain, isHidden, grids } of found) {
    const wanted = isMain ? table : `${table}_${tableName(name)}`;
    for (const [index, one] of grids.entries()) {
      try {
        const created = await createTable(connection, distinctName(wanted, taken), trimTable(one));
        imported.tables.push({ ...created, startsHidden: isHidden || undefined });
      } catch (error) {
        const reason = reasonOf(error);
        if (one.bulk && way === 'ends') return importFile(connection, request, 'streamed');
        const sheet = format === 'workbook' ? `, sheet ${name}` : '';
        const start = index > 0 ? ` (from ${one.place} ${one.rows[0]?.line} on)` : '';
        // A hidden sheet is imported for an admin to show. No answer may name it, even to say that it is unreadable.
        if (!isHidden) imported.unreadable.push({ name: fileName + sheet + start, table: wanted, reason });
      }
    }
  }
  return imported;
}
