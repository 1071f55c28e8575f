import { expect, onTestFinished, test } from 'vitest';
import { openModel } from '../../src/model/open-model.ts';
import { runCli } from '../support/cli.js';
import { answerIn, testRig, texts } from '../support/database.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { sqliteFile } from '../support/scratch.js';

const SHOP = "CREATE TABLE orders (id, status); INSERT INTO orders VALUES (1, 'paid'), (2, 'void')";
const COUNT = 'SELECT count(*) FROM orders';
const FENCE = '```';

const reply = (content, choice, top) => ({
  status: 200,
  body: { choices: [{ message: { role: 'assistant', content }, ...choice }], ...top },
});

async function ask(answer) {
  const [rig, server] = await Promise.all([testRig(sqliteFile(SHOP)), startModelStandIn(answer)]);
  onTestFinished(server.close);
  const model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: server.url, timeoutMs: 60_000 });
  const parts = { store: rig.store, prompter: rig.prompter, model, blending: { model } };
  return answerIn(parts, rig.database, { question: 'How many orders?', askedAt: new Date() });
}

async function complete(answer) {
  const server = await startModelStandIn(answer);
  onTestFinished(server.close);
  const model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: server.url, timeoutMs: 60_000 });
  return model.complete({ messages: [{ role: 'user', content: 'How many orders?' }] });
}

test.each([
  [{ finish_reason: 'error' }, 'unavailable', true],
  [{ finish_reason: 'network_error' }, 'unavailable', true],
  [{ finish_reason: 'insufficient_system_resource' }, 'unavailable', true],
  [{ finish_reason: 'MAX_TOKENS' }, 'cut-off', false],
  [{ finish_reason: 'model_length' }, 'cut-off', false],
  [{ finish_reason: 'tool_calls' }, 'cut-off', false],
  [{ finish_reason: 'a reason that nobody has heard of' }, 'cut-off', false],
  [{ finish_reason: null }, 'cut-off', false],
  [{ finish_reason: 'SAFETY' }, 'refused', false],
  [{ finish_reason: 'stop', error: { code: 502 } }, 'unavailable', true],
  [{ finish_reason: 'stop', provider_specific_fields: { native_finish_reason: 'error' } }, 'unavailable', true],
])('a reply that ends with %j is not used', async (choice, code, isTemporary) => {
  await expect(complete(reply(COUNT, choice))).rejects.toMatchObject({ name: 'ModelError', code, isTemporary });
});

test.each([
  ...['stop', 'STOP', 'eos', 'eos_token', 'end_turn', 'stop_sequence', 'COMPLETE', 'end'].map((finish_reason) => ({
    finish_reason,
  })),
  { finish_reason: 'stop', error: null, provider_specific_fields: { native_finish_reason: 'FINISHED' } },
  {},
])('a reply that ends with %j is used', async (choice) => {
  expect((await complete(reply(COUNT, choice))).text).toBe(COUNT);
});

test('a reply that was not used still counts towards the spend', async () => {
  const usage = { prompt_tokens: 70, completion_tokens: 5 };
  const spent = { promptTokens: 70, completionTokens: 5 };
  await expect(complete(reply(COUNT, { finish_reason: 'error' }, { usage }))).rejects.toMatchObject({ spent });
});

test('with no reason given, a query runs only if its text shows that it is whole', async () => {
  const whole = await ask(reply(`${FENCE}sql\n${COUNT}\n${FENCE}`, { finish_reason: null }));
  expect(texts(whole.result)).toEqual([['2']]);
  const cut = await ask(reply(`${FENCE}sql\n${COUNT}`, { finish_reason: null }));
  expect(cut).toMatchObject({ status: 'failed', sql: null, message: expect.stringContaining('not used') });
});

test('an unfinished answer to an ingredient fails the query, and is not remembered', async () => {
  const server = await startModelStandIn({ content: '1', finishReason: 'error' });
  onTestFinished(server.close);
  const path = sqliteFile(SHOP);
  const env = { OPENAI_BASE_URL: server.url, ASKROWS_DB_SHOP: path, ASKROWS_DATA_DIR: `${path}-data` };
  const query = [
    'sql',
    '--db',
    'shop',
    '--json',
    "SELECT sum({{LLMMap('How many days?', orders.status)}}) FROM orders",
  ];
  expect(JSON.parse((await runCli(query, env)).stdout)).toMatchObject({ status: 'failed' });
  server.setReply('14');
  expect(JSON.parse((await runCli(query, env)).stdout).rows).toEqual([['28']]);
});
