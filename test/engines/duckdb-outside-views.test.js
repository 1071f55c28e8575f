import { join } from 'node:path';
import { expect, test } from 'vitest';
import { viewOf } from '../support/database.js';
import { dataFolder, duckdbFixture } from '../support/duckdb.js';
import { engineRig } from '../support/engines.js';

test('a view whose data is outside the file is reported as missing, to those who would have seen it', async () => {
  const west = join(await dataFolder({ 'west.csv': 'amount\n800\n' }), 'west.csv');
  const { database } = await engineRig(
    duckdbFixture,
    `CREATE TABLE sales_east AS SELECT 100 AS amount;
     CREATE VIEW sales_west AS FROM read_csv('${west}');
     CREATE TABLE gone (n INT); CREATE VIEW broken AS FROM gone; DROP TABLE gone`,
  );
  const missing = async (only) => (await viewOf(database, only)).schema.unreadable.map(({ name }) => name);
  expect(await missing(null)).toEqual(['sales_west']);
  expect(await missing(['sales_*'])).toEqual(['sales_west']);
  expect(await missing(['sales_east'])).toEqual([]);
});
