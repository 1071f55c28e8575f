import { open, readdir, stat } from 'node:fs/promises';
import { basename, extname, join, parse, resolve, sep } from 'node:path';
import { wordSet } from '../../sql/dialect.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Unreadable } from '../../sql/schema.ts';
import { fileError, isOutOfReach } from '../engine.ts';

export interface Source {
  path: string;
  fileName: string;
  format: keyof typeof EXTENSIONS;
  /** The name of its table, or the first part of its sheets' names. */
  table: string;
  /** Changes when the file, or the right to read it, does. */
  version: string;
}

const EXTENSIONS = {
  delimited: wordSet('.csv .tsv .tab'),
  json: wordSet('.json'),
  'json-lines': wordSet('.jsonl .ndjson'),
  parquet: wordSet('.parquet'),
  workbook: wordSet('.xlsx .xlsm .xls'),
};
const KINDS = 'a CSV, TSV, Parquet, JSON, JSON Lines or Excel file';
/** Extensions of files that hold tables, or archives of them, in a form that is not imported. */
const OTHER_EXTENSIONS =
  wordSet(`ods fods xlsb numbers xml psv geojson avro orc arrow feather ipc pq dbf sav dta sas7bdat
  xpt rds rdata h5 pkl db sqlite sqlite3 duckdb mdb accdb zip gz tgz bz2 xz zst 7z rar tar`);
const SUBFOLDER_DEPTH = 4;

const formatOf = (path: string) =>
  (Object.keys(EXTENSIONS) as Source['format'][]).find((format) => EXTENSIONS[format].has(extname(path).toLowerCase()));

export function tableName(text: string): string {
  const words = text.normalize().toLowerCase();
  return words.match(/[\p{L}\p{M}\p{N}]+/gu)?.join('_') ?? 'data';
}

/** Leaves out hidden files, and the lock file that Excel keeps beside an open workbook. */
async function entries(folder: string): Promise<string[]> {
  return (await readdir(folder)).flatMap((name) => (/^(\.|~\$)/.test(name) ? [] : join(folder, name))).sort();
}

/** The data file at `location`, or those directly in that folder, and the paths of whatever else is there. */
export async function listSources(location: string): Promise<{ sources: Source[]; others: Map<string, string> }> {
  const paths = await entries(location).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOTDIR') return undefined;
    throw fileError(error.code, "The database's file or folder");
  });
  const sources: Source[] = [];
  const others = new Map<string, string>();
  // A broken link stays in the list, and is reported when it is read.
  const found = (paths ?? [location]).map(async (path) => ({
    path,
    stats: await stat(path, { bigint: true }).catch(nothingThere),
  }));
  for (const { path, stats } of await Promise.all(found)) {
    // Excel saves tab-separated text as `.txt`. In a folder, such a file is more often a note.
    const format = !paths && /\.txt$/i.test(path) ? 'delimited' : formatOf(path);
    const version = [stats?.ino, stats?.size, stats?.mtimeNs, stats?.ctimeNs].join(':');
    if (!format || (stats && !stats.isFile())) others.set(path, version);
    else sources.push({ path, fileName: basename(path), format, table: tableName(parse(path).name), version });
  }
  if (sources.length === 0) {
    const fault = paths ? `No file directly in the folder is ${KINDS}` : `The file is not a database, nor ${KINDS}`;
    throw new QueryError('unavailable', `${fault}. Check the database's setting, and the ending of the file's name.`);
  }
  const byTable = Map.groupBy(sources, ({ table }) => table);
  for (const source of sources) if (byTable.get(source.table)?.[1]) source.table = tableName(source.fileName);
  return { sources, others };
}

/** Those of `paths` that look like data, so that answers can say that they are not imported. */
export async function skippedData(paths: Iterable<string>, cacheDir: string): Promise<Unreadable[]> {
  const skipped: Unreadable[] = [];
  for (const path of paths) {
    if (resolve(cacheDir).startsWith(resolve(path) + sep) || !(await holdsData(path, SUBFOLDER_DEPTH))) continue;
    // A subfolder may hold any table's data, so it concerns every channel.
    const isFolder = (await stat(path).catch(nothingThere))?.isDirectory();
    const table = isFolder ? undefined : tableName(parse(path).name.replace(/\.\w+$/, ''));
    const cause = isFolder
      ? 'Subfolders are not read. Move its data files up one level'
      : 'Files of this kind are not read from a folder. Save it as .csv, .xlsx or .parquet';
    skipped.push({ name: basename(path), table, reason: `${cause}, or start its name with a dot to ignore it.` });
  }
  return skipped;
}

/** A path that is gone, closed to us or of another kind has nothing to report. */
export function nothingThere(error: NodeJS.ErrnoException): undefined {
  if (!isOutOfReach(error.code)) throw error;
}

async function holdsData(path: string, depth: number): Promise<boolean> {
  const stats = await stat(path).catch(nothingThere);
  const inside = stats?.isDirectory() && depth > 0 ? await entries(path).catch(nothingThere) : undefined;
  for (const inner of inside ?? []) if (await holdsData(inner, depth - 1)) return true;
  if (!stats?.isFile()) return false;
  const extension = extname(path).toLowerCase().slice(1);
  if (!/^(txt|dat|text|)$/.test(extension)) return formatOf(path) !== undefined || OTHER_EXTENSIONS.has(extension);
  // A text file is a table if most of its first lines have the same number of one separator. A comma before a space is
  // prose.
  const file = await open(path).catch(nothingThere);
  const head = await file?.read({ buffer: Buffer.alloc(8192) }).finally(() => file.close());
  const unquoted = head?.buffer.toString('latin1').replace(/\0|"[^"]*"/g, '');
  const lines = unquoted?.match(/[^\r\n]+/g) ?? [];
  return [/\t/, /\|/, /;(?! )/, /,(?! )/].some((separator) => {
    const widths = lines.map((line) => line.split(separator).length).filter((width) => width > 1);
    return [...Map.groupBy(widths, Number).values()].some(({ length }) => length > 1 && length * 2 > lines.length);
  });
}
