import { afterAll, beforeAll, expect, test } from 'vitest';
import { answerWithExamples } from '../../src/learning/answerer.ts';
import { openModel } from '../../src/model/open-model.ts';
import { openRig } from '../support/database.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { sqliteFile } from '../support/scratch.js';

let rig;
let standIn;
let model;
beforeAll(async () => {
  rig = await openRig(
    sqliteFile(`CREATE TABLE head (age INTEGER, phone TEXT); INSERT INTO head VALUES (60, 'PRIVATE'), (40, NULL);
      CREATE TABLE post (title TEXT)`),
  );
  standIn = await startModelStandIn('');
  model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 20_000 });
});
afterAll(() => Promise.all([rig.close(), standIn.close()]));

function ask(replies, question = 'how many heads are older than 56') {
  standIn.setReply(replies);
  const asked = { question, askedAt: new Date('2026-12-31T20:00Z'), timeZone: 'Asia/Shanghai' };
  return answerWithExamples({ prompter: rig.prompter, model, blending: { model } }, rig.database, asked);
}
const lastSent = () => standIn.requests.at(-1).messages.at(-1).content;
const RIGHT = 'SELECT count(*) FROM head WHERE age > 56';

test("a query that works takes one call, on the asker's date, and has no warning", async () => {
  const outcome = await ask(RIGHT);
  expect(outcome).toMatchObject({ status: 'answered', sql: RIGHT, warnings: [], usage: { modelCalls: 1 } });
  expect(outcome.result.rows).toEqual([[{ type: 'number', text: '1' }]]);
  expect(lastSent()).toContain('Friday 2027-01-01');
});

test('a query that fails goes back with its error, and the answer says so', async () => {
  const outcome = await ask(['SELECT count(*) FROM post WHERE age > 56', RIGHT]);
  expect(lastSent()).toContain('no such column: age\nThe column age is in the table head.');
  expect(outcome).toMatchObject({ sql: RIGHT, warnings: [expect.stringContaining('rewritten')] });
});

test('an error that quotes a stored value is not sent to the model', async () => {
  await ask(["SELECT json_extract('{}', phone) FROM head", RIGHT]);
  expect(lastSent()).toContain('The query failed');
  expect(JSON.stringify(standIn.requests)).not.toContain('PRIVATE');
});

test('prose is never shown as an answer, and is given up on after two repairs', async () => {
  const { usage, ...outcome } = await ask('There are 42 orders.');
  expect([outcome.status, usage.modelCalls]).toEqual(['failed', 3]);
  expect(JSON.stringify(outcome)).not.toContain('42');
});

test('a query that reads no table is not passed off as data', async () => {
  expect((await ask('SELECT 42')).warnings).toEqual([expect.stringContaining('reads no table')]);
});

test('a reply that was cut off is not run', async () => {
  const outcome = await ask({ content: 'SELECT count(*) FROM head', finishReason: 'length' });
  expect(outcome).toMatchObject({ status: 'failed', sql: null, message: expect.stringContaining('cut') });
});

test('a write is refused, and not repaired into something else', async () => {
  expect(await ask(['DELETE FROM head', RIGHT])).toMatchObject({ status: 'refused', usage: { modelCalls: 1 } });
  expect(await rig.rows('SELECT count(*) FROM head')).toEqual([['2']]);
});

test('the model may decline, or offer readings', async () => {
  expect(await ask('CANNOT ANSWER: no weather')).toMatchObject({
    status: 'declined',
    message: expect.stringContaining('no weather'),
  });
  expect(await ask('CLARIFY: a | b')).toMatchObject({ status: 'clarify', readings: ['a', 'b'] });
});

test('a question past the limit is refused with no call', async () => {
  expect(await ask(RIGHT, 'x'.repeat(1001))).toMatchObject({ status: 'refused', usage: { modelCalls: 0 } });
});
