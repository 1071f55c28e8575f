import { afterAll, beforeAll, expect, test } from 'vitest';
import { openModel } from '../../src/model/open-model.ts';
import { SMALL_MODEL } from '../../src/model/profile.ts';
import { answerIn, testRig } from '../support/database.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { sqliteFile } from '../support/scratch.js';

const FARM = `CREATE TABLE beehive (id INTEGER PRIMARY KEY, meadow TEXT, honeyyield REAL);
  INSERT INTO beehive VALUES (1, 'Clover Bank', 12), (2, 'Long Acre', 7);`;
const FOREIGN = 'Which comets passed Jupiter in the last year?';

let standIn;
let model;
beforeAll(async () => {
  standIn = await startModelStandIn(() => 'SELECT COUNT(*) FROM beehive');
  model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 20_000 });
});
afterAll(() => standIn.close());

async function ask(question, { sql = FARM, isSmallModel = true, note } = {}) {
  const { store, prompter, database } = await testRig(sqliteFile(sql), { isSmallModel });
  if (note) await store.notes.add('data', { kind: 'definition', text: note });
  const parts = { store, prompter, model, blending: { model }, ...(isSmallModel && { profile: SMALL_MODEL }) };
  return answerIn(parts, database, { question, askedAt: new Date() });
}

test('a small model is not asked about things that the database has no word for', async () => {
  const { status, message, usage } = await ask(FOREIGN);
  expect([status, usage.modelCalls]).toEqual(['declined', 0]);
  expect(message).toContain('nothing about “comets”, “passed”, or “Jupiter” in the database, which holds: beehive');
});

test.each([
  ['a part of a name', 'How much honey did we collect?'],
  ['a stored value', 'What happened at Clover Bank?'],
  ['one unknown word', 'How many colonies are there?'],
  ['another language', 'Wie viele Völker stehen in der Heide?'],
  ['a note', FOREIGN, { note: 'A comet is a swarm that has left.' }],
  ['a full-text table', FOREIGN, { sql: `${FARM} CREATE VIRTUAL TABLE diary USING fts5(entry);` }],
  ['a large model', FOREIGN, { isSmallModel: false }],
])('with %s, the model is asked', async (_, question, options) => {
  expect((await ask(question, options)).status).toBe('answered');
});
