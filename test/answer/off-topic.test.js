import { afterAll, beforeAll, expect, test } from 'vitest';
import { Prompter } from '../../src/answer/prompter.ts';
import { openModel } from '../../src/model/open-model.ts';
import { SMALL_MODEL } from '../../src/model/profile.ts';
import { answerIn, testRig } from '../support/database.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { worded } from '../support/outcomes.js';
import { sqliteFile } from '../support/scratch.js';

const FARM = `CREATE TABLE beehive (id INTEGER PRIMARY KEY, meadow TEXT, honeyyield REAL);
  INSERT INTO beehive VALUES (1, 'Clover Bank', 12), (2, 'Long Acre', 7);`;
const FOREIGN = 'Which comets passed Jupiter in the last year?';

let standIn;
let model;
beforeAll(async () => {
  standIn = await startModelStandIn();
  model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 20_000 });
});
afterAll(() => standIn.close());

async function ask(question, { sql = FARM, isSmallModel = true, note, agrees = false } = {}) {
  let replies = 0;
  standIn.setReply(() => `SELECT COUNT(*) + ${agrees ? 0 : replies++} FROM beehive`);
  const { store, prompter, database } = await testRig(sqliteFile(sql), { isSmallModel });
  if (note) await store.notes.add('data', { kind: 'definition', text: note });
  const parts = { store, prompter, model, blending: { model }, ...(isSmallModel && { profile: SMALL_MODEL }) };
  return answerIn(parts, database, { question, askedAt: new Date() });
}

test('a question that the database has no word for is declined, if the queries of a small model differ', async () => {
  const { status, message } = await ask(FOREIGN);
  expect(status).toBe('declined');
  expect(message).toContain('nothing about “comets”, “passed”, or “Jupiter” in the database, which holds: beehive');
});

test('if they agree, its words may be other names for what is there, and the answer says so', async () => {
  const { warnings } = worded(await ask('How many colonies do we keep?', { agrees: true }));
  expect(warnings).toEqual([expect.stringContaining('nothing called “colonies” or “keep”')]);
});

test('a prompt that a tuned model would get twice does not confirm its own query', async () => {
  const profile = { ...SMALL_MODEL, isTuned: true, starterExamples: false };
  const { store, database } = await testRig(sqliteFile(FARM));
  standIn.setReply(() => 'SELECT COUNT(*) FROM beehive');
  const parts = { store, prompter: new Prompter(store, { profile }), model, blending: { model }, profile };
  const { usage, warnings } = await answerIn(parts, database, { question: 'How many beehives?', askedAt: new Date() });
  expect([usage.modelCalls, warnings]).toEqual([1, [{ kind: 'unconfirmed' }]]);
});

test.each([
  [
    'a table that is named by a general word',
    'Which orders were placed eagerly?',
    { sql: `${FARM} CREATE TABLE orders (n);` },
  ],
  ['a part of a name', 'How much honey did we collect?'],
  ['a stored value', 'What happened at Clover Bank?'],
  ['one unknown word', 'How many colonies are there?'],
  ['another language', 'Wie viele Völker stehen in der Heide?'],
  ['a note', FOREIGN, { note: 'A comet is a swarm that has left.' }],
  ['a full-text table', FOREIGN, { sql: `${FARM} CREATE VIRTUAL TABLE diary USING fts5(entry);` }],
  ['a large model', FOREIGN, { isSmallModel: false }],
])('with %s, the question is not declined', async (_, question, options) => {
  expect((await ask(question, options)).status).toBe('answered');
});
