import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { checkAnswer } from '../../src/answer/checks/check-answer.ts';
import { QueryError } from '../../src/sql/query-error.ts';
import { openRig, TODAY, texts, viewOf } from '../support/database.js';
import { ENGINES } from '../support/engines.js';

const days = Array.from({ length: 60 }, (_, day) => new Date(Date.UTC(2025, 9, 17 + day)).toISOString().slice(0, 10));
const SHOP = `
  CREATE TABLE customer (id INTEGER PRIMARY KEY, name VARCHAR(20), city VARCHAR(20), email VARCHAR(30), seats VARCHAR(5));
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, total INTEGER, FOREIGN KEY (customer_id) REFERENCES customer (id));
  CREATE TABLE line (order_id INTEGER, quantity INTEGER, FOREIGN KEY (order_id) REFERENCES orders (id));
  CREATE TABLE sale (sold DATE, amount INTEGER);
  INSERT INTO customer VALUES (1, 'Ann', ' Zürich', 'ann@example.com', '9'), (2, 'Bob', 'Oslo', NULL, '10'), (3, 'Cy', 'Oslo', NULL, '200');
  INSERT INTO orders VALUES (1, 1, 10), (2, 1, 10), (3, 2, 5), (4, NULL, 2);
  INSERT INTO line VALUES (1, 1), (1, 2), (3, 4);
  INSERT INTO sale VALUES ${days.map((day) => `('${day}', 1)`).join()};`;
const LINES = 'FROM orders o JOIN line l ON l.order_id = o.id';
const sales = (where) => `SELECT sum(amount) FROM sale WHERE ${where}`;

describe.each(ENGINES)('checks on $name', (engine) => {
  let made;
  let rig;
  beforeAll(async () => {
    made = await engine.create(SHOP);
    rig = await openRig(made.location);
  });
  afterAll(async () => {
    await rig?.close();
    await made?.drop();
  });

  async function check(sql, { view: changes, ...more } = {}) {
    const view = await viewOf(rig.database);
    const result = await view.run(sql);
    return checkAnswer({ view: { ...view, ...changes }, sql, result, today: TODAY, budgetMs: 60_000, ...more });
  }
  const kinds = async (sql, more) => (await check(sql, more)).map(({ kind }) => kind);
  const fixedRows = async (sql) => texts(await rig.run((await check(sql))[0].fixedSql));

  test.each([
    ['multiplied-rows', `SELECT sum(o.total) ${LINES}`],
    ['multiplied-rows', `WITH t AS (SELECT avg(total) AS a ${LINES}) SELECT a FROM t`],
    ['multiplied-rows', `SELECT sum(l.quantity) ${LINES} JOIN orders p ON p.customer_id = o.customer_id`],
    ['missing-value', "SELECT name FROM customer WHERE city IN ('Oslo', 'Paris')"],
    ['missing-value', "SELECT name FROM customer WHERE city <> 'Paris'"],
    ['missing-value', "SELECT 'all', count(*) FROM customer WHERE city = 'Paris'"],
    ['missing-value', 'SELECT total FROM orders WHERE id = 99'],
    ['cut-tie', 'SELECT id, total AS t FROM orders ORDER BY t DESC LIMIT 1'],
    ['outer-column', 'SELECT id FROM orders WHERE id IN (SELECT id FROM line WHERE quantity > 3)'],
    [
      'outer-column',
      "SELECT total FROM orders WHERE customer_id = (SELECT customer_id FROM customer WHERE name = 'Bob')",
    ],
    [
      'outer-column',
      'WITH b AS (SELECT id FROM customer) SELECT id FROM orders WHERE customer_id IN (SELECT customer_id FROM b)',
    ],
    ['outer-column', 'SELECT id FROM orders o WHERE EXISTS (SELECT 1 FROM customer WHERE customer_id = o.customer_id)'],
    ['summed-key', 'SELECT sum(customer_id) FROM orders'],
    ['unrelated-join', 'SELECT c.name FROM customer c JOIN orders o ON o.id = c.id'],
    ['unrelated-join', 'SELECT c.name FROM customer c, line l WHERE l.order_id = c.id'],
    ['numbers-as-text', 'SELECT name FROM customer ORDER BY seats DESC LIMIT 1'],
    ['numbers-as-text', 'SELECT max(seats) FROM customer'],
    ['uncovered-period', sales("sold >= '2026-12-01' AND sold < '2027-01-01'")],
    ['partial-period', sales("sold BETWEEN '2025-12-01' AND '2025-12-31'")],
    ['partial-period', sales("sold >= '2025-10-01' AND sold < '2025-11-01'")],
  ])('finds %s in %s', async (kind, sql) => {
    expect(await kinds(sql)).toEqual([kind]);
  });

  test.each(['id AS customer_id FROM customer', '* FROM orders', 'o.customer_id FROM orders o'])(
    'a CTE of %s has the column',
    async (cte) => {
      const sql = `WITH b AS (SELECT ${cte}) SELECT id FROM orders WHERE customer_id IN (SELECT customer_id FROM b)`;
      expect(await kinds(sql)).toEqual([]);
    },
  );

  test('a key with no rows is not taken for a name that is the same number', async () => {
    const doubts = await check("SELECT sum(total) FROM orders WHERE customer_id = '9'");
    expect(doubts.map(({ kind, fixedSql }) => [kind, fixedSql])).toEqual([['missing-value', undefined]]);
  });

  const LOS_ANGELES = { date: '2020-01-01', timeZone: 'America/Los_Angeles' };

  test('the clock is not doubted, since it follows the reporting zone', async () => {
    expect(await kinds(sales('sold < CURRENT_DATE'), { today: LOS_ANGELES })).toEqual([]);
    expect(await kinds(sales('sold < CURRENT_TIMESTAMP'), { today: LOS_ANGELES })).toEqual([]);
  });

  test.skipIf(engine.name === 'SQLite')("UTC's date is doubted while the reporting zone has another", async () => {
    const inUtc = sales(`sold < ${engine.name === 'MySQL' ? 'UTC_DATE()' : "(now() AT TIME ZONE 'UTC')::date"}`);
    expect(await kinds(inUtc, { today: LOS_ANGELES })).toEqual(['utc-date']);
    expect(await kinds(inUtc, { today: { ...LOS_ANGELES, timeZone: 'UTC' } })).toEqual([]);
  });

  test.each([
    `SELECT sum(l.quantity), count(*), sum(l.quantity * o.total), count(DISTINCT o.id) ${LINES}`,
    `SELECT sum(o.total) ${LINES} WHERE l.quantity > 1`,
    `SELECT o.id, count(o.id) ${LINES} GROUP BY o.id`,
    `SELECT l.quantity, sum(o.total) ${LINES} GROUP BY l.quantity`,
    'SELECT id FROM orders ORDER BY total DESC LIMIT 2',
    'SELECT total / 10 * 10 FROM orders',
    'SELECT id FROM orders WHERE total / 10 = 0',
    'SELECT total / 5 FROM orders WHERE id < 4',
    'SELECT id FROM orders WHERE id NOT IN (SELECT order_id FROM line)',
    "SELECT name FROM customer WHERE city <> '' ORDER BY city",
    sales("sold >= '2025-11-01' AND sold < '2025-12-01'"),
    sales("sold BETWEEN '2025-10-15' AND '2025-12-18'"),
    sales("sold >= '2020-01-01'"),
  ])('has no doubt about %s', async (sql) => {
    expect(await kinds(sql)).toEqual([]);
  });

  test('a period that is not over is covered if the data is up to date', async () => {
    const today = { date: '2025-12-16', timeZone: 'UTC' };
    expect(await kinds(sales("sold BETWEEN '2025-12-01' AND '2025-12-31'"), { today })).toEqual([]);
  });

  test('an empty period names its dates, and gives the model nothing to retry with', async () => {
    const month = {
      SQLite: "strftime('%Y-%m', sold) = strftime('%Y-%m', '2027-01-01', '-1 month')",
      MySQL: 'year(sold) = 2026 AND month(sold) = 12',
    }[engine.name];
    const where = month ?? "date_trunc('month', sold) = DATE '2027-01-01' - INTERVAL '1 month'";
    const warning = 'There is no data from 2026-12-01 to 2026-12-31: sold in sale runs from 2025-10-17 to 2025-12-15.';
    expect(await check(sales(where))).toEqual([{ kind: 'uncovered-period', warning }]);
  });

  test('fixes case, accents and padding', async () => {
    expect(await fixedRows("SELECT name FROM customer WHERE city = 'zurich'")).toEqual([['Ann']]);
  });

  // PostgreSQL and DuckDB refuse to compare a number with a name.
  test.runIf(/SQLite|MySQL/.test(engine.name))('looks up a name that is compared with its key', async () => {
    expect(await fixedRows("SELECT sum(total) FROM orders WHERE customer_id = 'Ann'")).toEqual([['20']]);
  });

  test('says which column has a value', async () => {
    const [{ advice }] = await check("SELECT id FROM customer WHERE name = 'Oslo'");
    expect(advice).toContain('That value is in customer.city');
  });

  test('keeps stored values from a model that may not see them', async () => {
    const unshared = await check("SELECT name FROM customer WHERE city = 'zurich'", { view: { sharing: 'schema' } });
    const personal = await check("SELECT name FROM customer WHERE email = ' ANN@example.com'");
    for (const doubts of [unshared, personal]) {
      expect(doubts).toHaveLength(1);
      expect(JSON.stringify(doubts)).not.toMatch(/Zürich|Oslo|ann@/);
    }
  });

  test.each([
    'SELECT customer_id FROM orders',
    'SELECT customer_id FROM orders WHERE total > 5 OR total < 6',
    'SELECT customer_id FROM orders UNION SELECT 1',
    '1, 2, NULL',
  ])('fixes NOT IN (%s)', async (list) => {
    expect(await fixedRows(`SELECT name FROM customer WHERE id NOT IN (${list})`)).toEqual([['Cy']]);
  });

  test.runIf(['SQLite', 'PostgreSQL'].includes(engine.name))('makes every sure fix at once', async () => {
    const [[average]] = await fixedRows("SELECT sum(length(name)) / count(*) FROM customer WHERE city = 'Oslo'");
    expect(Number(average)).toBe(2.5);
    const [[half]] = await fixedRows(
      "SELECT length(name) / 2 FROM customer WHERE city = 'zurich' OR id = 2 ORDER BY id",
    );
    expect(Number(half)).toBe(1.5);
  });

  test.runIf(engine.name === 'SQLite')('doubts an ungrouped column only where it varies', async () => {
    expect(await kinds('SELECT name, count(*) FROM customer GROUP BY city')).toEqual(['loose-column']);
    expect(await kinds('SELECT city, count(*) FROM customer GROUP BY name')).toEqual([]);
    expect(await kinds('SELECT name, max(id) FROM customer')).toEqual([]);
  });

  test.runIf(engine.name === 'MySQL')('takes WITH ROLLUP and DESC for no part of a grouped column', async () => {
    for (const ending of ['city WITH ROLLUP', '1 WITH ROLLUP', 'city DESC WITH ROLLUP']) {
      expect(await kinds(`SELECT city, count(*) FROM customer GROUP BY ${ending}`), ending).toEqual([]);
    }
    expect(await kinds('SELECT name, count(*) FROM customer GROUP BY city WITH ROLLUP')).toEqual(['loose-column']);
  });

  test('a plain query costs no other', async () => {
    const asked = [];
    const view = { run: async (sql) => asked.push(sql) };
    await check(`SELECT sum(l.quantity) ${LINES} WHERE o.total = 10`, { view });
    await check("SELECT name FROM customer WHERE city = 'Oslo' ORDER BY name", { view });
    expect(asked).toEqual([]);
  });

  test('says what there was no time for, and rejects only when aborted', async () => {
    const sql = `SELECT sum(o.total) ${LINES}`;
    expect(await check(sql, { budgetMs: 0 })).toEqual([
      {
        kind: 'unchecked',
        warning: 'Not every check could be finished, so this may hide rows that are counted twice.',
      },
    ]);
    expect(await kinds('SELECT count(*) FROM orders', { budgetMs: 0 })).toEqual([]);
    await expect(check(sql, { signal: AbortSignal.abort(new Error('stopped')) })).rejects.toThrow('stopped');
  });

  test.each([
    ['runs out of time', new QueryError('timeout', 'Too slow'), ['unchecked'], 0],
    ['finds the database away', new QueryError('unavailable', 'Away'), ['unchecked'], 0],
    ['crashes', new TypeError('A bug'), ['unchecked'], 1],
    ['is rejected as making no sense', new QueryError('invalid', 'No such column'), [], 0],
  ])('a probe that %s', async (_, error, expected, logged) => {
    const log = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    const view = { run: () => Promise.reject(error) };
    expect(await kinds(`SELECT sum(o.total) ${LINES}`, { view })).toEqual(expected);
    expect(log).toHaveBeenCalledTimes(logged);
  });
});
