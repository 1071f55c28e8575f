import { readdir, stat } from 'node:fs/promises';
import { basename, extname, join, parse } from 'node:path';
import { QueryError } from '../../sql/query-error.ts';

export type Format = 'delimited' | 'json' | 'json-lines' | 'parquet' | 'workbook';

export interface Source {
  path: string;
  fileName: string;
  format: Format;
  /** The name of its table, or the first part of its sheets' names. */
  table: string;
  /** Changes when the file, or the right to read it, does. */
  version: string;
}

export const FORMATS = new Map<string, Format>([
  ['.csv', 'delimited'],
  ['.tsv', 'delimited'],
  ['.tab', 'delimited'],
  ['.json', 'json'],
  ['.jsonl', 'json-lines'],
  ['.ndjson', 'json-lines'],
  ['.parquet', 'parquet'],
  ['.xlsx', 'workbook'],
  ['.xlsm', 'workbook'],
  ['.xls', 'workbook'],
]);
const KINDS = 'a CSV, TSV, Parquet, JSON, JSON Lines or Excel file';
/** Hidden files, and the lock file that Excel keeps beside an open workbook. */
export const IGNORED = /^(\.|~\$)/;

/** The data file at `location`, or those directly in that folder. */
export async function listSources(location: string): Promise<Source[]> {
  const names = await readdir(location).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOTDIR') return undefined;
    const fault = error.code === 'ENOENT' ? 'is missing. Check its setting' : `cannot be opened (${error.code})`;
    throw new QueryError('unavailable', `The database's file or folder ${fault}.`);
  });
  const paths = names?.filter((name) => !IGNORED.test(name)).map((name) => join(location, name)) ?? [location];
  const sources = (await Promise.all(paths.sort().map((path) => describe(path, !names)))).flat();
  if (sources.length === 0) {
    const fault = names ? `No file directly in the folder is ${KINDS}` : `The file is not a database, nor ${KINDS}`;
    throw new QueryError('unavailable', `${fault}. Check the database's setting, and the ending of the file's name.`);
  }
  const byTable = Map.groupBy(sources, ({ table }) => table);
  return sources.map((source) =>
    byTable.get(source.table)?.length === 1 ? source : { ...source, table: tableName(source.fileName) },
  );
}

async function describe(path: string, alone: boolean): Promise<Source[]> {
  const extension = extname(path).toLowerCase();
  // Excel saves tab-separated text as `.txt`. In a folder, such a file is more often a note.
  const format = alone && extension === '.txt' ? 'delimited' : FORMATS.get(extension);
  if (!format) return [];
  // A broken link stays in the list, and is reported when it is read.
  const stats = await stat(path, { bigint: true }).catch(() => undefined);
  if (stats && !stats.isFile()) return [];
  const version = [stats?.ino, stats?.size, stats?.mtimeNs, stats?.ctimeNs].join(':');
  return [{ path, fileName: basename(path), format, table: tableName(parse(path).name), version }];
}

export function tableName(text: string): string {
  const words = text
    .normalize()
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}]+/gu);
  return words?.join('_') ?? 'data';
}
