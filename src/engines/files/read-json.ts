import { readFile, writeFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import type { DuckDBConnection } from '@duckdb/node-api';
import { readTextInPieces } from '../../core/read-text.ts';
import { driverError } from '../duckdb/errors.ts';
import { distinctName, FileFault, type Grid, gatherRows, type Part, pathSql, type Row, storedNumber } from './grid.ts';
import type { Source } from './sources.ts';

declare global {
  /** TypeScript's library does not have these yet. */
  interface JSON {
    rawJSON(text?: string): unknown;
    isRawJSON(value: unknown): value is { rawJSON: string };
  }
}
const { rawJSON, isRawJSON } = JSON;

/** The usual names of JSON files that hold settings or describe other files. */
const SETTINGS_NAME = /(^|_)(\w*config|settings|(data)?package|manifest|metadata|schema)$/;

/** Each table in the file, named by its key. The one nearest the top is the main one. `copy` is a path to write to. */
export async function readJson(connection: DuckDBConnection, source: Source, copy: string, bulkPath?: string) {
  let found: Found[] = [];
  const [start = ''] = readTextInPieces(source.path);
  // MongoDB and BigQuery give a file with a record on each line the extension `.json`.
  const hasLines = source.format === 'json-lines' || /^\s*\{.*\}\s*\n\{/.test(start);
  const place = hasLines ? 'line' : 'record';
  if (hasLines) found = [{ keys: [], items: readLines(source.path) }];
  else {
    await writeFile(copy, readTextInPieces(source.path));
    if (/^\s*\[/.test(start)) found = [{ keys: [], items: readArray(connection, copy) }];
    else if (start.trim()) found = findLists(parseExactly(await readFile(copy, 'utf8'), 'It'), []);
  }
  if (SETTINGS_NAME.test(source.table)) found = found.filter(({ keys, names }) => keys.length < 2 && !names);
  else if (found.length === 0) throw noRecords();
  const isMain = (list: Found) => found.every((other) => other === list || other.keys.length > list.keys.length);
  const tables: Part[] = [];
  for (const list of found) {
    const names = list.names ?? [];
    const read = await gatherRows(toRows(list.items, names, place), bulkPath && `${bulkPath}-${tables.length}`);
    if (read.rows.length === 0) throw noRecords();
    // Lists of cells may start with a header, but no header has a list or an object in it.
    const mayHaveHeader = names.length === 0 && !read.rows[0]?.cells.some((cell) => /^[[{]/.test(cell));
    const grid: Grid = { ...read, place, names: mayHaveHeader ? undefined : names };
    tables.push({ name: list.keys.at(-1) ?? '', isMain: isMain(list), grid });
  }
  return tables;
}

const noRecords = () =>
  new FileFault('It holds no records. Export it as an array of objects, or start its name with a dot to ignore it.');

/** Records or lists of cells. An undefined item stands for a blank line. */
type Items = AsyncIterable<unknown> | unknown[];
type Found = { keys: string[]; items: Items; names?: string[] };

/** Finds records at any depth: in a list, by their ids, as lists of cells beside the columns' names, or by column. */
function findLists(value: unknown, keys: string[]): Found[] {
  if (Array.isArray(value)) return value.some(isNested) ? [{ keys, items: value }] : [];
  if (!isRecord(value)) return [];
  const entries = Object.entries(value).filter(([, part]) => part !== null);
  const lists = Object.values(value).filter(Array.isArray);
  const rows = lists.find((list) => list.length > 0 && list.every(Array.isArray));
  const nameOf = (head: unknown) => (isRecord(head) ? (head.name ?? head.id) : head);
  const fitsRows = (list: unknown[]) => list !== rows && list.length === rows?.[0].length;
  const hasNames = (list: unknown[]) => list.every((head) => typeof nameOf(head) === 'string');
  const heads = lists.find((list) => list === value.columns && fitsRows(list)) ?? lists.filter(fitsRows).find(hasNames);
  const others = entries.filter(([, part]) => !heads || (part !== heads && part !== rows));
  const within = () => others.flatMap(([key, part]) => findLists(part, [...keys, key]));
  if (rows && heads) return [{ keys, items: rows, names: heads.map(nameOf).map(toText) }, ...within()];

  const parts = Object.values(value).filter(isNested);
  const innerKeys = parts.flatMap((part) => Object.keys(part));
  const distinctKeys = [...new Set(innerKeys)];
  const holdsLists = parts.some((part) => Array.isArray(part) && part.some(isNested));
  if (parts.length < entries.length || holdsLists || distinctKeys.length === innerKeys.length) return within();
  // Lists have the keys 0, 1 and so on, and so have the columns of a data frame.
  const areColumns = distinctKeys.every((key, at) => key === String(at) && parts.every((part) => key in part));
  const rowAt = (key: string) => parts.map((part) => Reflect.get(part, key));
  if (areColumns) return [{ keys, names: entries.map(([name]) => name), items: distinctKeys.map(rowAt) }];
  if (!parts.every(isRecord)) return within();
  const key = distinctName('key', new Set(distinctKeys.map((name) => name.toLowerCase())));
  return [{ keys, names: [], items: entries.map(([id], at) => ({ [key]: id, ...parts[at] })) }];
}

/** Adds each new key of a record to `names`. */
async function* toRows(items: Items, names: string[], place: string): AsyncGenerator<Row> {
  const indexes = new Map<string, number>();
  let line = 0;
  for await (const item of items) {
    line += 1;
    if (item === undefined || item === null) continue;
    if (!isNested(item) || (Array.isArray(item) && indexes.size > 0)) {
      throw new FileFault(`The value of ${place} ${line} is not an object. Write each record as {"column": value}.`);
    }
    const cells: string[] = [];
    for (const [key, value] of Object.entries(item)) {
      const name = key.trim().toLowerCase();
      if (isRecord(item) && !indexes.has(name)) indexes.set(name, names.push(key) - 1);
      const index = indexes.get(name) ?? Number(key);
      if (index in cells)
        throw new FileFault(`Two keys of ${place} ${line} differ only in letter case or spaces. Rename one.`);
      cells[index] = toText(value);
    }
    yield { line, cells: Array.from(cells, (cell) => cell ?? '') };
  }
}

async function* readLines(path: string): AsyncGenerator<unknown> {
  let line = 0;
  for await (const text of createInterface({ input: Readable.from(readTextInPieces(path)), crlfDelay: Infinity })) {
    line += 1;
    yield text.trim() ? parseExactly(text, `Line ${line}`) : undefined;
  }
}

/** DuckDB cuts the records out of the file, so that only a few are in memory at once. It would round their numbers. */
async function* readArray(connection: DuckDBConnection, path: string): AsyncGenerator<unknown> {
  try {
    const result = await connection.stream(`FROM read_json_objects(${pathSql(path)}, format = 'array')`);
    for await (const rows of result.yieldRows()) yield* rows.map(([text]) => parseExactly(String(text), 'A record'));
  } catch (error) {
    if (driverError(error)?.type !== 'Invalid Input') throw error;
    const near = /in (?:line|record\/value) (\d+)/.exec(driverError(error)?.message ?? '')?.[1];
    const where = near ? ` near record ${near}` : ', or has a record over 16 MB';
    throw new FileFault(`It is not valid JSON${where}. Export it again.`);
  }
}

function parseExactly(text: string, subject: string): unknown {
  const keepDigits = (_: string, value: unknown, context?: { source: string }) =>
    typeof value === 'number' ? rawJSON(context?.source) : value;
  try {
    return JSON.parse(text, keepDigits);
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof RangeError)) throw error;
    throw new FileFault(`${subject} is not one valid JSON value. Correct it, or export the file again.`);
  }
}

const isNested = (value: unknown): value is object => typeof value === 'object' && value !== null && !isRawJSON(value);
const isRecord = (value: unknown): value is Record<string, unknown> => isNested(value) && !Array.isArray(value);

function toText(value: unknown): string {
  if (isRawJSON(value)) return storedNumber(value.rawJSON);
  return typeof value === 'string' ? value.trim() : value === null ? '' : (JSON.stringify(value) ?? '');
}
