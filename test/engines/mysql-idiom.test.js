import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { MysqlEngine } from '../../src/engines/mysql/engine.ts';
import { LIMITS, openRig, texts } from '../support/database.js';
import { mysqlFixture } from '../support/mysql.js';

const SHOP = `
  CREATE TABLE customer (id INT PRIMARY KEY, name VARCHAR(40), city VARCHAR(40), tags SET('new', 'vip'), meta JSON,
    "3pt" INT, "order" INT, "城市" TEXT);
  CREATE TABLE sale (id INT PRIMARY KEY, customer_id INT, total DECIMAL(10, 2), sold DATETIME, note TEXT, qty INT UNSIGNED,
    FULLTEXT (note));
  INSERT INTO customer VALUES (1, 'Ada', 'Oslo', 'new,vip', '{"tier": "gold", "ids": [1, 2]}', 3, 2, '北京'),
    (2, 'O''Neil', 'Rome', '', '{}', 0, 1, NULL);
  INSERT INTO sale VALUES (1, 1, 10.50, '2026-03-01 10:00', 'drop table', 1), (2, 1, 4, '2026-04-02', 'quick delivery', 5),
    (3, 2, 7.25, '2026-04-09', NULL, 2);`;

const lines = (text) => text.trim().split(/\n\s*/);

const ON_BOTH = lines(String.raw`
  SELECT ~name~, ~order~, ~3pt~, 城市, c.order FROM ~customer~ c
  SELECT name FROM customer WHERE city = "Oslo" OR city IN ("name", "Rome") # a comment with ' in it
  SELECT name FROM customer WHERE name = 'O\'Neil' -- another ' comment
  SELECT 1 - -1, 5 DIV 2, 5 MOD 2, 5 % 2, 1 << 3, 6 & 3, 6 | 1, 6 ^ 1, !0, 1 XOR 0, 1 && 1, 1e3, .5
  SELECT NULL <=> NULL, 1 IS TRUE, 0 IS NOT FALSE, NULL IS UNKNOWN, ISNULL(1)
  SELECT 0x41, x'41', b'1', 0b1, N'é', _utf8mb4'é', _utf8mb4 'é' COLLATE utf8mb4_bin
  SELECT 'a' 'b'
  SELECT 1 FROM DUAL
  SELECT 1 FROM DUAL WHERE EXISTS (SELECT 1 FROM sale)
  SELECT COUNT (*), SUM(total) AS 'Total Sales', AVG(total) AS "Mean Sale", MAX(total) 'top' FROM sale
  SELECT id FROM sale ORDER BY id LIMIT 1, 2
  SELECT id FROM sale ORDER BY sold IS NULL, FIELD(id, 3, 1, 2) LIMIT 2 OFFSET 1
  SELECT GROUP_CONCAT(DISTINCT name ORDER BY name DESC SEPARATOR '; ') FROM customer
  SELECT GROUP_CONCAT(name, ':', city ORDER BY id) FROM customer
  SELECT customer_id, SUM(total) FROM sale GROUP BY customer_id WITH ROLLUP
  SELECT DATE_FORMAT(sold, '%Y-%m') m, SUM(total) t FROM sale GROUP BY m HAVING t > 1 ORDER BY m
  SELECT YEAR(sold), QUARTER(sold), WEEK(sold, 1), YEARWEEK(sold), DAYNAME(sold), LAST_DAY(sold), DATE(sold) FROM sale
  SELECT DATE_ADD(sold, INTERVAL 1 MONTH), DATE_SUB(sold, INTERVAL WEEKDAY(sold) DAY) FROM sale
  SELECT sold + INTERVAL qty DAY, sold - INTERVAL (qty + 1) WEEK, sold + INTERVAL -1 QUARTER FROM sale
  SELECT sold + INTERVAL '1:30' HOUR_MINUTE, sold + INTERVAL '1-2' YEAR_MONTH FROM sale
  SELECT sold - INTERVAL DAYOFMONTH(sold) - 1 DAY FROM sale
  SELECT EXTRACT(YEAR_MONTH FROM sold), EXTRACT(DAY FROM s.sold) FROM sale s
  SELECT TIMESTAMPDIFF(MONTH, sold, '2027-01-01'), TIMESTAMPADD(DAY, 1, sold), DATEDIFF('2027-01-01', sold) FROM sale
  SELECT COUNT(*) FROM sale WHERE sold < CURDATE() + INTERVAL 90 YEAR AND sold > DATE '2020-01-01' AND CURRENT_DATE > 0
  SELECT STR_TO_DATE('1/2/2026', '%d/%m/%Y'), FROM_UNIXTIME(0), UNIX_TIMESTAMP('2026-01-01'), MAKEDATE(2026, 40)
  SELECT CONVERT_TZ(sold, '+00:00', '+02:00'), TIME(sold), SEC_TO_TIME(4000), DATE_FORMAT(sold, GET_FORMAT(DATE, 'EUR')) FROM sale
  SELECT CAST(total AS SIGNED), CAST(total AS UNSIGNED INTEGER), CAST(total AS CHAR), CAST(total AS DECIMAL(9, 1)) FROM sale
  SELECT CAST(name AS CHAR(9) CHARACTER SET utf8mb4), CONVERT(name USING latin1), CONVERT(id, CHAR), CONVERT(id, DECIMAL(5, 1)) FROM customer
  SELECT CONVERT(id, SIGNED INTEGER), CONVERT(id, UNSIGNED) FROM customer
  SELECT name FROM customer WHERE BINARY name = 'Ada' OR name LIKE BINARY 'o%' OR CAST(name AS BINARY) IN ('x')
  SELECT name FROM customer WHERE name = CAST(id AS CHAR) OR name COLLATE utf8mb4_bin = 'Ada'
  SELECT name FROM customer WHERE name REGEXP '^A' OR name NOT RLIKE 'a' OR name NOT REGEXP 'x'
  SELECT name FROM customer WHERE name SOUNDS LIKE 'Ade' OR name LIKE '%|_%' ESCAPE '|'
  SELECT REGEXP_REPLACE(name, '[aeiou]', ''), REGEXP_SUBSTR(name, '\\w+') FROM customer
  SELECT SUBSTRING_INDEX(name, 'd', 1), SUBSTRING(name FROM 2 FOR 1), LEFT(name, 1), RIGHT(name, 1), MID(name, 1, 2) FROM customer
  SELECT TRIM(LEADING 'A' FROM name), TRIM(BOTH FROM name), POSITION('d' IN name), INSERT(name, 1, 1, 'x'), REPLACE(name, 'a', 'b') FROM customer
  SELECT CONCAT_WS(', ', name, city), LPAD(id, 4, '0'), FORMAT(1234.5, 2), CHAR(65 USING utf8mb4), REPEAT('*', id) FROM customer
  SELECT name FROM customer WHERE FIND_IN_SET('vip', tags) > 0
  SELECT IF(total > 5, 'big', 'small'), IFNULL(note, '-'), NULLIF(qty, 1), GREATEST(qty, 2), ELT(id, 'a', 'b'), INTERVAL(qty, 2, 4) FROM sale
  SELECT SUM(total > 5), COUNT(DISTINCT customer_id, qty), STDDEV(total), VAR_SAMP(total), BIT_OR(qty) FROM sale
  SELECT TRUNCATE(total, 1), ROUND(total / qty, 2), qty - 3, POW(qty, 2), LOG(2, qty), MOD(qty, 2) FROM sale
  SELECT id, RANK() OVER (PARTITION BY customer_id ORDER BY total DESC), LAG(total) OVER (ORDER BY id) FROM sale ORDER BY id
  SELECT SUM(total) OVER w, NTILE(2) OVER (ORDER BY id) FROM sale WINDOW w AS (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)
  SELECT JSON_UNQUOTE(JSON_EXTRACT(meta, '$.tier')), JSON_LENGTH(meta), JSON_VALUE(meta, '$.tier'), JSON_CONTAINS(meta, '1', '$.ids') FROM customer
  SELECT JSON_OBJECT('n', name, 'c', city), JSON_ARRAY(id, name) FROM customer
  SELECT JSON_ARRAYAGG(id), JSON_OBJECTAGG(name, id) FROM customer
  SELECT c.id, j.n FROM customer c, JSON_TABLE(c.meta, '$.ids[*]' COLUMNS (i FOR ORDINALITY, n INT PATH '$')) AS j
  SELECT j.n FROM customer c JOIN JSON_TABLE(c.meta, '$' COLUMNS (t VARCHAR(9) PATH '$.tier' DEFAULT '"x"' ON EMPTY, NESTED PATH '$.ids[*]' COLUMNS (n INT PATH '$'))) j
  WITH RECURSIVE d(day) AS (SELECT DATE '2026-03-01' UNION ALL SELECT day + INTERVAL 1 DAY FROM d WHERE day < '2026-03-04') SELECT day, COUNT(id) FROM d LEFT JOIN sale ON DATE(sold) = day GROUP BY day
  WITH sale AS (SELECT id FROM sale WHERE total > 5), b AS (SELECT * FROM sale) SELECT COUNT(*) FROM b
  (SELECT id FROM sale ORDER BY id LIMIT 1) UNION ALL (SELECT id FROM customer ORDER BY id DESC LIMIT 1) ORDER BY id
  SELECT id FROM sale EXCEPT SELECT id FROM customer INTERSECT SELECT 1
  SELECT c.name, s.total FROM customer c STRAIGHT_JOIN sale s ON s.customer_id = c.id ORDER BY s.id
  SELECT STRAIGHT_JOIN SQL_NO_CACHE DISTINCTROW city FROM customer
  SELECT COUNT(*) FROM customer NATURAL JOIN sale
  SELECT COUNT(*) FROM customer JOIN sale USING (id) CROSS JOIN (SELECT 1) x
  SELECT COUNT(*) FROM customer c LEFT JOIN (sale a, sale b) ON a.id = c.id AND b.id = c.id
  SELECT COUNT(*) FROM (customer c JOIN sale s ON s.customer_id = c.id)
  SELECT id FROM sale WHERE (customer_id, total) IN (SELECT customer_id, MAX(total) FROM sale GROUP BY customer_id) ORDER BY id
  SELECT id FROM sale WHERE total >= ALL (SELECT total FROM sale) OR ROW(id, qty) = ROW(2, 5) OR id = ANY (SELECT 9)
  SELECT name, (SELECT COUNT(*) FROM sale WHERE sale.customer_id = customer.id) FROM customer
  SELECT id FROM sale WHERE note = 'drop table'
  SELECT ST_X(POINT(1, 2)), ROUND(ST_Distance_Sphere(POINT(0, 0), POINT(1, 1))), INET_ATON('10.0.0.1')
  SELECT id AS date, qty AS year, total AS count, note AS text, sold AS time, id AS value, id AS end, id AS status FROM sale`);

const ON_ONE = {
  MariaDB: lines(`
    SELECT DISTINCT MEDIAN(total) OVER (), PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY total) OVER () FROM sale
    SELECT GROUP_CONCAT(name ORDER BY id LIMIT 1) FROM customer
    SELECT JSON_ARRAYAGG(DISTINCT name ORDER BY name) FROM customer
    SELECT id FROM sale ORDER BY id OFFSET 1 ROWS FETCH FIRST 1 ROWS WITH TIES
    WITH Sale AS (SELECT 7 AS id) SELECT id FROM sale
    WITH v(a, b) AS (VALUES (1, 2), (3, 4)) SELECT * FROM v`),
  MySQL: lines(`
    SELECT meta->'$.ids', meta->>'$.tier', 1 MEMBER OF (meta->'$.ids') FROM customer
    SELECT JSON_VALUE(meta, '$.ids[0]' RETURNING SIGNED), CAST('[1]' AS JSON) FROM customer
    SELECT c.id, l.t FROM customer c, LATERAL (SELECT SUM(total) t FROM sale WHERE customer_id = c.id) l
    SELECT GROUPING(city), ANY_VALUE(name) FROM customer GROUP BY city WITH ROLLUP
    SELECT SUM(total) OVER (ORDER BY sold RANGE BETWEEN INTERVAL 7 DAY PRECEDING AND CURRENT ROW) FROM sale
    WITH Sale AS (SELECT 7 AS id) SELECT id FROM sale
    SELECT * FROM (VALUES ROW(1, 2), ROW(3, 4)) v(a, b)`),
};

const FULL_TEXT = [
  "SELECT id FROM sale WHERE MATCH (note) AGAINST ('+quick' IN BOOLEAN MODE)",
  "SELECT id FROM sale WHERE MATCH (note) AGAINST ('quick' IN NATURAL LANGUAGE MODE)",
];

describe.skipIf(!mysqlFixture.available).each([
  ['no hidden column', '', FULL_TEXT],
  ['a hidden column', 'ALTER TABLE customer ADD password TEXT; ALTER TABLE sale ADD api_token TEXT;', []],
])("the server's own idiom, over tables with %s", (_, extraColumns, extraQueries) => {
  let database;
  let rig;
  let engine;
  beforeAll(async () => {
    database = await mysqlFixture.create(SHOP + extraColumns);
    rig = await openRig(database.location);
    engine = new MysqlEngine(database.location);
  });
  afterAll(async () => {
    await Promise.all([rig.close(), engine.close()]);
    await database.drop();
  });

  test('gives the same rows through the guard as without it', async () => {
    const { label } = (await engine.readSchema()).dialect;
    for (const written of [...ON_BOTH, ...ON_ONE[label], ...extraQueries]) {
      const sql = written.replaceAll('~', '`');
      const direct = texts(await engine.run({ sql, limits: LIMITS }));
      expect.soft(await rig.rows(sql).catch((error) => error.message), sql).toEqual(direct);
    }
  });
});
