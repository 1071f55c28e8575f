import { describe, expect, test } from 'vitest';
import { columnsBehind } from '../../src/answer/answer-question.ts';
import { explainAnswer } from '../../src/answer/explain/explain-answer.ts';
import { answerChecked, runAndCheck, runSql } from '../../src/answer/run-sql.ts';
import { leftOutSentence } from '../../src/answer/why/report.ts';
import { isTiedToItsDay } from '../../src/knowledge/examples/dates.ts';
import { whyQuery } from '../../src/metrics/language/macro.ts';
import { warningText } from '../../src/present/warnings.ts';
import { readReply } from '../../src/prompt/read-reply.ts';
import { trainableExample } from '../../src/training/trainable-example.ts';
import { booksOf } from '../metrics/shop.js';
import { answerIn, TODAY, testRig, viewOf } from '../support/database.js';
import { ENGINES, engineRig } from '../support/engines.js';
import { sqliteFile } from '../support/scratch.js';
import { makeOrders, ORDERS_FILE, ordersSql, SHAPES, seededRandom } from './orders.js';

const MARK = '-- why 2025-01 2025-03\n';
const DURING = "placed_on >= '2025-01-01' AND placed_on < '2025-04-01'";
const inMarch = (plant) => (order, random) => (order.day >= '2025-03' ? plant(order, random) : order);
const segmentsOf = ({ change }) => change.drivers.map(({ conditions }) => conditions.map(({ value }) => value).sort());
const warningsOf = ({ warnings }) => warnings.map(warningText).join('\n');
const sum = (orders) => orders.reduce((total, { cents }) => total + cents, 0);
const returned = (orders) => orders.filter(({ isReturned }) => isReturned);
const kept = (orders) => orders.filter(({ isReturned }) => !isReturned);
const isWestWeb = ({ store, channel }) => store === "o'west" && channel === 'web';
const FALL = { plant: inMarch((order) => (isWestWeb(order) ? [] : order)) };
const withoutKeys = (sql) => sql.replace(/, FOREIGN KEY.*\(id\)/, '').replaceAll(' PRIMARY KEY', '');

/** A figure of the made-up orders for January and March, worked out without SQL. */
function expectWhole(outcome, options, figure) {
  expect(outcome.message).toBeUndefined();
  const [before, after] = ['2025-01', '2025-03'].map((month) =>
    figure(makeOrders(options).filter(({ day }) => day.startsWith(month))),
  );
  expect(outcome.change.whole.before).toBeCloseTo(before, 5);
  expect(outcome.change.whole.after).toBeCloseTo(after, 5);
}

async function open(sql, engine) {
  const rig = await (engine ? engineRig(engine, sql) : testRig(sqliteFile(sql)));
  const why = async (query, { mark = MARK, question = 'Why did it fall 12% in March 2025?', today = TODAY } = {}) =>
    answerChecked({ view: await viewOf(rig.database), today, question }, { sql: mark + query });
  return { ...rig, why };
}

describe.each(ENGINES)('on $name', (engine) => {
  test('a fall is found through a key that the query does not join, however the query is written', async () => {
    const { why } = await open(ordersSql(FALL), engine);
    for (const query of [
      `SELECT SUM(cents) / 100 AS revenue FROM orders WHERE ${DURING}`,
      'SELECT ROUND(SUM(cents * 0.01), 2) FROM orders;',
      "SELECT SUM(o.cents) / 100.0 FROM stores s, orders o WHERE s.id = o.store_id AND o.placed_on BETWEEN '2025-03-01' AND '2025-03-31'",
      `WITH sold AS (SELECT cents * 0.01 AS total FROM orders WHERE ${DURING}) SELECT SUM(total) FROM sold`,
      'SELECT placed_on, channel, SUM(cents) * 0.01 FROM orders GROUP BY placed_on, channel ORDER BY 1',
      `WITH daily AS (SELECT placed_on, store_id, channel, SUM(cents) AS cents FROM orders GROUP BY 1, 2, 3)
       SELECT SUM(cents) * 0.01 FROM daily WHERE ${DURING}`,
    ]) {
      const outcome = await why(query);
      expectWhole(outcome, FALL, (orders) => sum(orders) / 100);
      expect(segmentsOf(outcome), query).toEqual([["o'west", 'web']]);
      const january = makeOrders(FALL).filter((order) => order.day < '2025-02' && isWestWeb(order));
      expect(outcome.change.drivers[0].before).toBeCloseTo(sum(january) / 100, 5);
      expect(warningsOf(outcome), query).toBe('');
    }
  });

  test('each kind of figure has its own value', async () => {
    const { why } = await open(ordersSql(), engine);
    const rate = (orders) => returned(orders).length / orders.length;
    const figures = {
      'COUNT(*)': (orders) => orders.length,
      'AVG(cents)': (orders) => sum(orders) / orders.length,
      'SUM(cents) / COUNT(DISTINCT id)': (orders) => sum(orders) / orders.length,
      'COUNT(DISTINCT store_id)': () => 4,
      '100 * SUM(is_returned) / NULLIF(COUNT(*), 0)': (orders) => 100 * rate(orders),
      'COUNT(CASE WHEN is_returned = 1 THEN 1 END) * 1.0 / COUNT(*) - 1': (orders) => rate(orders) - 1,
      'SUM(cents) - 2 * SUM(CASE WHEN is_returned = 1 THEN cents ELSE 0 END)': (orders) =>
        sum(orders) - 2 * sum(returned(orders)),
      ...(/postgres/i.test(engine.name) ? {} : { 'SUM(is_returned = 1) * 1.0 / COUNT(*)': rate }),
      ...(/mysql|maria/i.test(engine.name)
        ? {}
        : { 'AVG(cents) FILTER (WHERE is_returned = 0)': (orders) => sum(kept(orders)) / kept(orders).length }),
    };
    for (const [sql, figure] of Object.entries(figures)) {
      const outcome = await why(`SELECT ${sql} FROM orders WHERE ${DURING}`);
      expectWhole(outcome, {}, figure);
      expect([segmentsOf(outcome), warningsOf(outcome)], sql).toEqual([[], '']);
    }
  });

  test('a guessed link is used only if its key is unique', async () => {
    const sql = withoutKeys(ordersSql(FALL));
    const query = 'SELECT SUM(cents) FROM orders';
    expect(segmentsOf(await (await open(sql, engine)).why(query))).toEqual([["o'west", 'web']]);
    const outcome = await (await open(`${sql} INSERT INTO stores VALUES (0, 'old north');`, engine)).why(query);
    expectWhole(outcome, FALL, sum);
    expect(outcome.change.dimensions).not.toContain('store__region');
  });

  test('rows that a condition leaves out of the driver are counted, for a query and for a metric', async () => {
    const options = {
      plant: inMarch((order) => (order.store === 'east' ? { ...order, isReturned: order.cents < 4200 } : order)),
    };
    const rig = await open(ordersSql(options), engine);
    const [january, march] = ['2025-01', '2025-03'].map((month) => {
      const east = makeOrders(options).filter(({ day, store }) => day.startsWith(month) && store === 'east');
      return `${returned(east).length} of ${east.length}`;
    });
    await booksOf(rig).metrics.import(
      'metrics: { sales: { table: orders, sum: cents, where: is_returned = 0, time: placed_on } }',
    );
    for (const outcome of [
      await rig.why('SELECT SUM(cents) FROM orders WHERE is_returned = 0'),
      await rig.why(whyQuery('sales', '2025-01', '2025-03'), { mark: '' }),
    ]) {
      expect(leftOutSentence(outcome.change)).toContain(
        `order is returned “1”. In that segment, those were ${march} in March 2025, against ${january} in January 2025.`,
      );
    }
  });

  test('dimensions with too many combinations for one scan are all searched, in pairs too', async () => {
    const random = seededRandom(5);
    const rows = Array.from({ length: 24_000 }, (_, at) => ({
      day: `2025-0${at % 2 ? 1 : 3}-${String(1 + Math.floor(random() * 31)).padStart(2, '0')}`,
      kinds: Array.from({ length: 7 }, () => `k${Math.floor(random() * 6)}`),
    }));
    const isHit = ({ kinds }) => kinds[0] === 'k1' && kinds[6] === 'k2';
    const pagesOf = (row) => (row.day > '2025-03' && isHit(row) ? 5 : 1);
    const { why } = await open(
      `CREATE TABLE visits (day DATE, ${[...'abcdefg'].map((name) => `${name} VARCHAR(2)`)}, pages INTEGER);
       INSERT INTO visits VALUES ${rows.map((row) => `('${[row.day, ...row.kinds].join("','")}', ${pagesOf(row)})`)};`,
      engine,
    );
    const outcome = await why('SELECT SUM(pages) FROM visits');
    const hits = (month) => rows.filter((row) => row.day.startsWith(month) && isHit(row)).length;
    expect(segmentsOf(outcome)).toEqual([['k1', 'k2']]);
    expect(outcome.change.drivers[0]).toMatchObject({ before: hits('2025-01'), after: 5 * hits('2025-03') });
    expect(outcome.change.whole).toMatchObject({ before: 12_000, after: 12_000 + 4 * hits('2025-03') });
  });

  test('months that are kept as text are periods, and no column of months is a driver', async () => {
    const rows = ['01', '02', '03'].flatMap((month) =>
      ['a', 'b'].map((shop) => `('2025-${month}', ${Number(month)}, '${shop}', ${month * 10})`),
    );
    const { why } = await open(
      `CREATE TABLE totals (month VARCHAR(7), month_number INTEGER, shop VARCHAR(1), amount INTEGER);
       INSERT INTO totals VALUES ${rows.join()};`,
      engine,
    );
    const query = "SELECT SUM(amount) FROM totals WHERE month BETWEEN '2025-01' AND '2025-03'";
    expect((await why(query)).change).toMatchObject({ whole: { before: 20, after: 60 }, dimensions: ['total__shop'] });
    const early = await why(query, { today: { ...TODAY, date: '2025-03-11' } });
    expect(warningsOf(early)).toContain('parts of months cannot be compared');
  });
});

test.each(Object.keys(SHAPES))('nothing stands out in noise, 19 times in 20: %s', async (shape) => {
  const { why } = await open(ordersSql({ shape, days: 640, seed: 3 }));
  const month = (at) => new Date(Date.UTC(2025, at)).toISOString().slice(0, 7);
  let alarms = 0;
  for (let at = 0; at < 20; at += 1) {
    const { change } = await why('SELECT SUM(cents) FROM orders', { mark: `-- why ${month(at)} ${month(at + 1)}\n` });
    alarms += Number(change.drivers.length > 0);
  }
  expect(alarms).toBeLessThanOrEqual(1);
});

test('a condition that left out as much before is not mentioned', async () => {
  const { change } = await (await open(ordersSql(FALL))).why('SELECT SUM(cents) FROM orders WHERE is_returned = 0');
  expect(change.drivers).toHaveLength(1);
  expect(leftOutSentence(change)).toBeUndefined();
});

test('different things are divided only by what belongs to them', async () => {
  const { why } = await open(ordersSql());
  expect((await why('SELECT COUNT(DISTINCT store_id) FROM orders')).change.dimensions).toEqual(['store__region']);
  expect((await why('SELECT COUNT(DISTINCT product) FROM orders')).change.dimensions).toEqual([]);
});

test('what the query works out for each row is searched too', async () => {
  const plant = inMarch((order) => (order.cents > 4000 ? [] : order));
  const { why } = await open(ordersSql({ plant }));
  const band = "CASE WHEN cents > 4000 THEN 'large' WHEN cents > 2000 THEN 'medium' ELSE 'small' END AS band";
  for (const query of [
    `SELECT ${band}, COUNT(*) FROM orders GROUP BY 1`,
    `WITH banded AS (SELECT *, ${band} FROM orders) SELECT COUNT(*) FROM banded`,
  ]) {
    expect(segmentsOf(await why(query))).toEqual([['large']]);
  }
});

test('standing rules apply to the rows, unless the query goes without them', async () => {
  const rig = await open(ordersSql());
  const [{ id }] = await booksOf(rig).rules.add({ table: 'stores', condition: "region <> 'east'", passesOn: true });
  const query = 'SELECT SUM(cents) FROM orders';
  const ruled = await rig.why(query);
  expectWhole(ruled, {}, (orders) => sum(orders.filter(({ store }) => store !== 'east')));
  expect(ruled.sources).toMatchObject({ tables: ['orders', 'stores'], rules: [{ isLifted: false }] });
  const lifting = `-- without rule ${id ?? ruled.sources.rules[0].id}\n${query}`;
  expectWhole(await rig.why(lifting), {}, sum);
  expectWhole(await runSql(await viewOf(rig.database), MARK + lifting), {}, sum);
});

test('hidden and personal columns are not searched, and the answer rests on all that are', async () => {
  const rig = await open(
    `${ordersSql(FALL)} ALTER TABLE stores ADD email TEXT; UPDATE stores SET email = id || '@example.com';`,
  );
  const query = 'SELECT SUM(cents) FROM orders';
  const outcome = await rig.why(query);
  expect(outcome.change.dimensions).toEqual([
    'order__channel',
    'order__product',
    'store__region',
    'order__is_returned',
  ]);
  const columns = columnsBehind(await viewOf(rig.database), outcome);
  expect(columns).toContainEqual(['stores', ['id', 'region']]);
  expect(columns).toContainEqual(['orders', expect.arrayContaining(['channel', 'product', 'placed_on'])]);

  await booksOf(rig).metrics.import(ORDERS_FILE);
  const metric = await rig.why(whyQuery('revenue', '2025-01', '2025-03'), { mark: '' });
  expect(metric.change.dimensions).not.toContain('store__email');
  await rig.database.admin.hide('stores.region');
  expect(JSON.stringify(await rig.why(query))).not.toMatch(/region|o'west/);
  expect((await rig.why(`${query} JOIN stores s ON s.id = store_id WHERE s.region = 'east'`)).status).not.toBe(
    'answered',
  );
});

test('the checks still find a repeating join and a misspelt value, and their readings still ask why', async () => {
  const rig = await open(
    `${ordersSql()} CREATE TABLE parcels (id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders (id));
     INSERT INTO parcels (order_id) SELECT id FROM orders UNION ALL SELECT id FROM orders;`,
  );
  const context = { view: await viewOf(rig.database), today: TODAY, question: 'Why did sales fall?' };
  const check = (query) => runAndCheck(context, MARK + query);
  const { doubts } = await check('SELECT SUM(o.cents) FROM orders o JOIN parcels p ON p.order_id = o.id');
  expect(doubts.map(({ kind }) => kind)).toEqual(['multiplied-rows']);
  expectWhole(await rig.why(doubts[0].reading.sql, { mark: '' }), {}, sum);

  const misspelt = await check("SELECT SUM(cents) FROM orders WHERE channel IN ('app', 'Web')");
  expect(misspelt.doubts.map(({ kind }) => kind)).toEqual(['missing-value']);
});

test('a query that cannot be divided gets its reason', async () => {
  const { why } = await open(
    `${ordersSql()} ALTER TABLE stores ADD opened_on DATE; ALTER TABLE stores ADD closed_on DATE;`,
  );
  const byMonth = "SELECT date(placed_on, 'start of month') AS month, SUM(cents) AS cents FROM orders GROUP BY 1";
  for (const [query, reason, mark] of [
    ['SELECT MAX(cents) FROM orders', 'is not a sum, a count, an average or a ratio'],
    ['SELECT SUM(cents) * COUNT(*) FROM orders', 'is not a sum'],
    ['SELECT SUM(DISTINCT cents) FROM orders', 'is not a sum'],
    ['SELECT SUM(cents), COUNT(*) FROM orders', 'exactly one figure'],
    ['SELECT cents FROM orders', 'adds up, counts or averages'],
    ['SELECT channel, SUM(cents) FROM orders GROUP BY 1 HAVING COUNT(*) > 9', 'only some of the groups'],
    [
      "SELECT SUM(CASE WHEN placed_on >= '2025-03-01' THEN cents ELSE -cents END) FROM orders",
      'choose a period itself',
    ],
    ["SELECT SUM(cents) FROM orders WHERE placed_on > '2025-01-20'", 'not all of both periods'],
    ["SELECT SUM(cents) FROM (SELECT * FROM orders WHERE placed_on >= '2025-03-01') o", 'not all of both periods'],
    ['SELECT COUNT(*) FROM stores', 'stores.opened_on or stores.closed_on'],
    ['SELECT SUM(cent) FROM orders', 'cent'],
    ['SELECT SUM(cents) FROM orders AS askrows_metric', "askrows' own use"],
    ["SELECT SUM(cents) FROM orders WHERE channel = 'fax'", 'has no data'],
    ['SELECT SUM(cents) FROM orders', 'needs two periods', '-- why 2025-03\n'],
    [`SELECT SUM(cents) FROM (${byMonth}) m GROUP BY month`, 'whole months', '-- why 2025-01-01 2025-03-01\n'],
    [whyQuery('revenue', '2025-01', '2025-03'), 'why also takes a query', ''],
  ]) {
    expect((await why(query, { mark })).message, query).toContain(reason);
  }
  expect((await why('SELECT MAX(cents) FROM orders', { mark: '-- why not 2025\n' })).status).toBe('answered');
});

test('a date from another table is used with a warning', async () => {
  const { why } = await open(
    `${ordersSql()} CREATE TABLE lines (id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders (id), cents INTEGER);
     INSERT INTO lines SELECT id, id, cents FROM orders;`,
  );
  expect((await why('SELECT SUM(cents) FROM lines')).message).toContain('has no date');
  const query = 'SELECT SUM(l.cents) FROM lines l JOIN orders o ON o.id = l.order_id';
  expect(warningsOf(await why(query))).toContain("the periods go by each order's placed date");
  const limited = await why(`${query} WHERE ${DURING}`);
  expectWhole(limited, {}, sum);
  expect(warningsOf(limited)).toBe('');
});

test('a query gives the same answer with checks and without', async () => {
  const rig = await open(ordersSql(FALL));
  await booksOf(rig).metrics.import(ORDERS_FILE);
  const view = await viewOf(rig.database);
  for (const sql of [`${MARK}SELECT COUNT(*) FROM orders`, whyQuery('revenue', '2025-01', '2025-03')])
    expect((await runSql(view, sql)).result).toEqual((await rig.why(sql, { mark: '' })).result);
});

test('one model call answers a question, and the explanation says what is compared', async () => {
  const rig = await open(ordersSql(FALL));
  const prompts = [];
  const model = {
    name: 'stand-in',
    async complete({ messages }) {
      prompts.push(messages.at(-1).content);
      const text = `${MARK}SELECT SUM(cents) AS sales FROM orders WHERE is_returned = 0 AND ${DURING}`;
      return { text, usage: { calls: 1, inputTokens: 0, outputTokens: 0 } };
    },
  };
  const question = 'Why did sales fall from January to March 2025?';
  const outcome = await answerIn(
    { store: rig.store, prompter: rig.prompter, model, blending: { model } },
    rig.database,
    { question },
  );
  expect(prompts).toEqual([expect.stringContaining('-- why 2020-02 2020-03')]);
  expect(segmentsOf(outcome)).toEqual([["o'west", 'web']]);
  expect(outcome.explanation).toContain("in January 2025 and March 2025, going by each order's placed date");
  expect(explainAnswer(outcome.sql, await viewOf(rig.database), TODAY)).not.toContain('Covers');
});

test('only a hosted model gets the lesson, and only for a question that asks why', async () => {
  const location = sqliteFile(ordersSql({ days: 2 }));
  const [hosted, small] = [await testRig(location), await testRig(location, { isSmallModel: true })];
  for (const question of ['What drove the fall in sales?', 'Explain the drop in March', '¿Por qué bajaron las ventas?'])
    expect(await hosted.prompt(question)).toContain('-- why');
  for (const question of ['How many drivers are there?', 'Orders by return reason', 'Sales in Zürich'])
    expect(await hosted.prompt(question)).not.toContain('-- why');
  expect(await small.prompt('Why did sales fall?')).not.toContain('-- why');
});

test('the mark is kept with a reply, ties an example to its day, and is not trained on', async () => {
  const view = await viewOf((await open(ordersSql({ days: 2 }))).database);
  const { dialect } = view.schema;
  const sql = `${MARK}SELECT COUNT(*) FROM orders`;
  for (const reply of [sql, `\`\`\`sql\n${sql}\n\`\`\``, `Here it is:\n${sql}`])
    expect(readReply(reply, dialect).sql).toBe(sql);
  expect(isTiedToItsDay({ question: 'Why did orders fall?', sql }, dialect)).toBe(true);
  expect(isTiedToItsDay({ question: 'Why did orders fall from January to March 2025?', sql }, dialect)).toBe(false);
  expect(await trainableExample(view, { question: 'Why did orders fall?', sql })).toEqual({ reason: 'why' });
});

test.each(ENGINES)('periods are those of the reporting zone, on $name', async (engine) => {
  const type = /mysql|maria/i.test(engine.name) ? 'DATETIME' : 'TIMESTAMP';
  const rig = await open(
    `CREATE TABLE sales (sold_at ${type}, amount INTEGER);
     INSERT INTO sales VALUES ('2024-12-31 23:30:00', 1), ('2025-01-31 23:30:00', 20), ('2025-02-28 23:30:00', 300);`,
    engine,
  );
  await rig.database.admin.setTimeZone('Europe/Berlin --stored-in UTC');
  expect((await rig.why('SELECT SUM(amount) FROM sales')).change.whole).toMatchObject({ before: 1, after: 300 });
});
