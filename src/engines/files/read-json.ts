import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import type { DuckDBInstance } from '@duckdb/node-api';
import { singleQuoted } from '../../sql/dialect.ts';
import { driverError } from '../duckdb/driver-error.ts';
import { decodeFile } from './decode-file.ts';
import { FileFault } from './file-fault.ts';
import { storedNumber } from './grid.ts';
import type { Source } from './list-sources.ts';
import type { StagedTable, Staging } from './staging.ts';

interface Workspace {
  instance: DuckDBInstance;
  workDir: string;
}

type Numbered = [number: number, value: unknown];

/** TypeScript's library does not have these yet. */
const { rawJSON, isRawJSON } = JSON as unknown as {
  rawJSON(text?: string): unknown;
  isRawJSON(value: unknown): value is { rawJSON: string };
};

/** The usual names of JSON files that hold settings or describe other files. */
const SETTINGS_NAME = /(^|_)(\w*config|settings|(data)?package|manifest|metadata|schema)$/;
const NOT_RECORDS =
  'It is not a list of records. Export it as an array of objects or as JSON Lines, or start its name with a dot to ignore it.';

/** Stages each record's keys as columns. Undefined for a file of settings, which holds no records. */
export async function readJson(source: Source, staging: Staging, space: Workspace): Promise<StagedTable | undefined> {
  const isLines = source.format === 'json-lines';
  const place = isLines ? 'line' : 'record';
  const names: string[] = [];
  const caveats: string[] = [];
  const indexes = new Map<string, number>();
  for await (const [line, record] of isLines ? readLines(source.path) : readDocument(source.path, space, caveats)) {
    if (!isRecord(record)) {
      throw new FileFault(`The value of ${place} ${line} is not an object. Write each record as {"column": value}.`);
    }
    const cells: string[] = [];
    for (const [key, value] of Object.entries(record)) {
      const name = key.trim().toLowerCase();
      const index = indexes.get(name) ?? names.push(key) - 1;
      indexes.set(name, index);
      if (cells[index] !== undefined) {
        throw new FileFault(`Two keys of ${place} ${line} differ only in letter case or spaces. Rename one.`);
      }
      cells[index] = toText(value);
    }
    if (cells.length > staging.width) await staging.widen(cells.length);
    staging.add({ line, cells });
  }
  if (names.length === 0 && isLines) throw new FileFault('It holds no records. Export it again.');
  if (names.length > 0) return { names, place, nested: true, notes: [], caveats };
  if (SETTINGS_NAME.test(source.table)) return undefined;
  throw new FileFault(NOT_RECORDS);
}

async function* readLines(path: string): AsyncGenerator<Numbered> {
  let line = 0;
  for await (const text of createInterface({ input: Readable.from(decodeFile(path)), crlfDelay: Infinity })) {
    line += 1;
    if (text.trim()) yield [line, parseExactly(text, `Line ${line}`)];
  }
}

/** DuckDB cuts the records out of the file, so that only a few are in memory at once. It would round their numbers. */
async function* readDocument(
  path: string,
  { instance, workDir }: Workspace,
  caveats: string[],
): AsyncGenerator<Numbered> {
  const copy = join(workDir, 'utf-8.json');
  let opening = '';
  await writeFile(copy, decodeFile(path));
  for await (const text of decodeFile(copy)) {
    opening = text.trimStart().charAt(0);
    if (opening) break;
  }
  const format = opening === '[' ? 'array' : 'unstructured';
  const connection = await instance.connect();
  let count = 0;
  let first: unknown;
  try {
    await connection.run('SET errors_as_json = true');
    const result = await connection.stream(`FROM read_json_objects(${singleQuoted(copy)}, format = '${format}')`);
    for await (const rows of result.yieldRows()) {
      for (const [text] of rows) {
        const value = parseExactly(String(text), `Record ${++count}`);
        if (count === 2) yield [1, first];
        if (count === 1) first = value;
        else yield [count, value];
      }
    }
  } catch (error) {
    if (driverError(error)?.type !== 'Invalid Input') throw error;
    const near = /in (?:line|record\/value) (\d+)/.exec(driverError(error)?.message ?? '')?.[1];
    const cause = near
      ? `It is not valid JSON near record ${near}`
      : 'It is not valid JSON, or has a record over 16 MB';
    throw new FileFault(`${cause}. Export it again as an array of objects, or as JSON Lines.`);
  } finally {
    connection.closeSync();
  }
  if (count === 0) throw new FileFault('It holds no records. Export it again.');
  if (count === 1)
    yield* (format === 'array' ? [first] : wrappedRecords(first, caveats)).map((v, i): Numbered => [i + 1, v]);
}

/** The list in `{"data": [{…}, {…}]}`. Data in any other shape is a fault or, beside such a list, a caveat. */
function wrappedRecords(value: unknown, caveats: string[]): unknown[] {
  const parts = Object.values(isRecord(value) ? value : {});
  const lists = parts.filter((part) => Array.isArray(part) && part.some(isRecord));
  if (lists.length > 1) throw new FileFault('It holds several lists of records. Save each as a file of its own.');
  // Beside lists of cells, a list of records only describes the columns.
  const hasCells = parts.some((part) => Array.isArray(part) && part.some(Array.isArray));
  if (hasCells || (lists.length === 0 && holdsRows(value))) throw new FileFault(NOT_RECORDS);
  if (parts.some((part) => part !== lists[0] && holdsRows(part))) {
    caveats.push('The file holds more data beside this list of records, which was left out.');
  }
  return lists.flat();
}

/** True for nested lists of records or of rows, for records by their ids, and for lists by their columns. */
function holdsRows(value: unknown): boolean {
  if (Array.isArray(value)) return value.some((item) => Array.isArray(item) || isRecord(item));
  const parts = Object.values(isRecord(value) ? value : {});
  const shapes = parts.filter((part) => isRecord(part) || Array.isArray(part)).map((part) => Object.keys(part));
  const keys = shapes.flat();
  return (shapes.length > 1 && new Set(keys).size < keys.length) || parts.some(holdsRows);
}

function parseExactly(text: string, place: string): unknown {
  const keepDigits = (_: string, value: unknown, context?: { source: string }) =>
    typeof value === 'number' ? rawJSON(context?.source) : value;
  try {
    return JSON.parse(text, keepDigits);
  } catch {
    throw new FileFault(`${place} is not one valid JSON value. Correct it, or remove it.`);
  }
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !isRawJSON(value);
}

function toText(value: unknown): string {
  if (isRawJSON(value)) return storedNumber(value.rawJSON);
  if (typeof value === 'string') return value.trim();
  return value === null ? '' : JSON.stringify(value);
}
