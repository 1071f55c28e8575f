import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { duckdbDialect } from '../../src/engines/duckdb/dialect.ts';
import { baseDialect as mysqlDialect } from '../../src/engines/mysql/dialect.ts';
import { baseDialect as postgresDialect } from '../../src/engines/postgres/dialect.ts';
import { sqliteDialect } from '../../src/engines/sqlite/dialect.ts';
import { BoundQuery, bindQuery } from '../../src/sql/bind/bind-query.ts';
import { grainOf, isUniqueBy, outerFieldsOf, requiredOf } from '../../src/sql/query/grain.ts';
import { originOf, originsOf } from '../../src/sql/query/lineage.ts';
import { describeResult } from '../../src/sql/query/outputs.ts';
import { periodsOf } from '../../src/sql/query/periods.ts';
import { constantTime } from '../../src/sql/query/times.ts';
import { computesOn, schemaUsage } from '../../src/sql/query/usage.ts';
import { openRig, viewOf } from '../support/database.js';
import { ENGINES } from '../support/engines.js';

const COLUMNS = {
  people: 'id integer, name varchar(20), born date',
  orders: 'id integer, person_id integer, total decimal, made timestamp',
  items: 'id integer, order_id integer, quantity integer',
};
const tables = Object.entries(COLUMNS).map(([name, list]) => ({
  schema: 'main',
  name,
  kind: 'table',
  columns: list.split(', ').map((column) => ({ name: column.split(' ')[0], type: column.split(' ')[1] })),
  primaryKey: ['id'],
  foreignKeys: [],
}));
const [SQLITE, POSTGRES, MYSQL, DUCKDB] = [sqliteDialect, postgresDialect, mysqlDialect, duckdbDialect].map(
  (dialect) => ({ dialect, defaultSchema: 'main', tables }),
);
const parcels = {
  ...tables[0],
  name: 'parcels',
  columns: ['id', 'order_id', 'code', 'site', 'shelf'].map((name) => ({
    name,
    type: 'integer',
    notNull: name === 'code',
  })),
  uniqueKeys: [['order_id'], ['code'], ['site', 'shelf']],
};
const WITH_PARCELS = { ...POSTGRES, tables: [...tables, parcels] };
const bind = (sql, schema = POSTGRES) => bindQuery(sql, schema);
const firstOutput = (sql, schema) => bind(sql, schema).root.outputs[0].expression;
const spelled = ({ table, column }) => `${table.name}.${column?.name ?? '*'}`;

describe('scopes', () => {
  test('a CTE is bound for each place that reads it, and its text is listed once', () => {
    const query = bind('WITH c AS (SELECT total FROM orders) SELECT a.total FROM c a, c b');
    const [a, b] = query.root.sources;
    expect(a.query).not.toBe(b.query);
    expect(query.scopes).toHaveLength(3);
    expect(query.names.map(({ span }) => query.text(span))).toEqual(['total', 'a.total']);
  });

  test('a CTE hides a table, but not from its own query', () => {
    const [source] = bind('WITH orders AS (SELECT id FROM orders) SELECT id FROM orders').root.sources;
    expect([source.table, source.query.sources[0].table.name]).toEqual([undefined, 'orders']);
  });

  test('a CTE that nothing reads is kept apart', () => {
    const { scopes, unusedScopes } = bind('WITH c AS (SELECT name FROM people) SELECT 1');
    expect([scopes.length, unusedScopes[0].sources[0].table.name]).toEqual([1, 'people']);
  });

  test('a subquery takes from the query round it only the names that it lacks', () => {
    const { query } = firstOutput('SELECT (SELECT max(id) FROM orders WHERE made > born) FROM people');
    expect(outerFieldsOf(query).map(({ name }) => name)).toEqual(['born']);
  });

  test("the last ORDER BY and LIMIT of a union are the union's", () => {
    const { root } = bind('SELECT id FROM people UNION ALL SELECT id FROM orders ORDER BY id DESC LIMIT 3');
    expect(root).toMatchObject({ operators: ['union all'], order: [{ isDescending: true }], limit: { count: 3 } });
    expect(root.arms.map(({ limit }) => limit)).toEqual([undefined, undefined]);
  });

  test.each([
    ['SELECT total FROM people, orders', 'found'],
    ['SELECT id FROM people JOIN orders USING (id)', 'found'],
    ['SELECT id FROM people, orders', 'ambiguous'],
    ['SELECT total FROM people', 'missing'],
    ['SELECT name.first FROM people', 'missing'],
    ['SELECT name FROM (SELECT id FROM people) p', 'missing'],
    ["SELECT value FROM json_each('[]')", 'unknown'],
  ])('the name in %s is %s', (sql, resolution) => expect(firstOutput(sql).resolution).toBe(resolution));
});

describe('expressions', () => {
  test('a pattern keeps its ESCAPE', () => {
    const like = firstOutput("SELECT name NOT LIKE 'a!%' ESCAPE '!' FROM people");
    expect(like).toMatchObject({
      operator: 'like',
      isNegated: true,
      right: [{ value: 'a!%' }],
      escape: { value: '!' },
    });
  });

  test('a name after IN is a table only where the engine reads it so', () => {
    const sql = 'WITH name AS (SELECT person_id FROM orders) SELECT id NOT IN name FROM people';
    const [list] = firstOutput(sql, SQLITE).right;
    expect(spelled(originOf(list.query.outputs[0].expression))).toBe('orders.person_id');
    expect(spelled(originOf(firstOutput(sql, DUCKDB).right[0]))).toBe('people.name');
  });

  test('operators bind by their precedence, and each part knows its text', () => {
    const query = bind('SELECT 1 FROM orders WHERE id = 1 OR NOT (total + 2) * 3 > 4 AND id BETWEEN 5 AND 6');
    const [, both] = query.root.where.operands;
    const sum = both.operands[0].operands[0].left.operands[0];
    expect(both.operands.map(({ span }) => query.text(span))).toEqual([
      'NOT (total + 2) * 3 > 4',
      'id BETWEEN 5 AND 6',
    ]);
    expect([query.text(sum.span), query.text(sum.outerSpan)]).toEqual(['total + 2', '(total + 2)']);
  });

  test.each([
    ['5 < total', '>', false],
    ['total != 5', '=', true],
    ['total IS DISTINCT FROM 5', 'is', true],
    ['total = ANY (ARRAY[5])', 'in', false],
    ['total <> ALL (ARRAY[5])', 'in', true],
  ])('%s has the normal form %s', (condition, operator, isNegated) => {
    const { where } = bind(`SELECT 1 FROM orders WHERE ${condition}`).root;
    expect(where).toMatchObject({ operator, isNegated, left: { name: 'total' }, right: [{ value: '5' }] });
  });

  test.each([
    ['id / 2', POSTGRES, 'integer'],
    ['id / 2', MYSQL, 'decimal'],
    ['sum(total) / count(*)', POSTGRES, 'decimal'],
    ['made::date - 1', POSTGRES, 'date'],
    ['made - made', POSTGRES, 'interval'],
    ['CASE WHEN id > 1 THEN 0 ELSE total END', SQLITE, 'decimal'],
    ['(SELECT max(born) FROM people)', DUCKDB, 'date'],
  ])('%s has the type that its engine gives it', (value, schema, type) => {
    expect(firstOutput(`SELECT ${value} FROM orders`, schema).type).toBe(type);
  });

  test.each([
    ['WITH a (x) AS (SELECT total FROM orders), b AS (SELECT * FROM a) SELECT x AS y FROM b', 'orders.total'],
    ['SELECT q FROM people AS p (n, q)', 'people.name'],
    ['SELECT x FROM (SELECT total + 1 AS x FROM orders) o', undefined],
  ])('the origin in %s is %s', (sql, expected) => {
    const origin = originOf(firstOutput(sql));
    expect(origin && spelled(origin)).toBe(expected);
  });

  test('a value is traced through subqueries and the arms of a union', () => {
    const value = firstOutput(
      'SELECT x * 2 FROM (SELECT total AS x FROM orders UNION SELECT (SELECT max(quantity) FROM items)) u',
    );
    expect(originsOf(value).map(spelled)).toEqual(['orders.total', 'items.quantity']);
  });
});

test.each([
  ['orders o JOIN people p ON p.id = o.person_id', 'orders'],
  ['orders o JOIN people p ON p.id = o.person_id JOIN items i ON i.order_id = o.id', 'items'],
  ['(SELECT * FROM items) i JOIN orders o ON i.order_id = o.id', 'items'],
  ['orders o JOIN (SELECT order_id FROM items GROUP BY 1) i ON i.order_id = o.id', 'orders'],
  ['orders o JOIN parcels s ON s.order_id = o.id', 'orders'],
  ['orders o LEFT JOIN (SELECT * FROM parcels) s ON s.order_id = o.id', 'orders'],
  ['orders o FULL JOIN parcels s ON s.order_id = o.id', 'parcels'],
  ['orders o JOIN parcels s ON s.order_id IS NOT DISTINCT FROM o.person_id', 'orders parcels'],
  ['orders o JOIN parcels s ON s.site = o.id', 'parcels'],
  ['orders o JOIN parcels s ON s.site = o.id AND s.shelf = 1', 'orders'],
  ['orders o JOIN items i ON i.quantity = o.total', 'orders items'],
])('a row of %s stands for a row of %s', (from, grain) => {
  expect(
    grainOf(bind(`SELECT 1 FROM ${from}`, WITH_PARCELS).root)
      .map(({ table }) => table?.name)
      .join(' '),
  ).toBe(grain);
});

test.each([
  ['code FROM parcels', true],
  ['order_id FROM parcels', false],
  ['order_id FROM parcels WHERE order_id IS NOT NULL', true],
  ['order_id FROM parcels WHERE order_id IS NULL', false],
  ['order_id FROM parcels s JOIN orders o ON o.id = s.order_id', true],
  ['order_id FROM parcels s LEFT JOIN orders o ON o.id = s.order_id', false],
  ['site, shelf FROM parcels WHERE site = 1', false],
])('a unique key tells apart only the rows without a NULL in it: %s', (rest, expected) => {
  const { root } = bind(`SELECT ${rest}`, WITH_PARCELS);
  expect(
    isUniqueBy(
      root,
      root.outputs.map(({ expression }) => expression),
    ),
  ).toBe(expected);
});

test.each([
  ["made BETWEEN '2026-04-01' AND '2026-04-30'", POSTGRES, '2026-04-01T00:00:00', '2026-04-30T00:00:01'],
  ["made::date BETWEEN '2026-04-01' AND '2026-04-30'", POSTGRES, '2026-04-01T00:00:00', '2026-05-01T00:00:00'],
  ["strftime('%Y-%m', made) = '2026-04'", SQLITE, '2026-04-01T00:00:00', '2026-05-01T00:00:00'],
  ['YEAR(made) = 2026 AND QUARTER(made) = 2', MYSQL, '2026-04-01T00:00:00', '2026-07-01T00:00:00'],
  [
    "date_trunc('month', made) = date_trunc('month', today()) - INTERVAL 1 MONTH",
    DUCKDB,
    '2026-04-01T00:00:00',
    '2026-05-01T00:00:00',
  ],
])('%s has its real bounds', (condition, schema, ...bounds) => {
  const { root } = bind(`SELECT * FROM (SELECT made FROM orders WHERE ${condition}) o`, schema);
  const [{ from, until }] = periodsOf(requiredOf(root), (value) => constantTime(value, Date.UTC(2026, 4, 15)));
  expect([from, until].map((time) => new Date(time).toISOString().slice(0, 19))).toEqual(bounds);
});

describe('usage', () => {
  test.each([
    [
      'SELECT name, count(*) FROM people p JOIN orders o ON o.person_id = p.id',
      'people.id people.name orders.person_id',
    ],
    ['SELECT * FROM orders ORDER BY made', 'orders.* orders.made'],
    ['WITH o AS (SELECT * FROM orders) SELECT total FROM o', 'orders.* orders.total'],
    ['SELECT row_to_json(p) FROM people p LIMIT (SELECT max(quantity) FROM items)', 'people.* items.quantity'],
  ])('%s reads %s', (sql, columns) => expect(schemaUsage(sql, POSTGRES).columns.map(spelled).join(' ')).toBe(columns));

  test.each([
    ["WITH p AS (SELECT * FROM people) SELECT name, count(name) FROM p WHERE name <> 'a' GROUP BY 1", false],
    ['WITH p AS (SELECT name AS n FROM people) SELECT max(n) FROM p', true],
    ['SELECT * FROM (SELECT name FROM people) p ORDER BY 1', true],
    ["SELECT 1 WHERE (SELECT name FROM people) > 'a'", true],
  ])('whether %s computes on the name is %s', (sql, expected) => {
    expect(computesOn(bind(sql), tables[0].columns[1])).toBe(expected);
  });
});

const EVERYWHERE = [
  'SELECT * FROM people p JOIN orders o ON o.person_id = p.id',
  'SELECT o.*, p.name who FROM orders o LEFT JOIN people p ON p.id = o.person_id',
  'WITH c (a, b) AS (SELECT id, total FROM orders) SELECT * FROM c UNION SELECT id, quantity FROM items ORDER BY a',
  'WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT * FROM n',
  'SELECT rank() OVER w AS place FROM orders WINDOW w AS (PARTITION BY person_id ORDER BY made)',
  'SELECT * FROM orders JOIN items USING (id)',
];
const OWN_SYNTAX = {
  SQLite: [
    "SELECT [name], rowid AS r FROM people WHERE name GLOB 'a*' AND born NOTNULL LIMIT 1, 2",
    'SELECT total AS t, iif(id == 1, 1, 0) AS f FROM orders NOT INDEXED WHERE t > 1',
  ],
  PostgreSQL: [
    "SELECT DISTINCT ON (person_id) made::date, made AT TIME ZONE 'UTC' AS Utc FROM orders ORDER BY person_id",
    'SELECT x.* FROM people p, LATERAL (SELECT sum(total) FILTER (WHERE total > 0) FROM orders WHERE person_id = p.id) x',
    'SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total) FROM orders GROUP BY ROLLUP (id) FETCH FIRST ROW ONLY',
  ],
  MySQL: [
    "SELECT `id` DIV 2 AS half, group_concat(name ORDER BY born SEPARATOR '; ') AS 'all' FROM people GROUP BY half",
    'SELECT timestampdiff(DAY, made, now() - INTERVAL 1 DAY) AS days FROM orders USE INDEX (PRIMARY) WHERE total <=> 1',
  ],
  DuckDB: [
    'SELECT * EXCLUDE (born) REPLACE (upper(name) AS name) FROM people QUALIFY row_number() OVER (ORDER BY id) = 1',
    'FROM orders SEMI JOIN items ON order_id = orders.id',
    'SELECT person_id, spent: sum(total), spent * 2 AS twice FROM orders GROUP BY ALL ORDER BY ALL',
  ],
};

describe.each(ENGINES)('on $name', (engine) => {
  let made;
  let rig;
  beforeAll(async () => {
    const definitions = Object.entries(COLUMNS).map(
      ([name, list]) => `CREATE TABLE ${name} (${list}, PRIMARY KEY (id));`,
    );
    made = await engine.create(definitions.join('\n'));
    rig = await openRig(made.location);
  });
  afterAll(async () => {
    await rig?.close();
    await made?.drop();
  });

  const own = OWN_SYNTAX[engine.name.replace('MariaDB', 'MySQL')];
  test.each([...EVERYWHERE, ...own])("%s is understood, and has the engine's own columns", async (sql) => {
    const view = await viewOf(rig.database);
    const query = bindQuery(sql, view.schema);
    const unclear = query.expressions.filter(
      ({ kind, resolution = 'found' }) => kind === 'unknown' || resolution !== 'found',
    );
    expect(unclear.map(({ span }) => query.text(span))).toEqual([]);
    expect(query.root.outputs.map(({ name }) => name)).toEqual((await view.run(sql)).columns);
  });
});

describe('binding never fails', () => {
  /** Binds a query and walks it as every answer does. Gives the expressions that lie outside its text. */
  function strays(sql, schema) {
    const query = new BoundQuery(sql, schema);
    describeResult({ columns: query.root.outputs.map(({ name }) => name), rows: [] }, query);
    schemaUsage(sql, schema);
    return query.expressions.filter(({ span }) => !(span.from >= 0 && span.from <= query.tokens.length + 1)).length;
  }

  test('on damaged SQL', () => {
    const queries = [...EVERYWHERE, ...Object.values(OWN_SYNTAX).flat()].map((sql) => sql.split(/(?=[ (),.])/));
    const piece = fc.constantFrom('', '(', ')', '[', '{', "'", ' CASE', ' WITH', ' OVER', ' UNION', ...queries.flat());
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(3), piece), { minLength: 1, maxLength: 4 });
    const schemas = fc.constantFrom(SQLITE, POSTGRES, MYSQL, DUCKDB);
    const property = fc.property(fc.constantFrom(...queries), edits, schemas, (pieces, changes, schema) => {
      const damaged = changes.reduce(
        (all, [at, cut, added]) => all.toSpliced(at % (all.length + 1), cut, added),
        pieces,
      );
      expect(strays(damaged.join(''), schema)).toBe(0);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  const list = (count, write, separator = ', ') => Array.from({ length: count }, (_, at) => write(at)).join(separator);
  const nested = (depth, before, core, after) => before.repeat(depth) + core + after.repeat(depth);
  const chain = (count, step) =>
    `WITH c0 AS (SELECT id FROM people), ${list(count, (at) => `c${at + 1} AS (${step(`c${at}`)})`)} SELECT id FROM c${count}`;
  test.each([
    ['a long list', `SELECT 1 FROM people WHERE id IN (${list(15_000, (at) => at)})`],
    ['many outputs', `SELECT ${list(6000, (at) => `id AS a${at}`)} FROM people`],
    ['a long sum', `SELECT ${list(20_000, () => 'id', ' + ')} FROM people`],
    ['many conditions', `SELECT 1 FROM people WHERE ${list(7000, (at) => `id = ${at}`, ' OR ')}`],
    ['a long union', list(3000, () => 'SELECT id FROM people', ' UNION ALL ')],
    ['deep brackets', `SELECT ${nested(12_000, '(', 'id', ')')} FROM people`],
    ['deep calls', `SELECT ${nested(18_000, 'abs(', 'id', ')')} FROM people`],
    ['deep CASEs', `SELECT ${nested(4000, 'CASE WHEN 1 THEN ', 'id', ' END')} FROM people`],
    ['deep subqueries', nested(5000, 'SELECT * FROM (', 'SELECT id FROM people', ') t')],
    ['deep subqueries in the select list', nested(9000, 'SELECT (', 'SELECT 1', ') a')],
    ['deep calls that are not understood', `SELECT ${nested(90, 'abs(', 'id', ') ? ? x')} FROM people`],
    ['deep joins in brackets', `SELECT 1 FROM ${nested(9000, '(', 'people', ')')}`],
    ['intervals that prove to be calls', `SELECT ${nested(60, 'interval(', '1', ')')}`],
    [
      'CTEs that are read deep in expressions',
      chain(150, (last) => `SELECT ${nested(90, 'abs(', `(SELECT id FROM ${last})`, ')')} AS id`),
    ],
    ['a long chain of CTEs', chain(2500, (last) => `SELECT id FROM ${last}`)],
    [
      'CTEs that each read the last one twice',
      chain(60, (last) => `SELECT a.id + b.id AS id FROM ${last} a, ${last} b`),
    ],
    ['CTEs that each use a column twice', chain(90, (last) => `SELECT id + id AS id FROM ${last}`)],
    ['CTEs that each double the columns', chain(40, (last) => `SELECT *, * FROM ${last}`)],
  ])('on %s', (_, sql) => expect(strays(sql, POSTGRES)).toBe(0));
});
