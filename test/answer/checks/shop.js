// A small shop with a trap for each check, and queries on it that every engine can run.

const isoDay = (start, later) => new Date(Date.parse(start) + later * 86_400_000).toISOString().slice(0, 10);
const days = (start, length) => Array.from({ length }, (_, later) => isoDay(start, later));
const dayKey = (day) => day.replaceAll('-', '');

export const SHOP = `
  CREATE TABLE rep (id INTEGER PRIMARY KEY, name VARCHAR(20));
  CREATE TABLE customer (id INTEGER PRIMARY KEY, name VARCHAR(20), city VARCHAR(20), email VARCHAR(30), seats VARCHAR(5),
    country VARCHAR(20), spend VARCHAR(10));
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, rep_id INTEGER, total INTEGER, discount INTEGER,
    status VARCHAR(10), placed_at TIMESTAMP NULL,
    FOREIGN KEY (customer_id) REFERENCES customer (id), FOREIGN KEY (rep_id) REFERENCES rep (id));
  CREATE TABLE product (id INTEGER PRIMARY KEY, title VARCHAR(20), price INTEGER);
  CREATE TABLE stock_item (id INTEGER PRIMARY KEY, product_id INTEGER, FOREIGN KEY (product_id) REFERENCES product (id));
  CREATE TABLE line (order_id INTEGER, quantity INTEGER, FOREIGN KEY (order_id) REFERENCES orders (id));
  CREATE TABLE refund (id INTEGER PRIMARY KEY, order_id INTEGER, amount INTEGER, FOREIGN KEY (order_id) REFERENCES orders (id));
  CREATE TABLE sale (sold DATE, date_key INTEGER, amount INTEGER);
  CREATE TABLE dim_date (date_key INTEGER PRIMARY KEY, full_date DATE, year_number INTEGER, month_number INTEGER);
  CREATE TABLE balance_daily (customer_id INTEGER, balance_date DATE, balance INTEGER);
  INSERT INTO rep VALUES (1, 'Dee'), (2, 'Eli');
  INSERT INTO customer VALUES (1, 'Ann', ' Zürich', 'ann@example.com', '9', 'USA', '1,200'),
    (2, 'Bob', 'Oslo', NULL, '10', 'United States', '300'), (3, 'Cy', 'Oslo', NULL, '200', 'Norway', '50');
  INSERT INTO orders VALUES (1, 1, 1, 10, 1, 'paid', '2025-04-01 09:00:00'), (2, 1, 1, 10, NULL, 'void', '2025-04-30 15:30:00'),
    (3, 2, NULL, 5, 2, NULL, '2025-04-15 12:00:00'), (4, NULL, 1, 2, NULL, 'paid', '2025-05-31 08:00:00');
  INSERT INTO product VALUES (1, 'Lamp', 30), (2, 'Desk', 200), (3, 'Rug', NULL);
  INSERT INTO stock_item VALUES (1, 1), (2, 1), (3, 2);
  INSERT INTO line VALUES (1, 1), (1, 2), (3, 4);
  INSERT INTO refund VALUES (1, 1, 1), (2, 1, 2);
  INSERT INTO sale VALUES ${days('2025-10-17', 60).map((day) => `('${day}', ${dayKey(day)}, 1)`)};
  INSERT INTO dim_date VALUES ${days('2025-10-01', 100).map((day) => `(${dayKey(day)}, '${day}', ${day.slice(0, 4)}, ${Number(day.slice(5, 7))})`)};
  INSERT INTO balance_daily VALUES ${days('2025-04-01', 3).flatMap((day, at) => [`(1, '${day}', ${100 + at})`, `(2, '${day}', 50)`])};`;

export const LINES = 'FROM orders o JOIN line l ON l.order_id = o.id';
export const sales = (where) => `SELECT sum(amount) AS sales FROM sale WHERE ${where}`;
const ORDERS_OF = 'FROM customer c JOIN orders o ON o.customer_id = c.id';
const BY_CUSTOMER = (list) => `(SELECT customer_id, ${list} FROM orders GROUP BY customer_id) AS per_customer`;
const ON_DATE_KEY = 'SELECT sum(s.amount) AS sales FROM sale s JOIN dim_date d ON d.date_key = s.date_key';

/**
 * A slip of each kind. `says` is a part of its warning. `gives` is what the other reading gives, with each row's cells
 * joined by spaces, in any order of the rows. `isFixed` says that the reading is taken without asking.
 */
export const SLIPS = [
  {
    kind: 'kept-by-other-rows',
    question: 'Which customers ordered, but never had a void order?',
    sql: `SELECT c.name ${ORDERS_OF} WHERE o.status <> 'void' AND o.total > 5`,
    says: 'Some of these also have orders with the status that you ruled out.',
  },
  {
    kind: 'kept-by-other-rows',
    question: "How many cities don't have a customer from Norway?",
    sql: "SELECT count(DISTINCT city) AS n FROM customer WHERE country NOT IN ('Norway')",
  },
  {
    kind: 'kept-by-other-rows',
    question: 'Which cities have no customer from Norway?',
    sql: "WITH others AS (SELECT city FROM customer WHERE country <> 'Norway') SELECT DISTINCT city FROM others",
  },
  ...['o.id IN (2, 3)', '(o.id = 2 OR o.id = 3)'].map((either) => ({
    kind: 'either-for-both',
    question: 'Who placed both order 2 and order 3?',
    sql: `SELECT DISTINCT c.name ${ORDERS_OF} WHERE ${either}`,
    says: 'Some of these have only one of the two.',
  })),
  {
    kind: 'other-bound',
    question: 'Orders of at least $5',
    sql: 'SELECT id FROM orders WHERE total > 5',
    gives: ['1', '2', '3'],
  },
  { kind: 'other-bound', question: 'Orders under 5', sql: 'SELECT id FROM orders WHERE 5 >= total', gives: ['4'] },
  {
    kind: 'cut-last-day',
    sql: 'SELECT DISTINCT b.balance_date FROM orders o JOIN balance_daily b ON o.placed_at <= b.balance_date',
    gives: ['2025-04-01', '2025-04-02', '2025-04-03'],
  },
  {
    kind: 'partial-period',
    sql: "SELECT count(s.sold) AS n FROM dim_date d LEFT JOIN sale s ON s.sold = d.full_date WHERE d.full_date >= '2025-12-01'",
    says: 'to 8 January 2026',
  },
  {
    kind: 'dropped-rows',
    sql: "SELECT coalesce(r.name, 'Nobody') AS rep, count(*) AS n FROM orders o JOIN rep r ON r.id = o.rep_id GROUP BY r.name",
    gives: ['Dee 3', 'Nobody 1'],
  },
  {
    kind: 'multiplied-rows',
    sql: `SELECT sum(o.total) AS sales ${LINES}`,
    says: 'once for each matching line',
    gives: ['15'],
  },
  {
    kind: 'multiplied-rows',
    sql: `SELECT sum(o.total) AS sales FROM line l JOIN orders o ON l.order_id = o.id`,
    gives: ['15'],
  },
  { kind: 'multiplied-rows', sql: `WITH t AS (SELECT avg(total) AS a ${LINES}) SELECT a FROM t`, gives: ['7.5'] },
  {
    kind: 'multiplied-rows',
    sql: `WITH t AS (SELECT o.total, l.quantity ${LINES}), u AS (SELECT * FROM t) SELECT sum(total) AS sales FROM u`,
  },
  {
    kind: 'multiplied-rows',
    sql: `SELECT sum(l.quantity) AS units ${LINES} JOIN orders p ON p.customer_id = o.customer_id`,
    gives: ['7'],
  },
  {
    kind: 'multiplied-rows',
    sql: `SELECT c.name, (SELECT sum(o.total) ${LINES} WHERE o.customer_id = c.id) AS sales FROM customer c`,
  },
  { kind: 'multiplied-rows', sql: `SELECT count(*) AS n ${LINES} JOIN refund r ON r.order_id = o.id` },
  {
    kind: 'multiplied-rows',
    question: 'How many customers ordered?',
    sql: `SELECT count(*) AS n ${ORDERS_OF}`,
    gives: ['2'],
  },
  { kind: 'multiplied-rows', sql: 'SELECT count(customer_id) AS customers FROM orders', gives: ['2'] },
  {
    kind: 'multiplied-rows',
    sql: 'SELECT sum(o.total - coalesce(r.amount, 0)) AS net FROM orders o LEFT JOIN refund r ON r.order_id = o.id',
  },

  {
    kind: 'dropped-rows',
    question: 'Orders for every customer',
    sql: `SELECT c.name, count(*) AS n ${ORDERS_OF} GROUP BY c.name`,
    says: 'leaves out 1 customer with no matching order',
    gives: ['Ann 2', 'Bob 1', 'Cy 0'],
  },
  {
    kind: 'dropped-rows',
    question: 'Sales by rep, including unassigned orders',
    sql: 'SELECT r.name, sum(o.total) AS sales FROM orders o JOIN rep r ON r.id = o.rep_id WHERE o.total > 2 GROUP BY r.name',
    says: '1 order with no matching rep',
    gives: ['Dee 20', ' 5'],
  },
  {
    kind: 'dropped-rows',
    sql: 'SELECT c.name, count(o.id) AS n FROM customer c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.total > 5 GROUP BY c.name',
    gives: ['Ann 2', 'Bob 0', 'Cy 0'],
  },
  { kind: 'dropped-rows', sql: `SELECT c.name ${ORDERS_OF} GROUP BY c.name HAVING count(*) < 2`, gives: ['Bob', 'Cy'] },
  {
    kind: 'dropped-rows',
    question: 'What did we sell?',
    sql: 'SELECT sum(o.total) AS sales FROM orders o JOIN rep r ON r.id = o.rep_id',
    gives: ['27'],
  },

  {
    kind: 'dropped-nulls',
    sql: "SELECT count(*) AS n FROM orders WHERE status <> 'void'",
    says: 'This leaves out 1 order with no status. The other reading gives 3 instead of 2.',
    gives: ['3'],
  },
  { kind: 'dropped-nulls', sql: "SELECT sum(total) AS sales FROM orders WHERE status NOT IN ('void')", gives: ['17'] },
  {
    kind: 'dropped-nulls',
    sql: "SELECT sum(CASE WHEN NOT status = 'void' THEN total END) AS sales FROM orders",
    gives: ['17'],
  },
  {
    kind: 'dropped-nulls',
    sql: "SELECT o.id FROM orders o LEFT JOIN rep r ON r.id = o.rep_id WHERE r.name <> 'Dee'",
    says: '1 order with no rep',
    gives: ['3'],
  },
  {
    kind: 'null-in-sum',
    sql: 'SELECT sum(total - discount) AS net FROM orders',
    says: '2 orders with no discount',
    gives: ['24'],
  },
  ...[
    'SELECT customer_id FROM orders',
    'SELECT customer_id FROM orders WHERE total > 5 OR total < 6',
    'SELECT customer_id FROM orders UNION SELECT 1',
    '1, 2, NULL',
  ].map((list) => ({
    kind: 'null-in-list',
    sql: `SELECT name FROM customer WHERE id NOT IN (${list})`,
    gives: ['Cy'],
    isFixed: true,
  })),
  { kind: 'null-in-list', sql: 'SELECT id FROM orders WHERE status = NULL', gives: ['3'], isFixed: true },

  {
    kind: 'cut-last-day',
    sql: "SELECT sum(total) AS sales FROM orders WHERE placed_at BETWEEN '2025-04-01' AND '2025-04-30'",
    says: '30 April 2025, and so leaves out 1 order',
    gives: ['25'],
    isFixed: true,
  },
  {
    kind: 'cut-last-day',
    question: 'Sales from 1 to 15 April 2025',
    sql: "SELECT sum(total) AS sales FROM orders WHERE placed_at >= '2025-04-01' AND placed_at <= '2025-04-15'",
    gives: ['15'],
    isFixed: true,
  },
  {
    kind: 'cut-last-day',
    sql: "SELECT sum(total) AS sales FROM orders WHERE placed_at <= '2025-04-15'",
    gives: ['15'],
  },
  { kind: 'cut-last-day', sql: "SELECT id FROM orders WHERE placed_at = '2025-04-15'", gives: ['3'], isFixed: true },
  {
    kind: 'other-period',
    question: 'Sales in November 2025',
    sql: sales("sold >= '2025-11-01' AND sold < '2025-11-30'"),
    says: 'to 29 November 2025, but',
    gives: ['30'],
  },
  {
    kind: 'other-period',
    question: 'Sales in November 2025',
    sql: sales("sold BETWEEN '2025-11-01' AND '2025-12-01'"),
    gives: ['30'],
  },
  ...[
    ['sales in october', "sold >= '2025-11-01' AND sold < '2025-12-01'", '15'],
    ['Sales in November 2025', "sold >= '2025-11-01'", '30'],
    ['Sales on 2 November 2025', "sold IN ('2025-11-03', '2025-11-04')", '1'],
    ['Sales since December 2025', "sold >= '2025-11-01'", '15'],
  ].map(([question, where, total]) => ({ kind: 'other-period', question, sql: sales(where), gives: [total] })),
  {
    kind: 'other-period',
    question: 'Sales in October 2025 and in November 2025',
    sql: sales("sold >= '2025-11-01' AND sold < '2025-12-01'"),
    says: 'says "October 2025"',
  },
  { kind: 'other-period', question: 'Sales in the last 90 days', sql: sales("sold >= '2025-11-01'"), says: '90 days' },
  {
    kind: 'cut-last-day',
    sql: "SELECT sum(CASE WHEN placed_at <= '2025-04-30' THEN total END) AS a, sum(CASE WHEN placed_at > '2025-04-30' THEN total END) AS b FROM orders",
    gives: ['25 2'],
    isFixed: true,
  },
  {
    kind: 'cut-last-day',
    sql: "SELECT sum(total) AS sales FROM orders WHERE placed_at NOT BETWEEN '2025-04-01' AND '2025-04-30'",
    says: 'keeps 1 order',
    gives: ['2'],
  },
  { kind: 'missing-value', sql: "SELECT id FROM customer WHERE name = 'An N'", gives: ['1'] },
  {
    kind: 'missing-value',
    question: 'Whose country is misspelt with a hyphen?',
    sql: "SELECT id FROM customer WHERE country = 'United-States'",
    gives: ['2'],
  },
  {
    kind: 'unused-value',
    question: 'total of paid and void orders',
    sql: "SELECT sum(total) AS sales FROM orders WHERE status = 'paid'",
    says: '"void"',
  },
  { kind: 'unused-value', question: 'sales in norway', sql: 'SELECT sum(total) AS sales FROM orders' },
  { kind: 'unused-number', question: 'Units for customer 3', sql: 'SELECT sum(quantity) AS units FROM line' },
  { kind: 'unused-number', question: 'Orders between 3 and 8', sql: 'SELECT id FROM orders WHERE total >= 3' },
  {
    kind: 'unused-period',
    question: 'Sales in November 2025',
    sql: 'SELECT sum(amount) AS sales FROM sale',
    gives: ['30'],
  },
  {
    kind: 'unused-period',
    question: 'Sales over the last 30 days',
    sql: 'SELECT sum(amount) AS sales FROM sale',
    says: '"last 30 days"',
  },
  {
    kind: 'uncovered-period',
    sql: sales("sold >= '2026-12-01' AND sold < '2027-01-01'"),
    says: 'no data from 1 December 2026 to 31 December 2026',
  },
  {
    kind: 'partial-period',
    sql: sales("sold BETWEEN '2025-12-01' AND '2025-12-31'"),
    says: 'from 17 October 2025 to 15 December 2025',
  },
  { kind: 'partial-period', sql: sales("sold >= '2025-10-01' AND sold < '2025-11-01'") },
  {
    kind: 'partial-period',
    sql: "SELECT sum(s.amount) AS sales FROM dim_date d LEFT JOIN sale s ON s.sold = d.full_date WHERE d.full_date BETWEEN '2025-12-01' AND '2025-12-31'",
  },
  { kind: 'partial-period', sql: `${ON_DATE_KEY} WHERE d.full_date BETWEEN '2025-12-01' AND '2025-12-31'` },
  { kind: 'partial-period', sql: `${ON_DATE_KEY} WHERE d.year_number = 2025 AND d.month_number = 12` },

  {
    kind: 'average-of-averages',
    sql: `SELECT avg(mean) AS mean FROM ${BY_CUSTOMER('avg(total) AS mean')}`,
    gives: ['6.75'],
  },
  {
    kind: 'average-of-averages',
    sql: `SELECT avg(1.0 * sales / n) AS mean FROM ${BY_CUSTOMER('sum(total) AS sales, count(*) AS n')}`,
    gives: ['6.75'],
  },
  {
    kind: 'average-of-averages',
    question: 'Our overall discount rate?',
    sql: 'SELECT avg(1.0 * discount / total) AS rate FROM orders',
    gives: ['0.2'],
  },
  {
    kind: 'summed-snapshots',
    sql: 'SELECT sum(balance) AS held FROM balance_daily',
    says: 'as many as 3 of those dates',
    gives: ['152'],
  },
  {
    kind: 'summed-snapshots',
    sql: 'SELECT c.name, sum(b.balance) AS held FROM balance_daily b JOIN customer c ON c.id = b.customer_id GROUP BY c.name',
    gives: ['Ann 102', 'Bob 50'],
  },

  { kind: 'unordered-limit', question: 'Our two largest orders', sql: 'SELECT id, total FROM orders LIMIT 2' },
  { kind: 'unordered-limit', sql: 'SELECT sum(total) AS sales FROM (SELECT total FROM orders LIMIT 2) AS two' },
  {
    kind: 'cut-tie',
    sql: 'SELECT id, total AS t FROM orders ORDER BY t DESC LIMIT 1',
    says: 'tie for first place: 1 more row',
    gives: ['1 10', '2 10'],
  },
  {
    kind: 'cut-tie',
    sql: 'SELECT id FROM (SELECT id, row_number() OVER (ORDER BY total DESC) AS place FROM orders) AS ranked WHERE place = 1',
    gives: ['1', '2'],
  },
  {
    kind: 'backwards-ranking',
    question: 'Who spent the most?',
    sql: `SELECT c.name ${ORDERS_OF} GROUP BY c.name ORDER BY sum(o.total) LIMIT 1`,
    gives: ['Ann'],
  },
  {
    kind: 'missing-brackets',
    sql: "SELECT id FROM orders WHERE status = 'paid' OR status = 'void' AND total > 5",
    gives: ['1', '2'],
  },
  {
    kind: 'missing-brackets',
    sql: 'SELECT id FROM orders WHERE total > 5 AND customer_id = 1 OR customer_id = 2',
    gives: ['1', '2'],
  },

  {
    kind: 'unused-value',
    question: 'How many customers are in Norway?',
    sql: 'SELECT count(*) AS n FROM customer',
    gives: ['1'],
  },
  {
    kind: 'unused-value',
    question: 'The total of void orders',
    sql: 'SELECT sum(total) AS sales FROM orders',
    gives: ['10'],
  },
  {
    kind: 'unused-value',
    question: 'What did we sell in Oslo?',
    sql: 'SELECT sum(total) AS sales FROM orders',
    says: '"Oslo"',
  },
  { kind: 'unused-number', question: 'Orders over $7', sql: 'SELECT id FROM orders', says: '"$7"' },
  {
    kind: 'other-spellings',
    sql: "SELECT count(*) AS n FROM customer WHERE country = 'USA'",
    says: 'misses 1 customer where the country is spelt another way: "United States"',
    gives: ['2'],
  },
  { kind: 'missing-value', sql: "SELECT name FROM customer WHERE city = 'zurich'", gives: ['Ann'], isFixed: true },
  { kind: 'missing-value', sql: "SELECT name FROM customer WHERE country = 'Norwegian'", gives: ['Cy'] },
  {
    kind: 'missing-value',
    sql: "SELECT name FROM customer WHERE city IN ('Oslo', 'Paris')",
    says: 'No customer has "Paris" as its city',
  },
  { kind: 'missing-value', sql: "SELECT 'all' AS label, count(*) AS n FROM customer WHERE city = 'Paris'" },
  {
    kind: 'missing-value',
    sql: "WITH c AS (SELECT name, city AS town FROM customer) SELECT name FROM c WHERE town LIKE '%Paris%'",
  },
  { kind: 'missing-value', sql: 'SELECT total FROM orders WHERE id = 99' },

  { kind: 'outer-column', sql: 'SELECT id FROM orders WHERE id IN (SELECT id FROM line WHERE quantity > 3)' },
  {
    kind: 'outer-column',
    sql: "SELECT total FROM orders WHERE customer_id = (SELECT customer_id FROM customer WHERE name = 'Bob')",
  },
  {
    kind: 'outer-column',
    sql: 'WITH b AS (SELECT id FROM customer) SELECT id FROM orders WHERE customer_id IN (SELECT customer_id FROM b)',
  },
  {
    kind: 'outer-column',
    sql: 'SELECT id FROM orders o WHERE EXISTS (SELECT 1 FROM customer WHERE customer_id = o.customer_id)',
  },
  { kind: 'summed-key', sql: 'SELECT sum(customer_id) AS n FROM orders' },
  {
    kind: 'unrelated-join',
    sql: 'SELECT c.name FROM customer c JOIN orders o ON o.id = c.id',
    gives: ['Ann', 'Ann', 'Bob'],
  },
  { kind: 'unrelated-join', sql: 'SELECT c.name FROM customer c, line l WHERE l.order_id = c.id' },
  { kind: 'unrelated-join', sql: 'SELECT name FROM customer WHERE id IN (SELECT id FROM orders)' },
  { kind: 'numbers-as-text', sql: 'SELECT name FROM customer ORDER BY seats DESC LIMIT 1', gives: ['Cy'] },
  {
    kind: 'numbers-as-text',
    sql: 'WITH c AS (SELECT seats AS size FROM customer) SELECT max(size) AS most FROM c',
    gives: ['200'],
  },
];

/** Right queries that look like slips, each with its question if that is what makes it right. */
export const RIGHT = [
  ...[
    'Who has ordered, not counting order 2?',
    'Who has an order that is not number 2?',
    'Who ordered no later than order 2?',
  ].map((question) => [`SELECT DISTINCT c.name ${ORDERS_OF} WHERE o.id <> 2`, question]),
  ["SELECT price FROM product WHERE title IN ('Lamp', 'Desk')", 'What is the price of both the lamp and the desk?'],
  [`SELECT DISTINCT c.name ${ORDERS_OF} WHERE o.id IN (2, 3)`, 'Who placed order 2 or order 3, or both?'],
  [`SELECT c.name, c.city ${ORDERS_OF} WHERE o.id IN (2, 3)`, 'Show both the name and the city for order 2 or 3'],
  ["SELECT city FROM customer WHERE country <> 'Norway'", 'Where do the customers live who are not from Norway?'],
  ["SELECT name FROM customer WHERE country <> 'Norway'", 'Who is not from Norway?'],
  ["SELECT city FROM customer WHERE name <> 'Ann'", 'In which cities does Ann not live?'],
  [`SELECT c.name ${ORDERS_OF} WHERE o.status IN ('paid', 'void')`, 'Who has both paid and void orders?'],
  ["SELECT sum(total) AS sales FROM orders WHERE status IN ('paid', 'void')", 'The total of both paid and void orders'],
  ['SELECT max(placed_at) AS latest FROM orders', 'When is the last day that anyone ordered?'],
  [
    'SELECT avg(length(c.name)) AS letters FROM customer c JOIN orders o ON o.customer_id = c.id',
    'How long is the name on an average order?',
  ],
  [
    'SELECT count(s.sold) AS n FROM dim_date d LEFT JOIN sale s ON s.sold = d.full_date WHERE d.year_number = 2025 AND d.month_number = 12 AND d.full_date <= (SELECT max(sold) FROM sale)',
  ],
  ['SELECT id FROM orders WHERE total > 4', 'Orders of at least $5'],
  ['SELECT id FROM orders WHERE total <= 5', 'Orders that are not over 5'],
  ...[
    'Ventas en noviembre de 2025',
    'sales in novmber 2025',
    'Sales 11/2025',
    'The 30 days ending 30 November 2025',
  ].map((question) => [sales("sold >= '2025-11-01' AND sold < '2025-12-01'"), question]),
  [sales("sold >= '2025-11-01'"), 'Umsatz seit November 2025'],
  [sales("sold >= '2025-11-01' AND sold < '2025-12-16'"), 'Nov and Dec 2025 sales'],
  [sales("sold < '2025-11-01'"), 'What had we sold when we moved in November 2025?'],
  ["SELECT sum(total) AS sales FROM orders WHERE placed_at <= '2025-04-30'", 'sales before april 30'],
  ["SELECT id FROM orders WHERE status IN ('paid', 'Paid')"],
  ["SELECT name FROM customer WHERE email LIKE '%!.com' ESCAPE '!' OR id = 2"],
  [
    "SELECT count(s.sold) AS n FROM dim_date d LEFT JOIN sale s ON s.sold = d.full_date WHERE d.full_date >= '2025-12-01' AND d.full_date <= (SELECT max(sold) FROM sale)",
  ],
  [`SELECT sum(l.quantity) AS a, count(*) AS b, sum(l.quantity * o.total) AS c, count(DISTINCT o.id) AS d ${LINES}`],
  [`SELECT sum(o.total) AS sales ${LINES} WHERE l.quantity > 1`],
  [`SELECT o.id, count(o.id) AS n ${LINES} GROUP BY o.id`],
  [`SELECT l.quantity, sum(o.total) AS sales ${LINES} GROUP BY l.quantity`],
  ['SELECT sum(p.price) AS worth FROM stock_item s JOIN product p ON p.id = s.product_id', 'What is our stock worth?'],
  ['SELECT sum(p.price) AS worth FROM product p JOIN stock_item s ON p.id = s.product_id', 'What is our stock worth?'],
  [
    'SELECT sum(o.total) AS sales FROM orders o JOIN (SELECT order_id, sum(quantity) AS units FROM line GROUP BY order_id) l ON l.order_id = o.id',
  ],
  [`SELECT c.name, count(*) AS orders ${ORDERS_OF} GROUP BY c.name`, 'Orders by customer'],
  [`SELECT DISTINCT c.name ${ORDERS_OF}`, 'List all customers who have ordered'],
  [
    'SELECT c.name, count(o.id) AS n FROM customer c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.name',
    'Orders for every customer',
  ],
  ["SELECT count(*) AS n FROM orders WHERE status <> 'void' OR status IS NULL"],
  ["SELECT count(*) AS n FROM orders WHERE status <> 'void'", 'Of orders with a known status, how many are not void?'],
  ["SELECT name FROM customer WHERE city <> '' ORDER BY city"],
  ['SELECT id FROM orders WHERE id NOT IN (SELECT order_id FROM line)'],
  [
    "SELECT sum(total) AS sales FROM orders WHERE placed_at >= '2025-04-01' AND placed_at < '2025-05-01'",
    'Sales in April 2025',
  ],
  [
    "SELECT sum(total) AS sales FROM orders WHERE placed_at BETWEEN '2025-04-01' AND '2025-05-01'",
    'Sales in April 2025',
  ],
  ["SELECT sum(total) AS sales FROM orders WHERE placed_at <= '2025-04-15'", 'Sales before 15 April 2025'],
  [sales("sold BETWEEN '2025-11-01' AND '2025-11-30'"), 'Sales between 1 November and 30 November 2025'],
  [sales("sold BETWEEN '2025-10-15' AND '2025-12-18'")],
  [sales("sold >= '2020-01-01'")],
  [`${ON_DATE_KEY} WHERE d.year_number = 2025 AND d.month_number = 11`, 'Sales in November 2025'],
  [`SELECT avg(sales) AS mean FROM ${BY_CUSTOMER('sum(total) AS sales')}`],
  [
    `SELECT avg(mean) AS mean FROM ${BY_CUSTOMER('avg(total) AS mean')}`,
    "The average of each customer's average order",
  ],
  ["SELECT sum(balance) AS held FROM balance_daily WHERE balance_date = '2025-04-02'"],
  [
    'SELECT avg(held) AS held FROM (SELECT balance_date, sum(balance) AS held FROM balance_daily GROUP BY balance_date) AS daily',
  ],
  ['SELECT id FROM orders ORDER BY total DESC LIMIT 2', 'Our top two orders'],
  ['SELECT id FROM orders LIMIT 2', 'Show any two orders'],
  ['SELECT id FROM orders LIMIT 100'],
  ['SELECT id FROM orders WHERE total = 10 AND customer_id = 1 OR total = 5 AND customer_id = 2'],
  ['SELECT id FROM orders WHERE total > 600 / 100', 'Orders over 600 cents'],
  ['SELECT total FROM orders WHERE customer_id = 1', 'The orders of Ann'],
  ['SELECT total / 10 * 10 AS band FROM orders'],
  ['SELECT id FROM orders WHERE total / 10 = 0'],
  ['SELECT total / 5 AS fives FROM orders WHERE id < 4'],
  [
    'WITH b AS (SELECT id AS customer_id FROM customer) SELECT id FROM orders WHERE customer_id IN (SELECT customer_id FROM b)',
  ],
  ['WITH b AS (SELECT * FROM orders) SELECT id FROM orders WHERE customer_id IN (SELECT customer_id FROM b)'],
];
