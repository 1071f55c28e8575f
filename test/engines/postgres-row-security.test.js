import { describe, expect, onTestFinished, test } from 'vitest';
import { runSql } from '../../src/answer/run-sql.ts';
import { runCli } from '../support/cli.js';
import { overviewOf, testRig, viewOf } from '../support/database.js';
import { engineRig } from '../support/engines.js';
import { worded } from '../support/outcomes.js';
import { postgresFixture } from '../support/postgres.js';
import { scratchDir } from '../support/scratch.js';

const INVOICES = `CREATE TABLE invoices AS SELECT generate_series(1, 20) AS id;
  ALTER TABLE invoices ENABLE ROW LEVEL SECURITY;`;

/** `%login` and `%owner` stand for two roles without special rights. The database is read as the first. */
async function secured(sql) {
  const database = await postgresFixture.create(INVOICES);
  onTestFinished(database.drop);
  const [login, owner] = [await database.createLogin(), await database.createLogin()];
  const alter = (text) => database.alter(text.replaceAll('%login', login.role).replaceAll('%owner', owner.role));
  await alter(`${sql}; GRANT SELECT ON ALL TABLES IN SCHEMA public TO %login, %owner`);
  const rig = await testRig(login.location);
  async function count(table) {
    const { result, warnings } = await runSql(await viewOf(rig.database), `SELECT count(*) FROM ${table}`).then(worded);
    return { count: Number(result.rows[0][0].text), warnings };
  }
  return { alter, count, location: login.location };
}

const VIEW = 'CREATE VIEW v AS SELECT * FROM invoices';
const FUNCTION = "CREATE FUNCTION f() RETURNS SETOF int LANGUAGE sql AS 'SELECT id FROM public.invoices'";

describe.runIf(postgresFixture.available)('row security', () => {
  test.each([
    ['there is no policy', 'invoices', ''],
    ['a policy filters', 'invoices', 'CREATE POLICY p ON invoices USING (id < 5)'],
    ['the open policy is for another role', 'invoices', 'CREATE POLICY p ON invoices TO %owner USING (true)'],
    ['the open policy is for updates', 'invoices', 'CREATE POLICY p ON invoices FOR UPDATE USING (true)'],
    [
      'a restrictive policy filters',
      'invoices',
      'CREATE POLICY p ON invoices USING (true); CREATE POLICY r ON invoices AS RESTRICTIVE USING (id < 5)',
    ],
    ['it is forced on the owner', 'invoices', 'ALTER TABLE invoices OWNER TO %login, FORCE ROW LEVEL SECURITY'],
    ["it limits a view's owner", 'v', `${VIEW}; ALTER VIEW v OWNER TO %owner`],
    ['a view reads as its user', 'v', `${VIEW}; ALTER VIEW v SET (security_invoker = on)`],
    ['a view reads such a view', 'w', `${VIEW}; ALTER VIEW v OWNER TO %owner; CREATE VIEW w AS SELECT * FROM v`],
    ['a view reads through a function', 'v', `${FUNCTION}; CREATE VIEW v AS SELECT f()`],
  ])('an answer warns where %s', async (_, table, sql) => {
    const { count, warnings } = await (await secured(sql)).count(table);
    expect(count).toBeLessThan(20);
    expect(warnings).toEqual([expect.stringContaining(`Row security may keep some rows of ${table} `)]);
  });

  test.each([
    ['a policy lets the login read all', 'invoices', 'CREATE POLICY p ON invoices FOR SELECT TO %login USING (true)'],
    [
      'a policy lets its group read all',
      'invoices',
      'GRANT %owner TO %login; CREATE POLICY p ON invoices TO %owner USING (1=1)',
    ],
    ['the login bypasses it', 'invoices', 'ALTER ROLE %login BYPASSRLS'],
    ['the login owns the table', 'invoices', 'ALTER TABLE invoices OWNER TO %login'],
    ["a view's owner bypasses it", 'v', VIEW],
    ["a function's definer bypasses it", 'v', `${FUNCTION} SECURITY DEFINER; CREATE VIEW v AS SELECT f()`],
  ])('no answer warns where %s', async (_, table, sql) => {
    expect(await (await secured(sql)).count(table)).toEqual({ count: 20, warnings: [] });
  });

  test('doctor names it, and a new policy or right is noticed at the next query', async () => {
    const { alter, count, location } = await secured('');
    const { stdout } = await runCli(['doctor'], { ASKROWS_DATA_DIR: scratchDir(), ASKROWS_DB_BOOKS: location });
    expect(stdout).toContain('Row security may keep some rows of invoices');
    for (const [change, warnings] of [
      ['', 1],
      ['CREATE POLICY p ON invoices USING (true)', 0],
      ['ALTER POLICY p ON invoices USING (false)', 1],
      ['ALTER ROLE %login BYPASSRLS', 0],
    ]) {
      await alter(change);
      expect((await count('invoices')).warnings).toHaveLength(warnings);
    }
  });
});

describe.runIf(postgresFixture.available)('a schema called auth', () => {
  test("starts hidden if it is Supabase's, with the views that read it and no others", async () => {
    const rig = await engineRig(
      postgresFixture,
      `CREATE SCHEMA auth; CREATE TABLE auth.users (id int, email text, encrypted_password text);
      CREATE TABLE auth.sessions (ip inet); CREATE TABLE users (id int, plan text);
      CREATE VIEW plans AS SELECT users.plan FROM users, generate_series(1, 2);
      CREATE VIEW logins AS SELECT a.email FROM auth.users a JOIN users USING (id);`,
    );
    expect((await overviewOf(rig.database)).tables).toEqual(['plans', 'users']);
    await rig.database.admin.show('auth.users');
    expect((await overviewOf(rig.database)).tables).toEqual(['auth.users', 'logins', 'plans', 'users']);
  });

  test("is visible if it is the owner's own", async () => {
    const rig = await engineRig(postgresFixture, 'CREATE SCHEMA auth; CREATE TABLE auth.roles (id int)');
    expect((await overviewOf(rig.database)).tables).toEqual(['auth.roles']);
  });
});
