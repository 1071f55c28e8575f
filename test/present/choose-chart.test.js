import { expect, test } from 'vitest';
import { altText } from '../../src/present/chart/chart.ts';
import { chooseChart } from '../../src/present/chart/choose-chart.ts';
import { nativeChart } from '../../src/slack/messages/native-chart.ts';
import { exact, table } from './table.js';

const counted = (name, labels) =>
  table(
    [name, 'orders'],
    labels.map((label, row) => [label, row + 1]),
  );
const valuesOf = ({ points }) => points.map((point) => point?.value ?? null);
const drawn = (chart) =>
  chart.labels.map((label, slot) => `${label}=${chart.series[0].points[slot]?.value ?? '?'}`).join();
const names = (count) => Array.from({ length: count }, (_, index) => `Shop ${index}`);
/** Rows from lines such as "a 1", parted by commas. */
const written = (header, rows) =>
  table(
    header.split(' '),
    rows
      .split(', ')
      .map((row) => row.split(' ').map((text) => (text === 'NULL' ? null : Number.isNaN(+text) ? text : +text))),
  );

test.each([
  ['month', ['2025-02', '2024-11', '2024-12'], 'Nov 2024=2,Dec 2024=3,Jan 2025=?,Feb 2025=1'],
  ['month', [202503, 202501, 202502], 'Jan 2025=2,Feb 2025=3,Mar 2025=1'],
  ['month', ['April 2025', 'February 2025', 'March 2025'], 'Feb 2025=2,Mar 2025=3,Apr 2025=1'],
  ['month', ['April    ', 'February ', 'January  '], 'Jan=3,Feb=2,Mar=?,Apr=1'],
  ['month', ['Nov', 'Dec', 'Jan'], 'Nov=1,Dec=2,Jan=3'],
  ['month', ['Feb', 'Mar', 'Apr', 'Jan'], 'Jan=4,Feb=1,Mar=2,Apr=3'],
  ['fiscal_month', [3, 1, 2], '1=2,2=3,3=1'],
  [
    'date_trunc',
    ['2025-01-01 00:00:00+08', '2025-03-01 00:00:00+08', '2025-04-01 00:00:00+08'],
    'Jan 2025=1,Feb 2025=?,Mar 2025=2,Apr 2025=3',
  ],
  ['closing', ['2025-01-31', '2025-02-28', '2025-03-31'], 'Jan 2025=1,Feb 2025=2,Mar 2025=3'],
  ['day', ['2024-03-01', '2024-02-28', '2024-02-27'], '27 Feb 2024=3,28 Feb 2024=2,29 Feb 2024=?,1 Mar 2024=1'],
  ['week', ['2025-01-06', '2025-01-13', '2025-01-27'], '6 Jan 2025=1,13 Jan 2025=2,20 Jan 2025=?,27 Jan 2025=3'],
  ['week', ['2025-01', '2025-02', '2024-52'], '2024-W52=3,2025-W01=1,2025-W02=2'],
  ['quarter', ['Q1 2025', 'Q3 2024', 'Q4 2024'], 'Q3 2024=2,Q4 2024=3,Q1 2025=1'],
  ['year', [2024, 2020, 2022], '2020=2,2021=?,2022=3,2023=?,2024=1'],
  ['census', [2000, 2010, 2020], '2000=1,2010=2,2020=3'],
  ['weekday', ['Friday', 'Monday', 'Wednesday', 'Tuesday'], 'Mon=2,Tue=4,Wed=3,Thu=?,Fri=1'],
  [
    'hour',
    ['2025-01-01 09:00', '2025-01-01 11:00', '2025-01-01 12:00'],
    '1 Jan 09:00=1,1 Jan 10:00=?,1 Jan 11:00=2,1 Jan 12:00=3',
  ],
  ['rating', [5, 4, 2], '2=3,3=?,4=2,5=1'],
  ['country', ['Peru', null, '', 'Chad'], 'Peru=1,(null)=2,(empty)=3,Chad=4'],
])('%s of %j is drawn as %s', (name, labels, expected) => {
  expect(drawn(chooseChart(counted(name, labels)))).toBe(expected);
});

test('a year beside a month is one period', () => {
  const chart = chooseChart(written('year month orders', '2025 1 7, 2024 12 6, 2024 11 5'));
  expect(drawn(chart)).toBe('Nov 2024=5,Dec 2024=6,Jan 2025=7');
});

test('period, category and value become series, in which NULL and a missing row are gaps', () => {
  const chart = chooseChart(written('plan year users', 'a 2023 1, b 2023 2, a 2024 NULL, b 2024 0, b 2025 5'));
  expect(chart.series.map((series) => [series.name, valuesOf(series)])).toEqual([
    ['a', [1, null, null]],
    ['b', [2, 0, 5]],
  ]);
  expect(nativeChart(chart)).toBeUndefined();
  expect(altText(chart)).toBe(
    'Bar chart. Users by year and plan, from 2023 to 2025. Some values are missing. a: highest 1 (2023), lowest 1 (2023). b: highest 5 (2025), lowest 0 (2024).',
  );
});

test('two years are compared within each category', () => {
  const chart = chooseChart(written('year shop sales', '2025 a 1, 2025 b 2, 2025 c 3, 2024 a 4, 2024 b 5, 2024 c 6'));
  expect(chart).toMatchObject({ kind: 'bars', labels: ['a', 'b', 'c'], series: [{ name: '2024' }, { name: '2025' }] });
});

test('an id beside a name is not plotted', () => {
  expect(chooseChart(written('id name sales', '1 a 4, 2 b 5, 3 c 6')).series.map(valuesOf)).toEqual([[4, 5, 6]]);
});

test.each(
  Object.entries({
    'a cut result': { ...counted('shop', names(5)), truncated: true },
    'two rows': counted('shop', names(2)),
    'too many categories': counted('shop', names(31)),
    'ids as labels': counted('customer_id', [1, 2, 3]),
    'text ids as labels': counted('order_id', ['A1', 'A2', 'A3']),
    'ids as values': written('name id', 'a 1, b 2, c 3'),
    'years as values': written('name founded', 'a 1990, b 1991, c 1993'),
    'a list of records': written('day order_id total', '2025-01-01 1 5, 2025-01-02 2 6, 2025-01-03 3 7'),
    'unlike scales': written('shop orders revenue', 'a 1 900, b 2 800, c 3 700'),
    'a count beside a percentage': written('shop orders pct', 'a 10 20, b 15 30, c 25 50'),
    'repeated labels': counted('shop', ['a', 'b', 'c', 'a']),
    'labels that are alike once shortened': counted(
      'shop',
      ['a', 'b', 'c'].map((end) => 'x'.repeat(60) + end),
    ),
    'first and last names': written('first last sales', 'a x 1, b y 2, c z 3'),
    'a total row': counted('shop', ['a', 'b', 'c', 'Total']),
    'a ROLLUP row': written('shop sales', 'a 1, b 2, c 3, NULL 6'),
    'a row with no date': counted('month', ['2025-01', '2025-02', '2025-03', null]),
    'scattered dates': counted('day', ['2025-01-05', '2025-06-02', '2025-03-09']),
    'ambiguous dates': counted('day', ['01/02/2025', '02/02/2025', '04/02/2025']),
    'equal values': written('shop sales', 'a 1, b 1, c 1'),
    'an infinite value': table(
      ['shop', 'sales'],
      [
        ['a', 1],
        ['b', 2],
        ['c', exact('Infinity')],
      ],
    ),
    'numbers alone': written('price weight', '1 2, 3 4, 5 7'),
  }),
)('there is no chart of %s', (_, result) => {
  expect(chooseChart(result)).toBeUndefined();
});

test("a chart within Slack's limits is Slack's own", () => {
  const data = [
    { label: 'a', value: 0.3 },
    { label: 'b', value: -2 },
    { label: 'c', value: 0 },
  ];
  expect(nativeChart(chooseChart(written('shop net_sales', 'a 0.30000000000000004, b -2, c 0')))).toEqual({
    type: 'data_visualization',
    title: 'Net sales by shop',
    chart: {
      type: 'bar',
      series: [{ name: 'net sales', data }],
      axis_config: { categories: ['a', 'b', 'c'], x_label: 'shop' },
    },
  });
  expect(nativeChart(chooseChart(counted('shop', [...names(19), 'x'.repeat(20)])))).toBeDefined();
});

test.each([[names(21)], [['a', 'b', 'x'.repeat(21)]], [['a', 'b', '<!channel>']]])(
  "Slack's own chart is not used for %j",
  (labels) => {
    expect(nativeChart(chooseChart(counted('shop', labels)))).toBeUndefined();
  },
);

test.each([
  ['2025-01 2025-02 2025-03', { categories: ['Jan', 'Feb', 'Mar'], x_label: 'month (2025)' }],
  ['2024-12 2025-01 2025-02', { categories: ['Dec 2024', 'Jan 2025', 'Feb 2025'], x_label: 'month' }],
])("Slack's own chart of %s names a shared year once", (months, axis) => {
  expect(nativeChart(chooseChart(counted('month', months.split(' ')))).chart.axis_config).toEqual(axis);
});
