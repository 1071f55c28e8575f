import { afterAll, beforeAll, expect, test } from 'vitest';
import { mendQuery } from '../../src/answer/mend/mend-query.ts';
import { openRig } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

let rig;
beforeAll(async () => {
  rig = await openRig(
    sqliteFile(`
      CREATE TABLE author (author_id INTEGER PRIMARY KEY, name TEXT, age INTEGER);
      CREATE TABLE book (book_id INTEGER PRIMARY KEY, book_title TEXT, name TEXT);
      CREATE TABLE wrote (author_id REFERENCES author, book_id REFERENCES book, share INTEGER);
      CREATE TABLE city (id INTEGER PRIMARY KEY, mayor TEXT);
      CREATE TABLE trip (start REFERENCES city, finish REFERENCES city, km INTEGER);
      CREATE TABLE prize (author_id INTEGER, id INTEGER, year INTEGER); INSERT INTO prize VALUES (2, 1, 1999);
      CREATE TABLE reader_ban (reader_id INTEGER PRIMARY KEY, reason TEXT); CREATE TABLE loan (reader_id INTEGER, days);
      INSERT INTO author VALUES (1, 'Ida', 60), (2, 'Omar', 70); INSERT INTO book VALUES (5, 'Tides', 'first');
      INSERT INTO wrote VALUES (1, 5, 100);`),
  );
});
afterAll(() => rig.close());

const mend = async (sql) => mendQuery(sql, (await rig.database.view()).schema);

test.each([
  ['the wrong alias', 'SELECT w.age FROM author a JOIN wrote w ON a.author_id = w.author_id', '60'],
  ['the wrong table', 'SELECT count(*) FROM wrote WHERE age > 56', '2'],
  ['a plural', 'SELECT max(authors.age) FROM authors', '70'],
  ["a name without its table's", 'SELECT title FROM book', 'Tides'],
  ["a name with its table's", 'SELECT author_name FROM author WHERE age = 70', 'Omar'],
  ['a table two joins away', "SELECT name FROM author WHERE book_title = 'Tides'", 'Ida'],
  ['a join that skips a table', 'SELECT a.name FROM author a JOIN book b ON a.author_id = b.author_id', 'Ida'],
  ['a key that both tables have', 'SELECT author_id FROM author a JOIN wrote w ON a.author_id = w.author_id', '1'],
  ['text in double quotes', 'SELECT age FROM author WHERE name = "Omar"', '70'],
  ["a table's name for its alias", 'SELECT min(author.age) FROM author a', '60'],
  ['a key that nobody declared', 'SELECT age FROM prize WHERE year = 1999', '70'],
])('mends %s', async (_, sql, value) => expect(await rig.rows(await mend(sql))).toEqual([[value]]));

test.each([
  ['another form of a word', 'SELECT sum(shared) FROM wrote'],
  ['a column that is nowhere', 'SELECT height FROM author'],
  ['a misspelt name in double quotes', 'SELECT "naem" FROM author'],
  ['a table that two keys lead to', 'SELECT km, mayor FROM trip'],
  ['tables that share only an id', 'SELECT year, mayor FROM prize'],
  ['a table that only borrows its key', 'SELECT sum(days), max(reason) FROM loan'],
  ['a name that means two things', 'SELECT name FROM author, book'],
  ['a sound query', 'WITH author AS (SELECT 1 AS x) SELECT x AS y FROM author ORDER BY y'],
])('leaves %s alone', async (_, sql) => expect(await mend(sql)).toBeUndefined());
