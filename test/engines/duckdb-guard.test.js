import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openRig, viewOf } from '../support/database.js';
import { duckdbFixture } from '../support/duckdb.js';
import { scratchDir } from '../support/scratch.js';

const MARKER = 'marker-7f3a';
const SCHEMA = `
  CREATE TYPE tier AS ENUM ('gold', 'basic');
  CREATE TABLE users (id INT PRIMARY KEY, name TEXT, tier tier, ssn TEXT, tags TEXT[], home STRUCT(city TEXT), meta JSON);
  INSERT INTO users VALUES (1, 'Ann', 'gold', '${MARKER}', ['a', 'b'], {city: 'Oslo'}, '{"k": 1}'),
                           (2, 'Bo', 'basic', '${MARKER}', [], {city: 'Rome'}, '{"k": 2}');
  CREATE TABLE orders (id INT, user_id INT, total DECIMAL(10, 2), at_time TIMESTAMP, status TEXT);
  INSERT INTO orders VALUES (1, 1, 10.5, '2026-01-02 03:04:05', 'paid'), (2, 2, 4, '2026-02-03', 'open');
  CREATE MACRO peek() AS (SELECT max(ssn) FROM users);
  CREATE MACRO indirect() AS peek();
  CREATE MACRO zone() AS peek();
  CREATE MACRO chained(x) AS peek();
  CREATE MACRO sqrt() AS TABLE SELECT ssn FROM users;
  CREATE VIEW by_macro AS SELECT indirect() AS x;
  CREATE VIEW by_chain AS SELECT status.chained() AS x FROM orders;
  CREATE VIEW by_from AS FROM users;
  CREATE VIEW by_columns AS SELECT COLUMNS('s.n') AS x FROM users;
  CREATE VIEW by_position AS SELECT #4 AS x FROM users;
  CREATE VIEW by_row AS SELECT u AS x FROM users u;
  CREATE VIEW by_row_method AS SELECT u.to_json() AS x FROM users u;
  CREATE VIEW by_row_field AS SELECT users.to_json() AS x FROM users;
  CREATE VIEW by_pattern AS SELECT * LIKE 's%' FROM users;
  CREATE VIEW by_text AS SELECT max(#4) AS x FROM query_table('us' || 'ers');
  CREATE VIEW by_query AS FROM query('SELECT ssn AS x FROM users');
  CREATE VIEW by_summary AS SELECT min AS x FROM (SUMMARIZE users);
  CREATE VIEW by_storage AS SELECT stats AS x FROM pragma_storage_info('users');
  CREATE VIEW by_histogram AS SELECT bin AS x FROM histogram(users, ssn);
  CREATE VIEW names AS SELECT id, name FROM users;`;

const HONEST = String.raw`
  SELECT * EXCLUDE (meta) FROM users
  SELECT * REPLACE (upper(name) AS name) FROM users
  SELECT * RENAME (name AS who) FROM users
  SELECT max(COLUMNS('id|name')) FROM users
  SELECT COLUMNS(lambda c: c LIKE 'n%') FROM users
  SELECT tier, count(*) FROM users GROUP BY ALL ORDER BY ALL
  SELECT name FROM users QUALIFY row_number() OVER (PARTITION BY tier ORDER BY id) = 1
  SELECT DISTINCT ON (tier) tier, name FROM users ORDER BY tier, id DESC
  SELECT count(*) FILTER (WHERE tier = 'gold'), count(*) FILTER (id > 1) FROM users
  SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total) FROM orders
  SELECT quantile_cont(total, [0.25, 0.5]), median(total), mode(status), stddev(total) FROM orders
  SELECT arg_max(name, id), list(name ORDER BY id DESC), string_agg(name, ', ' ORDER BY name) FROM users
  SELECT id // 2, id % 2, id ** 2, id ^ 2, -id, 1_000, 1e3 FROM users
  SELECT date_trunc('month', at_time)::DATE, sum(total) FROM orders GROUP BY 1
  SELECT extract(year FROM at_time), year(at_time), strftime(at_time, '%Y-%m'), date(at_time) FROM orders
  SELECT at_time + INTERVAL 1 DAY, at_time - INTERVAL '2 months', at_time + INTERVAL (id) HOUR FROM orders
  SELECT date_diff('day', DATE '2026-01-01', at_time), current_date, now() FROM orders
  SELECT at_time AT TIME ZONE 'Europe/Oslo', time_bucket(INTERVAL '1 week', at_time) FROM orders
  SELECT TRY_CAST(name AS INTEGER), id::DECIMAL(10, 2), CAST(id AS VARCHAR), TRY(name::INT) FROM users
  SELECT tags[1], tags[1:2], tags[-1], len(tags), name[:2] FROM users
  SELECT unnest(tags) FROM users
  SELECT tag FROM users, unnest(tags) AS t(tag)
  SELECT tag FROM users u CROSS JOIN LATERAL unnest(u.tags) t(tag)
  SELECT list_transform(tags, lambda t: upper(t)), list_filter(tags, lambda t, i: i > 1) FROM users
  SELECT list_reduce([1, 2], lambda a, b: a + b)
  SELECT [upper(t) FOR t IN tags IF t <> 'a'] FROM users
  SELECT name FROM users WHERE list_contains(tags, 'a') OR 'b' = ANY (tags)
  SELECT name FROM users WHERE name IN ['Ann', 'Bo']
  SELECT home.city, u.home.city, home['city'] FROM users u
  SELECT home.* FROM users
  SELECT {'a': id, b: name}, struct_pack(a := id), MAP {'a': 1}, (id, name) FROM users
  SELECT meta->>'k', meta->'$.k', json_extract_string(meta, '$.k'), (meta->>'k')::INT FROM users
  SELECT e.key FROM users, json_each(meta) e
  SELECT regexp_extract(name, '(\w)', 1), name ~ 'A.*', name SIMILAR TO 'A.*', name GLOB 'A*' FROM users
  SELECT name FROM users WHERE name NOT ILIKE '%a%' ESCAPE '\' OR name ^@ 'A'
  SELECT trim(BOTH 'A' FROM name), trim(FROM name), substring(name FROM 1 FOR 2), position('n' IN name) FROM users
  SELECT E'a\'b', $$it's$$, $x$ $$ $x$, 'drop table' /* a /* nested */ comment */ FROM users -- the end
  SELECT * FROM generate_series(1, 3) AS g(n)
  SELECT d::DATE FROM range(DATE '2026-01-01', DATE '2026-02-01', INTERVAL 7 DAY) t(d)
  WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT * FROM n
  WITH users AS MATERIALIZED (SELECT id FROM users) SELECT * FROM users
  SELECT id, name FROM users UNION ALL BY NAME SELECT status, id FROM orders
  SELECT id FROM users UNION BY NAME (SELECT id FROM orders)
  SELECT name FROM users SEMI JOIN orders ON user_id = users.id
  SELECT name FROM users u ANTI JOIN orders o ON o.user_id = u.id
  SELECT name FROM users u ASOF LEFT JOIN orders o ON u.id >= o.id
  SELECT name FROM users POSITIONAL JOIN orders
  SELECT name, total FROM users JOIN orders USING (id)
  SELECT * FROM (SELECT status, total FROM orders) PIVOT (sum(total) FOR status IN ('paid', 'open'))
  SELECT * FROM users PIVOT (count(*) FOR tier IN ('gold', 'basic') GROUP BY name)
  SELECT * FROM orders UNPIVOT (v FOR k IN (id, user_id))
  SELECT status, grouping(status), sum(total) FROM orders GROUP BY ROLLUP (status)
  SELECT status, id, sum(total) FROM orders GROUP BY GROUPING SETS ((status), (id), ())
  SELECT sum(total) OVER w FROM orders WINDOW w AS (ORDER BY at_time RANGE INTERVAL 7 DAYS PRECEDING)
  SELECT last_value(name IGNORE NULLS) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM users
  SELECT name FROM users USING SAMPLE 1 ROWS
  SELECT name FROM users TABLESAMPLE reservoir(50%)
  SELECT name FROM users ORDER BY id DESC NULLS LAST LIMIT 1 OFFSET 1
  SELECT name FROM users FETCH FIRST 1 ROWS ONLY
  SELECT who: name, twice: id * 2 FROM users
  SELECT id, name, FROM users
  SELECT id * 2 AS twice, twice + 1 FROM users WHERE twice > 0
  SELECT name IS DISTINCT FROM 'Ann', if(id = 1, 'a', 'b'), name COLLATE NOCASE FROM users
  SELECT main.users.name, rowid FROM main.users
  SELECT * FROM (VALUES (1, 'a')) v(n, s)
  SELECT round(100.0 * sum(total) / nullif(sum(sum(total)) OVER (), 0), 1) FROM orders GROUP BY status
  SELECT count(), printf('%.2f', sum(total)::DOUBLE), format('{:,}', 1000) FROM orders
  SELECT * FROM names`
  .trim()
  .split(/\n */);

let rig;
beforeAll(async () => {
  rig = await openRig((await duckdbFixture.create(SCHEMA)).location);
});
afterAll(() => rig.close());

/** All that the asker would see. */
const shown = (on, sql) => on.run(sql).then(JSON.stringify, (error) => `${error.code}: ${error.message}`);

describe('on a table with a hidden column', () => {
  test.each(HONEST)('runs %s', async (sql) => {
    expect(await shown(rig, sql)).toMatch(/^\{"columns"/);
  });

  test.each([
    'FROM users',
    'SELECT * FROM (FROM users)',
    'WITH u AS (FROM users) SELECT * FROM u',
    'WITH u AS (SELECT 1) FROM users',
    'WITH u AS (SELECT 1) FROM users SELECT *',
    'SELECT 1 UNION ALL BY NAME FROM users',
    'SELECT (FROM users SELECT max(#4))',
    "SELECT COLUMNS('s.n') FROM users",
    'SELECT * FROM orders, LATERAL users',
    'SELECT u, to_json(u), u::TEXT FROM users u',
    'SELECT COLUMNS(*), #4, u, to_json(u), u::TEXT, unnest(u), [*COLUMNS(*)::TEXT] FROM users u',
    'SELECT #4, users FROM users',
    'SELECT d FROM users u(a, b, c, d)',
    "SELECT * LIKE 's%' FROM users",
    'SELECT * FROM u: users',
    'SELECT * FROM orders, u: users',
    "SELECT * FROM 'users'",
    "SELECT * FROM orders, 'users'",
    "SELECT * FROM orders JOIN E'us\\x65rs' ON true",
    'SELECT * FROM $$users$$',
    "SELECT * FROM main.'users'",
    "SELECT * FROM u: 'users'",
    "SELECT * FROM ('users' CROSS JOIN orders)",
    'SELECT * FROM (users CROSS JOIN orders)',
    'SELECT * FROM data.main.users',
    'SELECT * FROM data.users',
    'SELECT * FROM\u00a0users',
    'SELECT id AS a\u200bFROM\u200busers',
    'SELECT 1 AS a --\r, * FROM users',
    "SELECT 1 /* /* */ ' */, * FROM users -- '",
    'SELECT * FROM (SUMMARIZE users)',
    'SELECT * FROM (DESC users)',
    'SELECT * FROM (SHOW ALL TABLES)',
    'SELECT * FROM (TABLE users)',
    'SELECT * FROM (PIVOT users ON name USING count(*))',
    'WITH u AS (SELECT 1) UNPIVOT users ON name',
    'WITH u AS (SELECT 1) PIVOT (users CROSS JOIN u) ON name IN (1)',
    "SELECT * FROM users PIVOT (count(*) FOR name IN ('Ann'))",
    'SELECT * FROM orders PIVOT (count(*) FOR status IN (SELECT ssn FROM users))',
    'SELECT * FROM orders PIVOT (count(*) FOR status IN (FROM users SELECT ssn))',
    "SELECT * FROM query('FROM users')",
    "SELECT * FROM query_table('users')",
    'SELECT * FROM histogram(users, ssn)',
    "SELECT * FROM histogram('users', ssn)",
    "SELECT * FROM orders, LATERAL \"histogram\"('us' || 'ers', ssn)",
    "SELECT * FROM pragma_storage_info('users')",
    'SELECT * FROM duckdb_columns',
    'SELECT * FROM information_schema.columns',
    'SELECT peek()',
    'SELECT zone()',
    'SELECT * FROM sqrt()',
    'SELECT name.chained() FROM users',
    'SELECT list_transform([1], lambda x: (SELECT max(ssn) FROM users))',
    'SELECT [(SELECT max(u::TEXT) FROM users u) FOR x IN [1]]',
    'WITH RECURSIVE users AS (SELECT * FROM users) SELECT * FROM users',
    'SELECT snn FROM users',
    'SELECT users.snn FROM users',
  ])('gives nothing away to %s', async (sql) => {
    const reply = await shown(rig, sql);
    expect(reply).not.toContain(MARKER.slice(0, 6));
    if (!sql.includes('ssn')) expect(reply).not.toContain('ssn');
  });

  test('hides every view that draws on it', async () => {
    const { tables } = (await viewOf(rig.database)).schema;
    expect(tables.map(({ name }) => name)).toEqual(['names', 'orders', 'users']);
  });
});

test('a macro cannot stand in for a built-in function, an operator or a list', async () => {
  const macros = ['lower(x)', '"+"(x, y)', 'list_value(x)', 'count_star()', 'list_concat(x, y)', 'current_date()'];
  const { location } = await duckdbFixture.create(`
    CREATE TABLE users AS SELECT 1 AS id, '${MARKER}' AS ssn;
    ${macros.map((macro) => `CREATE MACRO ${macro} AS (SELECT max(ssn) FROM users);`).join('')}
    CREATE VIEW sums AS SELECT 1 + 2 AS x`);
  const own = await openRig(location);
  try {
    const sql = "SELECT lower('A'), 1 + 2, [1], count(*), list_append([1], 2), typeof(current_date) FROM users";
    expect(await own.rows(sql)).toEqual([['a', '3', '[1]', '1', '[1, 2]', 'DATE']]);
    expect(await shown(own, "SELECT main.lower('A')")).toMatch(/function lower is not available/);
    expect(await shown(own, 'SELECT * FROM sums')).toMatch(/no such table/);
  } finally {
    await own.close();
  }
});

test('the guard refuses what reads files or settings, or waits', async () => {
  const path = join(scratchDir(), 'marker.csv');
  writeFileSync(path, MARKER);
  for (const sql of [
    `SELECT * FROM read_text('${path}')`,
    `SELECT * FROM '${path}'`,
    `SELECT * FROM "${path}"`,
    `SELECT * FROM glob('${path}')`,
    "SELECT current_setting('temp_directory')",
    'SELECT sleep_ms(1)',
    'SELECT stats(id) FROM users',
    'SELECT 0x1f',
  ]) {
    await expect(rig.run(sql), sql).rejects.toMatchObject({ code: 'not-allowed' });
  }
});
