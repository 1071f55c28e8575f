import { readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { utils, write } from '@e965/xlsx';
import { expect, onTestFinished, test } from 'vitest';
import { DuckDbEngine } from '../../src/engines/duckdb/engine.ts';
import { LIMITS, texts } from '../support/database.js';
import { alterDuckDb, dataFolder } from '../support/duckdb.js';
import { scratchDir } from '../support/scratch.js';

function open(location, cacheDir = join(scratchDir(), 'cache')) {
  const engine = new DuckDbEngine(location, 'files', { memoryMb: 256, cacheDir });
  onTestFinished(() => engine.close());
  return {
    engine,
    cacheDir,
    rows: async (sql) => texts(await engine.run({ sql, limits: LIMITS })),
    names: async () => (await engine.readSchema()).tables.map(({ name }) => name),
  };
}

function workbook(sheets, hidden) {
  const book = utils.book_new();
  for (const [name, rows] of Object.entries(sheets)) utils.book_append_sheet(book, utils.aoa_to_sheet(rows), name);
  if (hidden) utils.book_set_sheet_visibility(book, hidden, 1);
  return write(book, { type: 'buffer', bookType: 'xlsx' });
}

test('names tables after files and sheets, and passes over all else', async () => {
  const table = [
    ['a', 'b'],
    [1, 2],
  ];
  const folder = await dataFolder({
    'Sales 2024.CSV': 'a\n1',
    'same.csv': 'a\n1',
    'same.jsonl': '{"a":1}',
    'book.xlsx': workbook({ North: table, South: table, Empty: [], Private: table }, 'Private'),
    'one.xlsx': workbook({ 'Read me': [['About']], Sheet1: table }),
    '~$book.xlsx': 'lock',
    '.hidden.csv': 'a\n1',
    'notes.txt': 'hello',
    'settings.json': '{"debug": true}',
  });
  await alterDuckDb(':memory:', `COPY (SELECT 1.10 AS a) TO '${join(folder, 'part[1].parquet')}'`);
  const { engine, names, rows } = open(folder);
  expect((await names()).join(' ')).toBe(
    'book_north book_private book_south one one_read_me part_1 sales_2024 same_csv same_jsonl',
  );
  const { tables, unreadable } = await engine.readSchema();
  expect(tables.filter(({ startsHidden }) => startsHidden)).toMatchObject([{ name: 'book_private' }]);
  expect(unreadable).toEqual([]);
  expect(await rows('SELECT a FROM part_1')).toEqual([['1.10']]);
  await expect(rows(`SELECT * FROM '${join(folder, 'same.csv')}'`)).rejects.toMatchObject({ code: 'not-allowed' });
});

test('follows changed, added and removed files, and keeps one private copy', async () => {
  const folder = await dataFolder({ 'a.csv': 'n\n1', 'b.csv': 'n\n1' });
  const { engine, names, rows, cacheDir } = open(folder);
  expect(await engine.readSchema()).toBe(await engine.readSchema());
  const version = await engine.dataVersion();
  writeFileSync(join(folder, 'a.csv'), 'n\n2');
  writeFileSync(join(folder, 'c.csv'), 'n\n3');
  rmSync(join(folder, 'b.csv'));
  expect(await rows('SELECT n FROM a')).toEqual([['2']]);
  expect(await names()).toEqual(['a', 'c']);
  expect(await engine.dataVersion()).not.toBe(version);
  expect(readdirSync(join(cacheDir, 'imported'))).toHaveLength(1);
  expect(statSync(join(cacheDir, 'imported')).mode & 0o777).toBe(0o700);
});

test('engines that share a cache can start at once', async () => {
  const folder = await dataFolder({ 'a.csv': 'n\n1' });
  const first = open(folder);
  const answers = [first, first, open(folder, first.cacheDir)].map(({ rows }) => rows('SELECT n FROM a'));
  expect(await Promise.all(answers)).toEqual(Array(3).fill([['1']]));
});

test('a single file that cannot be read rejects with the cause, until it is corrected', async () => {
  const path = join(await dataFolder({ 'a.csv': 'k,n\na,1,200' }), 'a.csv');
  const { engine, rows } = open(path);
  await expect(engine.readSchema()).rejects.toThrow(/^a\.csv cannot be read\. Line 2 has 3 cells/);
  writeFileSync(path, 'k,n\na,1200');
  expect(await rows('SELECT n FROM a')).toEqual([['1200']]);
});

test('a wide file is imported within the memory limit', async () => {
  const numbers = Array.from({ length: 40 }, (_, index) => index);
  const { rows } = open(await dataFolder({ 'a.csv': `${numbers.map((n) => `n${n}`)}\n${numbers}` }));
  expect(await rows('SELECT n39 + 1 FROM a')).toEqual([['40']]);
});

test('a folder with no data files says so', async () => {
  await expect(open(await dataFolder({ 'notes.md': '' })).engine.readSchema()).rejects.toThrow(/No file .* CSV/);
});
