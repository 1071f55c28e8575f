import { afterAll, beforeAll, expect, test } from 'vitest';
import { columnsBehind } from '../../src/answer/answer-question.ts';
import { Prompter } from '../../src/answer/prompter.ts';
import { wrapped } from '../../src/model/model.ts';
import { openModel } from '../../src/model/open-model.ts';
import { LARGE_MODEL, SMALL_MODEL } from '../../src/model/profile.ts';
import { answerIn, openRig, testRig, viewOf } from '../support/database.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { outcomeOf, worded } from '../support/outcomes.js';
import { sqliteFile } from '../support/scratch.js';

let rig;
let standIn;
let model;
beforeAll(async () => {
  rig = await openRig(
    sqliteFile(`CREATE TABLE head (age INTEGER, phone TEXT); INSERT INTO head VALUES (60, 'PRIVATE'), (40, NULL);
      CREATE TABLE post (title TEXT)`),
  );
  await rig.store.options.set('data', { timeZone: 'Asia/Shanghai' });
  standIn = await startModelStandIn('');
  model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 20_000 });
});
afterAll(() => Promise.all([rig.close(), standIn.close()]));

function ask(replies, question = 'how many heads are older than 56', more = {}) {
  standIn.setReply(replies);
  const asked = { question, askedAt: new Date('2026-12-31T20:00Z') };
  return answerIn(
    { store: rig.store, prompter: rig.prompter, model, blending: { model }, ...more },
    rig.database,
    asked,
  ).then(worded);
}
const lastSent = () => standIn.requests.at(-1).messages.at(-1).content;
const RIGHT = 'SELECT count(*) FROM head WHERE age > 56';

test("a query that works takes one call, on the database's date, and has no warning", async () => {
  const outcome = await ask(RIGHT);
  expect(outcome).toMatchObject({ status: 'answered', sql: RIGHT, warnings: [], usage: { modelCalls: 1 } });
  expect(outcome.result.rows).toEqual([[{ type: 'number', text: '1' }]]);
  expect(lastSent()).toContain('Friday 2027-01-01');
});

test('a query that fails goes back with its error, and the answer says so', async () => {
  const outcome = await ask(['SELECT title FROM post WHERE age > 56', RIGHT]);
  expect(standIn.requests.at(-2).messages.at(-1).content).toContain(
    'no such column: age\nThe column age is in the table head.',
  );
  expect(outcome).toMatchObject({ sql: RIGHT, warnings: [expect.stringContaining('rewritten')] });
});

test('an error that quotes a stored value is not sent to the model', async () => {
  await ask(["SELECT json_extract('{}', phone) FROM head", RIGHT]);
  expect(JSON.stringify(standIn.requests.at(-2))).toContain('The query failed');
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

test.each([
  ['There is no weather data.', false],
  ['I can only write read-only queries, so nothing can be deleted.', false],
  ['The titles would have to be read and judged.', true],
  ['That needs sentiment analysis of the titles.', true],
])('a decline because "%s" advises sharing rows: %s', async (reason, isAdvised) => {
  expect((await ask(`CANNOT ANSWER: ${reason}`)).message.includes('sharing rows')).toBe(isAdvised);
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

test('a repaired query is checked by another, and the answer says when they disagree', async () => {
  const outcome = await ask(['SELECT nothing_here FROM head', RIGHT, 'SELECT count(*) FROM head']);
  expect(lastSent()).toContain('afresh');
  expect(outcome).toMatchObject({ sql: RIGHT, usage: { modelCalls: 3 } });
  expect(outcome.warnings).toEqual([
    expect.stringContaining('rewritten'),
    expect.stringContaining('another result (2)'),
  ]);
});

test('a query with one possible fix is mended without the model, and checked by another', async () => {
  const outcome = await ask(['SELECT count(*) FROM heads WHERE age > 56', 'SELECT sum(age > 56) FROM head']);
  expect(outcome).toMatchObject({ warnings: [], usage: { modelCalls: 2 }, result: { rows: [[{ text: '1' }]] } });
});

test('with a second opinion on every question, two against one wins', async () => {
  const wrong = 'SELECT count(*) FROM head';
  const prompter = new Prompter(rig.store, { profile: SMALL_MODEL, lowCardinality: 10 });
  const vote = (replies) => ask(replies, undefined, { prompter, profile: SMALL_MODEL });
  expect(await vote([RIGHT, RIGHT])).toMatchObject({ warnings: [], usage: { modelCalls: 2 } });
  expect(await vote([wrong, RIGHT, RIGHT])).toMatchObject({ sql: RIGHT, warnings: [] });
  expect(await vote([RIGHT, { status: 400 }, 'no idea'])).toMatchObject({
    sql: RIGHT,
    warnings: [expect.stringContaining('No second query')],
  });
});

test.each([
  ['is sure of needs no other', 0.9, 'unless-sure', 1],
  ['is unsure of gets a second opinion', 0.1, 'unless-sure', 2],
  ['is sure of gets one too, if the settings ask for that', 0.9, 'always', 2],
])('a query that a small model %s', async (_, chance, secondOpinions, calls) => {
  const profile = { ...SMALL_MODEL, secondOpinions };
  const telling = wrapped(model, async (request) => {
    const reply = await model.complete(request);
    return { ...reply, chances: [[reply.text, chance]] };
  });
  const parts = { prompter: new Prompter(rig.store, { profile }), profile, model: telling };
  const { usage, warnings } = await ask([RIGHT], undefined, parts);
  expect([usage.modelCalls, warnings]).toEqual([calls, []]);
});

test('a small model is believed when two of its mended queries agree, or one only shows more columns', async () => {
  const prompter = new Prompter(rig.store, { profile: SMALL_MODEL, lowCardinality: 10 });
  const vote = (replies) => ask(replies, 'ages', { prompter, profile: SMALL_MODEL });
  expect(await vote('SELECT max(age) FROM post')).toMatchObject({ warnings: [], usage: { modelCalls: 2 } });
  const narrow = 'SELECT age FROM head';
  expect(await vote(['SELECT age, age + 1 FROM head', narrow])).toMatchObject({ sql: narrow, warnings: [] });
  const counted = 'SELECT age, count(*) FROM head GROUP BY age';
  expect(await vote([narrow, counted])).toMatchObject({ sql: counted, warnings: [] });
  const other = await vote(['SELECT age + 1 AS age, 1 FROM head', narrow, 'no idea']);
  expect(other.warnings).toEqual([expect.stringContaining('another result')]);
});

test('a repair is told what the dialect has in place of a function', async () => {
  await ask(['SELECT year(age) FROM head', 'CANNOT ANSWER: no']);
  expect(lastSent()).toContain('SQLite has these for that: strftime');
});

test('a verified question runs its saved query with no model, and one with another number does not', async () => {
  const { id: basisId } = await (await viewOf(rig.database)).basis();
  await rig.store.examples.import('data', [{ question: 'Heads over 50?', sql: RIGHT.replace('56', '50'), basisId }]);
  expect(await ask(RIGHT, 'heads over 50')).toMatchObject({ verifiedBy: null, usage: { modelCalls: 0 } });
  expect(await ask(RIGHT, 'heads over 56')).toMatchObject({ sql: RIGHT, usage: { modelCalls: 1 } });
});

test('a doubt goes back to a strong model once, and is fixed for a small one', async () => {
  const halved = 'SELECT sum(age) / 3 FROM head';
  const insisted = await ask(halved, 'a third of the total');
  expect(lastSent()).toContain('If not, repeat the query.');
  const audited = await Array.fromAsync(rig.store.audit.read({ since: new Date(0) }));
  expect(audited.filter(({ detail }) => detail === halved)).toHaveLength(1);
  expect(insisted).toMatchObject({ sql: halved, warnings: [expect.any(String)], usage: { modelCalls: 2 } });
  const fixed = await ask(halved, 'a third of the total', {
    profile: { ...SMALL_MODEL, secondOpinions: 'after-repair' },
  });
  expect([fixed.result.rows[0][0].text.slice(0, 5), fixed.warnings]).toEqual(['33.33', []]);
});

const WITH_BLANK = 'SELECT count(*) FROM head WHERE age NOT IN (40, NULL)';

test('what cannot have been meant is fixed with no further call, and the answer says so', async () => {
  const outcome = await ask(WITH_BLANK, 'heads who are not 40');
  expect(outcome).toMatchObject({ warnings: [], fixes: [expect.stringContaining('blank')], usage: { modelCalls: 1 } });
  expect([outcome.sql.includes('NULL'), outcome.result.rows[0][0].text]).toEqual([false, '1']);
});

test('SQL that a person wrote or verified is doubted, and never changed', async () => {
  const offered = { sql: WITH_BLANK, warnings: [expect.stringContaining('blank')] };
  expect(await ask(WITH_BLANK, `run this: ${WITH_BLANK};`)).toMatchObject({ ...offered, usage: { modelCalls: 1 } });

  const question = 'count the heads of another age than 40';
  const { id: basisId } = await (await viewOf(rig.database)).basis();
  await rig.store.examples.import('data', [{ question, sql: WITH_BLANK, basisId }]);
  const [reused, copied] = [await ask('', question), await ask(WITH_BLANK, `please ${question}, thanks`)];
  expect([reused, copied]).toMatchObject([
    { ...offered, usage: { modelCalls: 0 } },
    { ...offered, usage: { modelCalls: 1 } },
  ]);
  expect([reused.fixes, copied.fixes]).toEqual([undefined, undefined]);
});

test('two queries that were mended alike do not confirm each other', async () => {
  const outcome = await ask('SELECT count(*) FROM heads WHERE age > 56');
  expect(outcome.warnings).toEqual([expect.stringContaining('nearest that exists')]);
});

test("figures under each other's names are a disagreement, and a tie is told whichever query wins", async () => {
  const twice = (replies) => ask(replies, 'ages', { profile: { ...LARGE_MODEL, secondOpinions: 'always' } });
  const swapped = await twice([
    'SELECT max(age) low, min(age) high FROM head',
    'SELECT min(age) low, max(age) high FROM head',
  ]);
  expect(swapped.warnings).toEqual([expect.stringContaining('another result')]);
  const tied = 'SELECT age FROM head ORDER BY age > 0 LIMIT 1';
  const unchecked = 'SELECT age FROM (SELECT * FROM head LIMIT 1)';
  expect((await twice([unchecked, tied])).warnings).toEqual([expect.stringMatching(/tie/i)]);
});

test('advice on a missing value does not list the secrets in a table of settings', async () => {
  const own = await testRig(
    sqliteFile("CREATE TABLE conf (name TEXT, value TEXT); INSERT INTO conf VALUES ('smtp_password', 'hunter2')"),
  );
  await own.database.admin.show('conf.value');
  standIn.setReply("SELECT name FROM conf WHERE value = 'on'");
  await answerIn({ ...own, model, blending: { model } }, own.database, {
    question: 'on',
    askedAt: new Date(),
  });
  expect(lastSent()).toContain('No row has');
  expect(JSON.stringify(standIn.requests)).not.toContain('hunter2');
});

test("an answer may be posted only while its other readings' columns are visible too", async () => {
  const reading = { label: 'Count posts instead', sql: 'SELECT count(title) FROM post' };
  const warnings = [{ kind: 'check', check: 'table', text: 'There are 0 posts.', reading }];
  expect(columnsBehind(await viewOf(rig.database), outcomeOf('answered', { sql: RIGHT, warnings }))).toEqual([
    ['head', ['age']],
    ['post', ['title']],
  ]);
});
