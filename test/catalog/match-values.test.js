import { afterAll, beforeAll, expect, test } from 'vitest';
import { openRig } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

let rig;
beforeAll(async () => {
  const towns = [
    'São Paulo  ',
    'New York',
    'York',
    'Pittsburgh',
    '北京',
    'Route 67',
    'Town',
    'All',
    'Paris',
    'Parisot',
  ];
  rig = await openRig(
    sqliteFile(`CREATE TABLE town (name TEXT, street TEXT);
      WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 2000) INSERT INTO town SELECT 'x' || n, NULL FROM c;
      INSERT INTO town VALUES ${towns.map((name) => `('${name}', 'Mill Lane')`)};`),
  );
});
afterAll(() => rig.close());

const shown = async (question) => /Stored values.*?: (.*)/.exec((await rig.messages(question)).at(-1).content)?.[1];

test.each([
  ['people in sao paulo', "town.name = 'São Paulo  '"],
  ['shops in NEW YORK?', "town.name = 'New York'"],
  ['is Pitsburgh big', "town.name = 'Pittsburgh'"],
  ['北京有多少客户？', "town.name = '北京'"],
  ['in Paris or Parisot', "town.name = 'Paris'; town.name = 'Parisot'"],
  ['along route 66', undefined],
  ['list all towns', undefined],
  ['who lives on mill lane', undefined],
])('%s shows %s', async (question, values) => expect(await shown(question)).toBe(values));
