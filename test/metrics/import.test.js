import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openRig, testRig, viewOf } from '../support/database.js';
import { alterSqlite, sqliteFile } from '../support/scratch.js';
import { booksOf, macro, plain, SHOP, SHOP_FILE, shopManifest } from './shop.js';

async function shopWith(text, more = '') {
  const location = sqliteFile(SHOP + more);
  const rig = await testRig(location);
  return { ...rig, ...booksOf(rig), location, reply: await booksOf(rig).metrics.import(text) };
}

describe('a query that cannot be answered rightly', () => {
  let rig;
  beforeAll(async () => {
    rig = await openRig(sqliteFile(SHOP));
    await booksOf(rig).metrics.import(JSON.stringify(shopManifest()));
    await booksOf(rig).metrics.import(SHOP_FILE);
  });
  afterAll(() => rig.close());

  test.each([
    [macro('revenu'), /no metric revenu here. The nearest are: revenue,/],
    [macro('revenue', { by: 'region' }), /by region. Use one of: customer__region,/],
    [macro('revenue', { by: 'item__kind' }), /cannot be grouped or filtered by item__kind/],
    [macro('revenue', { where: "{{ Dimension('item__kind') }} = 'a'" }), /cannot be grouped or filtered by item__kind/],
    [macro('net_revenue', { by: 'sale__status' }), /cannot be grouped or filtered by sale__status/],
    [macro('revenue', { by: 'metric_time__hour' }), /kept by day/],
    [macro('revenue', { by: 'customer__region__month' }), /not a time/],
    [macro('revenue', { where: "{{ Dimension('customer__rep__team') }} = 'desk'" }), /entity_path=\['customer'\]/],
    [macro('growth'), /must be grouped by one/],
    [macro('growth', { by: 'metric_time__week' }), /do not match week for week/],
    [macro('growth', { by: 'metric_time__day' }), /do not match day for day/],
    [macro('balance_gain', { by: 'metric_time__quarter' }), /cannot be read by quarter/],
    [macro('recent_buyers', { by: 'customer__region' }), /must be grouped by a period/],
    [macro('all_buyers', { start_time: '2026-02-01' }), /must be grouped by a period/],
    [
      macro('all_buyers', {
        by: 'metric_time',
        where: "{{ Dimension('metric_time') }} > '2026-02-01' OR {{ Entity('customer') }} = 1",
      }),
      /both time and something else/,
    ],
    [macro('revenue', { start_time: '2026-02-30' }), /start_time must be a date/],
    [macro('revenue', { start_time: "2026-02-01' OR '1" }), /start_time must be a date/],
    [macro('revenue', { start_time: '2026-03-01', end_time: '2026-02-01' }), /after end_time/],
    [macro('revenue', { where: '1 = 0) OR (1 = 1' }), /without its partner/],
    [macro('revenue', { where: "1 IN (SELECT load_extension('x'))" }), /load_extension is not available/],
    [macro('revenue', { where: `1 IN (${macro('revenue')})` }), /There is no semantic_layer.query/],
    [macro('revenue revenue'), /names revenue twice/],
    [macro('revenue', { order_by: ['buyers'] }), /order_by names buyers/],
    [macro('revenue', { grain: 'month' }), /takes metrics, .* and not grain/],
    ["SELECT * FROM {{ semantic_layer.query(metrics=['revenue') }}", /a comma or \] was expected at: \)/],
    ["SELECT * FROM {{ semantic_layer.query(metrics=['revenue'])", /}} was expected at the end/],
  ])('%s says why', async (sql, message) => {
    await expect(rig.run(sql)).rejects.toThrow(message);
  });

  test('braces in a string or a comment stay text', async () => {
    const text = macro('revenue').replaceAll('"', '');
    expect(await rig.rows(`SELECT '${text}' -- ${text}`)).toEqual([[text]]);
    const where = "{{ Dimension('customer__region') }} IN ('south', '}} {{ x', 'it''s') -- a comment";
    expect(plain(await rig.rows(macro('revenue', { where })))).toEqual([[40]]);
  });
});

test('what is not supported in a manifest is named, and the rest is imported', async () => {
  const manifest = shopManifest();
  const ownMetric = (name, agg, expr) => ({
    name,
    type: 'simple',
    type_params: { expr, metric_aggregation_params: { semantic_model: 'sales', agg } },
  });
  manifest.semantic_models.push({ name: 'gone', node_relation: { alias: 'gone' } });
  manifest.semantic_models[2].dimensions.push({ name: 'channel', type: 'categorical' });
  manifest.metrics.push(
    ownMetric('spread', 'variance', 'cents'),
    ownMetric('taxes', 'sum', 'tax'),
    {
      name: 'with_tax',
      type: 'derived',
      type_params: { expr: 'revenue + taxes', metrics: [{ name: 'revenue' }, { name: 'taxes' }] },
    },
    { name: 'circle', type: 'derived', type_params: { expr: 'circle', metrics: [{ name: 'circle' }] } },
    { name: 'funnel', type: 'funnel', type_params: {} },
  );
  const { reply } = await shopWith(JSON.stringify(manifest));
  expect(reply).toEqual([
    'Imported metrics: 7, saved queries: 1. Left out: 7.',
    'semantic model gone: The database has no table gone.',
    'metric spread: The aggregation variance is not supported.',
    'metric funnel: The type funnel is not supported.',
    expect.stringMatching(/^dimension channel of sales: no such column/),
    expect.stringMatching(/^metric taxes: no such column/),
    expect.stringMatching(/^metric with_tax: no such column/),
    'metric circle: The metric circle is defined by way of itself.',
  ]);
});

const metric = (lines) =>
  `notes: [kept out]\nmetrics:\n  ok: { table: sales, sum: cents }\n  bad:\n    ${lines.join('\n    ')}`;
test.each([
  [metric(['table: sale', 'sum: cents']), /^Line 4, metrics.bad: There is no table sale\./],
  [metric(['table: sales', 'sum: cent']), /^Line 4, metrics.bad: no such column: cent/],
  [
    metric(['table: sales', 'sum: cents', 'wehre: x']),
    /^Line 7, metrics.bad.wehre: There is no key wehre. The keys are label,/,
  ],
  [metric(['table: sales', 'sum: cents', 'count: id']), /^Line 4, metrics.bad: A metric needs exactly one of/],
  [
    metric(['table: sales', 'sum: cents', 'window: 7 days']),
    /^Line 7, metrics.bad.window: window does not go with sum/,
  ],
  [metric(['table: sales', 'sum: cents', 'where: reps.team = 1 AND items.id = 1']), /No key leads from sales to items/],
  [metric(['table: sales', 'count: *']), /^Line 6: .*needs quotes/],
  [metric(['formula: ok / missing']), /^Line 4, metrics.bad: no such column: missing/],
  [metric(['cumulative: ok', 'window: a week']), /a week is not a length of time/],
  [metric(['description: One: two', 'formula: ok']), /^Line 5: .*needs quotes/],
  ['metrics:\n  Net Revenue: { formula: revenue }', /^Line 2, .*lower-case words/],
  ['rules:\n  - table: customers\n    keep: NOT is_tset', /^Line 2, rules\[0\]: .*is_tset/],
  ['links:\n  sales.customer: customers.id', /^Line 2, .*no table or column sales.customer/],
  ['calendar: { week_starts: Someday }', /^Line 1, calendar: Give --week-starts with a day/],
  ['metrics:\n  - name: revenue\n    type: simple', /dbt's own YAML/],
  ['{"nodes": {}, "sources": {}}', /give target\/semantic_manifest.json/],
  ['{"semantic_models": [{"name": "a", "node_relation": 3}]}', /at semantic_models\[0\].node_relation, in a:/],
  ['{"semantic_models": [{"name": ', /not whole JSON/],
  ['{"semantic_models": [], "metrics": []}', /no metric that works/],
  ['rules:\n  - table: customers\n    keep: ! is_test', /^Line 3: YAML would drop the !/],
  ['notes:\n  - Our #1 customer is in the north', /^Line 2: YAML would drop the #/],
  ['notes:\n  - Churn: a customer who left', /^Line 2, notes\[0\]: .*needs quotes/],
  [metric(['table: sales', 'count: COUNT(DISTINCT customer_id)']), /for one row, without count/],
  [metric(['table: sales', 'sum: cents', 'time: status']), /status, does not hold dates/],
  ['# nothing', /holds no definitions/],
])('a bad file says where, and changes nothing: %#', async (text, message) => {
  const { metrics } = await shopWith(SHOP_FILE);
  const before = await metrics.export();
  await expect(metrics.import(text)).rejects.toThrow(message);
  expect(await metrics.export()).toBe(before);
});

test('an exported file gives another store the same definitions', async () => {
  const more = `rules:
  - { table: customers, keep: deleted_on IS NULL, this_table_only: true }
notes: ['A regular: someone with three sales']
descriptions: { sales.cents: Without tax }
calendar: { fiscal_year_starts: 4 }
`;
  const first = await shopWith(`${more}${SHOP_FILE}`.replaceAll('\n', '\r\n'));
  const exported = await first.metrics.export();
  const second = await shopWith(exported);
  expect(await second.metrics.export()).toBe(exported);
  expect(await second.prompt()).toMatch(/Without tax.*deleted_on IS NULL.*A regular.*starts on 1 April/s);
  expect(plain(await second.rows(macro('revenue')))).toEqual([[78]]);
});

test('a file adds to the definitions, unless it is to replace them, which names what is lost', async () => {
  const { metrics, rules, rows } = await shopWith(`notes: [An old note]\n${SHOP_FILE}`);
  const exported = await metrics.export();
  await metrics.import('metrics: { all_cents: { table: sales, sum: cents } }\ncalendar: { week_starts: Sunday }');
  await rules.add({ table: 'customers', condition: 'NOT is_test', passesOn: true });
  expect(plain(await rows(macro('revenue all_cents')))).toEqual([[78, 67800]]);
  expect(await metrics.import('links:', 'replace')).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/can no longer be used: revenue, paid_sales/),
      expect.stringMatching(/no longer passes to sales/),
    ]),
  );
  expect(await metrics.import(exported, 'replace')).toEqual(
    expect.arrayContaining(['Removed metric all_cents', 'Removed rule customers: NOT is_test']),
  );
  expect(await metrics.export()).toBe(exported);
  expect(plain(await rows(macro('revenue')))).toEqual([[78]]);
  await expect(metrics.remove('revenue')).rejects.toThrow(/used by net_revenue, .*revenue_to_date/);
  await metrics.remove('net_revenue');
  await expect(rows(macro('net_revenue'))).rejects.toThrow(/no metric net_revenue/);
});

test('a metric or dimension that needs something hidden is as if it did not exist', async () => {
  const rig = await shopWith(SHOP_FILE);
  await rig.database.admin.hide('customers.region');
  await expect(rig.run(macro('revenue', { by: 'customer__region' }))).rejects.toThrow(
    /cannot be grouped.*Use one of: (?!.*region)/,
  );
  await expect(rig.run(macro('north_share'))).rejects.toThrow(/no metric north_share/);
  await expect(rig.run(macro('revenue', { where: "{{ Column('region', 'customers') }} = 'north'" }))).rejects.toThrow(
    /cannot be used here/,
  );
  expect(await rig.prompt()).not.toMatch(/region|north_share/);

  const limited = await viewOf(rig.database, ['sales']);
  expect(limited.metrics.offered.map(({ name }) => name)).toEqual(['middle_sale', 'high_sale']);
  await expect(limited.run(macro('revenue'))).rejects.toThrow(/no metric revenue here/);
});

test('two keys to one table are told apart, and odd names are reached', async () => {
  const { rows } = await shopWith(
    'metrics: { gifts: { table: Gift Orders, sum: Net Amount, time: Sent On } }',
    `CREATE TABLE "Gift Orders" (giver_id REFERENCES customers (id), taker_id REFERENCES customers (id), "Net Amount" INT, "Sent On" TEXT, month TEXT);
     INSERT INTO "Gift Orders" VALUES (1, 2, 5, '2026-03-04 10:00', 'spring');`,
  );
  const by = 'giver__region taker__region metric_time__month gift_order__month_value';
  expect(plain(await rows(macro('gifts', { by })))).toEqual([['north', 'south', '2026-03-01', 'spring', 5]]);
});

test('a table that keeps history is joined as it was at the time of each row', async () => {
  const manifest = shopManifest();
  const bound = (name, validity_params) => ({
    name,
    type: 'time',
    type_params: { time_granularity: 'day', validity_params },
  });
  manifest.semantic_models.push({
    name: 'tiers',
    node_relation: { alias: 'tiers' },
    entities: [{ name: 'customer', type: 'natural', expr: 'customer_id' }],
    dimensions: [
      { name: 'tier', type: 'categorical' },
      bound('valid_from', { is_start: true }),
      bound('valid_to', { is_end: true }),
    ],
  });
  const { rows } = await shopWith(
    JSON.stringify(manifest),
    `CREATE TABLE tiers (customer_id, tier, valid_from, valid_to);
     INSERT INTO tiers VALUES (1, 'basic', '2025-01-01', '2026-01-31'), (1, 'gold', '2026-01-31', NULL);`,
  );
  expect(plain(await rows(macro('revenue', { by: 'customer__tier' })))).toEqual([
    [null, 45],
    ['basic', 10],
    ['gold', 20],
  ]);
});

test('the list says why a metric is not used once its table has gone', async () => {
  const { metrics, location, database } = await shopWith(SHOP_FILE);
  alterSqlite(location, 'DROP TABLE refunds');
  const listed = await metrics.list((await viewOf(database)).grant);
  expect(listed.filter(({ fault }) => fault)).toMatchObject([
    { name: 'net_revenue' },
    { name: 'refunded', fault: 'There is no table refunds.' },
  ]);
  expect(listed[0]).toMatchObject({
    name: 'revenue',
    dimensions: expect.arrayContaining(['metric_time', 'customer__region']),
  });
});

test("a label, or a dimension's subquery, tells nothing of what is hidden", async () => {
  const rig = await shopWith(`
metrics: { takings: { table: sales, sum: cents, label: Sales before refunds.cents } }
dimensions: { sales: { is_returned: customer_id IN (SELECT customer_id FROM refunds) } }`);
  await rig.database.admin.hide('refunds');
  expect(await rig.prompt()).toContain('- takings: The sum of cents in sales.');
  expect(await rig.prompt()).not.toMatch(/refunds|is_returned/);
});
