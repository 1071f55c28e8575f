import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { PostgresEngine } from '../../src/engines/postgres/engine.ts';
import { LIMITS, openRig, texts } from '../support/database.js';
import { postgresFixture } from '../support/postgres.js';

const SHOP = `
  CREATE EXTENSION citext; CREATE EXTENSION pg_trgm; CREATE EXTENSION hstore;
  CREATE TYPE mood AS ENUM ('sad', 'glad');
  CREATE TABLE people (id int PRIMARY KEY, name text, login citext, mood mood, tags text[], doc jsonb, born date, host inet);
  CREATE TABLE orders (id int PRIMARY KEY, person_id int REFERENCES people, total numeric(9, 2), at timestamptz, note text);
  CREATE SCHEMA sales; CREATE TABLE sales."Targets" ("Year" int, "user" text, regtype text, 城市 text);
  INSERT INTO people VALUES (1, 'Ann Lee', 'Ann', 'glad', '{a,b}', '{"k": {"n": 1}, "l": [1, 2]}', '1990-02-03', '10.0.0.1'),
    (2, 'Bob', 'bob', 'sad', '{b}', '{"k": {"n": 2}, "l": []}', '1985-07-01', '10.0.0.2');
  INSERT INTO orders VALUES (1, 1, 10.5, '2026-01-05 10:00Z', 'drop table'), (2, 1, 20, '2026-02-06 23:30Z', NULL),
    (3, 2, 7, '2026-02-07 01:00Z', 'it''s');
  INSERT INTO sales."Targets" VALUES (2026, 'ann', 'web', '北京')`;

const QUERIES = String.raw`
  SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total), mode() WITHIN GROUP (ORDER BY person_id) FROM orders
  SELECT percentile_disc(ARRAY[0.25, 0.75]) WITHIN GROUP (ORDER BY total DESC) FROM orders WHERE note = 'drop table'
  SELECT count(*) FILTER (WHERE total > 8), stddev_samp(total), corr(total, id), bool_or(note IS NULL) FROM orders
  SELECT DISTINCT ON (person_id) person_id, total FROM orders ORDER BY person_id, at DESC NULLS LAST
  SELECT string_agg(DISTINCT name, ', ' ORDER BY name), array_agg(id ORDER BY id DESC) FROM people
  SELECT (array_agg(total ORDER BY at))[1], (array_agg(id))[1:2] FROM orders
  SELECT sum(total) OVER w, lag(total, 1, 0) OVER w FROM orders WINDOW w AS (PARTITION BY person_id ORDER BY at)
  SELECT avg(total) OVER (ORDER BY at RANGE BETWEEN INTERVAL '7 days' PRECEDING AND CURRENT ROW EXCLUDE TIES) FROM orders
  SELECT person_id, grouping(person_id), sum(total) FROM orders GROUP BY GROUPING SETS ((person_id), ()) ORDER BY 1
  SELECT mood, name, count(*) FROM people GROUP BY ROLLUP (mood, name) ORDER BY 1, 2
  SELECT p.id, p.name, count(*) FROM people p JOIN orders o ON o.person_id = p.id GROUP BY p.id ORDER BY 1
  SELECT date_trunc('month', at)::date, to_char(at, 'YYYY-"Q"Q'), extract(isodow FROM at), date_part('year', at) FROM orders
  SELECT extract(epoch FROM at - TIMESTAMPTZ '2026-01-01') / 3600, extract('year' FROM at) FROM orders
  SELECT at AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Shanghai', at::timestamp(0) without time zone FROM orders
  SELECT TIMESTAMP WITH TIME ZONE '2026-01-01 00:00+02', TIME '10:00', INTERVAL '1' YEAR, INTERVAL '1 2' DAY TO HOUR
  SELECT age(DATE '2026-01-01', born), born + 7, born + id * INTERVAL '1 day', (id || ' days')::interval FROM people
  SELECT id FROM orders WHERE at < CURRENT_DATE + INTERVAL '900 years' AND CURRENT_TIMESTAMP(0) > at - '900 years'::interval
  SELECT make_interval(days => 3), make_interval(months := 1), date_bin('1 hour', at, '2026-01-01') FROM orders
  SELECT (born, born + 1) OVERLAPS (DATE '1990-01-01', DATE '1991-01-01') FROM people
  SELECT daterange(born, NULL, '[)') @> DATE '1988-01-01', int4range(1, 2) -|- int4range(2, 3) FROM people
  SELECT d::date, count(o.id) FROM generate_series('2026-01-01'::date, '2026-02-01', '1 month') AS g(d) LEFT JOIN orders o ON date_trunc('month', o.at) = d GROUP BY 1 ORDER BY 1
  SELECT n FROM generate_series(1, 3) n
  SELECT t.tag, t.n FROM people, unnest(tags) WITH ORDINALITY AS t(tag, n)
  SELECT t.tag FROM people p CROSS JOIN LATERAL unnest(p.tags) t(tag)
  SELECT t.tag FROM people p LEFT JOIN unnest(p.tags) WITH ORDINALITY t(tag, n) ON true
  SELECT * FROM unnest(ARRAY[1, 2], ARRAY['a', 'b']) u(n, s)
  SELECT p.name, o.total FROM people p LEFT JOIN LATERAL (SELECT total FROM orders WHERE person_id = p.id ORDER BY at LIMIT 1) o ON true
  SELECT 'a' = ANY (tags), tags @> ARRAY['b'], tags && '{a}'::text[], tags[1], tags[:1], tags[2:], cardinality(tags) FROM people
  SELECT ARRAY(SELECT id FROM orders ORDER BY 1), ARRAY[[1, 2], [3, 4]], ARRAY[]::int[]
  SELECT name ILIKE ANY (ARRAY['a%']), name NOT LIKE ALL (ARRAY['B%']), name ~ ANY (ARRAY['^A']), id <> ALL (SELECT 1) FROM people
  SELECT doc -> 'k' ->> 'n', doc #>> '{k,n}', (doc #> '{k,n}')::int, doc->'l'->0, doc->'l'->>-1, doc['k']['n'] FROM people
  SELECT doc ? 'k', doc ?| ARRAY['x'], doc ?& ARRAY['k'], doc - 'k', doc #- '{k,n}', doc @? '$.l[*]', doc @@ '$.k.n > 1' FROM people
  SELECT e.key, e.value FROM people, jsonb_each(doc) e
  SELECT (jsonb_each_text(doc)).*, (jsonb_each(doc)).key FROM people
  SELECT x.n FROM people, jsonb_to_record(doc -> 'k') AS x(n int, "s t" varchar(9))
  SELECT x.n FROM jsonb_to_recordset('[{"n": 1}]') AS x(n numeric(5, 1))
  SELECT jsonb_build_object('n', name, 'l', jsonb_path_query_array(doc, '$.l[*]')), to_json(p) FROM people p
  SELECT json_agg(o ORDER BY id), jsonb_object_agg(id, total), json_object('{a,1}') FROM orders o
  SELECT name ~* '^a', name !~ 'b', name !~* 'b', name ~~ 'A%', name ^@ 'A', name NOT SIMILAR TO '(A|B)%' FROM people
  SELECT substring(name FROM '\w+$'), substring(name FROM 1 FOR 2), substring(name FOR 2), position('e' IN name) FROM people
  SELECT trim(BOTH 'A' FROM name), trim(FROM name), overlay(name PLACING 'x' FROM 2), left(name, -1), normalize(name, NFC) FROM people
  SELECT regexp_replace(name, '\s+', '', 'g'), (regexp_match(name, '(\w+)'))[1], split_part(name, ' ', 2), format('%s!', name) FROM people
  SELECT E'it\'s\n', $$a'b$$, $q$ $$ -- $q$, U&'d\0061t', B'101', X'1F', N'n', 'back\', 1e3, .5
  SELECT 1 /* a /* nested */ comment */ + 1 -- ; two
  SELECT name FROM people ORDER BY name COLLATE "C" DESC OFFSET 1 ROW FETCH NEXT 1 ROW ONLY
  SELECT id FROM orders ORDER BY person_id FETCH FIRST 1 ROWS WITH TIES
  SELECT id FROM orders ORDER BY id LIMIT ALL OFFSET 1
  SELECT note IS DISTINCT FROM 'x', note ISNULL, note NOTNULL, (id > 1) IS NOT TRUE, id BETWEEN SYMMETRIC 2 AND 1 FROM orders
  SELECT 2 ^ 3, 7 % 2, |/ 16, ||/ 27, @ -3, 5 & 3, 5 | 3, 5 # 3, ~5, 1 << 2, 2*-1, 1<-1
  SELECT round(100.0 * total / nullif(sum(total) OVER (), 0), 1), total::double precision, total::money::numeric, width_bucket(total, 0, 30, 3) FROM orders
  SELECT CAST(name AS character varying(2)), name::char(3), float8(id), text(id) FROM people
  SELECT 'glad'::mood, CAST('sad' AS public.mood), enum_range(NULL::mood), '{sad}'::mood[] FROM people WHERE mood > 'sad'
  SELECT id, 'X'::citext = 'x', strpos(login, 'a') FROM people WHERE login = 'ANN'
  SELECT similarity(name, 'Ann Li'), name % 'Ann Le', name <-> 'Ann', name <% 'Ann', 'a=>1'::hstore -> 'a' FROM people
  SELECT ts_rank(to_tsvector('english', name), q) FROM people, plainto_tsquery('ann') q WHERE to_tsvector(name) @@ q
  SELECT p.host, host(p.host), p.name, p.host <<= '10.0.0.0/8', point(0, 0) <-> point(3, 4) FROM people p
  WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT * FROM n
  WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i % 2 + 1 FROM n) CYCLE i SET seen USING trail SELECT i, seen FROM n
  WITH orders AS MATERIALIZED (SELECT * FROM orders WHERE id > 1), b AS NOT MATERIALIZED (SELECT * FROM orders) SELECT count(*) FROM b
  WITH a AS (SELECT * FROM people), people AS (SELECT 1) SELECT name FROM a
  (SELECT id FROM people ORDER BY 1 LIMIT 1) UNION ALL (SELECT id FROM orders EXCEPT ALL SELECT 1 ORDER BY 1)
  SELECT * FROM (VALUES (1, 'a'), (2, 'b')) v(id, letter) JOIN people USING (id)
  VALUES (1, 'a')
  SELECT count(*) FROM (people p FULL JOIN orders o ON p.id = o.person_id) NATURAL JOIN sales."Targets"
  SELECT public.people.name, PEOPLE.ID FROM public.People WHERE (id, name) IN ((1, 'Ann Lee')) AND ROW(id, 1) < ROW(5, 5)
  SELECT "Year", t."user", t.user, regtype, t.regtype, 城市 AS user FROM sales."Targets" t
  SELECT id AS year, total value, note AS end, at AS table_time, 1 AS order FROM orders
  SELECT count(*) FROM ONLY orders
  SELECT count(*) FROM orders o TABLESAMPLE BERNOULLI (100) REPEATABLE (1)
  SELECT concat_ws('-', VARIADIC tags), (p).name, pg_typeof(id) FROM people p
  SELECT name FROM people WHERE NOT EXISTS (SELECT FROM orders WHERE person_id = people.id AND total > 10)
  SELECT rank(15) WITHIN GROUP (ORDER BY total), count(DISTINCT (person_id, note)) FROM orders`
  .trim()
  .split(/\n\s*/);

/** A projection is a subquery, and these clauses need a table. */
const NEEDS_A_TABLE = /TABLESAMPLE/;

describe.skipIf(!postgresFixture.available)("queries in PostgreSQL's own idiom", () => {
  let database;
  let rig;
  const expected = new Map();

  beforeAll(async () => {
    database = await postgresFixture.create(SHOP);
    rig = await openRig(database.location);
    const engine = new PostgresEngine(database.location);
    for (const sql of QUERIES) expected.set(sql, texts(await engine.run({ sql, limits: LIMITS })));
    await engine.close();
  });
  afterAll(async () => {
    await rig.close();
    await database.drop();
  });

  async function differences(queries) {
    const found = [];
    for (const sql of queries) {
      const rows = await rig.rows(sql).catch((error) => error.message);
      if (JSON.stringify(rows) !== JSON.stringify(expected.get(sql))) found.push(`${sql} => ${rows}`);
    }
    return found;
  }

  test('give the same rows through the guard as without it', async () => {
    expect(await differences(QUERIES)).toEqual([]);
  });

  test('and when every table has a hidden column', async () => {
    for (const table of ['people', 'orders', 'sales."Targets"']) {
      await database.alter(`ALTER TABLE ${table} ADD password text DEFAULT 'hidden'`);
    }
    expect(await differences(QUERIES.filter((sql) => !NEEDS_A_TABLE.test(sql)))).toEqual([]);
  });
});
