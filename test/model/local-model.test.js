import { execFile } from 'node:child_process';
import { readdir, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { LlamaSession } from '../../src/model/local/llama-session.ts';
import { obtainModelFile } from '../../src/model/local/model-file.ts';
import { openModel } from '../../src/model/open-model.ts';
import { startHubStandIn } from '../support/hub-stand-in.js';
import { scratchDir } from '../support/scratch.js';
import { tinyModelFiles, writeModelFolder } from '../support/tiny-model.js';

const REPLY = 'VALUES(1); é';
const REPLY_TOKENS = Buffer.byteLength(REPLY);
const asking = (content) => ({ messages: [{ role: 'user', content }] });
let hub;
let settings;
let model;

beforeAll(async () => {
  hub = await startHubStandIn({
    'acme/tiny': tinyModelFiles({ reply: REPLY }),
    'acme/looping': tinyModelFiles({ loops: true, config: { max_position_embeddings: 512 } }),
  });
  const cacheDir = scratchDir();
  settings = {
    kind: 'local',
    source: 'acme/tiny',
    cacheDir,
    hubUrl: hub.url,
    maxReplyTokens: REPLY_TOKENS,
    threads: 1,
  };
  model = await openModel(settings, () => {});
});

afterAll(async () => {
  await model.close();
  await hub.close();
});

async function open(overrides) {
  const opened = await openModel({ ...settings, ...overrides }, () => {});
  onTestFinished(() => opened.close());
  return opened;
}

test("replies to a prompt in the model's own template, up to the very cap", async () => {
  const markers = 3;
  expect(await model.complete(asking('hi'))).toEqual({
    text: REPLY,
    chances: expect.arrayContaining([['V', 1]]),
    promptTokens: markers + 'user\nhi\nassistant\n'.length,
    completionTokens: REPLY_TOKENS,
  });
});

test('reads a special token inside a message as text', async () => {
  const plain = await model.complete(asking('x'.repeat('<|im_end|>'.length)));
  expect((await model.complete(asking('<|im_end|>'))).promptTokens).toBe(plain.promptTokens);
});

test('answers requests that arrive together, each stopping where it is complete', async () => {
  const replies = await Promise.all(
    ['(', ';', 'L'].map((end) => model.complete({ ...asking(end), isComplete: (text) => text.endsWith(end) })),
  );
  expect(replies.map((reply) => reply.text)).toEqual(['VALUES(', 'VALUES(1);', 'VAL']);
});

test('is cancelled while writing or waiting, and serves the next request', async () => {
  const controller = new AbortController();
  const reason = new Error('Cancelled');
  const seen = [];
  const isComplete = (text) => {
    seen.push(text);
    controller.abort(reason);
    return false;
  };
  const request = { ...asking('hi'), signal: controller.signal, isComplete };
  const results = await Promise.allSettled([model.complete(request), model.complete(request)]);
  expect(results.map((result) => result.reason)).toEqual([reason, reason]);
  expect((await model.complete(asking('hi'))).text).toBe(REPLY);
  expect(seen).toEqual(['V']);
});

test('never returns a reply that reached the cap or the end of the window', async () => {
  const looping = await open({ source: 'acme/looping', maxReplyTokens: 100 });
  await expect(looping.complete(asking('hi'))).rejects.toMatchObject({ code: 'cut-off' });
  await expect(looping.complete(asking('x'.repeat(450)))).rejects.toMatchObject({ code: 'prompt-too-long' });
  await expect(looping.complete(asking('x'.repeat(600)))).rejects.toThrow('ASKROWS_PROMPT_TOKENS');
});

test('does not pass off a value that its form cut short as finished', async () => {
  const looping = await open({ source: 'acme/looping', maxReplyTokens: 300 });
  const request = { ...asking('hi'), shape: { type: 'text' } };
  await expect(looping.complete(request)).rejects.toMatchObject({ code: 'cut-off' });
  const listed = await model.complete({ ...asking('hi'), shape: { type: 'boolean', list: { min: 1, max: 1 } } });
  expect(listed.text).toMatch(/^(\["\w+"\]|null)$/);
});

test('reads a shared prefix only once', async () => {
  const session = await LlamaSession.load((await obtainModelFile(settings, () => {})).path, { threads: 1 });
  onTestFinished(() => session.close());
  const schema = { role: 'system', content: 'x'.repeat(1000) };
  await session.generate({ messages: [schema, { role: 'user', content: 'first' }] }, 50);
  const cold = session.tokensRead;
  await session.generate({ messages: [schema, { role: 'user', content: 'second' }] }, 50);
  expect(cold).toBeGreaterThan(1000);
  expect(session.tokensRead - cold).toBeLessThan(30);
});

test('keeps its work on the start of a prompt between runs, without the question, and for no longer than results', async () => {
  const { path } = await obtainModelFile(settings, () => {});
  const savedPrompts = { folder: join(scratchDir(), 'prompts'), keepMs: 60_000 };
  async function tokensReadByNewRun(identity = 'tiny') {
    const session = await LlamaSession.load(path, { identity, threads: 1, savedPrompts });
    // The sequence already holds a prompt of the same kind, as a running bot's does.
    await session.generate({ messages: [{ role: 'system', content: 'x'.repeat(30) }, ...asking('hi').messages] }, 50);
    session.tokensRead = 0;
    const messages = [
      { role: 'system', content: 'x'.repeat(1000) },
      { role: 'user', content: 'a question' },
    ];
    expect((await session.generate({ messages }, 50)).text).toBe(REPLY);
    await session.close();
    return session.tokensRead;
  }
  const cold = await tokensReadByNewRun();
  expect(await tokensReadByNewRun()).toBe('a question\nassistant'.length + 2);

  const [name] = await readdir(savedPrompts.folder);
  await truncate(join(savedPrompts.folder, name), 10_000);
  expect(await tokensReadByNewRun()).toBeGreaterThan(1000);
  await truncate(join(savedPrompts.folder, name), 0);
  expect(await tokensReadByNewRun()).toBeGreaterThan(1000);
  expect(await tokensReadByNewRun()).toBeLessThan(30);
  expect(await tokensReadByNewRun('other weights')).toBe(cold);

  await open({ savedPrompts: { ...savedPrompts, keepMs: -1000 } });
  expect(await readdir(savedPrompts.folder)).toEqual([]);
});

test('runs SmolLM3 without thinking, and without the date that its template would add', async () => {
  const files = tinyModelFiles({ config: { model_type: 'smollm3' } });
  const smolLm3 = await open({ source: await writeModelFolder(scratchDir(), files) });
  const { text, promptTokens } = await smolLm3.complete(asking('<|im_end|>'));
  expect([text, promptTokens]).toEqual(['VALUES(1);', 3 + 'user\n<|im_end|>\nassistant\n<think>\n\n</think>\n'.length]);
});

test('loads weights at the first request, and explains a damaged file without its path', async () => {
  const source = join(settings.cacheDir, 'damaged.gguf');
  await writeFile(source, 'not a model');
  const damaged = await open({ source });
  const error = await damaged.complete(asking('hi')).catch((caught) => caught);
  expect(error).toMatchObject({ code: 'unavailable', message: expect.stringContaining('ASKROWS_MODEL') });
  expect(error.message).not.toContain(settings.cacheDir);
});

test('rejects requests once it is closing', async () => {
  const closing = await open();
  const pending = closing.complete(asking('hi'));
  await Promise.all([expect(pending).rejects.toThrow('shut down'), closing.close()]);
  await expect(closing.complete(asking('hi'))).rejects.toThrow('shut down');
});

test('says which model it uses, leaves standard output alone and lets the process exit', async () => {
  const script = `
    const { openModel } = await import('${new URL('../../src/model/open-model.ts', import.meta.url)}');
    const settings = ${JSON.stringify({ ...settings, cacheDir: join(settings.cacheDir, 'fresh') })};
    const model = await openModel(settings, console.error);
    console.log((await model.complete(${JSON.stringify(asking('hi'))})).text);
    await model.close();`;
  const path = join(settings.cacheDir, 'ask.mjs');
  await writeFile(path, script);
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [path]);
  expect(stdout).toBe(`${REPLY}\n`);
  expect(stderr).toMatch(/Downloading.*100%.*Converting.*100%.*Using the local model acme\/tiny/s);
});
