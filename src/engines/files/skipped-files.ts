import { open, readdir, stat } from 'node:fs/promises';
import { extname, join, parse, resolve, sep } from 'node:path';
import { wordSet } from '../../sql/dialect.ts';
import type { Unreadable } from '../../sql/schema.ts';
import { fileVersion } from '../file-version.ts';
import { FORMATS, IGNORED, tableName } from './list-sources.ts';

/** Endings of files that hold tables, or archives of them, in a form that is not imported. */
const OTHER_FORMATS = wordSet(`ods fods xlsb numbers xml psv geojson avro orc arrow feather ipc pq dbf sav dta sas7bdat
  xpt rds rdata h5 pkl db sqlite sqlite3 duckdb mdb accdb zip gz tgz bz2 xz zst 7z rar tar`);
/** These may be notes or tables, so their first lines decide. */
const TEXT_FORMATS = wordSet('txt dat text');
const SAMPLE_BYTES = 8192;
/** How many levels of subfolders are searched for data. */
const MAX_DEPTH = 4;

const FILE_REASON = 'Files of this kind are not read from a folder. Save it as .csv, .xlsx or .parquet';
const FOLDER_REASON = 'Subfolders are not read. Move its data files up one level';

/** Finds what looks like data in a registered folder and is not imported, so that answers can say so. */
export class SkippedFiles {
  readonly #location: string;
  readonly #cacheDir: string;
  #known?: { version: string; skipped: Unreadable[] };

  constructor(location: string, cacheDir: string) {
    this.#location = location;
    this.#cacheDir = resolve(cacheDir);
  }

  /** Looks inside files and subfolders again only when one of them has changed. */
  async list(): Promise<Unreadable[]> {
    const paths = [];
    for (const path of await entries(this.#location)) {
      const isImported = FORMATS.has(extname(path).toLowerCase()) && !(await isFolder(path));
      if (!isImported && !this.#cacheDir.startsWith(resolve(path) + sep)) paths.push(path);
    }
    const version = JSON.stringify([paths, await Promise.all(paths.map(fileVersion))]);
    if (this.#known?.version === version) return this.#known.skipped;
    const skipped: Unreadable[] = [];
    for (const path of paths) {
      if (!(await holdsData(path, MAX_DEPTH))) continue;
      const { base, name } = parse(path);
      // A subfolder may hold any table's data, so it concerns every channel.
      const [cause, table] = (await isFolder(path))
        ? [FOLDER_REASON, undefined]
        : [FILE_REASON, tableName(name.replace(/\.\w+$/, ''))];
      skipped.push({ name: base, table, reason: `${cause}, or start its name with a dot to ignore it.` });
    }
    this.#known = { version, skipped };
    return skipped;
  }
}

/** A path that is gone, closed to us or of another kind has nothing to report. */
function nothingThere(error: NodeJS.ErrnoException): undefined {
  if (!['ENOENT', 'ENOTDIR', 'EACCES', 'EPERM', 'ELOOP'].includes(error.code ?? '')) throw error;
  return undefined;
}

async function entries(folder: string): Promise<string[]> {
  const names = (await readdir(folder).catch(nothingThere)) ?? [];
  return names.flatMap((name) => (IGNORED.test(name) ? [] : join(folder, name))).sort();
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(nothingThere))?.isDirectory() === true;
}

async function holdsData(path: string, depth: number): Promise<boolean> {
  const stats = await stat(path).catch(nothingThere);
  if (stats?.isDirectory() && depth > 0) {
    for (const inner of await entries(path)) if (await holdsData(inner, depth - 1)) return true;
  }
  if (!stats?.isFile()) return false;
  const ending = extname(path).toLowerCase();
  if (FORMATS.has(ending) || OTHER_FORMATS.has(ending.slice(1))) return true;
  return (ending === '' || TEXT_FORMATS.has(ending.slice(1))) && startsLikeTable(path);
}

/** True when most of the first lines have the same number of one separator. In prose, a space follows a comma. */
async function startsLikeTable(path: string): Promise<boolean> {
  const file = await open(path).catch(nothingThere);
  const head = await file?.read({ buffer: Buffer.alloc(SAMPLE_BYTES) }).finally(() => file.close());
  const text = head?.buffer.toString('latin1').replace(/\0|"[^"]*"/g, '') ?? '';
  const lines = text.split(/[\r\n]+/).filter(Boolean);
  return [/\t/, /\|/, /;(?! )/, /,(?! )/].some((separator) => {
    const widths = lines.map((line) => line.split(separator).length).filter((width) => width > 1);
    return [...Map.groupBy(widths, Number).values()].some(({ length }) => length > 1 && length * 2 > lines.length);
  });
}
