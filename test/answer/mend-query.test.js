import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { mendQuery } from '../../src/answer/mend/mend-query.ts';
import { openRig, viewOf } from '../support/database.js';
import { ENGINES } from '../support/engines.js';
import { sqliteFile } from '../support/scratch.js';

let rig;
beforeAll(async () => {
  rig = await openRig(
    sqliteFile(`
      CREATE TABLE author (author_id INTEGER PRIMARY KEY, name TEXT, age INTEGER);
      CREATE TABLE book (book_id INTEGER PRIMARY KEY, book_title TEXT, name TEXT);
      CREATE TABLE wrote (author_id REFERENCES author, book_id REFERENCES book, share INTEGER, PRIMARY KEY (author_id, book_id));
      CREATE TABLE city (id INTEGER PRIMARY KEY, mayor TEXT);
      CREATE TABLE trip (start REFERENCES city, finish REFERENCES city, km INTEGER);
      CREATE TABLE prize (author_id INTEGER, id INTEGER, year INTEGER); INSERT INTO prize VALUES (2, 1, 1999);
      CREATE TABLE reader_ban (reader_id INTEGER PRIMARY KEY, reason TEXT); CREATE TABLE loan (reader_id INTEGER, days);
      INSERT INTO author VALUES (1, 'Ida', 60), (2, 'Omar', 70); INSERT INTO book VALUES (5, 'Tides', 'first');
      INSERT INTO wrote VALUES (1, 5, 100);`),
  );
});
afterAll(() => rig.close());

const mend = async (sql) => mendQuery(sql, (await viewOf(rig.database)).schema);

test.each([
  ['the wrong alias', 'SELECT w.age FROM author a JOIN wrote w ON a.author_id = w.author_id', '60'],
  ['the wrong table', 'SELECT max(age) FROM city', '70'],
  ["a count of one table's rows by another's column", 'SELECT count(*) FROM wrote WHERE age > 56', '1'],
  ['a plural', 'SELECT max(authors.age) FROM authors', '70'],
  ["a name without its table's", 'SELECT title FROM book', 'Tides'],
  ["a name with its table's", 'SELECT author_name FROM author WHERE age = 70', 'Omar'],
  ['a table two joins away', "SELECT name FROM author WHERE book_title = 'Tides'", 'Ida'],
  ['a join that skips a table', 'SELECT a.name FROM author a JOIN book b ON a.author_id = b.author_id', 'Ida'],
  ['a key that both tables have', 'SELECT author_id FROM author a JOIN wrote w ON a.author_id = w.author_id', '1'],
  ['text in double quotes', 'SELECT age FROM author WHERE name = "Omar"', '70'],
  ["a table's name for its alias", 'SELECT min(author.age) FROM author a', '60'],
  ['a key that nobody declared', 'SELECT age FROM prize WHERE year = 1999', '70'],
  [
    'a key that both have, in GROUP BY',
    'SELECT a.author_id FROM author a JOIN wrote w ON a.author_id = w.author_id GROUP BY author_id',
    '1',
  ],
  [
    'a name inside a CTE that is read twice',
    'WITH b AS (SELECT title AS t FROM book) SELECT x.t FROM b x, b y',
    'Tides',
  ],
  ["the plural of a CTE's column", 'WITH a AS (SELECT max(age) AS top_age FROM author) SELECT top_ages FROM a', '70'],
  ['a column that a CTE left out', "WITH a AS (SELECT name FROM author WHERE name = 'Ida') SELECT age FROM a", '60'],
  [
    'a key that a CTE left out',
    'WITH a AS (SELECT name FROM author) SELECT a.name FROM a JOIN wrote w ON a.author_id = w.author_id',
    'Ida',
  ],
  [
    'a key that a CTE and a table have',
    'WITH w AS (SELECT * FROM wrote) SELECT author_id FROM w JOIN author a ON a.author_id = w.author_id',
    '1',
  ],
])('mends %s', async (_, sql, value) => expect(await rig.rows(await mend(sql))).toEqual([[value]]));

test("goes by a table's own columns and keys, and not by those of its namesake in another schema", async () => {
  const { schema } = await viewOf(rig.database);
  const archived = (name, ...names) => {
    const columns = names.map((column) => ({ name: column, type: 'INTEGER', notNull: false }));
    return { schema: 'archive', name, kind: 'table', columns, primaryKey: [], foreignKeys: [] };
  };
  const tables = [...schema.tables, archived('author', 'author_age'), archived('wrote', 'author_id', 'share')];
  expect(mendQuery('SELECT age FROM archive.author', { ...schema, tables })).toContain('author_age');
  expect(mendQuery('SELECT share, age FROM archive.wrote', { ...schema, tables })).toBeUndefined();
});

test.each([
  ['another form of a word', 'SELECT sum(shared) FROM wrote'],
  ['a column that is nowhere', 'SELECT height FROM author'],
  ['a misspelt name in double quotes', 'SELECT "naem" FROM author'],
  ['a table that two keys lead to', 'SELECT km, mayor FROM trip'],
  ['tables that share only an id', 'SELECT year, mayor FROM prize'],
  ['a table that only borrows its key', 'SELECT sum(days), max(reason) FROM loan'],
  ['a name that means two things', 'SELECT name FROM author, book'],
  ['a sound query', 'WITH author AS (SELECT 1 AS x) SELECT x AS y FROM author ORDER BY y'],
  ['a column that a grouped CTE left out', 'WITH a AS (SELECT name FROM author GROUP BY name) SELECT age FROM a'],
  ['a column that would change what is distinct', 'SELECT age FROM (SELECT DISTINCT name FROM author) a'],
  ['a table that a CTE stands in for', 'WITH author AS (SELECT 2 AS author_id, 5 AS age) SELECT year, age FROM prize'],
  ['BlendSQL', "SELECT title FROM book WHERE {{LLMMap('Is it long?', name)}}"],
])('leaves %s alone', async (_, sql) => expect(await mend(sql)).toBeUndefined());

const SHOP = `
  CREATE TABLE region (id INTEGER PRIMARY KEY, area VARCHAR(9));
  CREATE TABLE customer (id INTEGER PRIMARY KEY, region_id INTEGER, city VARCHAR(9), credit INTEGER, FOREIGN KEY (region_id) REFERENCES region (id));
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, total INTEGER, FOREIGN KEY (customer_id) REFERENCES customer (id));
  CREATE TABLE product (id INTEGER PRIMARY KEY, price INTEGER);
  CREATE TABLE line (id INTEGER PRIMARY KEY, order_id INTEGER, product_id INTEGER, colour VARCHAR(9),
    FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (product_id) REFERENCES product (id));
  INSERT INTO region VALUES (1, 'north');
  INSERT INTO customer VALUES (1, 1, 'Oslo', 7), (2, NULL, 'Rome', 8), (3, 1, 'Oslo', 9);
  INSERT INTO orders VALUES (1, 1, 10), (2, 1, 20), (3, 2, 40), (4, NULL, 80);
  INSERT INTO product VALUES (1, 5);
  INSERT INTO line VALUES (1, 1, 1, 'red'), (2, 1, 1, 'red'), (3, 3, 1, 'blue');`;

describe.each(ENGINES)('on $name, mending', (engine) => {
  let made;
  let shop;
  beforeAll(async () => {
    made = await engine.create(SHOP);
    shop = await openRig(made.location);
  });
  afterAll(async () => {
    await shop?.close();
    await made?.drop();
  });
  const mended = async (sql) => mendQuery(sql, (await viewOf(shop.database)).schema);

  test.each([
    ['SELECT city, sum(total) FROM orders GROUP BY city ORDER BY 2', 'Oslo,30 Rome,40 ,80'],
    ['SELECT area, sum(total) FROM orders GROUP BY area ORDER BY 2', 'north,30 ,120'],
    ['SELECT city, count(*) FROM orders WHERE city IS NOT NULL GROUP BY city ORDER BY 1', 'Oslo,2 Rome,1'],
    ["SELECT sum(total) FROM orders WHERE city = 'Rome' OR total > 50", '120'],
    ['SELECT count(*) FROM orders WHERE city IS NULL', '1'],
    ["SELECT sum(total) FROM orders WHERE colour = 'red'", '10'],
    ["SELECT count(*) FROM orders o WHERE total < 50 AND o.colour IN ('red', 'blue')", '2'],
    ['SELECT sum(credit) FROM customer WHERE price > 1', '15'],
    ['SELECT sum(o.total) FROM orders o JOIN region r ON o.region_id = r.id', '30'],
  ])('keeps each row once in %s', async (sql, rows) => {
    expect((await shop.rows(await mended(sql))).join(' ')).toBe(rows);
  });

  test.each([
    'SELECT colour, sum(total) FROM orders GROUP BY colour',
    "SELECT sum(total) FROM orders WHERE colour <> 'red'",
    "SELECT sum(total) FROM orders WHERE colour = 'red' OR total > 50",
    'SELECT sum(credit) FROM orders',
    'SELECT count(*) FROM orders o JOIN product p ON o.product_id = p.id',
    'SELECT total % 20 AS credit, max(city) FROM orders GROUP BY credit',
  ])('leaves %s to the model', async (sql) => expect(await mended(sql)).toBeUndefined());
});
