import { expect, test } from 'vitest';
import { outcomeOf } from '../support/outcomes.js';
import { COUNT_SQL, install } from './rig.js';

const QUESTION = { question: 'How many customers?' };

async function twoPeople(rig) {
  const tokens = [await rig.cli('tokens', 'create', 'U1'), await rig.cli('tokens', 'create', 'U2')];
  const server = await rig.http();
  return Promise.all(tokens.map((token) => server.as(token)));
}

/** Saves an answer from Slack with a thumbs-up from U1. */
async function likedInSlack({ questions, votes }, text, sql, vote) {
  const { id } = await questions.save({ key: text, channelId: vote.isPublic ? 'C1' : 'D1', userId: 'U3', text });
  const { lease } = await questions.claim(id, 60_000);
  await questions.saveDatabase(lease, 'shop');
  await questions.saveOutcome(lease, outcomeOf('answered', { sql }));
  await questions.finish(lease, 'delivered');
  await votes.cast({ questionId: id, userId: 'U1', direction: 'up', isAdmin: false, ...vote });
  return id;
}

const lastPrompt = ({ model }) => JSON.stringify(model.requests.at(-1).messages);

test('the hourly limit holds for each person, even for calls that come at once', async () => {
  const rig = await install({ ASKROWS_QUESTIONS_PER_HOUR: '3' });
  const [ana, ben] = await twoPeople(rig);
  await ana.call('ask', QUESTION);
  const burst = (person) => Array.from({ length: 5 }, () => person.data('run_sql', { sql: 'SELECT 1' }));
  const results = await Promise.all([...burst(ana), ...burst(ben)]);
  const answered = (some) => some.filter(({ status }) => status === 'answered').length;
  expect([answered(results.slice(0, 5)), answered(results.slice(5))]).toEqual([2, 3]);
  expect((await ana.data('ask', QUESTION)).message).toContain('limit of 3');
  await ana.call('describe');

  const trail = (await rig.cli('audit', '--who', 'U1', '--json')).split('\n').map((line) => JSON.parse(line).action);
  const counts = Object.entries(Object.groupBy(trail, String)).map(([action, { length }]) => [action, length]);
  expect(Object.fromEntries(counts)).toEqual({ ask: 1, 'run-sql': 2, query: 3, 'over-rate': 4, describe: 1 });
});

test('the daily budget stops the model and not SQL, and its use is reported', async () => {
  const rig = await install({ ASKROWS_DAILY_TOKENS: '50' });
  const { data } = await rig.stdio();
  const { usage } = await data('ask', QUESTION);
  expect((await data('ask', { question: 'How many sales?' })).message).toContain('50 tokens for all MCP clients');
  expect(rig.model.requests).toHaveLength(1);
  expect((await data('run_sql', { sql: COUNT_SQL })).rows).toEqual([['4']]);
  expect(JSON.parse(await rig.cli('stats', '--json'))).toMatchObject({
    channels: [],
    clients: { questions: 2, answered: 1, promptTokens: usage.promptTokens },
  });
  expect(await rig.cli('stats')).toMatch(/^MCP clients +2 +1 /m);
});

test("an example from a private conversation stays out of a person's prompt", async () => {
  const rig = await install();
  const store = await rig.store();
  await likedInSlack(
    store,
    'How many customers are up north?',
    "SELECT count(*) FROM customers WHERE region = 'north'",
    { isPublic: true },
  );
  await likedInSlack(store, 'How many customers would the merger cost?', 'SELECT count(rep_id) FROM customers', {});
  await (await rig.stdio(['--db', 'shop', '--as', 'U2'])).call('ask', QUESTION);
  expect(lastPrompt(rig)).toContain('up north');
  expect(lastPrompt(rig)).not.toContain('merger');
  await (await rig.stdio()).call('ask', QUESTION);
  expect(lastPrompt(rig)).toContain('merger');
});

test("an admin's client only confirms an example, which teaches nobody else, and can dispute it", async () => {
  const rig = await install({ ASKROWS_ADMINS: 'U1' });
  const [ana, ben] = await twoPeople(rig);
  const store = await rig.store();
  const { answerId } = await ana.data('ask', { question: 'How many customers are on the books?' });
  expect((await ben.call('feedback', { answerId, vote: 'up' })).isError).toBe(true);
  expect(await store.review.all('shop')).toEqual([]);

  await ana.call('feedback', { answerId, vote: 'up' });
  expect(await store.review.all('shop')).toMatchObject([{ sql: COUNT_SQL, level: 'confirmed', status: 'active' }]);
  await ana.call('ask', QUESTION);
  expect(lastPrompt(rig)).toContain('on the books');
  await ben.call('ask', QUESTION);
  expect(lastPrompt(rig)).not.toContain('on the books');
  // Slack's Home tab links to each of these, and a client's answer has no message.
  expect(await store.questions.recentAnswers('U1', ['shop'], 10)).toEqual([]);
  expect(await store.questions.listDue(10)).toEqual([]);

  await ana.call('feedback', { answerId, vote: 'down', comment: 'It counts test customers.' });
  expect(await store.review.all('shop')).toMatchObject([
    { status: 'disputed', objections: [{ comment: 'It counts test customers.' }] },
  ]);
  expect(await rig.cli('examples', 'review', '--db', 'shop')).toContain('It counts test customers.');
});

test("a client's vote does not replace the one that its person gave in Slack", async () => {
  const rig = await install();
  const store = await rig.store();
  const inSlack = await likedInSlack(store, QUESTION.question, COUNT_SQL, { isPublic: true, isAdmin: true });
  const { call, data } = await rig.stdio(['--db', 'shop', '--as', 'U1']);
  expect((await call('feedback', { answerId: inSlack, vote: 'down' })).isError).toBe(true);
  await call('feedback', { answerId: (await data('ask', QUESTION)).answerId, vote: 'down' });
  expect(await store.review.all('shop')).toMatchObject([{ level: 'verified', verifiedBy: 'U1', status: 'disputed' }]);
});

test("each token reads only its person's rows, and a change of access holds from the next call", async () => {
  const rig = await install();
  await rig.cli('access', 'add', '--db', 'shop', 'customers', 'region = :region');
  await rig.cli('access', 'set', '--db', 'shop', 'ana@example.test', 'region=north');
  const tokens = [await rig.cli('tokens', 'create', 'ana@example.test'), await rig.cli('tokens', 'create', 'U0BEN')];
  const server = await rig.http();
  const [ana, ben] = await Promise.all(tokens.map((token) => server.as(token)));
  const count = async ({ data }) => (await data('run_sql', { sql: COUNT_SQL })).rows[0][0];
  expect(await Promise.all([ana, ben, await rig.stdio()].map(count))).toEqual(['2', '0', '4']);
  expect(await ana.data('ask', QUESTION)).toMatchObject({ rows: [['2']], sources: { limited: ['customers'] } });
  expect((await ana.data('describe')).tables.map(({ name }) => name)).not.toContain('days');

  await rig.cli('access', 'set', '--db', 'shop', 'U0BEN', 'region=south');
  expect(await Promise.all([ben, await rig.stdio(['--db', 'shop', '--as', 'U0BEN'])].map(count))).toEqual(['1', '1']);
});
