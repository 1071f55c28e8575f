import { DefinitionEditor } from '../../src/knowledge/definitions/editor.ts';
import { MetricBook } from '../../src/knowledge/definitions/metric-book.ts';
import { RuleBook } from '../../src/knowledge/definitions/rule-book.ts';

// A shop that is small enough to work every figure out by hand. Customer 3 is a test customer, sale 7 has no
// customer, and sale 8 has one that does not exist.
export const SHOP = `
  CREATE TABLE reps (id INTEGER PRIMARY KEY, team VARCHAR(10));
  CREATE TABLE customers (
    id INTEGER PRIMARY KEY, rep_id INTEGER, region VARCHAR(10), is_test BOOLEAN, joined_on DATE, deleted_on DATE,
    FOREIGN KEY (rep_id) REFERENCES reps (id));
  CREATE TABLE sales (id INTEGER PRIMARY KEY, customer_id INTEGER, status VARCHAR(10), cents INTEGER, sold_on DATE);
  CREATE TABLE items (id INTEGER PRIMARY KEY, sale_id INTEGER, kind VARCHAR(10), FOREIGN KEY (sale_id) REFERENCES sales (id));
  CREATE TABLE refunds (id INTEGER PRIMARY KEY, customer_id INTEGER, cents INTEGER, refunded_at TIMESTAMP NULL);
  CREATE TABLE balances (customer_id INTEGER, amount INTEGER, held_on DATE);
  CREATE TABLE days (day_date DATE);
  INSERT INTO reps VALUES (1, 'field'), (2, 'desk');
  INSERT INTO customers VALUES
    (1, 1, 'north', FALSE, '2026-01-01', NULL), (2, 2, 'south', FALSE, '2026-01-25', '2026-04-01'),
    (3, 1, 'north', TRUE, '2026-01-02', NULL), (4, NULL, NULL, FALSE, '2026-02-01', NULL);
  INSERT INTO sales VALUES
    (1, 1, 'paid', 1000, '2026-01-04'), (2, 1, 'paid', 2000, '2026-01-31'), (3, 2, 'paid', 4000, '2026-02-01'),
    (4, 2, 'open', 9900, '2026-02-10'), (5, 3, 'paid', 50000, '2026-02-11'), (6, 4, 'paid', 500, '2026-04-05'),
    (7, NULL, 'paid', 300, '2026-04-20'), (8, 99, 'open', 100, '2026-04-21');
  INSERT INTO items VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 5, 'a'), (4, 7, 'a'), (5, NULL, 'b');
  INSERT INTO refunds VALUES (1, 1, 500, '2026-01-31 23:30:00'), (2, 4, 200, '2026-03-02 08:00:00');
  INSERT INTO balances VALUES
    (1, 10, '2026-01-10'), (2, 5, '2026-01-10'), (1, 20, '2026-01-31'), (1, 30, '2026-02-01'), (2, 7, '2026-02-01'),
    (1, 45, '2026-02-03');
  INSERT INTO days VALUES ${Array.from({ length: 120 }, (_, at) => `('${new Date(Date.UTC(2026, 0, 1 + at)).toISOString().slice(0, 10)}')`).join()};`;

export const SHOP_FILE = `
links:
  sales.customer_id: customers.id
  refunds.customer_id: customers.id
  balances.customer_id: customers.id
dimensions:
  sales:
    size: CASE WHEN cents >= 2000 THEN 'large' ELSE 'small' END
metrics:
  revenue:
    description: Paid sales in dollars, without test customers.
    table: sales
    sum: cents * 0.01
    where: status = 'paid' AND customers.is_test IS NOT TRUE
    time: sold_on
  paid_sales: { table: sales, count: '*', where: status = 'paid' AND customers.is_test IS NOT TRUE, time: sold_on }
  buyers: { table: sales, count_distinct: customer_id, where: status = 'paid' AND customers.is_test IS NOT TRUE, time: sold_on }
  middle_sale: { table: sales, median: cents, where: status = 'open' OR sales.cents < 1000, time: sold_on }
  high_sale: { table: sales, percentile: { of: cents, share: 0.75 }, where: id <= 4, time: sold_on }
  refunded: { table: refunds, sum: cents * 0.01, time: refunded_at, fill: 0 }
  joiners: { table: customers, count: '*', where: NOT is_test, time: joined_on }
  balance: { table: balances, sum: amount, time: held_on, balance: last }
  last_known_balance: { table: balances, sum: amount, time: held_on, balance: last, balance_per: customer_id }
  net_revenue: { formula: revenue - refunded }
  sales_per_buyer: { formula: paid_sales / buyers }
  north_share:
    formula: north / revenue
    inputs: { north: { metric: revenue, where: customers.region = 'north' } }
  growth:
    formula: (revenue - earlier) / earlier
    inputs: { earlier: { metric: revenue, offset: 1 month } }
  revenue_before:
    formula: earlier
    inputs: { earlier: { metric: revenue, offset: 1 month } }
  balance_gain:
    formula: balance - opening
    inputs: { opening: { metric: balance, start_of: month } }
  revenue_to_date: { cumulative: revenue, to_date: quarter }
  to_date_before:
    formula: earlier
    inputs: { earlier: { metric: revenue_to_date, offset: 1 month } }
  all_buyers: { cumulative: buyers }
  recent_buyers: { cumulative: buyers, window: 3 days }
  first_week_rate: { conversion: { from: joiners, to: buyers, key: [id, customer_id], within: 8 days } }
`;

export function booksOf({ store, database }) {
  const editor = new DefinitionEditor(store, database);
  return { editor, metrics: new MetricBook(editor), rules: new RuleBook(editor) };
}

/** A query for the macro with these arguments. */
export function macro(metrics, { by, ...more } = {}) {
  const given = Object.entries({ metrics: metrics.split(' '), group_by: by?.split(' '), ...more });
  const parts = given.flatMap(([name, value]) => (value === undefined ? [] : `${name}=${JSON.stringify(value)}`));
  return `SELECT * FROM {{ semantic_layer.query(${parts.join(', ')}) }}`;
}

/** Numbers as numbers, since engines differ in how many digits they give. */
export function plain(rows) {
  const read = (text) => (text === null || Number.isNaN(Number(text)) ? text : Number(Number(text).toPrecision(10)));
  return rows.map((row) => row.map(read));
}

const filter = (...templates) => ({ where_filters: templates.map((where_sql_template) => ({ where_sql_template })) });
const time = (name) => ({ name, type: 'time', type_params: { time_granularity: 'day' } });
const model = (name, rest) => ({ name, node_relation: { alias: name, schema_name: 'another_target' }, ...rest });
const simple = (name, measure, more) => ({
  name,
  type: 'simple',
  type_params: { measure: { name: measure, ...more } },
});

/** A part of the same shop, as dbt describes it. Each call gives a new object. */
export function shopManifest() {
  const isPaid = filter("{{ Dimension('sale__status') }} = 'paid'", "NOT {{ Dimension('customer__is_test') }}");
  return {
    semantic_models: [
      model('reps', {
        entities: [{ name: 'rep', type: 'primary', expr: 'id' }],
        dimensions: [{ name: 'team', type: 'categorical' }],
      }),
      model('customers', {
        defaults: { agg_time_dimension: 'joined_on' },
        entities: [
          { name: 'customer', type: 'primary', expr: 'id' },
          { name: 'rep', type: 'foreign', expr: 'rep_id' },
        ],
        dimensions: [
          time('joined_on'),
          { name: 'region', type: 'categorical' },
          { name: 'is_test', type: 'categorical' },
        ],
        measures: [{ name: 'customer_count', agg: 'sum', expr: '1' }],
      }),
      model('sales', {
        defaults: { agg_time_dimension: 'sold_on' },
        entities: [
          { name: 'sale', type: 'primary', expr: 'id' },
          { name: 'customer', type: 'foreign', expr: 'customer_id' },
        ],
        dimensions: [time('sold_on'), { name: 'status', type: 'categorical' }],
        measures: [
          { name: 'dollars', agg: 'sum', expr: 'cents * 0.01' },
          { name: 'sale_count', agg: 'count', expr: 'id' },
        ],
      }),
      model('items', {
        entities: [
          { name: 'item', type: 'primary', expr: 'id' },
          { name: 'sale', type: 'foreign', expr: 'sale_id' },
        ],
        dimensions: [{ name: 'kind', type: 'categorical' }],
      }),
    ],
    metrics: [
      { ...simple('revenue', 'dollars'), label: 'Revenue', description: 'Paid sales in dollars.', filter: isPaid },
      simple('daily_sales', 'sale_count', { fill_nulls_with: 0, join_to_timespine: true }),
      {
        name: 'largest_sale',
        type: 'simple',
        type_params: { expr: 'cents', metric_aggregation_params: { semantic_model: 'sales', agg: 'max' } },
      },
      {
        name: 'lower_median',
        type: 'simple',
        type_params: {
          expr: 'cents',
          metric_aggregation_params: {
            semantic_model: 'sales',
            agg: 'percentile',
            agg_params: { percentile: 0.5, use_discrete_percentile: true },
          },
        },
      },
      {
        ...simple('big_customers', 'customer_count'),
        filter: filter("{{ Metric('revenue', group_by=['customer']) }} > 35"),
      },
      {
        name: 'paid_share',
        type: 'ratio',
        type_params: { numerator: { name: 'daily_sales', filter: isPaid }, denominator: { name: 'daily_sales' } },
      },
      {
        name: 'revenue_so_far',
        type: 'cumulative',
        type_params: { cumulative_type_params: { metric: { name: 'revenue' } } },
      },
    ],
    saved_queries: [
      {
        name: 'best_region',
        query_params: {
          metrics: ['revenue'],
          group_by: ["Dimension('customer__region')"],
          order_by: ["Metric('revenue').descending(True)"],
          limit: 1,
        },
      },
    ],
    project_configuration: {
      time_spines: [
        { node_relation: { alias: 'days' }, primary_column: { name: 'day_date', time_granularity: 'day' } },
      ],
    },
  };
}
