import { encode } from 'iconv-lite';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DuckDbEngine } from '../../src/engines/duckdb/engine.ts';
import { LIMITS, texts } from '../support/database.js';
import { dataFolder } from '../support/duckdb.js';
import { scratchDir } from '../support/scratch.js';

// Only DuckDB reads the middle of a file of this size, so each case puts its oddity there.
const COUNT = 12_000;
const MIDDLE = COUNT / 2;
const HEADER = 'id,name,day,v';
const NAME = 'A name that is long enough to make the file large with few rows so that the test stays quick';
const amount = (id) => 1 + ((id * 37) % 91);
const ROWS = Array.from({ length: COUNT }, (_, at) => `${at + 1},${NAME},01/02/2024,${amount(at + 1)}`);
const sumOf = (from, to) => ROWS.slice(from, to).reduce((sum, _, at) => sum + amount(from + at + 1), 0);
const SUM = sumOf(0, COUNT);
const LATE_DAY = '0,x,13/02/2024,0';

const file = (...middle) => [HEADER, ...ROWS.slice(0, MIDDLE), LATE_DAY, ...middle, ...ROWS.slice(MIDDLE)].join('\n');
const clean = (extraRows = 0, extraSum = 0) => `${COUNT + 1 + extraRows}|${SUM + extraSum}|2024-02-01`;
const grouped = (size) =>
  ROWS.flatMap((row, at) => ((at + 1) % size ? row : [row, `,Subtotal,,${sumOf(at + 1 - size, at + 1)}`]));
// With this many cells, a file that is read row by row also has a bulk.
const WIDE = ','.repeat(12);
const WIDE_ROWS = ROWS.map((row) => row + WIDE).join('\n');
const records = Array.from({ length: 42_000 }, (_, at) => ({ id: at, name: 'x', day: '2024-02-01', v: 2 }));

/** By file name: its contents, then its count of rows, sum and first day, or what the refusal must say. */
const CASES = {
  'plain.csv': [file(), clean()],
  'windows.csv': [`\ufeff${file().replaceAll('\n', '\r\n')}\r\n`, clean()],
  'mixed_endings.csv': [file('0,x,,5\r'), clean(1, 5)],
  'trimmings.csv': [`Sales report\n\n${file()}\nTotal,,,${SUM}\n\nSource: the shop`, clean()],
  'total_first.csv': [file().replace('\n', `\n,Σ,,${SUM}\n`), clean()],
  'joined.csv': [file('\ufeffid, name, day, v'), clean()],
  'decimals.csv': [file('0,x,,0.25'), clean(1, 0.25)],
  'written.csv': [file('0,x,,"$1,000"', '0,x,, 7 ', '0,x,n/a,N/A', '0,x,,(2)'), clean(4, 1005)],
  'line_breaks.csv': [file().replaceAll(NAME, `"${NAME}\n""again"""`), clean()],
  'short_row.csv': [file('0,x'), clean(1)],
  'long_row.csv': [file('0,x,,1,200'), /^Line 6003 has 5 cells/],
  'open_quote.csv': [file('0,"x,,1'), /quotation mark on line 6003/],
  'second_table.csv': [`${file()}\n\na,b,c,d\n${ROWS.join('\n')}`, clean()],
  'second_table_from_excel.csv': [`${file()}\n,,,\na,b,c,d\n${ROWS.join('\n')}`, clean()],
  'short_second_table.csv': [`${file()}\n\na,b,c,d\n${ROWS.slice(0, 300).join('\n')}`, clean()],
  'many_cells.csv': [
    `${HEADER}${WIDE}\n${LATE_DAY}${WIDE}\n${WIDE_ROWS}\n\na,b,c,d${WIDE}\n${WIDE_ROWS.slice(0, WIDE_ROWS.indexOf('\n2000,'))}`,
    clean(),
  ],
  'table_beside.csv': [file().replaceAll(/$/gm, ',,,').replace(',,,', ',,k,n').replace(',,,\n', ',,x,1\n'), clean()],
  'infinite_day.csv': [file('0,x,infinity,0'), `${COUNT + 2}|${SUM}|01/02/2024`],
  'small_groups.csv': [[HEADER, LATE_DAY, ...grouped(20)].join('\n'), clean()],
  'large_groups.csv': [[HEADER, LATE_DAY, ...grouped(3000)].join('\n'), clean()],
  'outlier.csv': [file('0,x,,9000000'), clean(1, 9_000_000)],
  'late_accent.csv': [encode(file('0,Müller,,0'), 'windows-1252'), clean(1)],
  'late_odd_cell.csv': [file('0,x,,many'), clean(1)],
  'late_zero.csv': [file(' 007,x,,0'), clean(1)],
  'records.jsonl': [
    records
      .map((record) => JSON.stringify(record.id === 40_000 ? { ...record, v: 2.5, more: 'a\nb' } : record))
      .join('\n'),
    '42000|84000.5|2024-02-01',
  ],
};

/** A column `day` with one value at the ends of the file, and others in its middle. */
const days = (atEnds, ...middle) =>
  ['name,day', ...ROWS.map((_, at) => `${NAME},${middle[at - MIDDLE] ?? atEnds}`)].join('\n');
const OTHER_FILES = {
  'only_words.csv': days('none'),
  'dates_in_middle.csv': days('', '1/2/24', '1/13/24'),
  'order_in_middle.csv': days('1/1/2024', '3/4/2024'),
};

let engine;
let schema;
beforeAll(async () => {
  const folder = await dataFolder({
    ...Object.fromEntries(Object.entries(CASES).map(([name, [bytes]]) => [name, bytes])),
    ...OTHER_FILES,
  });
  engine = new DuckDbEngine(folder, 'files', { memoryMb: 512, cacheDir: scratchDir() });
  schema = await engine.readSchema();
}, 180_000);
afterAll(() => engine.close());

const rows = async (sql) => texts(await engine.run({ sql, limits: LIMITS })).map((row) => row.join('|'));
const columnOf = (table, name) =>
  schema.tables.find((one) => one.name === table).columns.find((column) => column.name === name);

test.each(Object.keys(CASES))('%s gives the right figures, or the cause', async (fileName) => {
  const [, expected] = CASES[fileName];
  const reason = schema.unreadable.find(({ name }) => name === fileName)?.reason;
  if (expected instanceof RegExp) return expect(reason).toMatch(expected);
  expect(reason).toBeUndefined();
  const sql = `SELECT count(*), sum(TRY_CAST(v AS DOUBLE)), min(day) FROM ${fileName.split('.')[0]}`;
  expect(await rows(sql)).toEqual([expected]);
});

test('one cell in the middle decides the type of its column', async () => {
  expect(columnOf('plain', 'v').type).toBe('BIGINT');
  expect(columnOf('trimmings', 'id').type).toBe('BIGINT');
  expect(columnOf('joined', 'id').type).toBe('BIGINT');
  expect(columnOf('written', 'v').type).toBe('BIGINT');
  expect(columnOf('decimals', 'v').type).toBe('DECIMAL(18,2)');
  expect(columnOf('late_zero', 'id').type).toBe('VARCHAR');
  expect(columnOf('late_odd_cell', 'v')).toMatchObject({ type: 'VARCHAR', computingCaveat: expect.any(String) });
  expect(await rows("SELECT name FROM late_accent WHERE name LIKE 'M%'")).toEqual(['Müller']);
  expect(await rows('SELECT more FROM records WHERE more IS NOT NULL')).toEqual(['a\nb']);
});

test('the ends of a file do not speak for the dates in its middle', async () => {
  expect(await rows('SELECT day FROM dates_in_middle WHERE day IS NOT NULL')).toEqual(['2024-01-02', '2024-01-13']);
  expect(columnOf('order_in_middle', 'day').caveat).toMatch(/the day or the month may come first/);
});

test('a file may hold nothing but words, or a table beside the large one', async () => {
  expect(await rows('SELECT count(*) FROM only_words')).toEqual([`${COUNT}`]);
  expect(await rows('FROM table_beside_2')).toEqual(['x|1']);
});

test('the rows keep their order', async () => {
  expect(await rows('SELECT count(*) FROM plain WHERE id > 0 AND id <> rowid + (rowid < 6000)::INTEGER')).toEqual([
    '0',
  ]);
});
