import { renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Databases } from '../../src/database/databases.ts';
import { openStore } from '../../src/store/store.ts';
import { LIMITS, overviewOf, viewOf } from '../support/database.js';
import { dataFolder } from '../support/duckdb.js';
import { ENGINES } from '../support/engines.js';
import { postgresFixture } from '../support/postgres.js';
import { alterSqlite, scratchDir, sqliteFile } from '../support/scratch.js';

const shop = (salary = 'MARKER-1') => `
  CREATE TABLE orders (id INTEGER, total INTEGER); INSERT INTO orders VALUES (1, 100);
  CREATE TABLE payroll (name VARCHAR(20), salary VARCHAR(20)); INSERT INTO payroll VALUES ('Ida', '${salary}');`;

/** One store. `register` stands for a start with those settings. */
async function installation() {
  const dataDir = scratchDir();
  const store = await openStore({ dataDir });
  const started = [];
  onTestFinished(async () => {
    await Promise.all(started.map((databases) => databases.close()));
    await store.close();
  });
  function register(settings) {
    const locations = new Map(Object.entries(settings));
    started.push(new Databases({ locations, store, dataDir, limits: LIMITS, queriesAtOnce: 4, memoryMb: 256 }));
    return started.at(-1);
  }
  return { store, register };
}

async function protect(database) {
  await database.admin.hide('payroll');
  await database.admin.share('schema');
}

async function protection(database) {
  const { schema, sharing } = await viewOf(database);
  return { tables: schema.tables.map(({ name }) => name), sharing };
}

const PROTECTED = { tables: ['orders'], sharing: 'schema' };
const OPEN = { tables: ['orders', 'payroll'], sharing: 'samples' };

describe.each(ENGINES)('on $name', (engine) => {
  async function create(sql = shop()) {
    const made = await engine.create(sql);
    onTestFinished(made.drop);
    return made.location;
  }

  test('what protects a database holds at once under its second name, and showing holds under one', async () => {
    const location = await create();
    const databases = (await installation()).register({ shop: location, sales: location });
    expect(await protection(databases.get('sales'))).toEqual(OPEN);
    await protect(databases.get('shop'));
    expect(await protection(databases.get('sales'))).toEqual(PROTECTED);

    expect(await databases.get('sales').admin.show('payroll')).toContain('other names: shop');
    await databases.get('sales').admin.share('rows');
    expect(await protection(databases.get('sales'))).toEqual({ ...OPEN, sharing: 'rows' });
    expect(await protection(databases.get('shop'))).toEqual(PROTECTED);
  });

  test('it holds when the setting is renamed, with the time zone', async () => {
    const location = await create();
    const { register } = await installation();
    const before = register({ shop: location }).get('shop');
    await protect(before);
    await before.admin.setTimeZone('Asia/Tokyo');
    const after = register({ store: location }).get('store');
    expect(await protection(after)).toEqual(PROTECTED);
    expect((await viewOf(after)).timeZone).toBe('Asia/Tokyo');
  });

  test('it holds for the same data at another address, and not for other data in the same tables', async () => {
    const settings = { shop: await create(), replica: await create(), tenant: await create(shop('other')) };
    const databases = (await installation()).register(settings);
    for (const name of ['replica', 'tenant']) expect(await protection(databases.get(name))).toEqual(OPEN);
    await protect(databases.get('shop'));
    expect(await protection(databases.get('replica'))).toEqual(PROTECTED);
    expect(await protection(databases.get('tenant'))).toEqual(OPEN);
  });
});

test.each([
  ['by its path', (databases, path) => databases.find(path), () => ({})],
  ['under a new name', (databases) => databases.get('moved'), (path) => ({ moved: path })],
])('a file that was moved, and has grown, is still protected %s', async (_, open, settings) => {
  const [path, newPath] = [sqliteFile(shop()), join(scratchDir(), 'moved.sqlite')];
  const { register } = await installation();
  await protect(register({}).find(path));
  renameSync(path, newPath);
  alterSqlite(newPath, "INSERT INTO payroll VALUES ('Omar', 'MARKER-2')");
  expect(await protection(open(register(settings(newPath)), newPath))).toEqual(PROTECTED);
});

test('a sharing level alone follows a moved file', async () => {
  const [path, newPath] = [sqliteFile(shop()), join(scratchDir(), 'moved.sqlite')];
  const { register } = await installation();
  await register({ shop: path }).get('shop').admin.share('schema');
  renameSync(path, newPath);
  expect((await viewOf(register({ moved: newPath }).get('moved'))).sharing).toBe('schema');
});

test('protection follows the data when two settings change places', async () => {
  const [real, sample] = [sqliteFile(shop()), sqliteFile(shop('made up'))];
  const { register } = await installation();
  const before = register({ shop: real, demo: sample });
  await protect(before.get('shop'));
  await before.get('demo').admin.show('payroll');
  await before.get('demo').admin.share('rows');
  expect(await protection(register({ shop: sample, demo: real }).get('demo'))).toEqual(PROTECTED);
});

test('a table that is renamed together with the setting stays hidden, also by way of a link', async () => {
  const [path, link] = [sqliteFile(shop()), join(scratchDir(), 'link.sqlite')];
  const { register } = await installation();
  await protect(register({ shop: path }).get('shop'));
  symlinkSync(path, link);
  alterSqlite(path, 'ALTER TABLE payroll RENAME TO wages');
  expect(await protection(register({ store: link }).get('store'))).toEqual(PROTECTED);
});

test('a column that is hidden in a folder is hidden in its file too', async () => {
  const folder = await dataFolder({ 'payroll.csv': 'name,salary\nIda,90000\nOmar,72000\n', 'orders.csv': 'id\n1\n' });
  const databases = (await installation()).register({ all: folder, pay: join(folder, 'payroll.csv') });
  await databases.get('all').admin.hide('payroll.salary');
  expect((await overviewOf(databases.get('pay'))).hidden).toEqual(['payroll.salary']);
});

test.each([
  ['is still registered', (path) => ({ shop: path, sales: path })],
  ['was renamed at the upgrade', (path) => ({ sales: path })],
])('the rules of a name that the first release stored hold under a new name, if it %s', async (_, settings) => {
  const { store, register } = await installation();
  const known = [
    { table: 'orders', columns: ['id', 'total'] },
    { table: 'payroll', columns: ['name', 'salary'] },
  ];
  await store.visibility.set('shop', [{ table: 'payroll', column: null, visible: false }], known);
  await store.options.set('shop', { sharing: 'schema' });
  const path = sqliteFile(`${shop()} ALTER TABLE payroll RENAME TO payroll_2026; CREATE TABLE payroll (name, salary)`);
  expect(await protection(register(settings(path)).get('sales'))).toEqual(PROTECTED);
});

describe.skipIf(!postgresFixture.available)('two databases at one address', () => {
  async function create() {
    const made = await Promise.all(['MARKER-1', 'MARKER-2'].map((salary) => postgresFixture.create(shop(salary))));
    onTestFinished(() => Promise.all(made.map(({ drop }) => drop())));
    const urls = made.map(({ location }) => new URL(location));
    return urls.map(
      (url) => Object.assign(url, { search: `dbname=${url.pathname.slice(1)}`, pathname: '/postgres' }).href,
    );
  }

  test('each has its own rules, and its own URL finds it', async () => {
    const [one, two] = await create();
    const databases = (await installation()).register({ one, two });
    await databases.get('two').admin.share('schema');
    expect(await protection(databases.get('one'))).toEqual(OPEN);
    expect(databases.find(two)).toBe(databases.get('two'));
  });

  test('what an earlier version kept under the address still protects, and opens nothing', async () => {
    const [one] = await create();
    const { store, register } = await installation();
    const formerName = register({}).find(one.split('?')[0]).name;
    await store.visibility.set(formerName, [{ table: 'payroll', column: null, visible: false }]);
    await store.options.set(formerName, { sharing: 'rows' });
    expect(await protection(register({}).find(one))).toEqual({ tables: ['orders'], sharing: 'samples' });
  });
});
