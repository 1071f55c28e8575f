import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createEndpointClient } from '../../src/model/endpoint/client.ts';
import { checkTakesJobs, startOnce } from '../../src/model/tuning/jobs.ts';
import { readTrainingData } from '../../src/model/tuning/training-file.ts';
import { runCli } from '../support/cli.js';
import { scratchDir } from '../support/scratch.js';
import { startTuningStandIn } from '../support/tuning-stand-in.js';

const line = (n) =>
  JSON.stringify({
    messages: [
      { role: 'user', content: `question ${n}` },
      { role: 'assistant', content: `SELECT ${n}` },
    ],
  });
const LINES = Array.from({ length: 10 }, (_, n) => line(n));

function fileOf(lines) {
  const path = join(scratchDir(), 'lines.jsonl');
  writeFileSync(path, lines.join('\r\n'));
  return path;
}

async function setUp() {
  const provider = await startTuningStandIn();
  onTestFinished(provider.close);
  const client = createEndpointClient({ baseUrl: provider.url, timeoutMs: 20_000 });
  const settings = { OPENAI_BASE_URL: provider.url, OPENAI_API_KEY: 'the-key' };
  return {
    provider,
    start: (request) => startOnce(client, { model: 'base', training: LINES, ...request }, () => {}),
    cli: (...args) => runCli(['finetune', ...args], settings),
  };
}

test('finetune uploads, starts and reports, and another machine finds the same job', async () => {
  const { provider, cli } = await setUp();
  const first = await cli(fileOf(LINES), '--model', 'base', '--validation', fileOf([line(10)]));
  expect(first).toMatchObject({ code: 0, stdout: expect.stringContaining('job-1 on base: queued') });
  expect(provider.files).toMatchObject([{ purpose: 'fine-tune', text: `${LINES.join('\n')}\n` }, {}]);

  provider.next = { status: 'succeeded', fine_tuned_model: 'ft:base:1' };
  const second = await cli(fileOf(LINES.toReversed()), '--model', 'base', '--wait');
  expect(second.stdout).toContain('--candidate ft:base:1');
  expect(provider.jobs).toMatchObject([{ training_file: 'file-1', validation_file: 'file-2' }]);
});

test("a refusal is explained in the provider's words, without the key", async () => {
  const { provider, cli } = await setUp();
  provider.onCreate = () => ({ status: 403, error: { message: 'the-key is not an existing customer' } });
  expect(await cli(fileOf(LINES), '--model', 'base')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/may not fine-tune.*open weights.*403 … is not an existing customer/s),
  });
});

test.each([undefined, 'https://api.openai.com/v1', 'https://eu.api.openai.com/v1'])('%s takes no jobs', (url) => {
  expect(() => checkTakesJobs(url)).toThrow('OpenAI has taken no fine-tuning jobs');
});

test('a lost reply starts no second job, even where metadata is dropped', async () => {
  const { provider, start } = await setUp();
  Object.assign(provider, { onCreate: () => 'lost', keepsMetadata: false });
  expect(await start()).toMatchObject({ job: { id: 'job-1' }, isNew: true });
  expect(await start({ model: 'other' })).toMatchObject({ job: { id: 'job-2' }, isNew: true });
  expect(await start()).toMatchObject({ job: { id: 'job-1' }, isNew: false });
  expect(provider.jobs).toHaveLength(2);
});

test('a run that got no further than its upload goes on from there, and a job outlives its file', async () => {
  const { provider, start } = await setUp();
  provider.onCreate = () => ({ status: 500, error: {} });
  await expect(start()).rejects.toThrow('did not confirm');
  provider.onCreate = () => {};
  await start();
  expect(provider.files.splice(0)).toHaveLength(1);
  expect(await start({ retry: true })).toMatchObject({ isNew: false });
});

test('a failed job starts again only when asked', async () => {
  const { provider, start } = await setUp();
  await start();
  provider.jobs[0].status = 'failed';
  expect(await start()).toMatchObject({ job: { status: 'failed' }, isNew: false });
  expect(await start({ retry: true })).toMatchObject({ job: { id: 'job-2' }, isNew: true });
});

test('two machines that start at once are left with one job', async () => {
  const { provider, start } = await setUp();
  const both = Promise.withResolvers();
  let arrived = 0;
  provider.onCreate = () => (++arrived === 2 ? both.resolve() : both.promise);
  expect((await Promise.all([start(), start()])).map(({ job }) => job.id)).toEqual(['job-1', 'job-1']);
  expect(provider.jobs.map(({ status }) => status)).toEqual(['queued', 'cancelled']);
});

test.each([
  [[...LINES, '{', '{"question":"x"}', '{"messages":[]}'], undefined, /Line 11: is not.*12: messages must.*13: /s],
  [LINES.slice(1), undefined, 'at least 10 examples, and has 9'],
  [LINES, [line(3)], '1 of the replies'],
])('a faulty file is refused (%#)', (training, validation, message) => {
  expect(() => readTrainingData(fileOf(training), validation && fileOf(validation))).toThrow(message);
});
