import { afterAll, beforeAll, expect, test } from 'vitest';
import { Prompter } from '../../src/answer/prompter.ts';
import { wrapped } from '../../src/model/model.ts';
import { openModel } from '../../src/model/open-model.ts';
import { SMALL_MODEL } from '../../src/model/profile.ts';
import { answerIn, testRig } from '../support/database.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { worded } from '../support/outcomes.js';
import { sqliteFile } from '../support/scratch.js';

const FARM = `CREATE TABLE beehive (id INTEGER PRIMARY KEY, meadow TEXT, honeyyield REAL);
  INSERT INTO beehive VALUES (1, 'Clover Bank', 12), (2, 'Long Acre', 7);`;
const FOREIGN = 'Which comets passed Jupiter in the last year?';
const PARTLY_MISSING = 'How much wax did each beehive give?';

let standIn;
let model;
beforeAll(async () => {
  standIn = await startModelStandIn();
  model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 20_000 });
});
afterAll(() => standIn.close());

const isAskedWhether = ({ messages }) => messages[0].content.includes('Reply yes if');

/** The model's queries all differ unless it `agrees`. Asked whether the database can answer, it replies `verdict`. */
async function ask(question, options = {}) {
  const { sql = FARM, isSmallModel = true, note, agrees = false, query, verdict = 'no', chance } = options;
  const { queryChance = 0.01, sharing, asked } = options;
  let replies = 0;
  standIn.setReply((request) =>
    isAskedWhether(request) ? verdict : (query ?? `SELECT COUNT(*) + ${agrees ? 0 : replies++} FROM beehive`),
  );
  const { store, prompter, database } = await testRig(sqliteFile(sql), { isSmallModel });
  if (sharing) await store.options.set('data', { sharing });
  if (note) await store.notes.add('data', { kind: 'definition', text: note });
  const telling = wrapped(model, async (request) => {
    const reply = await model.complete(request);
    return { ...reply, chances: chance && [[reply.text, isAskedWhether(request) ? chance : queryChance]] };
  });
  const parts = { store, prompter, model: telling, blending: { model }, ...(isSmallModel && { profile: SMALL_MODEL }) };
  return answerIn(parts, database, { question, askedAt: new Date(), ...asked });
}

test('a question that the database has no word for is declined, if the queries of a small model differ', async () => {
  const { status, message } = await ask(FOREIGN, { verdict: 'yes' });
  expect(status).toBe('declined');
  expect(message).toContain('nothing about “comets” or “passed” in the database, which holds: beehive');
});

test('if they agree, its words may be other names for what is there, and the answer says so', async () => {
  const { warnings } = worded(await ask('How many colonies do we keep?', { agrees: true, verdict: 'yes' }));
  expect(warnings).toEqual([expect.stringContaining('nothing called “colonies” or “keep”')]);
});

test('a question is declined with no query, if the model is certain that a part of it is missing', async () => {
  const { status, message, usage } = await ask(PARTLY_MISSING, { agrees: true, chance: 0.99 });
  expect([status, usage.modelCalls]).toEqual(['declined', 1]);
  expect(message).toContain('nothing about “wax” in the database');
  expect(standIn.requests.at(-1).messages.at(-1).content).toMatch(/\nWords: wax$/);
});

test.each([
  ['differ', {}],
  ['read a table that is not there', { query: 'SELECT sum(grams) FROM wax' }],
])('if it is only fairly sure, the question is declined when its queries %s', async (_, options) => {
  expect((await ask(PARTLY_MISSING, { ...options, chance: 0.95 })).status).toBe('declined');
});

test('if it is only fairly sure and its queries agree, the answer says that the meaning was guessed', async () => {
  const { warnings } = await ask(PARTLY_MISSING, { agrees: true, chance: 0.95 });
  expect(warnings).toEqual([{ kind: 'unknown-words', words: ['wax'] }]);
});

test.each([
  ['says that it can be answered', { verdict: 'yes', chance: 0.99 }],
  ['only leans towards no', { chance: 0.7 }],
  ['fails when it is asked', { verdict: { status: 400 } }],
])('if the model %s, the answer stands with its warning', async (_, options) => {
  expect((await ask(PARTLY_MISSING, options)).warnings).toMatchObject([{ kind: 'disagreed' }]);
});

test('a question in doubt is not saved by a query that the model is sure of', async () => {
  expect((await ask(PARTLY_MISSING, { chance: 0.95, queryChance: 0.99 })).status).toBe('declined');
});

test('an earlier answer that is asked again keeps its doubt', async () => {
  const repeats = {
    sql: "SELECT COUNT(*) FROM beehive WHERE '2026-03-09' > ''",
    askedOn: '2026-03-10',
    timeZone: 'UTC',
  };
  const options = { agrees: true, chance: 0.95, queryChance: 0.99, asked: { repeats: { ...repeats, warnings: [] } } };
  const { warnings, usage } = await ask('How much wax did each beehive give lately, up to now?', options);
  expect([usage.modelCalls, warnings]).toEqual([
    3,
    expect.arrayContaining([expect.objectContaining({ kind: 'unknown-words' })]),
  ]);
  expect(JSON.stringify(standIn.requests.at(-2).messages)).toContain('Today is Tuesday 2026-03-10');
});

test.each([
  'Is there a beehive for Priya?',
  'Is there a beehive for "priya"?',
  'Hi, is there a beehive for priya@example.com?',
])('a value that may not have been sampled raises no doubt: %s', async (question) => {
  expect(await ask(question, { agrees: true })).toMatchObject({ status: 'answered', warnings: [] });
});

test.each([
  ['finds rows by them', "SELECT id FROM beehive WHERE meadow LIKE '%clover%'", { status: 'answered', warnings: [] }],
  ['passes over them', 'SELECT id FROM beehive', { status: 'declined' }],
])('where values are not shared, it depends on the query, which here %s', async (_, query, expected) => {
  expect(await ask('Which beehives are on clover?', { sharing: 'schema', query })).toMatchObject(expected);
});

test('the model is not asked about a question whose words the database has', async () => {
  const { status, usage } = await ask('How many beehives are there?', { agrees: true });
  expect([status, usage.modelCalls]).toEqual(['answered', 2]);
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
    { sql: `${FARM} CREATE TABLE orders (n);`, verdict: 'yes' },
  ],
  ['a part of a name', 'How much honey did we collect?', { verdict: 'yes' }],
  ['a stored value', 'What happened at Clover Bank?', { verdict: 'yes' }],
  ['one unknown word', 'How many colonies are there?', { verdict: 'yes' }],
  ['another language', 'Wie viele Völker stehen in der Heide?'],
  ['a note', FOREIGN, { note: 'A comet is a swarm that has left.', verdict: 'yes' }],
  ['a full-text table', FOREIGN, { sql: `${FARM} CREATE VIRTUAL TABLE diary USING fts5(entry);` }],
  ['a large model', FOREIGN, { isSmallModel: false }],
])('with %s, the question is not declined', async (_, question, options) => {
  expect((await ask(question, options)).status).toBe('answered');
});
