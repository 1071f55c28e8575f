// Times queries under an access filter beside the same ones with the filter written by hand, on each engine.
// Usage: node bench/row-access.js [orders] [engine…]
import { wholeDatabase } from '../src/database/grant.ts';
import { AccessBook } from '../src/knowledge/definitions/access-book.ts';
import { DefinitionEditor } from '../src/knowledge/definitions/editor.ts';
import { RuleBook } from '../src/knowledge/definitions/rule-book.ts';
import { onEachEngine } from './engines.js';
import { quantile, timed } from './rig.js';

const [size = '500000', ...engines] = process.argv.slice(2);
const ORDERS = Number(size);
const ACCOUNTS = ORDERS / 50;
const RUNS = 9;

const script = (numbers, engine) => `
  CREATE TABLE accounts (id INTEGER PRIMARY KEY, region VARCHAR(10), tier INTEGER);
  CREATE TABLE orders (id INTEGER PRIMARY KEY, account_id INTEGER, month INTEGER, amount INTEGER);
  CREATE TABLE items (id INTEGER PRIMARY KEY, order_id INTEGER, quantity INTEGER);
  INSERT INTO accounts SELECT n, concat('r', n % 7), n % 3 FROM ${numbers(ACCOUNTS)};
  INSERT INTO orders SELECT n, 1 + (n * 31) % ${ACCOUNTS}, n % 12, n % 997 FROM ${numbers(ORDERS)};
  INSERT INTO items SELECT n, 1 + (n * 7) % ${ORDERS}, n % 5 FROM ${numbers(2 * ORDERS)};
  CREATE INDEX by_account ON orders (account_id);
  CREATE INDEX by_order ON items (order_id)${engine === 'SQLite' ? '; ANALYZE' : ''}`;

const ORDERS_JOINED = 'orders o JOIN accounts a ON a.id = o.account_id';
const ITEMS_JOINED = `${ORDERS_JOINED} JOIN items i ON i.order_id = o.id`;
const OWN = "a.region = 'r3'";
/** Each query as a limited person asks it, and as someone would filter it by hand. */
const QUERIES = {
  'own table': [
    'SELECT tier, count(*) FROM accounts GROUP BY 1',
    `SELECT tier, count(*) FROM accounts a WHERE ${OWN} GROUP BY 1`,
  ],
  'one link': [
    'SELECT month, sum(amount) FROM orders GROUP BY 1',
    `SELECT month, sum(amount) FROM ${ORDERS_JOINED} WHERE ${OWN} GROUP BY 1`,
  ],
  'two links': ['SELECT sum(quantity) FROM items', `SELECT sum(quantity) FROM ${ITEMS_JOINED} WHERE ${OWN}`],
  'one row': [
    'SELECT amount FROM orders WHERE id = 7',
    `SELECT amount FROM ${ORDERS_JOINED} WHERE o.id = 7 AND ${OWN}`,
  ],
  'join of two': [
    `SELECT tier, sum(amount) FROM ${ORDERS_JOINED} GROUP BY 1`,
    `SELECT tier, sum(amount) FROM ${ORDERS_JOINED} WHERE ${OWN} GROUP BY 1`,
  ],
  'join of three': [
    `SELECT tier, sum(quantity) FROM ${ITEMS_JOINED} GROUP BY 1`,
    `SELECT tier, sum(quantity) FROM ${ITEMS_JOINED} WHERE ${OWN} GROUP BY 1`,
  ],
};

const report = {};
await onEachEngine(
  script,
  async ({ name, store, database }) => {
    const editor = new DefinitionEditor(store, database);
    await new RuleBook(editor).link('orders.account_id', 'accounts.id');
    await new RuleBook(editor).link('items.order_id', 'orders.id');
    await new AccessBook(editor).add('accounts', 'region = :region');
    await new AccessBook(editor).set('U1', ['region=r3']);
    const all = wholeDatabase(database);
    const views = [await database.view(all.for({ userId: 'U1' })), await database.view(all)];
    report[name] = {};
    for (const [label, pair] of Object.entries(QUERIES)) {
      const times = [[], []];
      for (let run = 0; run < RUNS; run++) {
        const results = [];
        for (const [side, view] of views.entries()) {
          const { value, ms } = await timed(() => view.run(pair[side]));
          times[side].push(ms);
          results.push(JSON.stringify(value.rows.map((row) => JSON.stringify(row)).sort()));
        }
        if (results[0] !== results[1]) throw new Error(`The two results of "${label}" differ on ${name}.`);
      }
      const [filtered, byHand] = times.map((own) => quantile(own, 0.5));
      report[name][label] = `${(filtered / byHand).toFixed(2)} (${byHand.toFixed(0)} ms)`;
    }
  },
  engines.length > 0 ? engines : undefined,
);
console.table(report);
