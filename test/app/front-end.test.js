// A front end that is not Slack: it has a directory and a delivery of its own, and calls only `app/` and the worker.

import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { asMember, DirectoryError } from '../../src/app/access.ts';
import { admitQuestion, answerWithinBudget, submitQuestion } from '../../src/app/ask.ts';
import { showIfAllowed } from '../../src/app/show-answer.ts';
import { castVote } from '../../src/app/vote.ts';
import { openModel } from '../../src/model/open-model.ts';
import { LARGE_MODEL } from '../../src/model/profile.ts';
import { startAnswering } from '../../src/worker/worker.ts';
import { testRig, texts } from '../support/database.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { sqliteFile } from '../support/scratch.js';
import { eventually, queueForTest } from '../worker/job-rig.js';

const COUNT = 'SELECT count(*) FROM orders';
const [colleague, guest] = [asMember('colleague'), asMember('guest')];
const thumbsUp = () => ({ direction: 'up', clickedAt: Date.now() });

async function startFrontEnd(limits) {
  const { store, databases, prompter } = await testRig(
    sqliteFile(
      'CREATE TABLE orders (id INTEGER); INSERT INTO orders VALUES (1), (2); CREATE TABLE wages (amount REAL)',
    ),
  );
  await store.bindings.bind('sales', 'data', ['orders']);
  const standIn = await startModelStandIn(COUNT);
  onTestFinished(() => standIn.close());
  const model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 20_000 });
  const directory = {
    person: async (userId) => ({ isGuest: userId === guest.userId, isExternal: false, isGone: false }),
    isAdmin: async () => false,
    channel: async () => ({ isExternal: false, isPublic: true, hasBot: true }),
    isDirect: () => false,
  };
  const parts = {
    store,
    databases,
    directory,
    logger: pino({ enabled: false }),
    queue: await queueForTest(),
    limits: { questionsPerHour: Number.POSITIVE_INFINITY, dailyTokens: 1_000_000, ...limits },
  };
  const answering = { store, prompter, model, blending: { model }, profile: LARGE_MODEL };
  const refusals = new Map();
  const shown = [];
  const worker = startAnswering({
    ...parts,
    concurrency: 1,
    answer: (request) => answerWithinBudget(parts, answering, request),
    showIfAllowed: (...args) => showIfAllowed(parts, ...args),
    delivery: {
      async admit(question, previous) {
        const verdict = await admitQuestion(parts, question, previous);
        if (!verdict.refusal) return verdict;
        refusals.set(question.id, verdict.refusal);
        return null;
      },
      postPlaceholder: async ({ id }) => ({ ts: id }),
      deliver: async (_question, outcome) => void shown.push(outcome),
    },
  });
  onTestFinished(() => worker.stop({ graceMs: 0 }));

  /** Resolves to the finished question, with its refusal if it got one. */
  async function ask(member, channelId = 'sales') {
    const { id } = await submitQuestion(parts, member, { key: randomUUID(), channelId, text: 'how many orders' });
    return eventually(async () => {
      const question = await store.questions.find(id);
      expect(['delivered', 'cancelled']).toContain(question.state);
      return { ...question, refusal: refusals.get(id) };
    });
  }
  return { parts, standIn, ask, shown };
}

test("a member is answered from their channel's tables alone, and their thumbs-up saves an example", async () => {
  const { parts, standIn, ask } = await startFrontEnd();
  const question = await ask(colleague);
  expect(texts(question.outcome.result)).toEqual([['2']]);
  expect(JSON.stringify(standIn.requests)).not.toContain('wages');

  expect(await castVote(parts, guest, question, thumbsUp())).toEqual({ kind: 'guest' });
  expect(await castVote(parts, colleague, question, thumbsUp())).toBeUndefined();
  expect(await parts.store.votes.tally(question.id)).toMatchObject({ up: 1, example: expect.anything() });
});

test('a question that is refused reaches no model, and the refusal is data', async () => {
  const { standIn, ask } = await startFrontEnd();
  expect((await ask(guest)).refusal).toEqual({ kind: 'guest' });
  expect((await ask(colleague, 'elsewhere')).refusal).toEqual({ kind: 'unbound' });
  expect(standIn.requests).toEqual([]);
});

test('the worker withholds an answer whose channel was unbound after the question was admitted', async () => {
  const { parts, ask, shown } = await startFrontEnd();
  const { saveOutcome } = parts.store.questions;
  parts.store.questions.saveOutcome = async (...args) => {
    await parts.store.bindings.unbind('sales');
    return saveOutcome(...args);
  };
  expect((await ask(colleague)).outcome.status).toBe('answered');
  expect(shown).toMatchObject([{ status: 'declined', message: expect.stringContaining('Access') }]);
});

test('the hourly limit and the daily budget hold', async () => {
  const { ask } = await startFrontEnd({ questionsPerHour: 2, dailyTokens: 1 });
  expect((await ask(colleague)).outcome.status).toBe('answered');
  expect((await ask(colleague)).outcome).toMatchObject({ cause: 'model-over-budget' });
  expect((await ask(colleague)).refusal).toMatchObject({ kind: 'over-rate', perHour: 2 });
});

test('a directory that cannot say is a refusal, and any other error is thrown', async () => {
  const { parts, ask } = await startFrontEnd();
  const question = await ask(colleague);
  const voteWhile = (error) => {
    const directory = { ...parts.directory, person: () => Promise.reject(error) };
    return castVote({ ...parts, directory }, colleague, question, thumbsUp());
  };
  expect(await voteWhile(new DirectoryError('unavailable', 'It timed out'))).toEqual({ kind: 'cannot-check' });
  await expect(voteWhile(new TypeError('A bug'))).rejects.toThrow('A bug');
  expect(await parts.store.votes.tally(question.id)).toMatchObject({ up: 0 });
});
