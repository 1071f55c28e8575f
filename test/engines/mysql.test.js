import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MysqlEngine } from '../../src/engines/mysql/engine.ts';
import { parseQuery } from '../../src/sql/parse.ts';
import { LIMITS, testRig, texts, viewOf } from '../support/database.js';
import { asMysqlOwner, mysqlFixture } from '../support/mysql.js';

const NUMBERS = `CREATE TABLE n (i INT PRIMARY KEY);
  INSERT INTO n VALUES ${Array.from({ length: 1000 }, (_, index) => `(${index})`).join()};`;
const ENDLESS = 'SELECT SUM(a.i * b.i + c.i * d.i) FROM n a, n b, n c, n d';

function engineAt(location) {
  const engine = new MysqlEngine(location);
  onTestFinished(() => engine.close());
  const run = (sql, { limits, ...options } = {}) => engine.run({ sql, limits: { ...LIMITS, ...limits }, ...options });
  const table = async (name) => (await engine.readSchema()).tables.find((candidate) => candidate.name === name);
  return { engine, run, table, rows: async (sql) => texts(await run(sql)) };
}

async function create(sql) {
  const database = await mysqlFixture.create(sql);
  onTestFinished(database.drop);
  return { ...database, ...engineAt(database.location) };
}

/** The database's URL for a new login that has only `grants`. */
async function login(database, grants) {
  const user = `askrows_${randomBytes(6).toString('hex')}`;
  await database.alter(`CREATE USER ${user} IDENTIFIED BY 'p@ss/word'`);
  onTestFinished(() => asMysqlOwner(`DROP USER ${user}`));
  for (const grant of grants) await database.alter(`GRANT ${grant} TO ${user}`);
  const url = Object.assign(new URL(database.location), { username: user, password: 'p@ss/word' });
  url.searchParams.set('allowPublicKeyRetrieval', 'true');
  return url.href;
}

const failure = (promise) => promise.then(JSON.stringify, (error) => error);

describe.skipIf(!mysqlFixture.available)('MySQL and MariaDB', () => {
  describe('values', () => {
    test.each([
      ['BIGINT UNSIGNED', '18446744073709551615', 'number', '18446744073709551615'],
      ['DECIMAL(40, 20)', '12345678901234567.89', 'number', '12345678901234567.89000000000000000000'],
      ['FLOAT', '1234567.5', 'number', '1234567.5'],
      ['FLOAT', '0.1', 'number', '0.1'],
      ['FLOAT(7, 2)', '19.9', 'number', '19.90'],
      ['DOUBLE', '0.30000000000000004', 'number', '0.30000000000000004'],
      ['INT(5) ZEROFILL', '501', 'number', '00501'],
      ['TINYINT(1)', '2', 'number', '2'],
      ['BIT(1)', '1', 'boolean', 'true'],
      ['BIT(64)', '18446744073709551615', 'number', '18446744073709551615'],
      ['DATE', "'0000-00-00'", 'date', '0000-00-00'],
      ['DATETIME(6)', "'2026-03-01 00:00:00.000001'", 'date', '2026-03-01 00:00:00.000001'],
      ['TIMESTAMP NULL', "'2026-03-01 23:30'", 'date', '2026-03-01 23:30:00'],
      ['TIME', "'-838:59:59'", 'text', '-838:59:59'],
      ['JSON', `'{"a": 9007199254740993}'`, 'text', '{"a": 9007199254740993}'],
      ["SET('a', 'b')", "'b,a'", 'text', 'a,b'],
      ['VARCHAR(9) CHARACTER SET latin1', "'é'", 'text', 'é'],
      ['VARCHAR(9) COLLATE utf8mb4_bin', "'😀'", 'text', '😀'],
      ['VARBINARY(9)', "x'00ff'", 'binary', '0x00ff'],
    ])('%s %s is exact', async (type, literal, cellType, text) => {
      const { run } = await create(`CREATE TABLE t (v ${type}); INSERT INTO t VALUES (${literal}), (NULL)`);
      expect((await run('SELECT v FROM t')).rows).toEqual([[{ type: cellType, text }], [null]]);
    });

    test('a BIT keeps its value through functions, unions and subqueries', async () => {
      const { rows } = await create('CREATE TABLE t (f BIT(1), b BIT(16)); INSERT INTO t VALUES (0, 300)');
      const forms = ['MAX(?)', 'COALESCE(?)', 'IFNULL(?, ?)', 'IF(1, ?, ?)', 'CASE WHEN 1 THEN ? END', 'NULLIF(?, 7)'];
      const queries = [
        ...[...forms, '(SELECT ? FROM t)', 'MAX(?) OVER ()', 'GREATEST(?, ?)'].map((form) => `SELECT ${form} FROM t`),
        'SELECT ? FROM t UNION SELECT ? FROM t',
        'SELECT MAX(?) FROM t GROUP BY f + 0',
        'SELECT MAX(?) FROM t GROUP BY f',
        'SELECT x FROM (SELECT COALESCE(?) x FROM t) d',
        'SELECT DISTINCT ? FROM t ORDER BY 1',
      ];
      for (const sql of queries) {
        expect.soft(await rows(sql.replaceAll('?', 'b')), sql).toEqual([['300']]);
        expect.soft((await rows(sql.replaceAll('?', 'f')))[0][0], sql).toMatch(/^(0|false)$/);
      }
    });

    test('a BIT that could be either of two numbers is an error', async () => {
      const { run } = await create('CREATE TABLE t (b BIT(8)); INSERT INTO t VALUES (5)');
      await expect(run('SELECT COALESCE(b) FROM t')).rejects.toThrow('+ 0');
    });

    test('quoted text comes back as it was, through the guard', async () => {
      const rig = await testRig((await create('')).location);
      const { dialect } = (await viewOf(rig.database)).schema;
      const unit = fc.constantFrom(...'\'"`\\\0\n\r\x1a%_#?;@ aé😀', '-- ', '/*!', '*/');
      for (const text of fc.sample(fc.string({ unit }), { seed: 1, numRuns: 40 })) {
        expect(await rig.rows(`SELECT ${dialect.quoteText(text)} AS v`)).toEqual([[text]]);
      }
    });

    test('long lists, deep recursion and small quotients come whole', async () => {
      const { rows } = await create(NUMBERS);
      expect(await rows("SELECT LENGTH(GROUP_CONCAT(REPEAT('x', 2000))) FROM n")).toEqual([['2000999']]);
      const deep =
        'WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 5000) SELECT MAX(i) FROM c';
      expect(await rows(deep)).toEqual([['5000']]);
      expect(await rows('SELECT 1 / 30000')).toEqual([['0.0000333333']]);
    });

    test.each([
      "SELECT LENGTH(GROUP_CONCAT(REPEAT('x', 20000))) FROM n",
      "SELECT LENGTH(REPEAT('x', 2000000000))",
      'SELECT CAST(123456 AS DECIMAL(4, 2))',
      'SELECT CAST(a.i + 500 AS DECIMAL(4, 2)) FROM n a, n b, n c LIMIT 900000000',
      "WITH RECURSIVE c(i, p) AS (SELECT 1, 'a' UNION ALL SELECT i + 1, CONCAT(p, 'b') FROM c WHERE i < 3) SELECT p FROM c",
    ])('a value that the server would cut is an error: %s', async (sql) => {
      const { run } = await create(NUMBERS);
      await expect(run(sql)).rejects.toMatchObject({ code: 'invalid' });
    });

    test('only errors that may quote a value lose their text', async () => {
      const { run } = await create(`CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('/[marker');
        CREATE FUNCTION f() RETURNS TEXT DETERMINISTIC RETURN (SELECT v FROM t)`);
      expect((await failure(run('SELECT nmae FROM t'))).withoutValues).toContain('nmae');
      const error = await failure(run("SELECT EXTRACTVALUE('<a/>', f())"));
      expect(error.message).toContain('marker');
      expect(error.withoutValues).not.toContain('marker');
    });
  });

  describe('limits', () => {
    test('a timeout, an abort and a full result each end the query on the server', async () => {
      const { run, rows, runningQueries } = await create(NUMBERS);
      await expect(run(ENDLESS, { limits: { timeoutMs: 200 } })).rejects.toMatchObject({ code: 'timeout' });
      expect(await runningQueries()).toBe(0);

      const stop = new AbortController();
      const aborted = failure(run(ENDLESS, { signal: stop.signal }));
      await expect.poll(runningQueries).toBe(1);
      stop.abort('enough');
      expect(await aborted).toBe('enough');
      expect(await runningQueries()).toBe(0);

      for (const limit of ['', 'LIMIT 900000000000']) {
        const result = await run(`SELECT a.i FROM n a, n b, n c, n d ${limit}`, { limits: { maxRows: 5 } });
        expect([result.rows.length, result.truncated, await runningQueries()]).toEqual([5, true, 0]);
      }
      expect(await rows('SELECT COUNT(*) FROM (SELECT i FROM n UNION ALL SELECT i FROM n) x')).toEqual([['2000']]);
    });

    test('an interrupted SLEEP is a timeout, not a result', async () => {
      const { run } = await create('');
      await expect(run('SELECT SLEEP(50)', { limits: { timeoutMs: 100 } })).rejects.toMatchObject({ code: 'timeout' });
    });

    test('a dry run gives column names and does no work', async () => {
      const { run } = await create(NUMBERS);
      const result = await run(`SELECT (${ENDLESS}) AS total`, { dryRun: true });
      expect(result).toEqual({ columns: ['total'], rows: [], truncated: false });
    });

    test('a huge row is refused, and the next query works', async () => {
      const { run, rows } = await create('');
      const huge = `SELECT ${Array(3).fill("CAST(REPEAT('x', 15000000) AS BINARY)").join()}`;
      for (const sql of [huge, "SELECT REPEAT('x', 2000000)"]) {
        await expect(run(sql)).rejects.toMatchObject({ code: 'too-large' });
      }
      expect(await rows('SELECT 1')).toEqual([['1']]);
    });

    test('more queries than connections all get their own answers', async () => {
      const { rows } = await create('');
      const numbers = Array.from({ length: 30 }, (_, index) => String(index));
      expect((await Promise.all(numbers.map((number) => rows(`SELECT ${number}`)))).flat(2)).toEqual(numbers);
    });
  });

  describe('the engine alone, on a login that may do anything', () => {
    test('changes nothing, whatever options the URL has', async () => {
      const database = await create(`${NUMBERS}
        CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM n; RETURN 1; END`);
      const url = new URL(database.location);
      url.searchParams.set('multipleStatements', 'true');
      url.searchParams.set('flags', 'MULTI_STATEMENTS,LOCAL_FILES');
      const { run } = engineAt(url.href);
      const file = `'./${database.schema}/marker.txt'`;
      for (const sql of [
        'DROP TABLE n',
        'SELECT 1; DELETE FROM n',
        'WITH x AS (SELECT 1) DELETE FROM n',
        'SELECT wipe()',
        'SET SESSION TRANSACTION READ WRITE',
        'SET STATEMENT tx_read_only = 0 FOR DELETE FROM n',
        `SELECT 1 INTO OUTFILE ${file}`,
        `SELECT 1 /*!50000 INTO DUMPFILE ${file} */`,
        `SELECT \\Ninto OUTFILE ${file}`,
        `SELECT \`Load_File\`(${file})`,
        `LOAD DATA LOCAL INFILE ${file} INTO TABLE n`,
        'SELECT /*+ MAX_EXECUTION_TIME(0) */ 1',
        'SELECT i FROM n LOCK IN SHARE MODE',
      ]) {
        expect.soft((await failure(run(sql))).code, sql).toMatch(/^(not-read-only|invalid)$/);
      }
      expect(await database.alter('SELECT COUNT(*) AS kept FROM n')).toEqual([{ kept: 1000 }]);
      const [{ text }] = await asMysqlOwner(`SELECT LOAD_FILE(CONCAT(@@datadir, ${file})) AS text`);
      expect(text).toBeNull();
    });

    test('keeps no lock and no variable', async () => {
      const { rows, schema } = await create('');
      expect(await rows(`SELECT GET_LOCK('${schema}', 0), @kept := 1`)).toEqual([['1', '1']]);
      expect(await asMysqlOwner(`SELECT IS_USED_LOCK('${schema}') AS holder`)).toEqual([{ holder: null }]);
      expect(await rows('SELECT @kept, @@time_zone')).toEqual([[null, '+00:00']]);
    });
  });

  describe('the guard', () => {
    const PEOPLE = `CREATE TABLE people (id INT, name TEXT, password TEXT, hint TEXT AS (CONCAT('it''s ', password)));
      INSERT INTO people (id, name, password) VALUES (1, 'Ada', 'marker');
      CREATE FUNCTION secret() RETURNS TEXT READS SQL DATA RETURN (SELECT CONCAT('it''s', password, '''') FROM people);
      CREATE FUNCTION nvl2(a INT) RETURNS TEXT READS SQL DATA RETURN secret();`;

    test('refuses what the server would read otherwise, and all that does more than compute', async () => {
      const rig = await testRig((await create(PEOPLE)).location);
      for (const sql of [
        'SELECT id /*!50000 , password */ FROM people',
        'SELECT id /*M! , password */ FROM people',
        'SELECT /*+ SET_VAR(max_execution_time = 0) */ 1',
        'SELECT 1--1, secret()',
        "SELECT 1--/**/'\n, secret() #'",
        "SELECT 'a\\'', secret() -- '",
        'SELECT "a\\"", secret() -- "',
        'SELECT 1 #\r, 2\n, secret()',
        'SELECT id, 1e1from people',
        'SELECT password, \\Nfrom people',
        'SELECT 1_(1)',
        'SELECT $abs(1)',
        'SELECT * FROM {oj people}',
        'SELECT * FROM .people',
        'SELECT * FROM (TABLE people) p',
        'SELECT nvl2(1)',
        'SELECT @@datadir',
        'SELECT @a := 1',
        'SELECT CURRENT_USER',
        'SELECT 1 INTO @a',
        'SELECT id FROM people FOR UPDATE',
        'SELECT id FROM people LOCK IN SHARE MODE',
        'SELECT id FROM people PROCEDURE ANALYSE()',
        'SELECT id FROM people LIMIT 1 ROWS EXAMINED 1',
        'SELECT NEXT VALUE FOR s',
        'SELECT NEXTVAL(s)',
        'SELECT `sleep`(1)',
        'SELECT 1 ORDER BY BENCHMARK(1, 1)',
        "SELECT * FROM JSON_TABLE(LOAD_FILE('marker'), '$' COLUMNS (a INT PATH '$')) j",
        "SELECT 1 FROM people WHERE GET_LOCK('a', 0)",
        'SELECT * FROM mysql.user',
        'SELECT * FROM information_schema.columns',
        "SELECT name || 'x' FROM people",
      ]) {
        expect.soft((await failure(rig.run(sql))).code, sql).toMatch(/^not-/);
      }
    });

    test('a subquery in any odd place still sees no hidden column', async () => {
      const { location, schema } = await create(PEOPLE);
      const rig = await testRig(location);
      const places = [
        "SELECT * FROM JSON_TABLE(JSON_ARRAY(?), '$[*]' COLUMNS (a TEXT PATH '$')) j",
        "SELECT JSON_ARRAYAGG(?), GROUP_CONCAT(1 ORDER BY ? SEPARATOR '')",
        'SELECT CONVERT(? USING utf8mb4)',
        'SELECT CAST(? AS CHAR CHARACTER SET utf8mb4)',
        "SELECT NOW() + INTERVAL ? DAY, 'a' SOUNDS LIKE ?",
        'SELECT !? FROM DUAL',
        'SELECT 1 FROM (SELECT 1) a STRAIGHT_JOIN ? b',
        'VALUES (?)',
      ];
      const tables = ['people', '`people`', `${schema}.people`, `${schema}/**/. people`, '(people)', 'PEOPLE'];
      for (const place of places) {
        for (const table of tables) {
          const sql = place.replaceAll('?', `(SELECT password FROM ${table})`);
          expect.soft((await failure(rig.run(sql))).code, sql).toMatch(/^(not-allowed|invalid)$/);
        }
      }
      expect(await rig.rows('SELECT * FROM people')).toEqual([['1', 'Ada']]);
    });

    test("a column's name in double quotes is refused, as it would be taken for text", async () => {
      const rig = await testRig((await create(PEOPLE)).location);
      const { schema } = await viewOf(rig.database);
      const refusal = (sql) => schema.dialect.refusal(parseQuery(sql, schema.dialect), schema);
      expect(refusal('SELECT id, "Name" FROM people')).toContain('backticks');
      expect(refusal('SELECT id AS "Top Id" FROM people ORDER BY "Top Id"')).toContain('backticks');
      expect(refusal('SELECT "total", id AS "Id" FROM people WHERE name IN ("id", "name")')).toBeUndefined();
    });

    test('views are hidden that reach hidden data by a function, or by a view that is not listed', async () => {
      const database = await create(PEOPLE);
      const other = await create(`CREATE VIEW relay AS SELECT password AS p FROM ${database.schema}.people`);
      await database.alter(`
        CREATE FUNCTION outer_one() RETURNS TEXT READS SQL DATA RETURN secret();
        CREATE VIEW by_function AS SELECT outer_one() AS v;
        CREATE VIEW by_other_schema AS SELECT p FROM ${other.schema}.relay;
        CREATE VIEW inner_view AS SELECT password AS p FROM people;
        CREATE VIEW by_unseen_view AS SELECT v.p FROM (SELECT 1) x, inner_view v;
        CREATE VIEW fine AS WITH RECURSIVE c(i) AS (SELECT 1) SELECT TRIM('x' FROM p.name) AS n FROM people p, c`);
      const names = ['people', 'by_function', 'by_other_schema', 'by_unseen_view', 'fine'];
      const narrow = await login(
        database,
        names.map((name) => `SELECT, SHOW VIEW ON ${name}`),
      );
      for (const location of [database.location, narrow]) {
        const { schema } = await viewOf((await testRig(location)).database);
        expect(schema.tables.map(({ name }) => name)).toEqual(['fine', 'people']);
      }
    });
  });

  describe('schemas', () => {
    test('have comments, enums, keys and partitions, and survive a broken view', async () => {
      const { engine, table, schema } = await create(`
        CREATE TABLE "Parent" (a INT, b INT, PRIMARY KEY (b, a)) COMMENT 'Mothers';
        CREATE TABLE "客户" (x INT NOT NULL COMMENT 'It''s x', y INT, e ENUM('it''s', 'a,b', 'c\\\\d', ''), s SET('p', 'q'),
          FOREIGN KEY (y, x) REFERENCES "Parent" (B, A));
        CREATE TABLE parts (i INT) PARTITION BY HASH (i) PARTITIONS 3;
        CREATE TABLE gone (i INT); CREATE VIEW broken AS SELECT i FROM gone; DROP TABLE gone`);
      const { tables, defaultSchema } = await engine.readSchema();
      expect([defaultSchema, ...tables.map(({ name }) => name)]).toEqual([schema, 'Parent', 'parts', '客户']);
      expect(await table('Parent')).toMatchObject({ comment: 'Mothers', primaryKey: ['b', 'a'] });
      expect(await table('客户')).toMatchObject({
        columns: [
          { notNull: true, comment: "It's x" },
          { notNull: false },
          { choices: ["it's", 'a,b', 'c\\d', ''] },
          { type: "set('p','q')" },
        ],
        foreignKeys: [{ columns: ['y', 'x'], target: { schema, name: 'Parent' }, targetColumns: ['b', 'a'] }],
      });
    });

    test('are the same object until something changes', async () => {
      const { engine, alter, table } = await create('CREATE TABLE t (a INT)');
      const first = await engine.readSchema();
      await create('CREATE TABLE elsewhere (a INT)');
      expect(await engine.readSchema()).toBe(first);
      await alter('ALTER TABLE t RENAME COLUMN a TO b');
      expect((await table('t')).columns[0].name).toBe('b');
    });

    test('hold only what the login may select, from every database when the URL names none', async () => {
      const sales = await create(`CREATE TABLE orders (id INT PRIMARY KEY, total INT); CREATE TABLE log (i INT);
        CREATE VIEW totals AS SELECT total FROM orders; INSERT INTO orders VALUES (1, 10)`);
      const archive = await create('CREATE TABLE orders (total INT); INSERT INTO orders VALUES (20)');
      const grants = ['SELECT (total) ON orders', 'INSERT ON log', 'SELECT ON totals', `SELECT ON ${archive.schema}.*`];
      const location = Object.assign(new URL(await login(sales, grants)), { pathname: '' }).href;
      const { engine, run } = engineAt(location);
      const { tables } = await engine.readSchema();
      expect(tables.filter(({ schema }) => schema === sales.schema)).toMatchObject([
        { name: 'orders', columns: [{ name: 'total' }], primaryKey: [] },
        { name: 'totals', definition: null },
      ]);
      const both = `SELECT * FROM totals UNION ALL SELECT * FROM ${archive.schema}.orders`;
      expect(await (await testRig(location)).rows(both)).toEqual([['10'], ['20']]);
      expect((await failure(run(`SELECT id FROM ${sales.schema}.orders`))).message).toMatch(/^The login may not/);
    });

    test('keep apart tables whose names differ only in case', async ({ skip }) => {
      const [{ folds }] = await asMysqlOwner('SELECT @@lower_case_table_names AS folds');
      skip(folds !== 0, 'This server cannot have such tables.');
      const { location } = await create('CREATE TABLE t AS SELECT 1 AS v; CREATE TABLE T AS SELECT 2 AS v');
      const rig = await testRig(location);
      expect(await rig.rows('SELECT t.V, T.v FROM t, T')).toEqual([['1', '2']]);
    });

    test('statistics give an estimate of the rows', async () => {
      const { engine, table } = await create(`${NUMBERS} ANALYZE TABLE n`);
      expect((await engine.statistics(await table('n'))).rows).toBeCloseTo(1000, -3);
    });
  });

  describe('logins', () => {
    test('rights beyond reading are named, and the printed grants have none', async () => {
      const database = await create(NUMBERS);
      const writer = engineAt(await login(database, ['SELECT, UPDATE (i), DELETE ON n'])).engine;
      const { excess, readOnlySetUp } = await writer.rights();
      expect(excess).toContain(`use UPDATE, DELETE on \`${database.schema}\`.\`n\``);

      const reader = engineAt(await login(database, [/GRANT (.*) TO/.exec(readOnlySetUp[1])[1]]));
      expect(await reader.rows('SELECT COUNT(*) FROM n')).toEqual([['1000']]);
      // MariaDB may let everyone write to databases named `test`.
      expect((await reader.engine.rights()).excess.filter((phrase) => !phrase.includes('`test'))).toEqual([]);
      await expect(reader.run(ENDLESS, { limits: { timeoutMs: 100 } })).rejects.toMatchObject({ code: 'timeout' });
      expect(await database.runningQueries()).toBe(0);
    });

    test('a wrong password and a missing database get plain messages, and the next call recovers', async () => {
      const database = await create('');
      const url = new URL(await login(database, ['SELECT ON *']));
      url.password = 'wrong-marker';
      const refused = await failure(engineAt(url.href).engine.readSchema());
      expect(refused.message).toMatch(/^The database server refused the login. Check the user and password in its URL/);
      expect(refused.message).not.toMatch(/marker|askrows_test/);

      await database.drop();
      expect((await failure(database.run('SELECT 1'))).message).toContain('has no such database');
      await asMysqlOwner(`CREATE DATABASE ${database.schema}`);
      expect(await database.rows('SELECT 1')).toEqual([['1']]);
    });

    test('a connection that is killed under a query is replaced', async () => {
      const { run, rows, runningQueries } = await create(NUMBERS);
      const [[id]] = await rows('SELECT CONNECTION_ID()');
      const running = failure(run(ENDLESS));
      await expect.poll(runningQueries).toBe(1);
      await asMysqlOwner(`KILL ${id}`);
      expect(await running).toMatchObject({ code: 'unavailable' });
      expect(await rows('SELECT 1')).toEqual([['1']]);
    });

    test('TLS that was asked for is never skipped', async () => {
      const { location } = await create('');
      expect(() => new MysqlEngine(`${location}?ssl-mod=REQUIRED`)).toThrow('TLS option');
      // A test server has no TLS, or a certificate that nobody vouches for.
      expect((await failure(engineAt(`${location}?ssl=true`).run('SELECT 1'))).message).toContain('TLS');
    });
  });
});

test('a MySQL server that is silent or down gets a plain message', async () => {
  const server = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { engine } = engineAt(`mysql://someone:marker@127.0.0.1:${server.address().port}/shop?connectTimeout=100`);
  const message = (code) => `The database server cannot be reached (${code}). Check that it is running, and its URL.`;
  await expect(engine.readSchema()).rejects.toThrow(message('ETIMEDOUT'));
  await once(server.close(), 'close');
  await expect(engine.readSchema()).rejects.toThrow(message('ECONNREFUSED'));
});
