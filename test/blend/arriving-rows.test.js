import { expect, onTestFinished, test } from 'vitest';
import { startBlender } from '../support/blend.js';
import { testRig } from '../support/database.js';
import { worded } from '../support/outcomes.js';
import { alterSqlite, sqliteFile } from '../support/scratch.js';

/** Counts the tickets that are not about billing, while a new one arrives during each of the first model calls. */
async function countWhileArriving(arrivals) {
  const path = sqliteFile("CREATE TABLE ticket (message TEXT); INSERT INTO ticket VALUES ('first')");
  let arrived = 0;
  const blender = await startBlender(() => {
    if (arrived < arrivals) alterSqlite(path, `INSERT INTO ticket VALUES ('later ${arrived++}')`);
    return 'false';
  });
  onTestFinished(blender.close);
  return blender
    .run(await testRig(path), "SELECT count(*) FROM ticket WHERE NOT {{LLMMap('Billing?', message)}}")
    .then(worded);
}

test('a row that arrives during a run is read too, however short the run', async () => {
  expect(await countWhileArriving(1)).toMatchObject({ rows: [['2']], warnings: [], calls: 2 });
});

test('the answer says so when rows never stop arriving', async () => {
  expect((await countWhileArriving(Infinity)).warnings).toEqual([expect.stringContaining('kept arriving')]);
});
