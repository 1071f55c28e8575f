const lines = (text) => text.trim().split(/\n\s*/);

const nested = (depth, wrap, core) => (depth === 0 ? core : wrap(nested(depth - 1, wrap, core), depth));

const EVERYWHERE = [
  nested(20, (inner, depth) => `SELECT * FROM (${inner}) s${depth}`, 'SELECT id, made FROM orders'),
  nested(20, (inner, depth) => `WITH c${depth} AS (SELECT 1) SELECT id FROM orders WHERE id IN (${inner})`, 'SELECT 1'),
  `SELECT ${nested(40, (inner) => `replace(${inner}, 'a', 'b')`, 'name')} FROM people`,
  ...lines(`
  SELECT c.timestamp, c.time, c.date, c.version, c.text FROM clicks c WHERE c.timestamp > '2026-01-01'
  SELECT next.id, prior.total FROM orders next JOIN orders prior ON prior.id = next.id - 1
  SELECT final.made, start.name FROM orders final, people start WHERE start.id = final.person_id
  WITH date AS (SELECT min(made) AS first FROM orders) SELECT current.id, first FROM date, orders current
  SELECT count(*) AS people, max(id) AS orders FROM orders prior
  SELECT id, sum(total) OVER (ORDER BY made ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) FROM orders prior
  SELECT rank() OVER w, lag(total) OVER w FROM orders WINDOW w AS (PARTITION BY person_id ORDER BY made)
  SELECT id FROM orders EXCEPT SELECT id FROM people INTERSECT SELECT 1 ORDER BY 1
  SELECT p.name FROM (people p JOIN orders o ON o.person_id = p.id) LEFT JOIN clicks c ON c.id = o.id
  SELECT CASE WHEN total > 10 THEN 'big' ELSE 'small' END size, count(*) FROM orders GROUP BY 1
  SELECT id FROM orders WHERE (person_id, total) IN (SELECT person_id, max(total) FROM orders GROUP BY person_id)
  WITH v(n, s) AS (VALUES (1, 'a'), (2, 'b')) SELECT * FROM v`),
];

const NOT_IN_SQLITE = lines(`
  (SELECT id FROM orders ORDER BY made LIMIT 1) UNION ALL (SELECT id FROM orders ORDER BY made DESC LIMIT 1) ORDER BY 1
  WITH a AS (SELECT id FROM orders) (SELECT id FROM a) EXCEPT ((SELECT 1) UNION (SELECT 2))
  SELECT * FROM ((SELECT id FROM orders) UNION (SELECT id FROM people)) u
  SELECT ((SELECT max(id) FROM orders) + 1) * 2, ((SELECT 1) UNION (SELECT 1) LIMIT 1)
  SELECT extract(year FROM made), trim(LEADING 'p' FROM status), substring(status FROM 2), position('a' IN status) FROM orders prior
  SELECT id FROM orders ORDER BY id OFFSET 1 ROWS FETCH NEXT 1 ROWS WITH TIES`);

const NOT_IN_MYSQL = lines(`
  SELECT count(*) FILTER (WHERE status IS NOT DISTINCT FROM 'paid'), string_agg(status, ',' ORDER BY made) FROM orders
  WITH a AS NOT MATERIALIZED (SELECT * FROM orders), b AS MATERIALIZED (SELECT * FROM a) SELECT count(*) FROM b
  SELECT sum(total) OVER (w GROUPS 1 PRECEDING EXCLUDE CURRENT ROW) FROM orders WINDOW w AS (ORDER BY id)
  VALUES (1, (SELECT max(id) FROM orders)), (2, 3)`);

/** Reads of the kinds that models write, by engine. */
export const ORDINARY_QUERIES = {
  SQLite: [
    ...EVERYWHERE,
    ...NOT_IN_MYSQL,
    ...lines(`
    SELECT json_group_array(id ORDER BY total), json_group_object(id, made ORDER BY id DESC) FROM orders
    SELECT date(made), group_concat(DISTINCT status ORDER BY status), json_group_array(id ORDER BY total) FROM orders GROUP BY 1
    SELECT jsonb_group_array(id) IS NULL, json(jsonb_object('a', 1)), json(jsonb_array(1)) FROM orders
    SELECT doc ->> '$.k', doc -> 'l' ->> 0, e.value FROM people, json_each(doc, '$.l') e
    WITH big AS (SELECT id FROM orders WHERE total > 8) SELECT id FROM orders WHERE id IN big
    SELECT id FROM orders WHERE id NOT IN (SELECT 1) AND status NOT GLOB 'x*' AND total NOT NULL AND id IS NOT 5 AND id == id
    SELECT id FROM orders LIMIT 1, 2
    SELECT o.id, name FROM orders o NOT INDEXED JOIN people INDEXED BY sqlite_autoindex_people_1 ON people.id = o.id
    SELECT * FROM ((SELECT 1) offset, people)
    SELECT count(*) 'how many', CAST(max(total) AS UNSIGNED BIG INT), 0x10 << 1 FROM orders AS 'o'
    SELECT strftime('%Y-%m', made, 'start of month', '+1 day'), julianday('2026-03-01') - julianday(made) FROM orders`),
  ],
  PostgreSQL: [
    ...EVERYWHERE,
    ...NOT_IN_SQLITE,
    ...NOT_IN_MYSQL,
    ...lines(`
    SELECT pg_catalog.date_trunc('month', made), pg_catalog.sum(total)::pg_catalog.numeric(9, 1) FROM orders GROUP BY 1
    SELECT (clicks).timestamp, public.clicks.version FROM clicks, LATERAL (SELECT 1) s
    SELECT g.time, c.version FROM clicks c, generate_series(1, 2) g(time)
    SELECT c.version FROM clicks c, generate_series(1, 2)
    SELECT * FROM ROWS FROM (generate_series(1, 2), unnest(ARRAY['a'])) WITH ORDINALITY r(n, s, place)
    SELECT * FROM people, jsonb_to_record(doc) r(k int), jsonb_to_record(doc) AS (l jsonb)
    SELECT id FROM orders ORDER BY total USING >
    SELECT * FROM ONLY public.orders, ((SELECT 1) OFFSET 0) s, ((SELECT 2) FETCH FIRST 1 ROW ONLY) f
    SELECT p.id, p.name, count(*), timestamptz '2026-01-01Z', bpchar 'a' FROM people p, ROWS FROM (generate_series(1, 2)) g GROUP BY p.id
    SELECT p.id, p.name, count(*) FROM people p, ROWS FROM (generate_series(1, 2)) g GROUP BY 1
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i % 2 + 1 FROM n) SEARCH DEPTH FIRST BY i SET o CYCLE i SET seen USING path SELECT i, seen FROM n
    SELECT id # 1, |/ 4, @ -id, id BETWEEN SYMMETRIC 3 AND 1, status COLLATE "C", status IS NORMALIZED FROM orders
    SELECT id FROM orders JOIN people USING (id) AS j
    SELECT status, count(*) FROM orders GROUP BY DISTINCT ROLLUP (status), CUBE (status)
    SELECT substring(status SIMILAR '%#"a#"%' ESCAPE '#'), overlay(status PLACING 'x' FROM 2 FOR 1), status SIMILAR TO ('p%') FROM orders
    SELECT made::time(0), '1 day'::interval(0), total::character varying(9), B'1'::bit varying(3) FROM orders
    SELECT jsonb_path_query_first_tz(doc, '$.k'), to_regtype IS NULL FROM people, (SELECT 1 AS to_regtype) s
    SELECT xmlelement(NAME a, name), regexp_split_to_array(name, ' '), num_nulls(id), (jsonb_each(doc)).* FROM people
    SELECT made AT TIME ZONE ('UTC'), made + make_interval(days => id), INTERVAL '1' DAY * id FROM orders prior`),
  ],
  MySQL: [
    ...EVERYWHERE,
    ...NOT_IN_SQLITE,
    ...lines(`
    SELECT group_concat(DISTINCT status ORDER BY status DESC SEPARATOR '; ' LIMIT 2), json_arrayagg(id ORDER BY total) FROM orders
    SELECT made + INTERVAL (id * 2) DAY, made - INTERVAL '1:30' HOUR_MINUTE, timestampdiff(DAY, made, '2026-03-01') FROM orders prior
    SELECT status, sum(total) FROM orders GROUP BY status WITH ROLLUP
    SELECT j.* FROM people, json_table(doc, '$' COLUMNS (k INT PATH '$.k' DEFAULT '0' ON EMPTY, NESTED PATH '$.l[*]' COLUMNS (n FOR ORDINALITY))) j
    SELECT STRAIGHT_JOIN o.id FROM orders o STRAIGHT_JOIN people p ON p.id <=> o.person_id WHERE name SOUNDS LIKE ('An')
    SELECT convert(status USING utf8mb4), convert(total, SIGNED), _utf8mb4'a', BINARY status, id DIV 2, !id FROM orders
    SELECT median(total) OVER (), percentile_cont(0.5) WITHIN GROUP (ORDER BY total) OVER (PARTITION BY status) FROM orders
    SELECT count(DISTINCT person_id, status) 'how many' FROM orders
    SELECT o.id, name FROM orders o FORCE INDEX (PRIMARY) IGNORE KEY FOR ORDER BY (PRIMARY), people USE INDEX ()
    SELECT 1 FROM DUAL WHERE 1 = 1
    SELECT * FROM (SELECT 1) s WHERE 'a' NOT RLIKE 'b' AND weight_string('a') IS NOT NULL`),
  ],
  DuckDB: [
    ...EVERYWHERE,
    ...NOT_IN_SQLITE.slice(0, -1),
    ...NOT_IN_MYSQL,
    ...lines(`
    FROM orders
    FROM orders o JOIN people p ON p.id = o.person_id SELECT name, sum(total) WHERE made >= '2026-01-01' GROUP BY ALL
    WITH paid AS (FROM orders WHERE status = 'paid') FROM paid UNION ALL BY NAME FROM people
    SELECT name FROM people WHERE EXISTS (FROM orders WHERE person_id = people.id)
    PIVOT orders ON status USING sum(total) AS orders GROUP BY person_id ORDER BY person_id
    PIVOT people ON name
    FROM VALUES (1, 'a'), ((SELECT max(id) FROM orders), 'b') v(n, s), (FROM people) p
    FROM people JOIN VALUES (1), (2) AS v(n) ON n = id
    WITH w AS (PIVOT (FROM orders SELECT status, total, made::DATE AS day) ON status IN ('paid', 'open') USING sum(total) AS s, count(*) AS n) FROM w
    UNPIVOT orders ON id, person_id INTO NAME what VALUE n
    SELECT * FROM (UNPIVOT (SELECT id, person_id, total FROM orders) ON COLUMNS(* EXCLUDE (id)))
    SELECT * FROM orders UNPIVOT INCLUDE NULLS (v FOR k IN (id, person_id)) u JOIN people ON people.id = u.v
    SELECT name FROM (SELECT name, ['vip', name] AS tags FROM people) p WHERE 'vip' IN tags AND 'x' NOT IN p.tags AND 'A' IN name
    SELECT name.upper().replace('A', 'b'), p.name.lower(), (id + 1).abs(), p.to_json() FROM people p
    SELECT list_transform([1], lambda x: x + id), [x * 2 FOR x IN range(id)], [1, 2, 3][1:-1:2], {'a': id}.a, id // 2 FROM people prior
    SELECT o.* EXCLUDE (made) REPLACE (id + 1 AS id) FROM o: orders QUALIFY row_number() OVER (ORDER BY id) = 1
    WITH RECURSIVE n(i, j) USING KEY (i) AS (SELECT 1, 1 UNION ALL SELECT i, j + 1 FROM n WHERE j < 3) FROM n
    FROM orders SELECT DISTINCT made::DATE, id / 2 ORDER BY 1 LIMIT 1
    SELECT id FROM orders WHERE EXISTS (FROM (FROM orders SELECT made LIMIT 1) WHERE made < '2026-01-31')
    SELECT max(made)::DATE FROM (FROM orders WHERE id = 2)
    PIVOT orders ON made::DATE USING count(*) GROUP BY status
    FROM orders WHERE status = 'Paid'
    FROM people p JOIN orders o ON o.person_id = p.id SELECT sum(p.id)
    SELECT histogram(status), first(id ORDER BY made), max(total, 2), arg_max(id, total, 2) FROM orders
    SELECT lag(id ORDER BY total) OVER (), made - INTERVAL 1 MONTH, date_part(['year', 'month'], made) FROM orders
    SELECT o.id FROM orders o, LATERAL (SELECT o.id + 1 AS n) l, unnest([1, 2]) WITH ORDINALITY u(a, b) LIMIT 100%
    SELECT id::STRUCT(a INT)[], NULL::MAP(TEXT, INT) FROM (SELECT NULL AS id)`),
  ],
};
