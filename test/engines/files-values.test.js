import { utils, write } from '@e965/xlsx';
import { encode } from 'iconv-lite';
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

const NOT_TYPED = /"v" is text, since a cell on (line|row) \d+ of the file is not a (number|date)/;

/** By file name: its contents, then its columns and rows and any warning, or what the refusal must say. */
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
  'like_summaries.csv': [
    'k,v\nx,1\nx,2\nAll Saints,9\nMax,3',
    [...values('BIGINT', 1, 2), 'All Saints|9', 'Max|3'],
    /line 5 .* may be a total/,
  ],
  'counting.csv': [column(1, 2, 3), values('BIGINT', 1, 2, 3)],
  'remark_apart.csv': [
    'name,team,\nann,red,\nbob,blue,\n\ncy,green,secret\ndee,red,\n',
    ['name VARCHAR, team VARCHAR, column_3 VARCHAR', 'ann|red|∅', 'bob|blue|∅', 'cy|green|secret', 'dee|red|∅'],
  ],
  'two_remarks.csv': [
    'name,team,,\nann,red,late,call\nbob,blue,,\n',
    ['name VARCHAR, team VARCHAR, column_3 VARCHAR, column_4 VARCHAR', 'ann|red|late|call', 'bob|blue|∅|∅'],
  ],
  'remark_on_numbers.csv': [
    'name,diagnosis,\nsecret,flu,visits\nbob,cold,3\ncy,flu,4',
    ['name VARCHAR, diagnosis VARCHAR, column_3 VARCHAR', 'secret|flu|visits', 'bob|cold|3', 'cy|flu|4'],
    /header may be on line 2/,
  ],
  'remark_on_list.csv': ['name,\nann,\nbob,late\ncy,', ['name VARCHAR, column_2 VARCHAR', 'ann|∅', 'bob|late', 'cy|∅']],
  'worded_details.csv': ['By,Ann\n\na,b,c\nx,y,1', ['a VARCHAR, b VARCHAR, c BIGINT', 'x|y|1']],
  'groups.csv': [
    'Area,2023,,2024,\n,Q1,Q2,Q1,Q2\nx,1,2,3,4',
    ['Area VARCHAR, 2023 Q1 BIGINT, 2023 Q2 BIGINT, 2024 Q1 BIGINT, 2024 Q2 BIGINT', 'x|1|2|3|4'],
  ],
  'headers.csv': [',a,A,2024\n0,x,y,5', ['column_1 BIGINT, a VARCHAR, A_2 VARCHAR, 2024 BIGINT', '0|x|y|5']],
  'header_only.csv': ['a,b\n', ['a VARCHAR, b VARCHAR']],
  'empty_cells.tsv': ['a\tb\tc\n\tx\t\ny\t\tz', ['a VARCHAR, b VARCHAR, c VARCHAR', '∅|x|∅', 'y|∅|z']],
  'no_header.csv': [
    'secret,1\nb,2',
    ['column_1 VARCHAR, column_2 BIGINT', 'secret|1', 'b|2'],
    /no header, so its line 1 was counted as data/,
  ],
  'long_row.csv': ['k,v\n"two\nlines",1\n\nsecret,1,234', /^Line 5 has 3 cells/],
  'short_row.csv': [
    'a,b,c\nx,y,1\nsecret,2\nx,y,3',
    ['a VARCHAR, b VARCHAR, c BIGINT', 'x|y|1', 'secret|2|∅', 'x|y|3'],
    /Line 3 of the file has fewer cells/,
  ],
  'quotes.csv': ['k,v\nx,5" pipe\nx,"a ""b""\nc"', values('VARCHAR', '5" pipe', 'a "b"\nc')],
  'open_quote.csv': ['k,v\nx,a\nx,"secret\nx,b', /quotation mark on line 3/],
  'stray_quote.csv': ['k,v\nx,"secret\nx,"b"\n', /quotation mark on line 2/],
  'binary.csv': [Buffer.from('k,v\nsecret,\0'), /not text/],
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
  'two_marks.csv': [column('1.5', '2,5'), values('VARCHAR', '1.5', '2,5'), /decimal point and others a decimal comma/],
  'thousands_or_not.csv': ['k;v\nx;1.234\nx;5.678', values('VARCHAR', '1.234', '5.678'), /thousands or decimals/],
  'told_by_neighbour.csv': ['a;b\n1.234;0,5', ['a BIGINT, b DECIMAL', '1234|0.5']],
  'exact.csv': [column('12345678901234567.89', '0.1'), values('DECIMAL', '12345678901234567.89', '0.10')],
  'exponent.csv': [column('1.5e-3', '2'), values('DOUBLE', 0.0015, 2)],
  'zeros.csv': [column('123', '007'), values('VARCHAR', '123', '007')],
  'long_ids.csv': [column('12345678901234567891', '9'), values('HUGEINT', '12345678901234567891', 9)],
  'codes.csv': [column('536365', '536366', 'C536379'), values('VARCHAR', '536365', '536366', 'C536379'), NOT_TYPED],
  'namibia.csv': [column('NA', 'NO'), values('VARCHAR', 'NA', 'NO')],
  'flags.csv': [column('TRUE', 'false', 'n/a'), values('BOOLEAN', true, false, '∅')],
  'late_text.csv': [
    `k,v\n${'x,1\n'.repeat(300)}x,secret`,
    values('VARCHAR', ...Array(300).fill(1), 'secret'),
    /cell on line 302 .* not a number/,
  ],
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
  'either_order.csv': [
    column('01/01/2024', '01/02/2024'),
    values('VARCHAR', '01/01/2024', '01/02/2024'),
    /the day or the month may come first/,
  ],
  'both_orders.csv': [
    column('13/01/2024', '01/13/2024'),
    values('VARCHAR', '13/01/2024', '01/13/2024'),
    /not written like the others/,
  ],
  'no_such_day.csv': [
    column('2024-02-01', '2024-02-30'),
    values('VARCHAR', '2024-02-01', '2024-02-30'),
    /does not exist/,
  ],
  'short_year_us.csv': [
    column('1/15/24', '2/20/24', '12/31/24'),
    values('DATE', '2024-01-15', '2024-02-20', '2024-12-31'),
  ],
  'short_year_dots.csv': [column('15.01.24', '01.02.24'), values('DATE', '2024-01-15', '2024-02-01')],
  'short_year_oracle.csv': [column('17-DEC-80', '02-APR-81'), values('DATE', '1980-12-17', '1981-04-02')],
  'short_year_uk.csv': [
    column('15/01/24 9:30', '20/02/24 10:00'),
    values('TIMESTAMP', '2024-01-15 09:30:00', '2024-02-20 10:00:00'),
  ],
  'short_year_births.csv': [
    column('1/15/55', '3/2/91'),
    values('DATE', '1955-01-15', '1991-03-02'),
    /two digits, and were read as 19/,
  ],
  'short_year_first.csv': [
    column('24-01-15', '24-01-16'),
    values('VARCHAR', '24-01-15', '24-01-16'),
    /the day or the year/,
  ],
  'short_year_either.csv': [column('1/2/24', '3/4/24'), values('VARCHAR', '1/2/24', '3/4/24'), /the day or the month/],
  'order_by_neighbour.csv': ['a,b\n1/2/24,1/15/24', ['a DATE, b DATE', '2024-01-02|2024-01-15']],
  'sizes.csv': [column(42, 43, 44, 'M', 'L'), values('VARCHAR', 42, 43, 44, 'M', 'L'), NOT_TYPED],
  'sizes_first.csv': [column('M', 'L', 42, 43, 44), values('VARCHAR', 'M', 'L', 42, 43, 44), NOT_TYPED],
  'house_numbers.csv': [column(12, '14a', 16), values('VARCHAR', 12, '14a', 16), NOT_TYPED],
  'p_values.csv': [column('0.25', '<0.01', '0.5'), values('VARCHAR', '0.25', '<0.01', '0.5'), NOT_TYPED],
  'date_unknown.csv': [
    column('2024-01-05', 'TBD', '2024-03-01'),
    values('VARCHAR', '2024-01-05', 'TBD', '2024-03-01'),
    NOT_TYPED,
  ],
  'accounting.csv': [
    column(' $1,200.50 ', ' $-   ', ' $ (30.00)', ' $   7.00 '),
    values('DECIMAL', '1200.50', '0.00', '-30.00', '7.00'),
  ],
  'accounting_euro.csv': [column('1.200,50 €', '-   €'), values('DECIMAL', '1200.50', '0.00')],
  'western.csv': [
    encode('name;ort;betrag\r\nMüller;Köln;12,50', 'windows-1252'),
    ['name VARCHAR, ort VARCHAR, betrag DECIMAL', 'Müller|Köln|12.50'],
  ],
  'pounds.csv': [encode(column('£3.50', '£2'), 'windows-1252'), values('DECIMAL', '3.50', '2.00')],
  'spanish.csv': [
    encode(column('Peña', 'Muñoz', 'Cancún'), 'windows-1252'),
    values('VARCHAR', 'Peña', 'Muñoz', 'Cancún'),
  ],
  'polish.csv': [
    encode(column('Łukasz', 'Paweł', 'Łódź'), 'windows-1250'),
    values('VARCHAR', 'Łukasz', 'Paweł', 'Łódź'),
  ],
  'chinese.csv': [encode('姓名,城市\n张三,北京', 'gbk'), ['姓名 VARCHAR, 城市 VARCHAR', '张三|北京']],
  'japanese.csv': [encode('名前,都市\n田中,東京', 'shift_jis'), ['名前 VARCHAR, 都市 VARCHAR', '田中|東京']],
  'report_footer.csv': [
    'item,price\né,9.5\nb,10.25\n\n\nSales\nCopyright (c) 2024\nGenerated By:  Ann  1/15/2024\nAcme',
    PLAIN,
  ],
  'labelled_footer.csv': ['item,price\né,9.5\nb,10.25\n,\nGenerated on,2024-01-15\nRows:,2\nPage 1 of 1,', PLAIN],
  'last_row_sparse.csv': ['k,v\nx,1\nAnn Lee,', [...values('BIGINT', 1), 'Ann Lee|∅']],
  'name_or_note.csv': ['k,v\nx,1\n\nMary Ann Lee,', values('BIGINT', 1), /Notes from line 4 on were left out/],
  'ruled.csv': ['item,price\n--,----\né,9.5\nb,10.25\n\n(2 rows affected)', PLAIN],
  'survey.csv': [
    'item,price\nWhat did you buy,Its price\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\né,9.5\nb,10.25',
    PLAIN,
  ],
  'survey_of_words.csv': ['k,v\nName,Team\n{a},{b}\nx,red\nx,blue', values('VARCHAR', 'red', 'blue')],
  'survey_with_options.csv': [
    'Id,Which pets?,,Age\n,Cat,Dog,Response\n7,Cat,,18-29\n9,,Dog,60+',
    ['Id BIGINT, Cat VARCHAR, Dog VARCHAR, Response VARCHAR', '7|Cat|∅|18-29', '9|∅|Dog|60+'],
  ],
  'survey_of_answers.csv': ['id,a,b\n,Response,Response\n7,No,Red', ['id BIGINT, a VARCHAR, b VARCHAR', '7|No|Red']],
  'two_headers.csv': [
    'show,season,week-1\nshow,season,1\nx,13,R\ny,13,E\nshow,season,1\nz,12,E',
    ['show VARCHAR, season BIGINT, week-1 VARCHAR', 'x|13|R', 'y|13|E', 'z|12|E'],
  ],
  'first_row_without_id.csv': [
    'id,k,v\n,x,unknown\n2,x,31\n3,x,40',
    ['id BIGINT, k VARCHAR, v VARCHAR', '∅|x|unknown', '2|x|31', '3|x|40'],
    NOT_TYPED,
  ],
  'first_row_of_words.csv': [
    'k,a,b,c\nAnn,tbd,away,ill\nx,1,5,3',
    ['k VARCHAR, a BIGINT, b BIGINT, c BIGINT', 'x|1|5|3'],
    /words on line 2 .* not counted/,
  ],
  'named_like_a_note.csv': ['k,v\nx,1\nSource Code Inc,', [...values('BIGINT', 1), 'Source Code Inc|∅']],
  'unknown_footer.csv': ['k,v\nx,1\nApplied filters: none,', values('BIGINT', 1), /from line 3 on were left out/],
  'units_row.csv': ['item,price\n,EUR\né,9.5\nb,10.25', PLAIN],
  'units_and_dashes.csv': ['k,n,v\n,-,$\nx,1,2', ['k VARCHAR, n BIGINT, v BIGINT', 'x|1|2']],
  'fenced.csv': ['```csv\nitem,price\né,9.5\nb,10.25\n```', PLAIN],
  'cohorts.csv': [
    'Cohort,0,1,2\nJan,100,60,45\nFeb,90,50,',
    ['Cohort VARCHAR, 0 BIGINT, 1 BIGINT, 2 BIGINT', 'Jan|100|60|45', 'Feb|90|50|∅'],
  ],
  'retention.csv': [
    'Week,Users,1,7,30\nA,90,50,20,9',
    ['Week VARCHAR, Users BIGINT, 1 BIGINT, 7 BIGINT, 30 BIGINT', 'A|90|50|20|9'],
  ],
  'deep.json': ['{"data":{"orders":[{"item":"é","price":9.5},{"item":"b","price":10.25}]},"errors":[]}', PLAIN],
  'by_id.json': ['{"a1":{"n":1},"a2":{"n":2}}', ['key VARCHAR, n BIGINT', 'a1|1', 'a2|2']],
  'by_id_with_gap.json': ['{"a1":{"n":1},"gone":null,"a2":{"n":2}}', ['key VARCHAR, n BIGINT', 'a1|1', 'a2|2']],
  'list_with_gap.json': ['[null,{"item":"é","price":9.5},{"item":"b","price":10.25}]', PLAIN],
  'record_per_line.json': ['{"item":"é","price":9.5}\n{"item":"b","price":10.25}', PLAIN],
  'beside_lists.json': [
    '{"rows":[{"item":"é","price":9.5},{"item":"b","price":10.25}],"more":{"a":[[1,2]],"b":[3,4]}}',
    PLAIN,
  ],
  'lists_of_lists.json': ['[[["a"]],[["b"]]]', ['column_1 VARCHAR[]', "['a']", "['b']"]],
  'split.json': ['{"columns":["item","price"],"index":[0,1],"data":[["é",9.5],["b",10.25]]}', PLAIN],
  'described.json': ['{"meta":[{"name":"item"},{"name":"price"}],"rows":[["é",9.5],["b",10.25]]}', PLAIN],
  'by_column.json': ['{"item":["é","b"],"price":[9.5,10.25]}', PLAIN],
  'frame.json': ['{"item":{"0":"é","1":"b"},"price":{"0":9.5,"1":10.25}}', PLAIN],
  'cells.json': ['{"range":"A1:B3","values":[["item","price"],["é","9.5"],["b","10.25"]]}', PLAIN],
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
  'merged_amount.xlsx': [
    workbook([['k', 'v'], ['x', 5], ['y']], { merges: ['B2:B3'] }),
    [...values('BIGINT', 5), 'y|∅'],
    /B2 is merged/,
  ],
  'no_result.xlsx': [
    workbook([
      ['k', 'v'],
      ['x', { t: 'n', f: '1+1' }],
    ]),
    values('VARCHAR', '∅'),
    /formula in B2/,
  ],
  'error_cell.xlsx': [
    workbook([
      ['k', 'v'],
      ['x', 1],
      ['x', { t: 'e', v: 0x07 }],
    ]),
    values('VARCHAR', 1, '#DIV/0!'),
    NOT_TYPED,
  ],
  'text.xlsx': ['k,v\nsecret,1', /not an Excel workbook/],
  'text_too.parquet': ['secret', /not of the kind that its name says/],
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
  const [, expected, warning] = CASES[fileName];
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
  const warnings = [table, ...table.columns].flatMap(({ caveat, computingCaveat }) => caveat ?? computingCaveat ?? []);
  expect(warnings.filter((text) => !/numbers in ".*" are in/.test(text)).join(' ')).toMatch(warning ?? /^$/);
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
