import Sqlite from 'better-sqlite3';

const REGIONS = ['north', 'south', 'east', 'west', 'central'];
const MEASURES = ['the number', 'the total amount', 'the average amount', 'the largest amount'];
const FUNCTIONS = ['count(*)', 'sum(o.amount)', 'avg(o.amount)', 'max(o.amount)'];

export const RUNAWAY = 'a runaway';
export const CHART = 'a chart';

/** A small shop, as the database's own time is not what is measured. */
export function writeShop(file) {
  const series = (count) => `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;
  new Sqlite(file)
    .exec(`
      CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, region TEXT);
      CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customer (id), amount INTEGER, day TEXT);
      ${series(50)} INSERT INTO customer SELECT i, 'Customer ' || i, '${JSON.stringify(REGIONS)}' ->> (i % 5) FROM n;
      ${series(500)} INSERT INTO orders SELECT i, i % 50 + 1, i * 37 % 20000, date('2026-01-01', (i % 60) || ' days') FROM n`)
    .close();
}

/** The nth of 10,000 questions. All share most of their words, which is the hard case for finding examples. */
export function questionAt(n) {
  return `what is ${MEASURES[n % 4]} of orders over ${n} in the ${REGIONS[n % 5]} region`;
}

export function sqlFor(question) {
  if (question.includes(RUNAWAY)) return 'SELECT count(*) FROM orders a, orders b, orders c, orders d';
  // Too many points for Slack's own chart, so a PNG is drawn.
  if (question.includes(CHART)) return 'SELECT day, sum(amount) AS total FROM orders GROUP BY day ORDER BY day';
  const n = Number(/over (\d+)/.exec(question)[1]);
  return (
    `SELECT ${FUNCTIONS[n % 4]} FROM orders o JOIN customer c ON c.id = o.customer_id ` +
    `WHERE o.amount > ${n} AND c.region = '${REGIONS[n % 5]}'`
  );
}
