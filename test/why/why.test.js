import { describe, expect, test } from 'vitest';
import { columnsBehind } from '../../src/answer/answer-question.ts';
import { answerChecked } from '../../src/answer/run-sql.ts';
import { whyQuery } from '../../src/metrics/language/macro.ts';
import { changeChart, changeSummary } from '../../src/present/change.ts';
import { warningText } from '../../src/present/warnings.ts';
import { expired } from '../../src/store/outcome.ts';
import { booksOf, macro, SHOP, SHOP_FILE } from '../metrics/shop.js';
import { TODAY, testRig, texts, viewOf } from '../support/database.js';
import { ENGINES, engineRig } from '../support/engines.js';
import { sqliteFile } from '../support/scratch.js';
import { ORDERS_FILE, ordersSql, SHAPES } from './orders.js';

const inMarch = (plant) => (order, random) => (order.day >= '2025-03' ? plant(order, random) : order);
const segmentsOf = ({ change }) => change.drivers.map(({ conditions }) => conditions.map(({ value }) => value).sort());
const warningsOf = ({ warnings }) => warnings.map(warningText).join('\n');

async function open(sql, { engine, file = ORDERS_FILE } = {}) {
  const rig = await (engine ? engineRig(engine, sql) : testRig(sqliteFile(sql)));
  await booksOf(rig).metrics.import(file);
  const view = await viewOf(rig.database);
  return {
    view,
    why: (metric, before = '2025-01', after = '2025-03', date = TODAY.date) =>
      answerChecked({ view, today: { ...TODAY, date } }, { sql: whyQuery(metric, before, after) }),
    async valueIn(metric, start_time, end_time, where) {
      return Number(texts(await view.run(macro(metric, { start_time, end_time, where })))[0][0]);
    },
  };
}

describe.each(ENGINES)('on $name', (engine) => {
  test('a fall in one pair of segments is found, with the figures that the metric itself gives', async () => {
    const plant = inMarch((order) => (order.store === "o'west" && order.channel === 'web' ? [] : order));
    const { why, valueIn } = await open(ordersSql({ plant }), { engine });
    const outcome = await why('revenue');
    expect(segmentsOf(outcome)).toEqual([["o'west", 'web']]);
    const { whole, drivers, rest } = outcome.change;
    const where = ["{{ Dimension('store__region') }} = 'o''west'", "{{ Dimension('order__channel') }} = 'web'"];
    expect(whole.before).toBeCloseTo(await valueIn('revenue', '2025-01-01', '2025-01-31'), 6);
    expect(whole.after).toBeCloseTo(await valueIn('revenue', '2025-03-01', '2025-03-31'), 6);
    expect(drivers[0].before).toBeCloseTo(await valueIn('revenue', '2025-01-01', '2025-01-31', where), 6);
    expect(drivers[0].after).toBe(0);
    expect(drivers[0].contribution + rest.contribution).toBeCloseTo(whole.after - whole.before, 6);
    expect(warningsOf(outcome)).toBe('');
    expect((await why('return_rate')).change.whole.after).toBeCloseTo(
      await valueIn('return_rate', '2025-03-01', '2025-03-31'),
      6,
    );
  });

  test('balances, counts of different things and differences between tables keep their meaning', async () => {
    const { why } = await open(SHOP, { engine, file: SHOP_FILE });
    const wholeOf = async (metric) => (await why(metric, '2026-01', '2026-02')).change.whole;
    expect(await wholeOf('balance')).toEqual({ before: 20, after: 45, contribution: 25 });
    expect(await wholeOf('last_known_balance')).toEqual({ before: 25, after: 52, contribution: 27 });
    expect(await wholeOf('buyers')).toEqual({ before: 1, after: 1, contribution: 0 });
    expect(await wholeOf('net_revenue')).toEqual({ before: 25, after: 40, contribution: 15 });
    expect(await wholeOf('sales_per_buyer')).toEqual({ before: 2, after: 1, contribution: -1 });
  });
});

test.each(Object.keys(SHAPES))('nothing stands out in noise, 19 times in 20: %s', async (shape) => {
  const { why } = await open(ordersSql({ shape, days: 640 }));
  const months = Array.from({ length: 21 }, (_, at) => new Date(Date.UTC(2025, at)).toISOString().slice(0, 7));
  const found = [];
  for (const [at, month] of months.slice(1).entries())
    found.push(...segmentsOf(await why('revenue', months[at], month)).slice(0, 1));
  expect(found.length).toBeLessThanOrEqual(1);
});

test('growth that all segments share names none of them', async () => {
  const { why } = await open(ordersSql({ plant: inMarch((order) => ({ ...order, cents: order.cents * 2 })) }));
  const { change } = await why('revenue');
  expect(changeSummary(change)).toMatch(/^Revenue rose .* No segment stands out/);
  expect(changeChart(change)).toBeUndefined();
});

test('a small change is found in a table of daily totals', async () => {
  const plant = inMarch((order) =>
    order.store === 'south' ? { ...order, cents: Math.round(order.cents * 0.85) } : order,
  );
  const { why } = await open(ordersSql({ shape: 'one total a day', plant }));
  expect(segmentsOf(await why('revenue'))).toEqual([['south']]);
});

test('two segments that moved are both named, and the waterfall ends at the later figure', async () => {
  const plant = inMarch((order) =>
    order.product === 'rug' ? [] : order.product === 'bed' ? Array(4).fill(order) : order,
  );
  const outcome = await (await open(ordersSql({ plant }))).why('order_count');
  expect(segmentsOf(outcome)).toEqual([['bed'], ['rug']]);
  const { labels, series } = changeChart(outcome.change);
  expect(labels).toEqual(['January 2025', 'bed', 'rug', 'Everything else', 'March 2025']);
  expect(series[0].points.at(-2).value).toBe(outcome.change.whole.after);
});

test('rows without a value are a segment', async () => {
  const plant = inMarch((order) =>
    order.product === 'rug' ? [order, { ...order, channel: null }, { ...order, channel: null, product: 'bed' }] : order,
  );
  const { change } = await (await open(ordersSql({ plant }))).why('order_count');
  expect(changeSummary(change)).toContain('no order channel, which went from 0 to');
});

test('a change of rate is told from a change of mix', async () => {
  const dear = (order) => (order.channel === 'phone' ? { ...order, cents: order.cents * 3 } : order);
  const rate = await (await open(ordersSql({ plant: inMarch(dear) }))).why('order_value');
  expect(rate.change.drivers).toMatchObject([{ conditions: [{ value: 'phone' }], effect: 'rate' }]);

  const more = inMarch((order, random) =>
    order.channel !== 'phone' && random() < 0.3 ? { ...order, channel: 'phone' } : order,
  );
  const mix = await (await open(ordersSql({ plant: (order, random) => dear(more(order, random)) }))).why('order_value');
  expect(mix.change.drivers).toMatchObject([{ conditions: [{ value: 'phone' }], effect: 'mix' }]);
  expect(changeSummary(mix.change)).toContain('So this is mainly a change of mix.');
  const { drivers, rest, whole } = mix.change;
  expect(drivers[0].contribution + rest.contribution).toBeCloseTo(whole.after - whole.before, 6);
});

test('a segment that moved in both ways is named, and a steady one beside it is not', async () => {
  const plant = (order, random) => {
    const isLater = order.day >= '2025-03';
    const channel = random() < (isLater ? 0.17 : 0.1) ? 'phone' : random() < 0.5 ? 'web' : 'app';
    return {
      ...order,
      channel,
      cents: Math.round((channel === 'phone' ? (isLater ? 400 : 300) : 100) * (85 + random() * 30)),
    };
  };
  const { change } = await (await open(ordersSql({ plant }))).why('order_value');
  expect(change.drivers).toMatchObject([{ conditions: [{ value: 'phone' }], effect: 'both' }]);
});

test('where chance cannot be measured, the largest move is given as untested', async () => {
  const plant = inMarch((order) => ({ ...order, cents: order.store === 'south' ? 100 : order.cents }));
  const { change } = await (await open(ordersSql({ shape: 'one total a day', plant }))).why('cash');
  expect(changeSummary(change)).toMatch(/differs most from the rest is store region “south”.*too little data/);
});

test.each(['return_rate', 'kept_rate', 'kept_orders'])('a formula is taken apart: %s', async (metric) => {
  const plant = inMarch((order, random) => (order.store === 'east' ? { ...order, isReturned: random() < 0.8 } : order));
  const { why, valueIn } = await open(ordersSql({ plant }));
  const outcome = await why(metric);
  expect(outcome.change.whole.after).toBeCloseTo(await valueIn(metric, '2025-03-01', '2025-03-31'), 6);
  expect(segmentsOf(outcome)).toEqual([['east']]);
  expect(outcome.change.dimensions).not.toContain('order__is_returned');
});

describe('before segments are compared', () => {
  test('an unfinished period is compared with as many days', async () => {
    const { why, valueIn } = await open(ordersSql({ days: 70 }));
    const outcome = await why('order_count', '2025-02', '2025-03', '2025-03-11');
    expect(outcome.result.columns.slice(1, 3)).toEqual(['1–10 February 2025', '1–10 March 2025']);
    expect(outcome.change.whole.before).toBe(await valueIn('order_count', '2025-02-01', '2025-02-10'));
    expect(warningsOf(outcome)).toBe(
      'The later period is not over, so only the first 10 days of each period are compared.',
    );
  });

  test('so is one whose data stops', async () => {
    const outcome = await (await open(ordersSql({ days: 79 }))).why('order_count');
    expect(outcome.result.columns.slice(1, 3)).toEqual(['1–20 January 2025', '1–20 March 2025']);
    expect(warningsOf(outcome)).toContain('The data stops on 20 March 2025');
  });

  test.each([
    ['a count of different things', 'products', { days: 69 }, 'The data stops on 10 March 2025'],
    ['a balance', 'cash', { days: 69 }, 'The later figure is that of 10 March 2025.'],
    ['one missing weekday', 'revenue', { days: 89 }, 'The data stops on 30 March 2025'],
    ['a table of daily totals', 'revenue', { days: 88, shape: 'one total a day' }, 'The data stops on 29 March 2025'],
  ])('that holds for %s', async (_, metric, options, warning) => {
    expect(warningsOf(await (await open(ordersSql(options))).why(metric))).toContain(warning);
  });

  test.each([
    ['on the first of each month', ({ day }) => day.endsWith('-01')],
    ['on Mondays', ({ day }) => new Date(day).getUTCDay() === 1],
    ['on weekdays', ({ day }) => new Date(day).getUTCDay() % 6 !== 0],
  ])('rows that come only %s are not missing', async (_, isKept) => {
    const { why } = await open(ordersSql({ days: 190, plant: (order) => (isKept(order) ? Array(5).fill(order) : []) }));
    for (const month of [1, 2, 3, 4, 5])
      expect(warningsOf(await why('revenue', `2025-0${month}`, `2025-0${month + 1}`))).toBe('');
  });

  test('an input of a formula that has no rows in one period is doubted', async () => {
    const { why } = await open(SHOP, { file: SHOP_FILE });
    expect(warningsOf(await why('net_revenue', '2026-01', '2026-02'))).toContain('has no data for February 2026');
  });

  test('a segment whose data stops is said to', async () => {
    const plant = (order) => (order.channel === 'app' && order.day > '2025-03-06' ? [] : order);
    const outcome = await (await open(ordersSql({ plant }))).why('order_count');
    expect(warningsOf(outcome)).toContain('There is no data for order channel “app” after 6 March 2025.');
  });

  test('so is one that is gone from the very next period, but not one that only thins out', async () => {
    const warningsWith = async (isKept) => {
      const plant = inMarch((order) => (order.channel !== 'app' || isKept(order) ? order : []));
      return warningsOf(await (await open(ordersSql({ plant }))).why('order_count', '2025-02'));
    };
    expect(await warningsWith(() => false)).toContain('after 28 February 2025');
    expect(await warningsWith(({ cents, day }) => cents < 1300 && day < '2025-03-27')).toBe('');
  });

  test('data that starts late is doubted', async () => {
    const outcome = await (await open(ordersSql({ plant: (order) => (order.day < '2025-01-15' ? [] : order) }))).why(
      'revenue',
    );
    expect(warningsOf(outcome)).toContain('The earlier period has no data before 15 January 2025');
  });

  test('a shorter period is told by the day', async () => {
    const { why } = await open(ordersSql({ shape: 'one total a day' }));
    const { change } = await why('order_count', '2025-01', '2025-02');
    expect(changeSummary(change)).toContain(
      'fell 9.7%, from 124 in January 2025 to 112 in February 2025. The periods have 31 and 28 days, and per day it was unchanged.',
    );
  });
});

test('what cannot be compared gets its reason', async () => {
  const { why, view } = await open(ordersSql({ days: 40 }));
  for (const [given, reason] of [
    [['largest_order'], 'is not a sum, a count, an average or a ratio'],
    [['revenu'], 'The nearest are: revenue'],
    [['revenue', '2025-02', '2025-01'], '2025-02 must end before 2025-01 starts'],
    [['revenue', 'last month'], 'last month is not a period such as'],
    [['revenue', '2025-01', '2025-02-30'], 'is not a period such as'],
    [['revenue', '2024-Q4', '2025-Q1'], 'Revenue has no data from 1 October 2024'],
    [['revenue', '2025', '2031'], 'No whole day has passed yet'],
  ]) {
    expect((await why(...given)).message).toContain(reason);
  }
  const wrapped = `SELECT count(*) FROM (${whyQuery('revenue', '2025-01', '2025-02')}) AS t`;
  await expect(view.run(wrapped)).rejects.toThrow('why must stand alone');
});

test('an answer rests on the columns that it searched, and its figures expire with its rows', async () => {
  const { why, view } = await open(ordersSql());
  const outcome = await why('revenue');
  expect(columnsBehind(view, outcome)).toContainEqual(['stores', expect.arrayContaining(['region'])]);
  expect(JSON.stringify(expired(outcome))).not.toContain(String(outcome.change.whole.after));
});
