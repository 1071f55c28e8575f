import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { utils, write } from '@e965/xlsx';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { runSql } from '../../src/answer/run-sql.ts';
import { openRig, testRig, texts, viewOf } from '../support/database.js';
import { dataFolder } from '../support/duckdb.js';
import { worded } from '../support/outcomes.js';

/** In these files, ` / ` ends a line. */
const lines = (text) => text.replaceAll(' / ', '\n');
const column = (...cells) => `k,v\n${cells.map((cell) => `x,"${cell}"`).join('\n')}`;
const formatted = (v, z) => ({ t: 'n', v, z });

function workbook(rows, { cols, bookType = 'xlsx' } = {}) {
  const sheet = Object.assign(utils.aoa_to_sheet(rows), { '!cols': cols });
  return write(utils.book_new(sheet), { type: 'buffer', bookType });
}
const sheetColumn = (...cells) => workbook([['k', 'v'], ...cells.map((cell) => ['x', cell])]);

async function answer(rig, sql) {
  const { result, warnings } = await runSql(await viewOf(rig.database), sql).then(worded);
  return { rows: texts(result).map((row) => row.join('|')), warnings };
}

/** Each case is a file's name, its contents, the rows that `sql` gives for it, and the one warning if there is any. */
function readsAs(cases, sql) {
  let rig;
  beforeAll(async () => {
    const files = cases.map(([name, bytes]) => [name, typeof bytes === 'string' ? lines(bytes) : bytes]);
    rig = await openRig(await dataFolder(Object.fromEntries(files)));
    await viewOf(rig.database);
  }, 120_000);
  afterAll(() => rig.close());
  test.each(cases)('%s', async (name, _, rows, warning) => {
    expect(await answer(rig, sql(name.split('.')[0]))).toEqual({
      rows: [rows].flat(),
      warnings: warning ? [expect.stringMatching(warning)] : [],
    });
  });
}
const countAndSum = (table) => `SELECT count(*), sum(v) FROM "${table}"`;

describe('totals are left out, whatever they are called', () => {
  const many = Array.from(
    { length: 2000 },
    (_, group) => `G${group},a,${group + 1} / G${group},b,7 / G${group} Σ,,${group + 8}`,
  );
  readsAs(
    [
      [
        'german.csv',
        'r;p;v / Nord;A;120 / Nord;B;230 / Nord Ergebnis;;350 / Süd;A;260 / Süd;B;300 / Süd Ergebnis;;560 / Gesamtergebnis;;910',
        '4|910',
      ],
      ['small_numbers.csv', 'r,p,v / 北,a,1 / 北,b,2 / 北 集計,,3 / 南,a,4 / 南 集計,,4 / 総計,,7', '3|7'],
      [
        'no_empty_cell.csv',
        'k,v / alma,12 / körte,23 / Gyümölcs,35 / répa,7 / bab,9 / Zöldség,16 / Összesen,51',
        '4|51',
      ],
      ['no_grand_total.csv', 'r,p,v / N,a,120 / N,b,230 / N,,350 / S,a,40 / S,b,70 / S,,110', '4|460'],
      ['unlabelled.csv', 'r,p,v / N,a,120 / N,b,230 / ,,350 /  / S,a,40 / S,b,70 / ,,110 / ,,460', '4|460'],
      [
        'three_levels.csv',
        'c,r,p,v / D,N,a,11 / D,N,b,12 / D,N Σ,,23 / D,S,a,14 / D,S,b,17 / D,S Σ,,31 / D Σ,,,54 / F,E,a,5 / F,E,b,8 / F,E Σ,,13 / F Σ,,,13 / Σ,,,67',
        '6|67',
      ],
      ['above_their_rows.csv', 'k,v / Kaikki,917 / Pohjoinen,353 / a,121 / b,232 / Etelä,564 / c,263 / d,301', '4|917'],
      ['last_row.csv', 'k,v / a,101 / b,202 / c,14 / World,317', '3|317'],
      ['after_a_chance.csv', 'k,v / a,10 / b,20 / c,30 / d,417 / Toplam,477', '4|477'],
      ['label_among_dates.csv', 'day;v / 15.01.2024;612 / 16.01.2024;707 / Yhteensä;1.319', '2|1319'],
      ['label_among_years.csv', 'year,v / 2022,15 / 2023,25 / 2024,30 / Celkem,70', '3|70'],
      ['with_rate.csv', 'k,v,rate / a,1201,4.5% / b,235,7.0% / c,90,1.0% / Ukupno,1526,5.1%', '3|1526'],
      ['rounded.csv', 'k,v / a,10.33 / b,20.33 / c,5.33 / Σύνολο,36.00', '3|35.99'],
      ['both_signs.csv', 'k,v / a,1200.50 / b,-800.25 / c,-100.10 / Saldo,300.15', '3|300.15'],
      ['numbered.csv', 'n,k,v / 1,a,121 / 2,b,235 / 3,c,90 / 4,Kokku,446', '3|446'],
      ['with_mean.csv', 'k,v / a,10 / b,20 / c,31 / Összeg,61 / Átlag,20.33', '3|61'],
      ['class_average.csv', 'k,v / a,10 / b,20 / c,31 / Class average,20.3', '3|61'],
      ['avg.csv', 'k,v / a,10 / b,20 / c,30 / Avg,20', '3|60'],
      ['small_total.csv', 'k,v / a,1 / b,2 / Total,3', '2|3'],
      ['all_regions.csv', 'k,v / a,10 / b,20 / All regions,30', '2|30'],
      ['pivot.csv', 'k,v / East,700 / a,300 / b,400 / West,900 / a,650 / b,250 / Grand Total,1600', '4|1600'],
      [
        'pivot_group_of_one.csv',
        'k,v / E,712 / a,312 / b,400 / N,55 / a,55 / W,903 / a,651 / b,252 / Σ,1670',
        '5|1670',
      ],
      [
        'by_currency.csv',
        'k,c,v / a,EUR,120.5 / b,CZK,300.1 / c,EUR,80.2 / d,CZK,45 / Σ,EUR,200.7 / Σ,CZK,345.1',
        '4|545.8',
      ],
      [
        'by_year.csv',
        'y,k,v / 2022,a,121 / 2023,a,133 / 2022,b,98 / 2023,b,105 / 2022,c,12 / 2023,c,17 / 2022,World,231 / 2023,World,255',
        '6|486',
      ],
      [
        'statement.csv',
        'k,v / Umsatz,152300 / Material,-61200 / Rohertrag,91100 / Personal,-40500 / Miete,-9800 / EBITDA,40800 / AfA,-5100 / EBIT,35700',
        '5|35700',
      ],
      ['small_indonesian.csv', 'k,v / a,100 / b,200 / Jumlah,300', '2|300'],
      [
        'formula.xlsx',
        workbook([
          ['k', 'v'],
          ['a', 10],
          ['b', 20],
          ['Firm', { t: 'n', v: 30, f: 'SUM(B2:B3)' }],
        ]),
        '2|30',
      ],
      ['many_groups.csv', `r,p,v / ${many.join(' / ')}`, '4000|2015000'],
      ['long.csv', `k,v / ${'a,3 / b,4 / '.repeat(4000)}Σ,28000`, '8000|28000'],
      ['long_total_first.csv', `k,v / Σ,28000${' / a,3 / b,4'.repeat(4000)}`, '8000|28000'],
      ['long_ledger.csv', `k,v / c,12.34 / ${'a,501 / b,-501 / '.repeat(4000)}d,100 / Σ,112.34`, '8002|112.34'],
      ['records.json', '[{"k":"a","v":121},{"k":"b","v":232},{"k":"c","v":40},{"k":"Suma","v":393}]', '3|393'],
      [
        'sheet.xlsx',
        workbook([
          ['r', 'p', 'v'],
          ['N', 'a', 12],
          ['N', 'b', 23],
          ['N Sonuç', null, 35],
        ]),
        '2|35',
      ],
    ],
    countAndSum,
  );
});

describe('data stays, though it has the label of a total or adds up by chance', () => {
  readsAs(
    [
      ['rating.csv', 'k,v / Poor,4 / Average,19 / Good,31 / Excellent,12', '4|66'],
      ['rating_last.csv', 'k,v / Good,31 / Poor,4 / Average,19', '3|54'],
      ['supplier.csv', 'k,v / Shell,100 / BP,80 / Total,120', '3|300'],
      ['supplier_between.csv', 'k,v / Shell,100 / Total,900 / BP,80', '3|1080'],
      ['round.csv', 'k,v / a,100 / b,200 / c,300', '3|600'],
      ['near_the_average.csv', 'k,v / a,1.2345 / b,9.8761 / c,4.4443 / d,5.3217 / e,5', '5|25.8766'],
      ['descending.csv', 'k,v / a,500 / b,300 / c,200', '3|1000'],
      ['fibonacci.csv', 'k,v / a,1 / b,1 / c,2 / d,3 / e,5 / f,8 / g,13', '7|33'],
      ['chance_between.csv', 'k,v / a,120 / b,230 / c,350 / d,75', '4|775'],
      ['repeating.csv', column(...Array.from({ length: 300 }, (_, index) => (index % 3) + 1)), '300|600'],
      ['ids_and_blanks.csv', 'id,note,v / 1,a,7 / 2,b,9 / 3,,8', '3|24'],
      ['multiples.csv', 'k,v,price / a,1,9.99 / b,2,19.98 / c,3,29.97', '3|6'],
      ['other_column.csv', 'k,v,price / Pen,1,2.50 / Ink,1,4.00 / Total care,2,9.99 / Pad,5,1.00', '4|9'],
      ['keys.csv', 'id,a,v,day / 1,1,1,Mon / 2,2,1,Tue / 3,1,4,Wed / 4,3,6,Thu / 5,4,2,Fri / 6,1,5,Sat', '6|19'],
      ['same_again.csv', 'k,v / a,1 / b,4 / c,5 / d,5 / e,5', '5|20'],
      ['refund.csv', 'id,k,v / 1,sale,49.99 / 2,refund,-49.99 / 3,sale,19.99 / 4,sale,19.99', '4|39.98'],
      [
        'series.xlsx',
        workbook([
          ['k', 'v'],
          ['a', 10],
          ['b', { t: 'n', v: 20, f: 'B2+10' }],
          ['c', { t: 'n', v: 30, f: 'B3+10' }],
        ]),
        '3|60',
      ],
      ['no_label.csv', 'k,v,revenue / N,1,250 / S,1,300 / ,2,975', '3|4'],
    ],
    countAndSum,
  );
});

describe('the reader is told of a row that may be a total', () => {
  const parts = (at) => ({ a: 101 + ((at * at * 37) % 900), b: 213 + ((at * 191) % 700) });
  const series = ['a', 'b', 'World'].flatMap((name) =>
    Array.from({ length: 20 }, (_, at) => `${name},${2000 + at},${parts(at)[name] ?? parts(at).a + parts(at).b}`),
  );
  const kept = (line) => new RegExp(`line ${line} .* counted as data`);
  readsAs(
    [
      ['does_not_add_up.csv', 'k,v / Shell,1 / BP,2 / Total,7', '3|10', kept(4)],
      ['one_column_does.csv', 'k,v,n / Shell,1,250 / BP,1,300 / Total,2,975', '3|4', kept(4)],
      ['could_be_chance.csv', 'k,v / All regions,30 / a,10 / b,20', '3|60', kept(2)],
      ['stale.csv', 'r,v / N,120 / N,230 / N Σ,340 / S,5', '4|695', kept(4)],
      ['series_of_totals.csv', `k,year,v / ${series.join(' / ')}`, '60|40320', /counted as data/],
      ['capitals.csv', 'k,v / Sales,10 / Ops,20 / ACME GROUP,30', '3|60', kept(4)],
      [
        'of_which.csv',
        'k,v / Europe,523 / of which Italy,211 / Asia,340 / America,612 / Total,1475',
        '5|3161',
        kept(6),
      ],
      [
        'difference.xlsx',
        workbook([
          ['k', 'v'],
          ['In', 50],
          ['Out', 20],
          ['Tax', 8],
          ['Left', { t: 'n', v: 22, f: 'B2-B3-B4' }],
        ]),
        '4|100',
        /row 5 .* counted as data/,
      ],
      [
        'profit.xlsx',
        workbook([
          ['k', 'v'],
          ['a', 900],
          ['b', 310],
          ['In', { t: 'n', v: 1210, f: 'B2+B3' }],
          ['c', 45],
          ['Margin', { t: 'n', v: 1165, f: 'B4-B5' }],
          ['d', 71],
          ['Out', { t: 'n', v: 116, f: 'B5+B7' }],
        ]),
        '5|2491',
        /row 6 .* worked out/,
      ],
      ['bundle.csv', 'k,v / Shampoo,12.99 / Conditioner,14.99 / Gift set,27.98', '2|27.98', /line 4 .* left out/],
      ['count.csv', 'k,v / a,10 / b,20 / Count,2', '3|32', kept(4)],
      ['likely.csv', 'k,v / a,100 / b,200 / c,300 / Σ,600', '3|600', /line 5 .* left out/],
      [
        'out_of_date.csv',
        'r,p,v / N,a,121 / N,b,232 / N Σ,,353 / S,a,40 / S,b,75 / S Σ,,110',
        '5|578',
        /line 4 .* may include other totals/,
      ],
    ],
    countAndSum,
  );
});

describe('a table below another', () => {
  const FIRST = 'k,v / a,5 / b,7 /  / ';
  const LIKE = /Another table starts on line 5/;
  readsAs(
    [
      ['wider.csv', `${FIRST}Staff / name,team,age / Ann,red,30 / Bob,blue,41`, '2|12'],
      ['same_width.csv', `${FIRST}product,stock / pen,100 / ink,250`, '2|12', LIKE],
      ['words.csv', `${FIRST}name,team / Ann,red / Bob,blue`, '2|12', LIKE],
      ['new_title.csv', `${FIRST}Budget / k,v / a,50 / b,70`, '2|12', LIKE],
      ['years.csv', `${FIRST}k,2023,2024 / a,1,2`, '2|12'],
      ['far_down.csv', `${column(...Array(300).fill(5))} /  / p,q,r / a,1,2`, '300|1500'],
      ['with_totals.csv', 'k,v / a,51 / b,72 / Total,123 /  / p,q,r / a,1,2', '2|123'],
      ['only_a_gap.csv', `${FIRST}c,2000 / d,1`, '4|2013'],
      ['next_page.csv', `Report /  / ${FIRST}Report /  / k,v / c,1`, '3|13'],
      ['double_spaced.csv', 'k,v /  / a,5 /  / b,n/a /  / c,7', '3|12'],
    ],
    countAndSum,
  );

  test('becomes a table of its own, or is reported', async () => {
    const rig = await testRig(
      await dataFolder({
        'a.csv': lines(`${FIRST}name,team,age / Ann,red,30 / Bob,blue,41 /  / city,size / Rome,3`),
        'b.xlsx': workbook([['k', 'v', 'w'], ['a', 5, 1], ['b', 7, 1], [], ['p', 'q'], ['pen', 9]]),
        'c.csv': lines('name,team / Ann,Red / Bob,Blue /  / city,country / Rome,Italy'),
        'd.csv': lines(`${FIRST}p,q,r / a,1,2 / a,1,2,3`),
        'e.csv': lines('name,city / Ann,Rome / Bob,Oslo /  / Cy,Bern / Dee,Riga'),
        'f.csv': lines('name,team / ann,red / bob,blue /  / p,q,r / a,1,2'),
        'g.csv': lines('ann,red / bob,blue / cy,red'),
      }),
    );
    const { tables, unreadable } = (await viewOf(rig.database)).schema;
    expect(tables.map(({ name }) => name).join(' ')).toBe('a a_2 a_3 b b_2 c c_2 d e f g');
    expect(await rig.rows('SELECT sum(age), (SELECT q FROM b_2), (SELECT count(*) FROM e) FROM a_2')).toEqual([
      ['71', '9', '4'],
    ]);
    expect(unreadable).toMatchObject([{ name: 'd.csv (from line 5 on)' }]);
    expect((await answer(rig, 'SELECT q FROM f')).warnings).toContainEqual(
      expect.stringMatching(/another table above line 5/),
    );
    expect((await answer(rig, 'SELECT count(*) FROM g')).warnings).toContainEqual(expect.stringMatching(/no header/));
  });
});

describe('a table beside another', () => {
  readsAs(
    [
      ['uneven.csv', 'k,v,,p,n / a,120,,pen,5 / b,230,,ink,7 / Total,350,,pad,9 / ,,,Total,21', '2|350'],
      ['twins.csv', 'k,v,,k,v / a,120,,c,55 / b,230,,d,71', '2|350', /side by side/],
      ['spacer.csv', 'k,n,,v,w / a,1,,12,15 / b,5,,7,9', '2|19'],
      ['spacer_before_words.csv', 'k,n,,carrier,v / a,1,,DHL,15 / b,5,,UPS,9', '2|24'],
    ],
    countAndSum,
  );
  readsAs(
    [
      [
        'right.xlsx',
        workbook([
          ['k', 'n', null, 'p', 'v'],
          ['a', 1, null, 'pen', 5],
          ['b', 4, null, 'ink', 7],
          ['c', 2],
        ]),
        '2|12',
      ],
    ],
    (table) => countAndSum(`${table}_2`),
  );
});

describe('a value keeps its meaning', () => {
  const MIXED = /"v" mixes currencies or units/;
  const each = (type, ...cells) => cells.map((cell) => `${type}|${cell}`);
  readsAs(
    [
      ['clauses.csv', column('1.1', '1.2', '1.10'), each('VARCHAR', '1.1', '1.2', '1.10')],
      ['releases.csv', column('3.9', '3.10', '3.11'), each('VARCHAR', '3.9', '3.10', '3.11')],
      ['typed_clause.xlsx', sheetColumn(2.2, '2.20'), each('VARCHAR', '2.2', '2.20')],
      ['prices.csv', column('9.5', '9.50', '4.10'), each('DECIMAL', '9.50', '9.50', '4.10')],
      ['diagnoses.csv', column('008.45', '250.1'), each('VARCHAR', '008.45', '250.1')],
      ['wells.csv', column('1E10', '2E5', '12'), each('VARCHAR', '1E10', '2E5', '12')],
      ['science.csv', column('1E3', '2.5E-1'), each('DOUBLE', 1000, 0.25)],
      ['exponent.json', '[{"v":1e3}]', each('DOUBLE', 1000)],
      [
        'hours.xlsx',
        sheetColumn(formatted(8.5 / 24, '[h]:mm'), formatted(7 / 24, '[h]:mm')),
        each('INTERVAL', '08:30:00', '07:00:00'),
      ],
      ['laps.xlsx', sheetColumn(formatted(83.25 / 86400, 'mm:ss.00')), each('INTERVAL', '00:01:23.25')],
      ['owed.xlsx', sheetColumn(formatted(-0.0625, '[h]:mm')), each('INTERVAL', '-01:30:00')],
      ['clock.xlsx', sheetColumn(formatted(8.5 / 24, 'h:mm')), each('TIME', '08:30:00')],
      [
        'currencies.xlsx',
        sheetColumn(formatted(100, '"$"#,##0'), formatted(200, '#,##0\\ [$€-407]'), formatted(30000, '[$¥-411]#,##0')),
        each('VARCHAR', '100 $', '200 €', '30000 ¥'),
        MIXED,
      ],
      [
        'codes.xlsx',
        sheetColumn(formatted(1, '[$USD] 0'), formatted(2, '0 "CHF"')),
        each('VARCHAR', '1 USD', '2 CHF'),
        MIXED,
      ],
      [
        'dollars.xlsx',
        sheetColumn(formatted(1.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)'), formatted(2, '[$$-409]0;[Red]-0'), 3),
        each('DECIMAL', '1.5', '2.0', '3.0'),
      ],
      ['shown_short.xlsx', sheetColumn(formatted(5e6, '"$"0.0,,"M"')), each('BIGINT', 5000000)],
      ['weights.xlsx', sheetColumn(formatted(5, '0.0 "kg"')), each('BIGINT', 5), /"v" are in kg/],
      ['invoices.xlsx', sheetColumn(formatted(7, '"INV-"0000')), each('VARCHAR', 'INV-0007')],
      ['two_currencies.csv', column('$1', '€2'), each('VARCHAR', '$1', '€2'), MIXED],
      ['millions.csv', column('$5M', '$12M'), each('BIGINT', 5, 12), /"v" are in \$M/],
      ['sizes.csv', column('$5M', '$300K', '$1B'), each('VARCHAR', '$5M', '$300K', '$1B'), MIXED],
      ['seats.csv', column('12B', '14B'), each('VARCHAR', '12B', '14B')],
      ['in_words.csv', column('5 million', '12 million'), each('BIGINT', 5, 12), /"v" are in million/],
      ['narrow_space.csv', column('Jan 15, 2024, 9:30\u202fAM'), each('TIMESTAMP', '2024-01-15 09:30:00')],
      ['spoken.csv', column('Sept 5, 2024 at 1:00 p.m.'), each('TIMESTAMP', '2024-09-05 13:00:00')],
      ['months.csv', column('Dec-23', 'Jan-24', 'Feb-24'), each('DATE', '2023-12-01', '2024-01-01', '2024-02-01')],
      ['days_or_years.csv', column('Jan-05', 'Jan-24'), each('VARCHAR', 'Jan-05', 'Jan-24'), /not in order of time/],
      [
        'months_and_more.csv',
        column('Jan-24', 'Feb-24', 'YTD'),
        each('VARCHAR', 'Jan-24', 'Feb-24', 'YTD'),
        /is not a date/,
      ],
      [
        'pacific.csv',
        column('Jan 15, 2024 9:30 AM PST', 'Jul 15, 2024 9:30 AM PDT'),
        each('TIMESTAMP WITH TIME ZONE', '2024-01-15 17:30:00+00', '2024-07-15 16:30:00+00'),
      ],
    ],
    (table) => `SELECT split_part(typeof(v), '(', 1), v FROM "${table}"`,
  );
});

describe('a column with an odd cell', () => {
  let rig;
  beforeAll(async () => {
    rig = await openRig(await dataFolder({ 'shoes.csv': lines('size,sold / 42,1 / 43,5 / 9,2 / M,4') }));
  });
  afterAll(() => rig.close());

  test.each([
    'SELECT max(size) FROM shoes',
    'SELECT avg(TRY_CAST(size AS INTEGER)) FROM shoes',
    "SELECT sum(sold) FROM shoes WHERE size > '42'",
    'SELECT * FROM shoes s ORDER BY s.size',
    'SELECT * FROM shoes ORDER BY 1',
    'SELECT size AS s, TRY_CAST(s AS INTEGER) FROM shoes',
    'WITH t AS (SELECT size AS s FROM shoes) SELECT min(s) FROM t',
  ])('gets a warning in %s', async (sql) => {
    expect((await answer(rig, sql)).warnings).toEqual([expect.stringMatching(/"size" is text, .* line 5/)]);
  });

  test.each([
    'SELECT * FROM shoes',
    'SELECT sum(sold) FROM shoes',
    "SELECT sum(sold) FROM shoes WHERE size = 'M'",
    'SELECT size, sum(sold) FROM shoes GROUP BY size ORDER BY 2 DESC',
    'SELECT count(DISTINCT size) FROM shoes',
  ])('gets none in %s', async (sql) => {
    expect((await answer(rig, sql)).warnings).toEqual([]);
  });
});

test('a timesheet adds up without its total', async () => {
  const hours = (count) => formatted(count / 24, '[h]:mm');
  const rows = [
    ['k', 'v'],
    ['a', hours(8.25)],
    ['b', hours(9.5)],
    ['c', hours(7.1)],
    ['Σ', hours(24.85)],
  ];
  const rig = await testRig(await dataFolder({ 'a.xlsx': workbook(rows) }));
  expect(await rig.rows('SELECT count(*), sum(epoch(v))::INTEGER FROM a')).toEqual([['3', '89460']]);
});

describe('data that is not imported', () => {
  test.each([
    ['series.json', '{"north":100,"south":200}'],
    ['unknown.json', '{"x":1,"y":{"z":2}}'],
    ['none.json', '[]'],
    ['west.ods', 'PK'],
    ['west.csv.gz', 'gz'],
    ['west.txt', 'k\tv\na\t1\nb\t2'],
  ])('%s is named in the answer', async (name, bytes) => {
    const rig = await testRig(await dataFolder({ 'a.csv': 'n\n1', [name]: bytes }));
    expect((await answer(rig, 'SELECT n FROM a')).warnings).toEqual([expect.stringContaining(`${name} was left out`)]);
  });

  test('each list of records in a JSON file is a table', async () => {
    const json = '{"count":1,"orders":[{"n":1}],"more":{"returns":[{"n":2}]}}';
    const rig = await testRig(await dataFolder({ 'a.json': json }));
    expect(await answer(rig, 'SELECT a.n, r.n FROM a, a_returns r')).toEqual({ rows: ['1|2'], warnings: [] });
  });

  test('a subfolder is named once it holds data, and notes never are', async () => {
    const folder = await dataFolder({
      'a.csv': 'n\n1',
      'README.txt': 'Sales, by region.\nAsk Ann, not Bob.',
      'package.json': '{"name":"x","scripts":{"a":"b"},"files":["a","b"]}',
      'logo.png': 'png',
    });
    mkdirSync(join(folder, '2023'));
    const rig = await testRig(folder);
    expect((await answer(rig, 'SELECT n FROM a')).warnings).toEqual([]);
    writeFileSync(join(folder, '2023', 'a.csv'), 'n\n2');
    expect((await answer(rig, 'SELECT n FROM a')).warnings).toEqual([
      expect.stringMatching(/^2023 was left out: Subfolders/),
    ]);
  });
});

describe("Excel's own hiding", () => {
  const STAFF = [
    ['team', 'rating', 'desks'],
    ['red', 'poor', 1],
    ['blue', 'fine', 2],
  ];

  test.each(['xlsx', 'xls'])('a hidden column of an .%s starts hidden, until an admin shows it', async (bookType) => {
    const cols = [{ wch: 9 }, { wch: 9, hidden: true }];
    const rig = await testRig(await dataFolder({ [`staff.${bookType}`]: workbook(STAFF, { cols, bookType }) }));
    expect(await rig.rows('SELECT * FROM staff LIMIT 1')).toEqual([['red', '1']]);
    expect(await rig.prompt('who is poor?')).not.toMatch(/rating|fine/);
    await rig.database.admin.show('staff.rating');
    expect(await rig.rows('SELECT rating FROM staff LIMIT 1')).toEqual([['poor']]);
  });

  test('so does a hidden sheet, and no answer names it', async () => {
    const book = utils.book_new(utils.aoa_to_sheet(STAFF), 'Staff');
    utils.book_append_sheet(
      book,
      utils.aoa_to_sheet([
        ['k', 'desks'],
        ['x', 7],
      ]),
      'Plan',
    );
    utils.book_append_sheet(
      book,
      utils.aoa_to_sheet([
        [1, 2],
        [3, 4],
      ]),
      'Scratch',
    );
    for (const name of ['Plan', 'Scratch']) utils.book_set_sheet_visibility(book, name, 1);
    const rig = await testRig(await dataFolder({ 'a.xlsx': write(book, { type: 'buffer', bookType: 'xlsx' }) }));
    expect(await answer(rig, 'SELECT sum(desks) FROM a')).toEqual({ rows: ['3'], warnings: [] });
    await expect(rig.rows('SELECT desks FROM a_plan')).rejects.toThrow();
    await rig.database.admin.show('a_plan');
    expect(await rig.rows('SELECT desks FROM a_plan')).toEqual([['7']]);
  });
});
