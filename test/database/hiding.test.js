import { expect, test } from 'vitest';
import { looksLikeCredential, looksPersonal } from '../../src/database/sensitive/names.ts';
import { overviewOf, testRig, viewOf } from '../support/database.js';
import { alterSqlite, sqliteFile } from '../support/scratch.js';

const MARKER = 'MARKER-4471';
const USERS = `CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, band TEXT, team TEXT);
  INSERT INTO users VALUES (1, 'Ida', '${MARKER}', 'red');`;

async function withBandHidden(more = '') {
  const path = sqliteFile(USERS + more);
  const rig = await testRig(path);
  expect(await rig.prompt()).toContain(MARKER);
  await rig.database.admin.hide('users.band');
  return { ...rig, alter: (sql) => alterSqlite(path, sql) };
}

/** The prompt, and all that can be selected. */
async function everythingVisible(rig) {
  const { tables } = await overviewOf(rig.database);
  const contents = await Promise.all(tables.map((table) => rig.rows(`SELECT * FROM "${table}"`)));
  return JSON.stringify([contents, await rig.prompt()]);
}

test('a unique key is dropped with its hidden column', async () => {
  const rig = await withBandHidden(
    'CREATE UNIQUE INDEX a ON users (team, band); CREATE UNIQUE INDEX b ON users (name)',
  );
  expect((await viewOf(rig.database)).schema.tables[0].uniqueKeys).toEqual([['name']]);
});

test('a hidden column cannot be selected, filtered on, joined on or named', async () => {
  const rig = await withBandHidden();
  expect(await rig.rows('SELECT * FROM users')).toEqual([['1', 'Ida', 'red']]);
  expect(await rig.rows(`SELECT count(*) FROM users NATURAL JOIN (SELECT 'other' AS band)`)).toEqual([['1']]);
  for (const sql of ['SELECT main.users.band FROM main.users', "SELECT id FROM users WHERE band LIKE 'M%'"]) {
    await expect(rig.run(sql)).rejects.toThrow('no such column');
  }
  expect(await rig.prompt()).not.toMatch(/band|MARKER/);
});

test('a hidden table is refused as if it did not exist, and its keys are not shown', async () => {
  const rig = await withBandHidden('CREATE TABLE note (user_id INTEGER REFERENCES users (id));');
  await rig.database.admin.hide('USERS');
  await expect(rig.run('SELECT 1 FROM users')).rejects.toThrow('no such table: users');
  expect(await rig.prompt()).not.toContain('users');
});

test('a hidden key cannot be read as the row id', async () => {
  const rig = await withBandHidden();
  await rig.database.admin.hide('users.id');
  await expect(rig.run('SELECT rowid FROM users')).rejects.toThrow('no such column');
});

test.each([
  ['a view that renames it', 'CREATE VIEW v AS SELECT band AS tier FROM users'],
  ['a view of every column', 'CREATE VIEW v (a, b, c, d) AS SELECT * FROM users'],
  ['a view of a view', 'CREATE VIEW u AS SELECT band s FROM users; CREATE VIEW v AS SELECT s t FROM u'],
  ['a generated column', 'ALTER TABLE users ADD tier AS (upper(band))'],
  ['a full-text index', "CREATE VIRTUAL TABLE f USING fts5(band, content='users', content_rowid='id')"],
  ['a rename', 'ALTER TABLE users RENAME band TO tier'],
  ['a rename with a decoy', 'ALTER TABLE users RENAME band TO tier; ALTER TABLE users ADD band'],
  [
    'a swap of names',
    'ALTER TABLE users RENAME band TO x; ALTER TABLE users RENAME team TO band; ALTER TABLE users RENAME x TO team',
  ],
  ['a renamed table', 'ALTER TABLE users RENAME TO people'],
  ['a renamed table and column', 'ALTER TABLE users RENAME band TO tier; ALTER TABLE users RENAME TO people'],
  ['a table made again in capitals', `DROP TABLE users; ${USERS.replace('band', 'BAND').replace('users', 'Users')}`],
])('hidden data does not come back through %s', async (_, sql) => {
  const rig = await withBandHidden();
  rig.alter(sql);
  const visible = await everythingVisible(rig);
  expect(visible).not.toContain(MARKER);
  expect(visible).toContain('Ida');
});

test('a table that is dropped, and later made with another name for the column, stays closed until shown', async () => {
  const rig = await withBandHidden('CREATE TABLE other (n);');
  rig.alter('DROP TABLE users');
  await viewOf(rig.database);
  rig.alter(USERS.replace('band', 'tier'));
  expect(await everythingVisible(rig)).not.toContain(MARKER);
  expect((await overviewOf(rig.database)).hidden).toEqual(['users.tier']);
  await rig.database.admin.show('users.tier');
  expect(await rig.rows('SELECT tier FROM users')).toEqual([[MARKER]]);
});

test('a copy that outlives the original is hidden in its place, and later tables of that width are not', async () => {
  const rig = await withBandHidden('CREATE TABLE users_2025 AS SELECT * FROM users;');
  rig.alter('DROP TABLE users');
  expect(await everythingVisible(rig)).not.toContain(MARKER);
  rig.alter('CREATE TABLE refunds (a, b, c, d)');
  expect((await overviewOf(rig.database)).hidden).toEqual(['users_2025.band']);
});

test('harmless views and new columns stay visible', async () => {
  const rig = await withBandHidden('CREATE VIEW teams AS SELECT u.team, count(*) * 2 AS n FROM users u GROUP BY 1;');
  rig.alter('ALTER TABLE users ADD city; CREATE TABLE fresh (a, b, c, d)');
  expect(await overviewOf(rig.database)).toMatchObject({
    tables: ['users', 'teams', 'fresh'],
    hidden: ['users.band'],
  });
});

test('admins are told what else a rule hides, and why something cannot be shown', async () => {
  const rig = await withBandHidden('CREATE VIEW names AS SELECT name FROM users;');
  expect(await rig.database.admin.hide('main.users."Name"')).toBe(
    'users.name is hidden. So is what draws on it: names.',
  );
  await expect(rig.database.admin.show('names')).rejects.toThrow('made from hidden data');
  await expect(rig.database.admin.hide('team')).rejects.toThrow('Did you mean users.team?');
});

test('credentials are hidden until shown, and personal values are never sampled', async () => {
  const rig = await testRig(
    sqliteFile(`CREATE TABLE account (plan, passwordHash, home_address, contact);
      INSERT INTO account VALUES ('gold', '${MARKER}', '4 Mill Lane', 'ida@example.com');
      CREATE VIEW places AS SELECT plan, home_address AS place FROM account;
      CREATE VIEW renamed AS SELECT home_address AS plan FROM account;
      CREATE TABLE settings (name, value); INSERT INTO settings VALUES ('smtp_password', '${MARKER}');
      CREATE TABLE log (map, record, body, paid_with);
      INSERT INTO log VALUES ('{''password'': ${MARKER}}', '(ida,${MARKER})', '{"apiKey": "${MARKER}"}', '4111111111111111');`),
  );
  await expect(rig.run('SELECT passwordHash FROM account')).rejects.toThrow('no such column');
  await rig.database.admin.show('account.passwordhash');
  expect(await rig.rows('SELECT passwordHash, home_address FROM account')).toEqual([[MARKER, '4 Mill Lane']]);
  const prompt = await rig.prompt();
  expect(prompt).toContain("plan: 'gold'");
  expect(prompt).not.toMatch(/MARKER|Mill Lane|ida@|4111/);
});

test('credentials and personal columns are known by their names', () => {
  const credentials = [
    'Password',
    'pwdhash',
    'hashed_pass',
    'api_keys',
    'apisecret',
    'customerssn',
    'user_pwd',
    'APIKey',
    'accessToken',
    'SSN',
    'card_number',
    'client secret',
    '密码',
  ];
  const others = [
    'password_changed_at',
    'token_usage',
    'tokens_used',
    'secretary',
    'passengers',
    'compass',
    'card_type',
    'spin',
  ];
  expect(credentials.filter((name) => !looksLikeCredential(name))).toEqual([]);
  expect(others.filter((name) => looksLikeCredential(name))).toEqual([]);
  expect(['E-Mail', 'phoneNumber', 'address2', 'hotel', 'title'].filter((name) => looksPersonal(name))).toHaveLength(3);
});

test('a row id never becomes a join key', async () => {
  const rig = await withBandHidden();
  await expect(rig.run('SELECT max(a.rowid) FROM users a NATURAL JOIN users b')).rejects.toThrow('Name the columns');
});
