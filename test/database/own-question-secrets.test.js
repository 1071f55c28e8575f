import { expect, test } from 'vitest';
import { viewOf } from '../support/database.js';
import { ENGINES, engineRig } from '../support/engines.js';

const SQL = 'SELECT * FROM logins';
const LOGINS = "CREATE TABLE logins (label TEXT, h TEXT); INSERT INTO logins VALUES ('main', NULL)";

test('a result may be posted if a secret was found between the question and its query', async () => {
  const rig = await engineRig(ENGINES[0], LOGINS);
  const view = await viewOf(rig.database);
  await rig.alter(`UPDATE logins SET h = '$2b$12$${'a'.repeat(53)}'`);
  const dryRun = async () => (await view.run(SQL, { dryRun: true })).columns;
  await expect.poll(dryRun, { timeout: 45_000 }).toEqual(['label']);
  expect((await view.run(SQL)).columns).toEqual(['label']);
  expect(await rig.database.shows(view.columnsShown(SQL))).toBe(true);
});

test('a result may not be posted if a column was hidden after its query, whatever has run since', async () => {
  const rig = await engineRig(ENGINES[0], LOGINS);
  const view = await viewOf(rig.database);
  await view.run(SQL);
  await rig.database.admin.hide('logins.h');
  await expect.poll(async () => (await view.run(SQL)).columns, { timeout: 45_000 }).toEqual(['label']);
  expect(await rig.database.shows(view.columnsShown(SQL))).toBe(false);
});
