import { expect, onTestFinished, test } from 'vitest';
import { ModelCalls } from '../../src/evaluation/model-calls.ts';
import { openModel } from '../../src/model/open-model.ts';
import { openStore } from '../../src/store/store.ts';
import { startModelStandIn } from '../support/model-stand-in.js';
import { scratchDir } from '../support/scratch.js';

const REQUEST = { messages: [{ role: 'user', content: 'How many?' }] };

async function setUp(reply) {
  const standIn = await startModelStandIn(reply);
  const store = await openStore({ dataDir: scratchDir() });
  onTestFinished(() => Promise.all([standIn.close(), store.close()]));
  async function complete(request, { name = 'one', replyTokens } = {}) {
    const model = await openModel({ kind: 'endpoint', name, baseUrl: standIn.url, timeoutMs: 20_000 }, () => {});
    return new ModelCalls({ cache: store.cache, replyTokens }).wrap(model).complete(request);
  }
  return { standIn, complete };
}

test('a reply is reused only for the same model, messages, shape and limit', async () => {
  const { standIn, complete } = await setUp('7');
  expect(await complete(REQUEST)).toEqual(await complete({ ...REQUEST, signal: new AbortController().signal }));
  expect(standIn.requests).toHaveLength(1);
  await complete({ messages: [{ role: 'user', content: 'How few?' }] });
  await complete({ ...REQUEST, shape: { type: 'integer' } });
  await complete(REQUEST, { name: 'another' });
  await complete(REQUEST, { replyTokens: 9 });
  expect(standIn.requests).toHaveLength(5);
});

test('a cut-off reply is kept with its cost, and an outage is not', async () => {
  const usage = { prompt_tokens: 3, completion_tokens: 4 };
  const { standIn, complete } = await setUp([{ status: 401 }, { content: 'SEL', finishReason: 'length', usage }, '7']);
  const cutOff = { code: 'cut-off', spent: { promptTokens: 3, completionTokens: 4 } };
  await expect(complete(REQUEST)).rejects.toMatchObject({ code: 'bad-key' });
  await expect(complete(REQUEST)).rejects.toMatchObject(cutOff);
  await expect(complete(REQUEST)).rejects.toMatchObject(cutOff);
  expect(standIn.requests).toHaveLength(2);
});
