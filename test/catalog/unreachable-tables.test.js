import { expect, test } from 'vitest';
import { engineRig } from '../support/engines.js';
import { freePort } from '../support/free-port.js';
import { postgresFixture } from '../support/postgres.js';

test.skipIf(!postgresFixture.available)('a foreign table whose server is down costs no other table', async () => {
  const rig = await engineRig(
    postgresFixture,
    `CREATE EXTENSION postgres_fdw;
    CREATE SERVER away FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '${await freePort()}');
    CREATE USER MAPPING FOR CURRENT_USER SERVER away;
    CREATE FOREIGN TABLE abroad (label TEXT, region TEXT) SERVER away;
    CREATE TABLE orders (status TEXT); INSERT INTO orders VALUES ('shipped');`,
  );
  expect(await rig.rows('SELECT status FROM orders')).toEqual([['shipped']]);
  expect(await rig.prompt()).toContain("'shipped'");
  expect(await rig.database.admin.hide('abroad.label')).toBe('abroad.label is hidden.');
});
