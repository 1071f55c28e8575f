import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { overviewOf, testRig } from '../support/database.js';
import { ENGINES, engineRig } from '../support/engines.js';
import { postgresFixture } from '../support/postgres.js';
import { alterSqlite, scratchDir, sqliteFile } from '../support/scratch.js';

const digest = (seed, encoding = 'hex') => createHash('sha256').update(seed).digest(encoding);
const letters = (seed) => digest(seed, 'base64url').replace(/[-_]/g, 'x');
const BCRYPT = `$2b$12$${letters('bcrypt')}`;
const table = (name, columns, ...rows) => `CREATE TABLE ${name} (${columns.map((column) => `"${column}" TEXT`)});
  INSERT INTO ${name} VALUES ${rows.map((row) => `('${row.join("', '")}')`)};`;
const hidden = async (rig) => (await overviewOf(rig.database)).hidden;

test('secrets start hidden, by their table, their name or their look', async () => {
  const secrets = {
    'api_keys.key': 'plainly-written',
    'api_clients.key': '3f2b8c1e-9d4a-4e7b-8a6c-1f0e2d3c4b5a',
    'integrations.stored': `acme_${letters('own').slice(0, 24)}`,
    'secrets.value': 'opensesame',
    'oauth_tokens.data': 'tokenish',
    'logins.h': BCRYPT,
    'legacy.x': `pbkdf2_sha256$600000$salt$${letters('django')}=`,
    'shops.stripe': `sk_test_${letters('stripe')}`,
    'partners.aws': `AKIA${digest('aws').slice(0, 16).toUpperCase()}`,
    'sources.target': 'postgres://app:hunter2@127.0.0.1/app',
    'devices.blob1': letters('random'),
    'users.check_value': digest('unsalted'),
  };
  const tables = Object.entries(secrets).map(([name, secret]) =>
    table(name.split('.')[0], ['label', name.split('.')[1]], ['everyday', secret]),
  );
  const rig = await testRig(sqliteFile(tables.join('')));
  expect((await hidden(rig)).toSorted()).toEqual(Object.keys(secrets).toSorted());
  const prompt = await rig.prompt();
  expect(Object.values(secrets).filter((secret) => prompt.includes(secret.slice(0, 20)))).toEqual([]);
  expect(prompt.match(/label: 'everyday'/g)).toHaveLength(tables.length);
  expect(await rig.rows('SELECT * FROM logins')).toEqual([['everyday']]);
});

test.each([
  ['settings', ['name', 'value'], 'smtp_password'],
  ['wp_options', ['option_name', 'option_value'], 'mailchimp_api_key'],
  ['app_config', ['k', 'v'], 'stripe.secret'],
  ['config', ['item', 'text'], 'SLACK_BOT_TOKEN'],
  ['tenant_data', ['attribute', 'value'], 'clientSecret'],
])('the values of %s start hidden where one is a credential', async (name, columns, setting) => {
  const rig = await testRig(sqliteFile(table(name, columns, ['theme', 'dark'], [setting, 'hunter2'])));
  expect(await hidden(rig)).toEqual([`${name}.${columns[1]}`]);
  expect(await rig.prompt('is hunter2 used')).not.toContain("'hunter2'");
});

test('ids, checksums and ordinary settings are not taken for secrets', async () => {
  const rig = await testRig(
    sqliteFile(
      table('orders', ['order_id', 'customer_key', 'payment_ref'], [digest('a'), digest('b'), letters('c')]) +
        table('commits', ['sha', 'parent'], [digest('d'), digest('e')]) +
        table('settings', ['key', 'value'], ['theme', 'dark'], ['password_min_length', '12']) +
        table('events', ['name', 'value'], ['reset_password', 'mobile']) +
        table('nutrients', ['name', 'value'], ['Salt', 'trace']) +
        table('songs', ['key', 'title'], ['C minor', 'EnterpriseAnnualPlanUpgradeSong']) +
        table('tickets', ['body'], [`My key sk_test_${letters('pasted')} does not work`]),
    ),
  );
  expect(await hidden(rig)).toEqual([]);
  const prompt = await rig.prompt();
  expect(prompt).toMatch(/'dark'.*'mobile'.*'C minor'.*'EnterpriseAnnualPlanUpgradeSong'/s);
  expect(prompt).not.toContain('sk_test');
});

test("a payment service's ids and a wallet's address can be queried", async () => {
  const row = [
    'cus_NffrFeUfNV2Hib9aBc3DeF',
    'pi_3MtwBwLkdIwHu7ix28a3tqPa',
    '0x71C7656EC7ab88b098defB751B7401B5f6d8976F',
  ];
  const rig = await testRig(sqliteFile(table('charges', ['customer', 'payment_intent', 'wallet'], row)));
  expect(await rig.rows('SELECT * FROM charges')).toEqual([row]);
});

test('the values of settings are not sampled where one may be a credential', async () => {
  const rig = await testRig(sqliteFile(table('app_config', ['k', 'v'], ['theme', 'dark'], ['stripe_key', 'hunter2'])));
  expect(await hidden(rig)).toEqual([]);
  const prompt = await rig.prompt();
  expect(prompt).toContain("'theme'");
  expect(prompt).not.toContain('hunter2');
});

describe.each(ENGINES)('on $name', (engine) => {
  test('a secret is hidden with the views of it, until an admin shows it, and is still never sampled', async () => {
    const rig = await engineRig(
      engine,
      `CREATE TABLE logins (label VARCHAR(20), h VARCHAR(99)); INSERT INTO logins VALUES ('main', '${BCRYPT}');
      CREATE VIEW tails AS SELECT substr(h, 8, 12) AS tail FROM logins;`,
    );
    expect(await hidden(rig)).toEqual(expect.arrayContaining(['logins.h', 'tails']));
    await expect(rig.run('SELECT h FROM logins')).rejects.toThrow();
    await rig.database.admin.show('logins.h');
    expect(await hidden(rig)).toEqual([]);
    expect(await rig.rows('SELECT h FROM logins')).toEqual([[BCRYPT]]);
    expect(await rig.prompt()).not.toContain(BCRYPT.slice(7, 19));
  });
});

test.skipIf(!postgresFixture.available)('a secret is hidden in a view whose table the login cannot see', async () => {
  const made = await postgresFixture.create(`CREATE TABLE raw (label TEXT, h TEXT);
    INSERT INTO raw VALUES ('main', '${BCRYPT}'); CREATE VIEW logins AS SELECT label, h FROM raw`);
  onTestFinished(made.drop);
  const { role, location } = await made.createLogin();
  await made.alter(`GRANT SELECT ON logins TO ${role}`);
  const rig = await testRig(location);
  await expect.poll(() => hidden(rig), { timeout: 45_000 }).toEqual(['logins.h']);
});

test('a secret in a data file starts hidden', async () => {
  const path = join(scratchDir(), 'accounts.csv');
  writeFileSync(path, `plan,stored\npro,${BCRYPT}\n`);
  expect(await hidden(await testRig(path))).toEqual(['accounts.stored']);
});

test('with many tables, writes lead to one rescan a minute, which still finds a secret', async () => {
  const others = Array.from({ length: 25 }, (_, n) => `CREATE TABLE t${n} (label TEXT);`);
  const path = sqliteFile(`CREATE TABLE logins (label TEXT, h TEXT); ${others.join('')}`);
  const rig = await testRig(path);
  await hidden(rig);
  alterSqlite(path, "INSERT INTO t0 VALUES ('first')");
  await hidden(rig);
  const saved = vi.spyOn(rig.store.cache, 'set');
  alterSqlite(path, "INSERT INTO t0 VALUES ('second')");
  await hidden(rig);
  expect(saved.mock.calls.flatMap(([, , findings]) => [...findings])).toEqual([]);

  alterSqlite(path, `INSERT INTO logins VALUES ('main', '${BCRYPT}')`);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 61_000, shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  await expect.poll(() => hidden(rig), { timeout: 45_000 }).toEqual(['logins.h']);
});

test('a secret that arrives later is hidden then', async () => {
  const path = sqliteFile('CREATE TABLE logins (label TEXT, h TEXT)');
  const rig = await testRig(path);
  expect(await hidden(rig)).toEqual([]);
  alterSqlite(path, `INSERT INTO logins VALUES ('main', '${BCRYPT}')`);
  await expect.poll(() => hidden(rig), { timeout: 45_000 }).toEqual(['logins.h']);
});
