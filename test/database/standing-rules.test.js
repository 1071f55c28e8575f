import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { runSqlNow } from '../../src/app/query-now.ts';
import { grantOf } from '../../src/database/grant.ts';
import { warningText } from '../../src/present/warnings.ts';
import { otherReadings } from '../../src/store/outcome.ts';
import { booksOf, macro, plain, SHOP, SHOP_FILE, shopManifest } from '../metrics/shop.js';
import { openRig, testRig, texts, viewOf } from '../support/database.js';
import { ENGINES } from '../support/engines.js';
import { alterSqlite, sqliteFile } from '../support/scratch.js';

const NO_TESTS = { table: 'customers', condition: 'NOT is_test', passesOn: true };
const idsIn = async (rig, from) => plain(await rig.rows(`SELECT id FROM ${from} ORDER BY id`)).flat();
const answer = ({ database }, sql, only = null) =>
  runSqlNow(undefined, { database, grant: grantOf({ database: database.name, only }) }, sql, {});

describe.each(ENGINES)('a standing rule on $name', (engine) => {
  let made;
  let rig;
  let reply;
  beforeAll(async () => {
    made = await engine.create(SHOP);
    rig = await openRig(made.location);
    await booksOf(rig).metrics.import(`${SHOP_FILE}  all_sales: { table: sales, count: '*' }`);
    reply = await booksOf(rig).rules.add(NO_TESTS);
  });
  afterAll(async () => {
    await rig?.close();
    await made?.drop();
  });

  test('passes down the keys, and keeps rows whose key is NULL or matches nothing', async () => {
    expect(await idsIn(rig, 'customers')).toEqual([1, 2, 4]);
    expect(await idsIn(rig, 'sales')).toEqual([1, 2, 3, 4, 6, 7, 8]);
    expect(await idsIn(rig, 'items')).toEqual([1, 2, 4, 5]);
    expect(await idsIn(rig, 'reps')).toEqual([1, 2]);
  });

  test('says what each table loses when it is added', () => {
    expect(reply).toEqual(
      expect.arrayContaining(['customers loses 1 of 4 rows.', 'sales loses 1 of 8 rows.', 'items loses 1 of 5 rows.']),
    );
  });

  test.each([
    ['WITH customers AS (SELECT * FROM sales) SELECT count(*) FROM customers', 7],
    ['SELECT (SELECT max(cents) FROM sales)', 9900],
    ['SELECT count(*) FROM reps r LEFT JOIN customers c ON c.rep_id = r.id', 2],
    ['SELECT count(*) FROM (SELECT id FROM sales UNION ALL SELECT id FROM customers) AS both_kinds', 10],
    [
      'SELECT count(*) FROM (SELECT c.id, c.region FROM customers c JOIN sales s ON s.customer_id = c.id GROUP BY c.id, c.region) AS g',
      3,
    ],
    ['SELECT count(*) FROM sales s JOIN customers c ON c.id = s.customer_id WHERE c.is_test', 1],
  ])('%s', async (sql, count) => {
    expect(plain(await rig.rows(sql))).toEqual([[count]]);
  });

  test('does not reach inside a metric, but holds beside it', async () => {
    const sql = `SELECT all_sales, (SELECT count(*) FROM sales) FROM (${macro('all_sales')}) AS m`;
    expect(plain(await rig.rows(sql))).toEqual([[8, 7]]);
  });

  test('holds with a time zone, a hidden column and a limit on tables', async () => {
    await rig.database.admin.setTimeZone('Asia/Tokyo');
    await rig.database.admin.hide('customers.is_test');
    const view = await viewOf(rig.database, ['sales']);
    expect(texts(await view.run('SELECT count(*) FROM sales WHERE sold_on < CURRENT_DATE OR TRUE'))).toEqual([['7']]);
    expect(
      plain(await rig.rows('SELECT count(*) FROM refunds r, customers c WHERE r.refunded_at IS NOT NULL')),
    ).toEqual([[6]]);
  });
});

describe('lifting', () => {
  let rig;
  beforeAll(async () => {
    rig = await openRig(
      sqliteFile('CREATE TABLE t (id, is_test BOOLEAN, status TEXT, deleted_at TEXT, email TEXT, amount INT);'),
    );
  });
  afterAll(() => rig.close());

  const cases = {
    'NOT is_test': {
      lifts: [
        'WHERE is_test',
        'WHERE is_test = TRUE',
        'WHERE is_test = 1 AND id > 3',
        'WHERE is_test IS TRUE',
        'WHERE is_test <> 0',
        'WHERE is_test IN (0, 1)',
        'WHERE is_test OR NOT is_test',
        'WHERE id IN (SELECT id FROM t WHERE is_test)',
      ],
      keeps: [
        '',
        'WHERE NOT is_test',
        'WHERE is_test = FALSE',
        'WHERE is_test IS NOT TRUE',
        'WHERE is_test IS NOT NULL',
        'WHERE NOT coalesce(is_test, FALSE)',
        'WHERE is_test IS NULL OR NOT is_test',
        'GROUP BY is_test',
        'ORDER BY is_test',
        'WHERE NOT (is_test OR id = 2)',
        'WHERE id NOT IN (SELECT id FROM t WHERE is_test)',
        'u WHERE NOT EXISTS (SELECT 1 FROM t WHERE t.id = u.id AND is_test)',
      ],
    },
    "status <> 'void'": {
      lifts: ["WHERE status = 'void'", "WHERE status IN ('paid', 'void')", "WHERE lower(status) = 'void'"],
      keeps: [
        "WHERE status = 'paid'",
        "WHERE status <> 'paid'",
        "WHERE status NOT IN ('open', 'void')",
        "WHERE status LIKE '%id'",
      ],
    },
    'deleted_at IS NULL': {
      lifts: [
        'WHERE deleted_at IS NOT NULL',
        "WHERE deleted_at >= '2026-01-01'",
        "WHERE date(deleted_at) BETWEEN '2026-01-01' AND '2026-02-01'",
      ],
      keeps: ['WHERE deleted_at IS NULL', 'ORDER BY deleted_at'],
    },
    "email NOT LIKE '%@example.test' AND amount >= 0": {
      lifts: [
        "WHERE email LIKE '%@example.test'",
        "WHERE email = 'a@example.test'",
        'WHERE amount < 0',
        'WHERE amount = -5',
      ],
      keeps: ["WHERE email LIKE 'a%'", 'WHERE amount < 10', 'WHERE amount > 10', 'WHERE amount <> 3'],
    },
  };
  const liftedBy = async (condition, sql) => {
    const view = await booksOf(rig).editor.view({ rules: [{ table: 't', condition, columns: [], passesOn: true }] });
    return view.rules.liftedBy(sql).length === 1;
  };

  test.each(Object.entries(cases))(
    '%s is lifted only by asking for the rows that it leaves out',
    async (condition, { lifts, keeps }) => {
      const found = [];
      for (const clause of [...lifts, ...keeps])
        if (await liftedBy(condition, `SELECT count(*) FROM t ${clause}`)) found.push(clause);
      expect(found).toEqual(lifts);
    },
  );

  test.each([
    ['NOT is_test', 'SELECT sum(CASE WHEN is_test THEN 1 ELSE 0 END) FROM t', true],
    ['NOT is_test', 'SELECT count(*) FILTER (WHERE is_test) FROM t', true],
    ['NOT is_test', 'WITH x AS (SELECT is_test AS flag FROM t) SELECT count(*) FROM x WHERE flag', true],
    ['NOT is_test', 'SELECT id, is_test FROM t', false],
    ['NOT is_test', "SELECT 'without rule 000000' FROM t", false],
    ['NOT is_test', "SELECT id, CASE WHEN is_test THEN 'yes' ELSE 'no' END FROM t", false],
    ['NOT is_test', 'SELECT sum(CASE WHEN is_test THEN 0 ELSE amount END) FROM t', false],
    ['NOT is_test', 'SELECT sum(CAST(is_test AS INT)) FROM t', true],
    ['NOT is_test', 'SELECT count(*) FROM t a LEFT JOIN t b ON b.id = a.id AND b.is_test WHERE b.id IS NULL', false],
    ['amount > 400', 'SELECT sum(amount), avg(amount), max(amount) FROM t', false],
    ['amount > 400', 'SELECT count(*) FROM t WHERE abs(amount) % 2 = 1', false],
    ['deleted_at IS NULL', "SELECT count(*) FROM t WHERE strftime('%Y', deleted_at) = '2026'", true],
    ['deleted_at IS NULL', "SELECT count(*) FROM t WHERE deleted_at >= date('now', '-90 days')", true],
    ['deleted_at IS NULL', "SELECT count(*) FROM t WHERE coalesce(deleted_at, '9999') > date('now')", false],
    ['deleted_at IS NULL', 'SELECT max(deleted_at) FROM t', true],
    ["status <> 'void'", 'SELECT count(DISTINCT status) FROM t', false],
  ])('%s with %s: %s', async (condition, sql, isLifted) => {
    expect(await liftedBy(condition, sql)).toBe(isLifted);
  });
});

async function ruledShop(more = '', rule = NO_TESTS) {
  const location = sqliteFile(SHOP + more);
  const rig = await testRig(location);
  await booksOf(rig).rules.link('sales.customer_id', 'customers.id');
  await booksOf(rig).rules.add(rule);
  return { ...rig, location };
}

test('an answer names its rule, and offers the same query without it', async () => {
  const rig = await ruledShop();
  const ruled = await answer(rig, 'SELECT count(*) FROM items');
  expect(ruled.sources.rules).toMatchObject([{ name: 'customers: NOT is_test', isLifted: false }]);
  const [reading] = otherReadings(ruled);
  const without = await answer(rig, reading.sql);
  expect([texts(ruled.result), texts(without.result)]).toEqual([[['4']], [['5']]]);
  expect(without.sources.rules).toMatchObject([{ isLifted: true }]);
  expect((await answer(rig, 'SELECT count(*) FROM reps')).sources.rules).toEqual([]);
});

test('a rule on hidden data is neither named nor lifted', async () => {
  const rig = await ruledShop();
  const [{ sql }] = otherReadings(await answer(rig, 'SELECT count(*) FROM sales'));
  await rig.database.admin.hide('customers.is_test');
  const outcome = await answer(rig, sql);
  expect(texts(outcome.result)).toEqual([['7']]);
  expect(JSON.stringify(outcome) + (await rig.prompt())).not.toContain('is_test');
  expect(otherReadings(outcome)).toEqual([]);
});

test('a rule for its own table leaves the others alone', async () => {
  const rig = await ruledShop('', { table: 'customers', condition: 'deleted_on IS NULL', passesOn: false });
  expect([await idsIn(rig, 'customers'), (await idsIn(rig, 'sales')).length]).toEqual([[1, 3, 4], 8]);
});

test("a rule follows dbt's entities, and no guess from a column's name", async () => {
  const rig = await testRig(sqliteFile(SHOP));
  await booksOf(rig).rules.add(NO_TESTS);
  expect(await idsIn(rig, 'sales')).toHaveLength(8);
  await booksOf(rig).metrics.import(JSON.stringify(shopManifest()));
  expect(await idsIn(rig, 'sales')).toHaveLength(7);
});

test('a rule follows neither a self-reference nor a cycle', async () => {
  const rig = await testRig(
    sqliteFile(`CREATE TABLE teams (id INTEGER PRIMARY KEY, parent_id REFERENCES teams (id), lead_id REFERENCES staff (id), is_test);
      CREATE TABLE staff (id INTEGER PRIMARY KEY, team_id REFERENCES teams (id));
      PRAGMA foreign_keys = OFF;
      INSERT INTO teams VALUES (1, NULL, NULL, 1), (2, 1, 1, 0); INSERT INTO staff VALUES (1, 1), (2, 2);`),
  );
  await booksOf(rig).rules.add({ ...NO_TESTS, table: 'teams' });
  expect([await idsIn(rig, 'teams'), await idsIn(rig, 'staff')]).toEqual([[2], [2]]);
});

test('an answer says so where a rule cannot reach a view, or has lost its column', async () => {
  const rig =
    await ruledShop(`CREATE VIEW takings AS SELECT cents, is_test FROM sales JOIN customers ON customers.id = customer_id;
    CREATE VIEW real_customers AS SELECT id FROM customers WHERE NOT is_test;`);
  const warningsOn = async (sql) => (await answer(rig, sql)).warnings.map(warningText).join();
  expect(await warningsOn('SELECT * FROM takings')).toMatch(/takings is made from data that a standing rule filters/);
  expect(await warningsOn('SELECT * FROM real_customers')).toBe('');
  alterSqlite(rig.location, 'ALTER TABLE sales RENAME COLUMN customer_id TO buyer_id');
  expect([await warningsOn('SELECT count(*) FROM items'), await warningsOn('SELECT count(*) FROM customers')]).toEqual([
    expect.stringMatching(/could not be applied/),
    '',
  ]);
  alterSqlite(rig.location, 'ALTER TABLE customers RENAME COLUMN is_test TO is_demo');
  expect(await warningsOn('SELECT count(*) FROM sales')).toMatch(/could not be applied/);
  expect(await booksOf(rig).rules.list()).toEqual([expect.stringContaining('NOT APPLIED')]);
});

test.each([
  ['customers', 'NOT is_tset', /no such column: is_tset/],
  ['customers', 'is_test) OR (1 = 1', /bracket or quote without its partner/],
  ['customers', 'is_test; DROP TABLE sales', /semicolon/],
  ['customers', '1 = 0', /names no column/],
  ['customers', 'count(id) > 1', /cannot be used on customers/],
  ['customers.is_test', 'NOT is_test', /is a column/],
  ['clients', 'NOT is_test', /no table or column clients/],
])('the rule %s: %s is refused, and not saved', async (table, condition, message) => {
  const { rules } = booksOf(await testRig(sqliteFile(SHOP)));
  await expect(rules.add({ table, condition, passesOn: true })).rejects.toThrow(message);
  expect(await rules.list()).toEqual([]);
});

test('conditions on different columns become separate rules, each lifted by itself', async () => {
  const rig = await ruledShop("UPDATE customers SET deleted_on = '2026-05-01' WHERE is_test;", {
    ...NO_TESTS,
    condition: 'NOT is_test AND deleted_on IS NULL',
  });
  expect(await idsIn(rig, 'customers')).toEqual([1, 4]);
  expect(await idsIn(rig, 'customers WHERE deleted_on IS NOT NULL')).toEqual([2]);
});

test('a rule whose subquery has lost its table is set aside with a warning, and names no table', async () => {
  const rig = await ruledShop('', {
    ...NO_TESTS,
    table: 'sales',
    condition: 'customer_id NOT IN (SELECT customer_id FROM balances)',
  });
  alterSqlite(rig.location, 'ALTER TABLE balances RENAME TO holdings');
  const outcome = await answer(rig, 'SELECT count(*) FROM sales', ['sales']);
  expect(outcome).toMatchObject({ status: 'answered', warnings: [{ kind: 'rule-broken' }] });
});

test("a query cannot pass for a metric's, to escape a rule", async () => {
  const outcome = await answer(await ruledShop(), 'SELECT count(*) FROM customers AS askrows_metric');
  expect(outcome.message).toContain("kept for askrows' own use");
});
