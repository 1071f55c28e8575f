import { execFile } from 'node:child_process';
import { inspect, promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openBlending } from '../../src/cli/open-answerer.ts';
import { buildChatRequest } from '../../src/model/endpoint/request.ts';
import { openModel } from '../../src/model/open-model.ts';
import { startModelStandIn } from '../support/model-stand-in.js';

const KEY = 'sk-test-secret';
const messages = [{ role: 'user', content: 'How many heads?' }];

async function setUp(reply, settings) {
  const server = await startModelStandIn(reply);
  onTestFinished(() => server.close());
  const model = await openModel(
    { kind: 'endpoint', name: 'some-model', apiKey: KEY, baseUrl: server.url, timeoutMs: 30_000, ...settings },
    () => {},
  );
  return { server, model, ask: (request) => model.complete({ messages, ...request }) };
}

const failure = (status, fields, headers) => ({
  status,
  headers: { 'retry-after-ms': '1', ...headers },
  body: { error: { message: `Provider text quoting ${KEY}`, ...fields } },
});

describe('a request', () => {
  test('holds only the model, the messages and temperature 0 by default, and returns the text and token counts', async () => {
    const { server, ask } = await setUp({ content: 'SELECT 1', usage: { prompt_tokens: 7, completion_tokens: 2 } });
    expect(await ask()).toEqual({ text: 'SELECT 1', promptTokens: 7, completionTokens: 2 });
    expect(server.requests).toEqual([{ model: 'some-model', messages, temperature: 0 }]);
    expect(server.headers[0].authorization).toBe(`Bearer ${KEY}`);
  });

  test('carries the parameters that are set', async () => {
    const { server, ask } = await setUp('ok', { maxReplyTokens: 99, temperature: 0, reasoningEffort: 'none' });
    await ask();
    expect(server.requests[0]).toMatchObject({ max_tokens: 99, temperature: 0, reasoning_effort: 'none' });
  });

  test.each(['gpt-6-luna', 'openai/o3', 'anthropic/claude-sonnet-4.5', 'gemini-3-pro'])(
    'leaves the temperature to %s',
    async (name) => {
      const { server, ask } = await setUp('ok', { name });
      await ask();
      expect(server.requests[0]).not.toHaveProperty('temperature');
    },
  );

  test.each([{ param: 'temperature' }, { message: 'Bad request' }])(
    'drops for good the default temperature, and only that, when it is refused with %o',
    async (fields) => {
      const { server, ask } = await setUp((body) => ('temperature' in body ? failure(400, fields) : 'ok'));
      await ask({ shape: { type: 'text' } });
      server.requests.length = 0;
      await ask({ shape: { type: 'text' } });
      expect(server.requests.map(Object.keys)).toEqual([['model', 'messages', 'response_format']]);
    },
  );

  test.each([
    ['high', undefined, undefined],
    ['none', undefined, 'none'],
    ['high', 'low', 'low'],
  ])('for a BlendSQL value, with effort %s for SQL and %s for values, has effort %s', async (sql, values, sent) => {
    const { server, model } = await setUp('ok', { reasoningEffort: sql });
    const settings = {
      OPENAI_BASE_URL: server.url,
      ASKROWS_MODEL: model.name,
      ASKROWS_MODEL_TIMEOUT_MS: 30_000,
      ASKROWS_MODEL_REASONING_EFFORT: sql,
      ASKROWS_BLEND_REASONING_EFFORT: values,
    };
    await (await openBlending({ settings, store: {} }, () => {}, model)).model.complete({ messages });
    expect(server.requests[0].reasoning_effort).toBe(sent);
  });

  test('never drops a temperature that was set', async () => {
    const refusal = failure(400, { param: 'temperature' });
    const { ask } = await setUp((body) => ('temperature' in body ? refusal : 'ok'), { temperature: 0.3 });
    await expect(ask()).rejects.toThrow(/temperature/);
  });

  test('works with a server that wants no key and counts no tokens', async () => {
    const { server, ask } = await setUp({ content: 'ok', usage: null }, { apiKey: undefined });
    expect(await ask()).toEqual({ text: 'ok', promptTokens: 0, completionTokens: 0 });
    expect(server.headers[0]).not.toHaveProperty('authorization');
  });

  test.each([
    [undefined, { max_completion_tokens: 9, store: false }],
    ['https://eu.api.openai.com/v1', { max_completion_tokens: 9, store: false }],
    ['https://acme.openai.azure.com/openai/v1', { max_completion_tokens: 9 }],
    ['https://api.openai.com.example/v1', { max_tokens: 9 }],
  ])('for %s has %o', (baseUrl, fields) => {
    const request = buildChatRequest({ name: 'm', baseUrl, maxReplyTokens: 9 }, messages);
    expect(request).toEqual({ model: 'm', messages, ...fields });
  });

  test('switches for good to the token limit that a gateway asks for', async () => {
    const refusal = failure(400, { code: 'unsupported_parameter', param: 'max_tokens' });
    const { server, ask } = await setUp((body) => (body.max_tokens ? refusal : 'ok'), { maxReplyTokens: 9 });
    await ask();
    await ask();
    expect(server.requests.map((body) => body.max_completion_tokens)).toEqual([undefined, 9, 9]);
  });

  test("takes nothing from the client's own environment variables", async () => {
    const { server } = await setUp('ok');
    const script = `
      const { openModel } = await import('${new URL('../../src/model/open-model.ts', import.meta.url)}');
      const model = await openModel({ kind: 'endpoint', name: 'm', baseUrl: '${server.url}', timeoutMs: 30000 });
      await model.complete({ messages: [] });`;
    const env = { OPENAI_LOG: 'debug', OPENAI_CUSTOM_HEADERS: 'x-extra: stray', OPENAI_BASE_URL: `${server.url}/x` };
    for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID']) env[`OPENAI_${name}`] = 'stray';
    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], { env });
    expect(JSON.stringify(server.headers[0])).not.toContain('stray');
    expect(stdout).toBe('');
  });
});

describe('a failure', () => {
  const tooLong = ['prompt-too-long', 'ASKROWS_PROMPT_TOKENS', 1];
  test.each([
    ['a bad key', failure(401, { code: 'invalid_api_key' }), 'bad-key', 'OPENAI_API_KEY', 1],
    ['a quota, by type', failure(429, { type: 'insufficient_quota' }), 'no-credit', 'credit', 1],
    ['a quota, by code', failure(429, { code: 'project_spend_limit_exceeded' }), 'no-credit', 'credit', 1],
    ['a daily quota', failure(429, { message: 'Rate limit exceeded: free-models-per-day' }), 'no-credit', 'today', 1],
    ['payment required', failure(402), 'no-credit', 'credit', 1],
    ['a lasting rate limit', failure(429, { code: 'rate_limit_exceeded' }), 'rate-limited', 'again', 3],
    ['a wait beyond the deadline', failure(429, {}, { 'retry-after': '45' }), 'rate-limited', 'again', 1],
    ['an unknown model', failure(404, { code: 'model_not_found' }), 'unknown-model', 'ASKROWS_MODEL', 1],
    ["OpenAI's long prompt", failure(400, { code: 'context_length_exceeded' }), ...tooLong],
    ["llama.cpp's long prompt", failure(400, { type: 'exceed_context_size_error' }), ...tooLong],
    ['a long prompt with no code', failure(400, { message: 'Over the maximum context length' }), ...tooLong],
    ['a refused temperature', failure(400, { param: 'temperature' }), 'unavailable', 'temperature', 2],
    ['a lasting server fault', failure(503), 'unavailable', 'again', 3],
    ['a cut-off reply', { content: 'SELECT 1', finishReason: 'length' }, 'cut-off', 'ASKROWS_MODEL_REPLY_TOKENS', 1],
    ['a refusal', { refusal: 'Provider text' }, 'refused', 'other words', 1],
    ['a filtered reply', { content: 'SELECT', finishReason: 'content_filter' }, 'refused', 'filter', 1],
    ['an empty reply', ' \n', 'unavailable', 'empty', 1],
    ['a web page', { status: 200, body: '<html>Provider text' }, 'unavailable', 'OPENAI_BASE_URL', 1],
    ['no choices', { status: 200, body: { choices: [] } }, 'unavailable', 'OPENAI_BASE_URL', 1],
  ])('for %s names its remedy and quotes nothing', async (_, reply, code, remedy, calls) => {
    const { server, ask } = await setUp(reply);
    const error = await ask().catch((caught) => caught);
    expect(error).toMatchObject({ name: 'ModelError', code, message: expect.stringContaining(remedy) });
    expect(inspect(error)).not.toMatch(/sk-test|Provider text|127\.0\.0\.1/);
    expect(server.requests).toHaveLength(calls);
  });

  const gemini = (code, message, details) => ({ ...failure(code), body: [{ error: { code, message, details } }] });
  const anthropic = (status, message) => failure(status, { type: 'invalid_request_error', message });
  const openRouter = (code, message, metadata, status = code) => failure(status, { code, message, metadata });
  const quota = (quotaId) =>
    gemini(429, 'You exceeded your current quota, please check your plan and billing details.', [
      { violations: [{ quotaId }] },
    ]);
  test.each([
    [gemini(400, 'API key not valid. Please pass a valid API key.'), /not accept the key/],
    [gemini(400, 'API key expired. Please renew the API key.'), /not accept the key/],
    [gemini(400, 'User location is not supported for the API use.'), /region/],
    [gemini(400, 'The input token count (9) exceeds the maximum number of tokens allowed (8).'), /prompt is too long/],
    [gemini(404, 'models/x is not found for API version v1main'), /not know this model/],
    [quota('GenerateRequestsPerMinutePerProjectPerModel-FreeTier'), /in a minute/],
    [quota('GenerateRequestsPerDayPerProjectPerModel-FreeTier'), /today's quota/],
    [anthropic(400, 'Your credit balance is too low to access the Anthropic API.'), /Add credit/],
    [anthropic(400, 'You have reached your specified API usage limits.'), /spending limit/],
    [anthropic(400, 'prompt is too long: 210000 tokens > 200000 maximum'), /prompt is too long/],
    [anthropic(400, 'max_tokens: 99999 > 64000, which is the maximum allowed'), /reply limit/],
    [anthropic(429, 'Reduce the prompt length or the max_tokens requested, or try again later.'), /in a minute/],
    [anthropic(529, 'Overloaded'), /in a minute/],
    [
      openRouter(403, 'x requires moderation. Your input was flagged', { flagged_input: 'no credits' }),
      /content filter/,
    ],
    [openRouter(403, 'Key limit exceeded (total limit).'), /spending limit/],
    [openRouter(400, 'acme/x is not a valid model ID'), /not know this model/],
    [openRouter(404, 'No endpoints found matching your data policy'), /privacy settings/],
    [openRouter(400, 'Provider returned error', { raw: '{"message":"prompt is too long"}' }), /prompt is too long/],
    [openRouter(402, 'Payment required', {}, 200), /Add credit/],
    [openRouter(429, 'Provider returned error', {}, 200), /too many requests/],
    [openRouter(502, 'Provider returned error', {}, 200), /Ask again/],
    [{ status: 400, body: { code: 'Invalid argument', error: 'Incorrect API key provided' } }, /not accept the key/],
    [{ status: 422, body: { detail: [{ msg: 'Field required', input: 'the credit balance' }] } }, /rejected/],
    [failure(500, { message: 'model requires more system memory (9 GiB) than is available' }), /too little memory/],
  ])("in a provider's own form gets its remedy: %j", async (reply, remedy) => {
    const { ask } = await setUp(reply);
    await expect(ask()).rejects.toThrow(remedy);
  });

  test('that passes is retried', async () => {
    const { ask } = await setUp([failure(429, { code: 'rate_limit_exceeded' }), failure(500), 'SELECT 1']);
    expect((await ask()).text).toBe('SELECT 1');
  });

  test.each([true, 'body'])('to reply (stall: %s) ends at the deadline', async (stall) => {
    const { ask } = await setUp({ stall }, { timeoutMs: 300 });
    await expect(ask()).rejects.toMatchObject({ code: 'stalled', message: expect.stringContaining('_TIMEOUT_MS') });
  });

  test('to connect points at the address', async () => {
    const { server, ask } = await setUp('unused');
    await server.close();
    await expect(ask()).rejects.toThrow(/could not be reached.*OPENAI_BASE_URL/);
  });

  test("by cancelling carries the signal's reason", async () => {
    const controller = new AbortController();
    const reason = new Error('Cancelled');
    const { ask } = await setUp(() => {
      controller.abort(reason);
      return { stall: true };
    });
    await expect(ask({ signal: controller.signal })).rejects.toBe(reason);
  });
});
