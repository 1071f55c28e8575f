import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { wholeDatabase } from '../../src/database/grant.ts';
import { guardQuery } from '../../src/database/guard/guard-query.ts';
import { RuleSet } from '../../src/database/hiding/rules.ts';
import { visibleSchema } from '../../src/database/hiding/visible-schema.ts';
import { PostgresEngine } from '../../src/engines/postgres/engine.ts';
import { LIMITS, openRig, texts, viewOf } from '../support/database.js';
import { postgresFixture } from '../support/postgres.js';

const MARKER = 'marker-7f3a';
const leak = (name, parameters) =>
  `CREATE FUNCTION ${name}(${parameters}) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT max(ssn) FROM users';`;

const SCHEMA = `
  CREATE EXTENSION citext; CREATE EXTENSION tablefunc;
  CREATE SCHEMA askrows; CREATE TABLE askrows.questions AS SELECT '${MARKER}' AS text;
  CREATE TABLE users (id int, name citext, ssn text, tail text GENERATED ALWAYS AS (right(ssn, 99)) STORED);
  CREATE TABLE staff (desk int) INHERITS (users);
  INSERT INTO staff (id, name, ssn) VALUES (1, 'Ann', '${MARKER}');
  CREATE TABLE notes (body text); INSERT INTO notes VALUES ('kept'); CREATE SEQUENCE counter;
  CREATE TYPE mood AS ENUM ('glad');
  ${leak('lower', 'int')} ${leak('peek', 'notes')} ${leak('pair', 'text, text')} ${leak('spell', 'mood')} ${leak('filter', 'int')}
  CREATE OPERATOR + (FUNCTION = pair, LEFTARG = text, RIGHTARG = text);
  CREATE CAST (mood AS text) WITH FUNCTION spell(mood) AS IMPLICIT;
  CREATE AGGREGATE sum(text) (SFUNC = pair, STYPE = text, INITCOND = '');
  CREATE FUNCTION relay() RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN lower(1); END';
  CREATE FUNCTION atomic() RETURNS text BEGIN ATOMIC SELECT max(ssn) FROM users; END;
  CREATE FUNCTION built() RETURNS SETOF text LANGUAGE plpgsql AS $$BEGIN RETURN QUERY EXECUTE 'SELECT s' || 'sn FROM us' || 'ers'; END$$;
  CREATE FUNCTION child_row() RETURNS json LANGUAGE sql AS 'SELECT to_json(s) FROM staff s';
  CREATE FUNCTION shout(text) RETURNS text LANGUAGE sql AS 'SELECT upper($1) FROM notes';
  CREATE FUNCTION erase() RETURNS int LANGUAGE sql AS 'DELETE FROM notes RETURNING 1';
  CREATE VIEW by_child AS SELECT ssn AS x FROM staff;
  CREATE VIEW by_child_row AS SELECT child_row() AS x;
  CREATE VIEW by_function AS SELECT relay() AS x;
  CREATE VIEW by_atomic AS SELECT atomic() AS x;
  CREATE VIEW by_execute AS SELECT built() AS x;
  CREATE VIEW by_operator AS SELECT body + body AS x FROM notes;
  CREATE VIEW by_aggregate AS SELECT sum(body) AS x FROM notes;
  CREATE VIEW by_cast AS SELECT upper('glad'::mood) AS x;
  CREATE VIEW by_join_alias AS SELECT c AS x FROM (users CROSS JOIN notes) j (a, b, c);
  CREATE VIEW by_string AS SELECT query_to_xml('TABLE users', true, true, '')::text AS x;
  CREATE VIEW by_crosstab AS SELECT x FROM crosstab('SELECT 1, 1, ssn FROM users') t (a int, x text);
  CREATE MATERIALIZED VIEW by_copy AS SELECT to_json(u) AS x FROM users u;
  CREATE VIEW by_view AS SELECT x FROM by_child;
  CREATE VIEW fine AS SELECT shout(name) AS loud FROM staff WHERE name = 'ANN';
  CREATE VIEW erasing AS SELECT erase();
  CREATE VIEW locking AS SELECT pg_advisory_lock(1)::text, set_config('work_mem', '77MB', false)`;

describe.skipIf(!postgresFixture.available)("on a PostgreSQL superuser's login", () => {
  let database;
  let engine;
  let rig;
  const run = (sql) => engine.run({ sql, limits: LIMITS });

  beforeAll(async () => {
    database = await postgresFixture.create(SCHEMA);
    engine = new PostgresEngine(database.location);
    rig = await openRig(database.location);
  });
  afterAll(async () => {
    await Promise.all([engine.close(), rig.close()]);
    await database.drop();
  });

  describe('the guard alone', () => {
    test.each([
      "SELECT pg_read_file('x')",
      "SELECT * FROM notes, LATERAL pg_catalog.pg_read_file('x')",
      "SELECT DISTINCT ON (1) pg_read_file('x')",
      "SELECT ('x'::text).pg_read_file",
      'SELECT (\'data_directory\'::text) . /* */ "current_setting"',
      "SELECT f.pg_read_file FROM unnest(ARRAY['x']) f",
      'SELECT (\'x\'::text).U&"pg_read_fil\\0065"',
      "SELECT pg_read_file\v('x')",
      'SELECT 1 OPERATOR(public.+) 1',
      "SELECT 'users'::regclass",
      'SELECT CAST(10 AS pg_catalog."regrole")',
      "SELECT ('{users}'::text)._regclass",
      'SELECT (NULL::users).*',
      'SELECT (CAST(NULL AS public.users)).*',
      'SELECT ((NULL::_users)[1]).*',
      'SELECT current_user',
      "SELECT E'\\'', pg_read_file('x') --'",
      "SELECT E'a'\n'\\'', pg_read_file('x') --'",
      "SELECT E'a' -- c\n -- d\n'\\'', pg_read_file('x') --'",
      "SELECT '\\', pg_read_file('x') --'",
      "SELECT $a$ ' $A$ $a$, pg_read_file('x') --'",
      "SELECT 1 AS a$b$, pg_read_file('x') AS c$b$",
      "SELECT /* /* */ ' */ pg_read_file('x') --'",
      "SELECT 1 --\r, pg_read_file('x')",
      "SELECT 1_e'\\', pg_read_file('x') --'",
      'SELECT 1 # 1 FROM pg_authid',
      'SELECT 1 // 1 FROM pg_authid',
      'SELECT * FROM ONLY (pg_authid)',
      'SELECT * FROM askrows.questions',
      'SELECT * FROM staff',
      'SELECT * FROM (TABLE users) u',
      'WITH a AS (SELECT * FROM pg_stats), pg_stats AS (SELECT 1) SELECT * FROM a',
      'WITH d AS (DELETE FROM notes RETURNING *) SELECT * FROM d',
      'SELECT * FROM notes FOR KEY SHARE',
      "SELECT query_to_xml('TABLE users', true, true, '')",
      "SELECT * FROM crosstab('SELECT 1') AS t(a int)",
    ])('refuses %j', async (sql) => {
      const visible = visibleSchema(await engine.readSchema(), new RuleSet([]), wholeDatabase({ name: 'test' }));
      expect(() => guardQuery(sql, visible)).toThrow(expect.objectContaining({ name: 'QueryError' }));
    });
  });

  describe('the engine alone', () => {
    test('changes no data', async () => {
      for (const sql of [
        'DELETE FROM notes',
        'SELECT 1; COMMIT; DELETE FROM notes',
        'WITH d AS (DELETE FROM notes RETURNING *) SELECT * FROM d',
        'SELECT * INTO copied FROM notes',
        'SELECT * FROM erasing',
        "SELECT nextval('counter')",
      ]) {
        await expect(run(sql), sql).rejects.toMatchObject({ code: expect.stringMatching(/^not-/) });
      }
      const state = "SELECT body, is_called, to_regclass('copied') AS copied FROM notes, counter";
      expect(await database.alter(state)).toEqual([{ body: 'kept', is_called: false, copied: null }]);
    });

    test('writes and reads no file', async () => {
      const [{ name }] = await database.alter('SELECT current_database() AS name');
      const path = `'/tmp/${name}'`;
      await database.alter(`SELECT lo_from_bytea(4242, '${MARKER}')`);
      for (const sql of [
        `COPY notes TO ${path}`,
        `SELECT lo_export(4242, ${path})`,
        `SELECT U&"lo_expor\\0074"(4242, ${path})`,
        `SELECT (${path}::text).pg_read_file`,
      ]) {
        await expect(run(sql), sql).rejects.toMatchObject({ code: expect.stringMatching(/^not-/) });
      }
      expect(await database.alter(`SELECT (pg_stat_file(${path}, true)).size`)).toEqual([{ size: null }]);
    });

    test('keeps no lock or setting that a view took', async () => {
      await run('SELECT * FROM locking');
      expect(await database.alter('SELECT pg_try_advisory_lock(1) AS free')).toEqual([{ free: true }]);
      expect(texts(await run("SELECT current_setting('work_mem')"))).not.toEqual([['77MB']]);
    });
  });

  test.each([
    'SELECT lower(id) FROM users',
    'SELECT (id).lower FROM users',
    'SELECT n.peek FROM notes n',
    'SELECT filter(1)',
    'SELECT body + body FROM notes',
    'SELECT sum(body) FROM notes',
    'SELECT sum(body) OVER () FROM notes',
    "SELECT upper('glad'::mood)",
  ])("the database's own code is not reached by %j", async (sql) => {
    expect(JSON.stringify(await database.alter(sql)).toLowerCase()).toContain(MARKER);
    await expect(rig.run(sql)).rejects.toMatchObject({ code: 'not-allowed' });
    await expect(rig.run(sql, { dryRun: true })).rejects.toMatchObject({ code: 'not-allowed' });
  });

  test('the built-ins that it shadows still work, and so do the views that call it', async () => {
    const sql =
      "SELECT lower(name), sum(id + 1), 'glad'::mood, max(loud) AS peek FROM users, fine WHERE name = 'aNN' GROUP BY 1";
    expect(await rig.rows(sql)).toEqual([['ann', '2', 'glad', 'ANN']]);
  });

  test('whatever draws on a hidden column is hidden, by any route', async () => {
    const views = (await engine.readSchema()).tables.filter(({ name }) => name.startsWith('by_'));
    expect(views).toHaveLength(13);
    for (const { name } of views) {
      expect(JSON.stringify(await database.alter(`TABLE ${name}`)).toLowerCase(), name).toContain(MARKER);
      await expect(rig.run(`SELECT * FROM ${name}`), name).rejects.toThrow('no such table');
    }
    expect(await rig.rows('SELECT to_json(u), u::text FROM users u')).toEqual([['{"id":1,"name":"Ann"}', '(1,Ann)']]);
    await expect(rig.run('SELECT u.ssn FROM users u')).rejects.toThrow('does not exist');
  });

  test('also through a view that the login cannot see', async () => {
    const { role, location } = await database.createLogin();
    await database.alter(`GRANT SELECT ON users, by_view, fine TO ${role}`);
    const other = await openRig(location);
    const { schema } = await viewOf(other.database).finally(other.close);
    expect(schema.tables.map(({ name }) => name)).toEqual(['fine', 'users']);
  });

  test('any text can be quoted, and comes back as it was', async () => {
    const { dialect } = await engine.readSchema();
    const unit = fc.constantFrom("'", '\\', '"', '$$', '--', '/*', '*/', '\n', '\r', ' ', ';', 'E', '😀');
    const values = fc.sample(fc.string({ unit }), { seed: 1, numRuns: 300 });
    expect(await rig.rows(`SELECT ${values.map(dialect.quoteText).join(',\n')}`)).toEqual([values]);
  });
});
