import { utils, write } from '@e965/xlsx';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DuckDbEngine } from '../../src/engines/duckdb/engine.ts';
import { LIMITS, texts } from '../support/database.js';
import { dataFolder } from '../support/duckdb.js';
import { scratchDir } from '../support/scratch.js';

const column = (...cells) => `k,v\n${cells.map((cell) => `x,"${cell}"`).join('\n')}`;
const values = (type, ...cells) => [`k VARCHAR, v ${type}`, ...cells.map((cell) => `x|${cell}`)];
const PLAIN = ['item VARCHAR, price DECIMAL', 'é|9.50', 'b|10.25'];

function workbook(rows, { merges, date1904, bookType = 'xlsx' } = {}) {
  const book = utils.book_new(Object.assign(utils.aoa_to_sheet(rows), { '!merges': merges?.map(utils.decode_range) }));
  return write({ ...book, Workbook: { WBProps: { date1904 } } }, { type: 'buffer', bookType });
}
const formatted = (v, z) => ({ t: 'n', v, z });

/** By file name: its contents, then its columns and rows, or what the message must say. */
const CASES = {
  'semicolons.csv': ['\ufeffitem;price\r\né;9,5\nb;10,25\r\n;\r\n', PLAIN],
  'utf16.tsv': [Buffer.from('\ufeffitem\tprice\né\t9.5\nb\t10.25', 'utf16le'), PLAIN],
  'sep_line.csv': ['sep=|\nitem|price\né|9.5\nb|10.25', PLAIN],
  'padded.csv': [' item , price ,\n "é" , 9.5 ,\n\n  \nb,10.25,\n', PLAIN],
  'titles.csv': ['Prices, 2024\n# Source: shop, north\n\nitem;price\né;9,5\nb;10,25\n\nMade by the shop', PLAIN],
  'total.csv': ['item,price\né,9.5\nb,10.25\nTotal,19.75\nSource: shop\n', PLAIN],
  'bare_total.csv': ['item,price\né,9.5\nb,10.25\n,19.75\n', PLAIN],
  'joined.csv': ['item,price\né,9.5\nitem,price\nb,10.25\n(2 rows)', PLAIN],
  'details.csv': ['Made on,2024-01-05\nBy,Ann\n\na,b,c\nx,y,1', ['a VARCHAR, b VARCHAR, c BIGINT', 'x|y|1']],
  'subtotals.csv': [
    'k,v\nx,600\nx,700\nNorth total,"1,300"\nx,1\nSubtotal,1\nGrand Total,"1,301"',
    values('BIGINT', 600, 700, 1),
  ],
  'named_total.csv': ['k,v\nx,1\nx,2\nTotal Wine,7', [...values('BIGINT', 1, 2), 'Total Wine|7']],
  'total_with_rate.csv': ['k,n,v\nx,1,4\nx,3,8\nTotal,4,7', ['k VARCHAR, n BIGINT, v BIGINT', 'x|1|4', 'x|3|8']],
  'all_large.csv': ['k,v\nx,101\nx,202\nAll regions,303', values('BIGINT', 101, 202)],
  'like_summaries.csv': ['k,v\nx,1\nx,2\nAll Saints,9\nMax,3', [...values('BIGINT', 1, 2), 'All Saints|9', 'Max|3']],
  'counting.csv': [column(1, 2, 3), values('BIGINT', 1, 2, 3)],
  'remark_apart.csv': ['name,team,\nann,red,\nbob,blue,\n\ncy,green,secret\ndee,red,\n', /line 1 or on line 5/],
  'two_remarks.csv': ['name,team,,\nann,red,late,call\nbob,blue,,\n', /line 1 or on line 2/],
  'remark_on_numbers.csv': ['name,diagnosis,\nsecret,flu,visits\nbob,cold,3\ncy,flu,4', /line 1 or on line 2/],
  'remark_on_list.csv': ['name,\nann,\nbob,late\ncy,', /line 1 or on line 3/],
  'worded_details.csv': ['By,Ann\n\na,b,c\nx,y,1', ['a VARCHAR, b VARCHAR, c BIGINT', 'x|y|1']],
  'groups.csv': [
    'Area,2023,,2024,\n,Q1,Q2,Q1,Q2\nx,1,2,3,4',
    ['Area VARCHAR, 2023 Q1 BIGINT, 2023 Q2 BIGINT, 2024 Q1 BIGINT, 2024 Q2 BIGINT', 'x|1|2|3|4'],
  ],
  'headers.csv': [',a,A,2024\n0,x,y,5', ['column_1 BIGINT, a VARCHAR, A_2 VARCHAR, 2024 BIGINT', '0|x|y|5']],
  'header_only.csv': ['a,b\n', ['a VARCHAR, b VARCHAR']],
  'empty_cells.tsv': ['a\tb\tc\n\tx\t\ny\t\tz', ['a VARCHAR, b VARCHAR, c VARCHAR', '∅|x|∅', 'y|∅|z']],
  'no_header.csv': ['secret,1\nb,2', /line 1 .* header/],
  'long_row.csv': ['k,v\n"two\nlines",1\n\nsecret,1,234', /^Line 5 has 3 cells/],
  'short_row.csv': ['a,b,c\nx,y,1\nsecret,2\nx,y,3', /^Line 3 has 2 cells/],
  'quotes.csv': ['k,v\nx,5" pipe\nx,"a ""b""\nc"', values('VARCHAR', '5" pipe', 'a "b"\nc')],
  'open_quote.csv': ['k,v\nx,a\nx,"secret\nx,b', /quotation mark on line 3/],
  'stray_quote.csv': ['k,v\nx,"secret\nx,"b"\n', /quotation mark on line 2/],
  'latin1.csv': [Buffer.from('k,v\né,1', 'latin1'), /not UTF-8/],
  'empty.csv': ['', /no table/],
  'money.csv': [
    column('$1,234.50', '($5.00)', '-$1', '2-', '−3', 'N/A', '-', ''),
    values('DECIMAL', '1234.50', '-5.00', '-1.00', '-2.00', '-3.00', '∅', '∅', '∅'),
  ],
  'euros.csv': [column('1.234,5 €', '1\u00a0000 €', '2.000'), values('DECIMAL', '1234.5', '1000.0', '2000.0')],
  'named_like_codes.csv': [
    'mobile,version,order_date\nAED 1.5,1.10,45306',
    ['mobile DECIMAL, version VARCHAR, order_date BIGINT', '1.5|1.10|45306'],
  ],
  'percents.csv': [column('12.5%', '-9 %'), values('DECIMAL', '12.5', '-9.0')],
  'units.csv': [column('9 boxes', '10 boxes'), values('BIGINT', 9, 10)],
  'full_width.csv': [column('１２', '9'), values('BIGINT', 12, 9)],
  'two_marks.csv': [column('1.5', '2,5'), /"v", line 3: .* decimal commas/],
  'thousands_or_not.csv': ['k;v\nx;1.234\nx;5.678', /"v", line 2: .* thousands or decimals/],
  'told_by_neighbour.csv': ['a;b\n1.234;0,5', ['a BIGINT, b DECIMAL', '1234|0.5']],
  'exact.csv': [column('12345678901234567.89', '0.1'), values('DECIMAL', '12345678901234567.89', '0.10')],
  'exponent.csv': [column('1.5e-3', '2'), values('DOUBLE', 0.0015, 2)],
  'zeros.csv': [column('123', '007'), values('VARCHAR', '123', '007')],
  'long_ids.csv': [column('12345678901234567891', '9'), values('HUGEINT', '12345678901234567891', 9)],
  'codes.csv': [column('536365', '536366', 'C536379'), values('VARCHAR', '536365', '536366', 'C536379')],
  'namibia.csv': [column('NA', 'NO'), values('VARCHAR', 'NA', 'NO')],
  'flags.csv': [column('TRUE', 'false', 'n/a'), values('BOOLEAN', true, false, '∅')],
  'late_text.csv': [`k,v\n${'x,1\n'.repeat(30_000)}x,secret`, /"v", line 30002: .* not a number/],
  'day_first.csv': [column('01/02/2024', '13/2/2024'), values('DATE', '2024-02-01', '2024-02-13')],
  'month_first.csv': [
    column('01/02/2024 1:05 PM', '2/13/2024'),
    values('TIMESTAMP', '2024-01-02 13:05:00', '2024-02-13 00:00:00'),
  ],
  'spelled_dates.csv': [
    column('01.02.2024', '1 Feb 2024', 'February 1st, 2024', 'Thu, 01-FEB-2024', '2024/2/1', '2024年2月1日'),
    values('DATE', ...Array(6).fill('2024-02-01')),
  ],
  'zones.csv': [
    column('2024-02-01T01:00:00.25+05:30', '2024-02-01 01:00:00Z', '2024-02-01T01:00:00.0000000-0100'),
    values('TIMESTAMP WITH TIME ZONE', '2024-01-31 19:30:00.25+00', '2024-02-01 01:00:00+00', '2024-02-01 02:00:00+00'),
  ],
  'times.csv': [column('9:05', '10:00:01'), values('TIME', '09:05:00', '10:00:01')],
  'either_order.csv': [column('01/01/2024', '01/02/2024'), /"v", line 3: the day or the month/],
  'both_orders.csv': [column('13/01/2024', '01/13/2024'), /"v", line 3/],
  'no_such_day.csv': [column('2024-02-01', '2024-02-30'), /"v", line 3: the date does not exist/],
  'short_year.csv': [column('13/01/24'), /two digits/],
  'lines.jsonl': ['\ufeff{"item":"é","price":9.50}\r\n\n{"Price":"10.25","item":"b"}', PLAIN],
  'array.json': [Buffer.from('\ufeff[{"item":"é","price":9.5},\n{"item":"b","price":10.25}]', 'utf16le'), PLAIN],
  'wrapped.json': ['{"page":1,"data":[{"k":"x","v":12345678901234567.89}]}', values('DECIMAL', '12345678901234567.89')],
  'nested.jsonl': [
    '{"a":{"n":1}}\n{"b":["x"],"c":1.234}\n{"a":{"n":null}}',
    ['a STRUCT, b VARCHAR[], c DECIMAL', "{'n': 1}|∅|∅", "∅|['x']|1.234", "{'n': NULL}|∅|∅"],
  ],
  'optional_key.jsonl': ['{"s":{"a":1}}\n{"s":{"secret":2}}', ['s JSON', '{"a":1}', '{"secret":2}']],
  'optional_in_list.jsonl': [
    '{"s":[{"a":1},{"a":2,"b":3}]}\n{"s":[{"a":4,"b":5}]}',
    ['s STRUCT[]', "[{'a': 1, 'b': NULL}, {'a': 2, 'b': 3}]", "[{'a': 4, 'b': 5}]"],
  ],
  'keys_once.jsonl': ['{"s":{"secret":1,"Jones":2}}', ['s JSON', '{"secret":1,"Jones":2}']],
  'deep_keys.jsonl': ['{"s":{"a":[{"secret":1}]}}\n{"s":{"a":[]}}', ['s JSON', '{"a":[{"secret":1}]}', '{"a":[]}']],
  'private_notes.csv': ['A secret title\n\nk,v\nx,1 secret\nx,5 secrets\nNote: secret', values('BIGINT', 1, 5)],
  'cut.jsonl': ['{"a":1}\n\n{"a":"secret', /^Line 3 is not/],
  'cut_array.json': ['[{"a":1},{"a":"secret', /not valid JSON/],
  'dates.xlsx': [
    workbook([
      ['Report'],
      [],
      ['day', 'moment', 'took'],
      [formatted(45323, 'd/m/yy'), formatted(45323.75, 'm/d/yy h:mm'), formatted(1.5, '[h]:mm')],
    ]),
    ['day DATE, moment TIMESTAMP, took INTERVAL', '2024-02-01|2024-02-01 18:00:00|36:00:00'],
  ],
  'mac.xlsx': [
    workbook(
      [
        ['k', 'v'],
        ['x', formatted(43861, 'd-mmm')],
      ],
      { date1904: true },
    ),
    values('DATE', '2024-02-01'),
  ],
  'old.xls': [
    workbook(
      [
        ['k', 'v'],
        ['x', 1],
      ],
      { bookType: 'xls' },
    ),
    values('BIGINT', 1),
  ],
  'postcodes.xlsx': [
    workbook([
      ['k', 'v'],
      ['x', formatted(501, '00000')],
    ]),
    values('VARCHAR', '00501'),
  ],
  'merged.xlsx': [
    workbook(
      [
        ['k', 'v'],
        ['x', { t: 'n', v: 0.1 + 0.2, f: '0.1+0.2' }],
        [null, 1.234],
        [null, '2,5'],
      ],
      { merges: ['A2:A4'] },
    ),
    values('DECIMAL', '0.300', '1.234', '2.500'),
  ],
  'merged_amount.xlsx': [workbook([['k', 'v'], ['x', 5], ['y']], { merges: ['B2:B3'] }), /B2 is merged/],
  'no_result.xlsx': [
    workbook([
      ['k', 'v'],
      ['x', { t: 'n', f: '1+1' }],
    ]),
    /formula in B2/,
  ],
  'error_cell.xlsx': [
    workbook([
      ['k', 'v'],
      ['x', 1],
      ['x', { t: 'e', v: 0x07 }],
    ]),
    /"v", row 3/,
  ],
  'text.xlsx': ['k,v\nsecret,1', /not an Excel workbook/],
  'text_too.parquet': ['secret', /not a Parquet file/],
};

let engine;
let schema;
beforeAll(async () => {
  const folder = await dataFolder(Object.fromEntries(Object.entries(CASES).map(([name, [bytes]]) => [name, bytes])));
  engine = new DuckDbEngine(folder, 'files', { memoryMb: 512, cacheDir: scratchDir() });
  schema = await engine.readSchema();
});
afterAll(() => engine.close());

test.each(Object.keys(CASES))('%s gives the right values, or the cause', async (fileName) => {
  const expected = CASES[fileName][1];
  const reason = schema.unreadable.find(({ name }) => name.startsWith(fileName))?.reason;
  const table = schema.tables.find(({ name }) => name === fileName.split('.')[0]);
  if (expected instanceof RegExp) {
    expect(table).toBeUndefined();
    expect(reason).toMatch(expected);
    expect(reason).not.toContain('secret');
    return;
  }
  expect(reason).toBeUndefined();
  const columns = table.columns.map(({ name, type }) => `${name} ${type.replace(/\(.*\)/, '')}`).join(', ');
  const rows = texts(await engine.run({ sql: `SELECT * FROM "${table.name}"`, limits: LIMITS }));
  expect([columns, ...rows.map((row) => row.map((cell) => cell ?? '∅').join('|'))]).toEqual(expected);
});

test('no title, note, cell or changing key is in a name, a type or a comment', () => {
  // A caveat is shown to the reader of an answer and never to the model, so it may name the column's unit.
  const forModel = JSON.stringify(schema.tables, (key, value) => (key === 'caveat' ? undefined : value));
  expect(forModel).not.toContain('secret');
});

test('comments say what was left out, and what a number stands for', () => {
  const table = (name) => schema.tables.find((candidate) => candidate.name === name);
  expect(table('total').comment).toMatch(/line 5.*totals/);
  expect(table('percents').columns[1].comment).toContain('12.5%');
  expect(table('named_like_codes').columns[2].comment).toContain('1899-12-30');
});
