import { access, constants } from 'node:fs/promises';
import { join } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { doubleQuoted, singleQuoted } from '../../sql/dialect.ts';
import type { Unreadable } from '../../sql/schema.ts';
import { driverError } from '../duckdb/driver-error.ts';
import { withSession } from '../duckdb/session.ts';
import { createTable } from './create-table.ts';
import { distinctName } from './distinct-name.ts';
import { FileFault } from './file-fault.ts';
import { tablesSideBySide } from './find-tables.ts';
import { type Grid, RowReader } from './grid.ts';
import type { ImportedTable } from './imported-files.ts';
import { type Source, tableName } from './list-sources.ts';
import { readDelimited } from './read-delimited.ts';
import { readJson } from './read-json.ts';
import type { Sheet } from './read-workbook.ts';
import { stageGrid } from './stage-grid.ts';
import { type StagedTable, Staging } from './staging.ts';

export interface ImportRequest {
  source: Source;
  /** Names that belong to other files. */
  otherTables: string[];
  database: string;
  /** An empty folder, which the caller removes. */
  workDir: string;
  memoryMb: number;
}

export interface ImportReply {
  tables: ImportedTable[];
  unreadable: Unreadable[];
}

/** A writer holds a row group and several blocks per column in memory. At the usual sizes, wide tables do not fit. */
const STORAGE = "(BLOCK_SIZE 16384, ROW_GROUP_SIZE 16384, STORAGE_VERSION 'latest')";
/** What the JavaScript heap and the rows on their way to DuckDB take, as measured on a million rows. */
const READER_MB = 80;
/** Errors of the machine, which the next attempt may not meet. */
const PASSING_FAULTS = new Set(['Out of Memory', 'IO']);

/** Adds a file's tables to the database. */
export function importFile({ source, otherTables, database, workDir, memoryMb }: ImportRequest): Promise<ImportReply> {
  const reply: ImportReply = { tables: [], unreadable: [] };
  const taken = new Set(otherTables);

  /** False if the file is at fault, which the reply then says. */
  async function attempt(name: string, table: string, work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      const type = driverError(error)?.type;
      if (!(error instanceof FileFault) && (!type || PASSING_FAULTS.has(type))) throw error;
      const reason = type ? `DuckDB cannot load it (${type} error). Export it again.` : (error as FileFault).message;
      reply.unreadable.push({ name, table, reason });
      return false;
    }
  }

  return withSession(
    { memoryMb: memoryMb - READER_MB, spillDir: join(workDir, 'spill') },
    async (connection, instance) => {
      // That optimizer makes a join of each IN list, at over 2 MB for every column.
      await connection.run(`
      SET disabled_optimizers = 'in_clause';
      ATTACH ${singleQuoted(database)} AS files ${STORAGE};
      ATTACH ${singleQuoted(join(workDir, 'staging.duckdb'))} AS staging ${STORAGE}`);

      async function add(wanted: string, stage: (staging: Staging) => Promise<StagedTable | undefined>) {
        const staged = await Staging.fill(connection, stage);
        if (staged) reply.tables.push(await createTable(connection, distinctName(wanted, taken), staged));
      }

      /** Adds the tables that lie beside or below one another. After a fault, those below it are left out as well. */
      async function addGrid(name: string, table: string, grid: Grid) {
        const reader = new RowReader(grid);
        let sides: Grid[] = [];
        const canStart = await attempt(name, table, async () => {
          sides = await tablesSideBySide(grid, reader);
        });
        for (const side of sides) await addGrid(name, table, side);
        if (!canStart || sides.length > 0) return;
        const addNext = () => add(table, (staging) => stageGrid(grid, reader, staging));
        let isRead = await attempt(name, table, addNext);
        while (isRead) {
          const [next] = await reader.peek(1);
          if (!next) return;
          isRead = await attempt(`${name} (from ${grid.separator ? 'line' : 'row'} ${next.line} on)`, table, addNext);
        }
        await reader.close();
      }

      /** A hidden sheet is imported for an admin to show. No answer may name it, even to say that it is unreadable. */
      async function addSheet({ name, isMain, isHidden, grid }: Sheet) {
        const [tables, unreadable] = [reply.tables.length, reply.unreadable.length];
        await addGrid(
          `${source.fileName}, sheet ${name}`,
          isMain ? source.table : `${source.table}_${tableName(name)}`,
          grid,
        );
        if (!isHidden) return;
        for (const table of reply.tables.slice(tables)) table.startsHidden = true;
        reply.unreadable.length = unreadable;
      }

      await attempt(source.fileName, source.table, async () => {
        const { path, format, table } = source;
        await access(path, constants.R_OK).catch(({ code }) => {
          throw new FileFault(`It cannot be opened (${code}). Check that askrows may read it.`);
        });
        if (format === 'parquet') {
          const name = distinctName(table, taken);
          await copyParquet(connection, path, name);
          reply.tables.push({ name, columns: [] });
        } else if (format === 'delimited') {
          await addGrid(source.fileName, table, await readDelimited(path));
        } else if (format === 'workbook') {
          const { readWorkbook } = await import('./read-workbook.ts');
          for (const sheet of await readWorkbook(path)) await addSheet(sheet);
        } else await add(table, (staging) => readJson(source, staging, { instance, workDir }));
      });
      return reply;
    },
  );
}

async function copyParquet(connection: DuckDBConnection, path: string, table: string): Promise<void> {
  // DuckDB takes `[`, `*` and `?` in a path for a pattern.
  const literal = singleQuoted(path.replace(/[[*?]/g, '[$&]'));
  const select = `FROM read_parquet(${literal}, hive_partitioning = false)`;
  await connection.run(`CREATE OR REPLACE TABLE files.main.${doubleQuoted(table)} AS ${select}`).catch((error) => {
    if (driverError(error)?.type === 'Out of Memory') throw error;
    throw new FileFault('It is not a Parquet file, or is damaged or only partly written. Export it again.');
  });
}
