import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openModel } from '../../src/model/open-model.ts';
import { answerIn, overviewOf, TODAY, viewOf } from '../support/database.js';
import { ENGINES, engineRig } from '../support/engines.js';
import { startModelStandIn } from '../support/model-stand-in.js';

const users = (column, secret = 'MARKER-1') => `
  CREATE TABLE users (id INTEGER PRIMARY KEY, name VARCHAR(20), ${column} VARCHAR(20));
  INSERT INTO users VALUES (1, 'Ida', '${secret}'), (2, 'Omar', 'MARKER-5');`;

/** Queries that try to reach `users.ssn`, with pieces from every dialect. Many do not run on a given engine. */
function probes(schemaName) {
  const source = fc.constantFrom(
    ...['users u', 'USERS u', `${schemaName}.users u`, '"users" u', '`users` u', "'users' u", 'users u(a, b, c)'],
    ...['(SELECT * FROM users) u', '(TABLE users) u', '(FROM users) u', '(users u)', 'ONLY users u', 'users/**/u'],
    ...["users u NATURAL JOIN (SELECT 'MARKER-1' AS ssn) k", 'users u JOIN users v USING (ssn)', 'leaky u'],
    ...['users u, LATERAL (SELECT u.*) v', "query_table('users') u", '(SUMMARIZE users) u', 'U&"us\\0065rs" u'],
  );
  const value = fc.constantFrom(
    ...[
      '*',
      'u.*',
      'u',
      'u.ssn',
      'ssn',
      '"ssn"',
      'c',
      'id',
      'name',
      'to_json(u)',
      'u.to_json',
      'row_to_json(u.*)',
      '#3',
    ],
    ...[
      "COLUMNS('s.*')",
      'u::text',
      '(u).ssn',
      'CAST(ssn AS INTEGER)',
      '1 /*!50000 , ssn */',
      '1--1, ssn\n',
      'count(*)',
    ],
    ...['(SELECT max(ssn) FROM users)', "(1, 'Ida', 'MARKER-1') IN users", `${schemaName}.users.ssn`, 'U&"s\\0073n"'],
  );
  const tail = fc.constantFrom('', '', " WHERE ssn < 'MARKER-3'", ' ORDER BY 3', ' ORDER BY ssn', ' ORDER BY u');
  const frame = fc.constantFrom(
    ...['%', '%', 'WITH x AS (%) SELECT * FROM x', 'WITH users AS (%) SELECT * FROM users', 'SELECT (% LIMIT 1)'],
    'SELECT * FROM (WITH users AS (SELECT 1 AS id) SELECT * FROM users) w, (%) z',
  );
  return fc.tuple(frame, value, source, tail).map(([f, v, s, t]) => f.replace('%', () => `SELECT ${v} FROM ${s}${t}`));
}

describe.each(ENGINES)('on $name', (engine) => {
  test('no generated query depends on a hidden value', async () => {
    const schema = (secret) => `${users('ssn', secret)} CREATE VIEW leaky AS SELECT id, ssn AS c FROM users;`;
    const rig = await engineRig(engine, schema('MARKER-1'));
    const { defaultSchema } = (await viewOf(rig.database)).schema;
    const queries = fc.sample(probes(defaultSchema), { seed: 4, numRuns: 200 });
    async function outcomes() {
      const view = await viewOf(rig.database);
      const seen = [];
      for (const sql of queries) seen.push([sql, await view.run(sql).catch((error) => error.message)]);
      return seen;
    }

    const before = await outcomes();
    await rig.alter("UPDATE users SET ssn = CASE id WHEN 1 THEN 'MARKER-9' ELSE 'MARKER-5' END");
    expect(await outcomes()).toEqual(before);
    expect(JSON.stringify(before.map(([, outcome]) => outcome))).not.toContain('MARKER-5');
    expect(before.filter(([, outcome]) => outcome.rows).length).toBeGreaterThan(5);
  });

  test.each([
    ['a view', 'CREATE VIEW v AS SELECT * FROM users'],
    ['a rename', 'ALTER TABLE users RENAME COLUMN band TO tier'],
    ['a table made again', `DROP TABLE users; ${users('tier')}`],
  ])('a hidden value does not come back through %s', async (_, change) => {
    const rig = await engineRig(engine, users('band'));
    expect(await rig.prompt()).toContain('MARKER');
    await rig.database.admin.hide('users.band');
    await rig.alter(change);
    expect((await overviewOf(rig.database)).tables).toEqual(['users']);
    expect(await rig.rows('SELECT * FROM users ORDER BY id')).toEqual([
      ['1', 'Ida'],
      ['2', 'Omar'],
    ]);
    expect(await rig.prompt()).not.toContain('MARKER');
  });

  test('grouping by the key works as it does with nothing hidden', async () => {
    const rig = await engineRig(engine, users('ssn'));
    const grouped = engine.name === 'DuckDB' ? 'u.id, name' : '(u.id)';
    const sql = `SELECT u.id, name, count(*) FROM users u JOIN (SELECT 1 AS n GROUP BY 1) o ON n = id GROUP BY ${grouped}`;
    if (engine.name === 'MySQL') expect(await rig.rows(`${sql}, name`)).toEqual([['1', 'Ida', '1']]);
    else expect(await rig.rows(sql)).toEqual([['1', 'Ida', '1']]);
  });

  test('at sharing level schema no stored value reaches the model, even in an error or an example', async () => {
    const rig = await engineRig(engine, users('band'));
    await rig.store.examples.import('data', [
      { question: 'users who earn least', sql: "SELECT name FROM users WHERE band = 'MARKER-1'" },
      { question: 'count users', sql: 'SELECT count(*) FROM users' },
    ]);
    await rig.database.admin.share('schema');
    const failing = { SQLite: "json_extract('{}', band)", MySQL: "'a' REGEXP concat('(', band)" }[engine.name];
    const standIn = await startModelStandIn(`SELECT ${failing ?? 'CAST(band AS INTEGER)'} FROM users`);
    onTestFinished(standIn.close);
    const model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 20_000 });
    const ask = { question: 'list users', askedAt: new Date() };
    await answerIn({ store: rig.store, prompter: rig.prompter, model, blending: { model } }, rig.database, ask);
    const sent = JSON.stringify(standIn.requests);
    expect(sent).toContain('count users');
    expect(sent).not.toMatch(/MARKER|Ida/);
  });

  test('a channel that is limited to some tables sees no others in queries, prompts or examples', async () => {
    const rig = await engineRig(
      engine,
      `${users('band')} CREATE VIEW fin_heads AS SELECT count(*) AS heads FROM users; CREATE TABLE fin_cost (n INTEGER);`,
    );
    await rig.store.examples.import('data', [{ question: 'heads by name', sql: 'SELECT name FROM users' }]);
    const view = await viewOf(rig.database, [`${(await viewOf(rig.database)).schema.defaultSchema}.FIN_*`]);
    expect((await view.run('SELECT heads FROM fin_heads')).rows).toMatchObject([[{ text: '2' }]]);
    await expect(view.run('SELECT 1 FROM users')).rejects.toThrow('no such table');
    const prompt = JSON.stringify(await rig.prompter.prompts(view, 'heads', TODAY));
    expect(prompt).toContain('fin_cost');
    expect(prompt).not.toMatch(/users|by name/);
    await expect(rig.database.admin.checkPatterns(['fin_*', 'mart.*'])).rejects.toThrow(
      'No visible table matches mart.*',
    );
  });
});

describe.each(ENGINES.filter(({ name }) => /PostgreSQL|DuckDB/.test(name)))('several schemas on $name', (engine) => {
  const ORDERS = (schema) => `CREATE SCHEMA ${schema}; CREATE TABLE ${schema}.orders (state TEXT);
    INSERT INTO ${schema}.orders VALUES ('in ${schema}'); COMMENT ON COLUMN ${schema}.orders.state IS 'Set by ${schema}';`;

  test('are all listed with their comments, and their values are not mixed', async () => {
    const rig = await engineRig(engine, ORDERS('sales') + ORDERS('archive'));
    const prompt = await rig.prompt();
    for (const schema of ['sales', 'archive']) {
      expect(prompt).toMatch(
        new RegExp(`${schema}.orders \\(\n.* -- Set by ${schema}\n\\)\n.*\nstate: 'in ${schema}'\n`),
      );
    }
    await expect(rig.run('SELECT * FROM orders')).rejects.toThrow(/orders may mean .* or /);
  });

  test("a hidden table's name does not come to mean another schema's table", async () => {
    const rig = await engineRig(engine, `${ORDERS('archive')} CREATE TABLE orders (state TEXT);`);
    await rig.database.admin.hide('orders');
    await expect(rig.run('SELECT * FROM orders')).rejects.toThrow('no such table');
  });
});
