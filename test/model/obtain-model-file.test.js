import { readdir, readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { DEFAULT_SOURCES, obtainModelFile } from '../../src/model/local/model-file.ts';
import { startHubStandIn } from '../support/hub-stand-in.js';
import { scratchDir } from '../support/scratch.js';
import { tinyModelFiles, writeModelFolder } from '../support/tiny-model.js';

const [READY, WEIGHTS] = DEFAULT_SOURCES;
const readyRepository = { [dirname(READY)]: { [basename(READY)]: 'GGUF bytes' } };
const tiny = tinyModelFiles();

async function setUp(repositories = {}) {
  const hub = await startHubStandIn(repositories);
  const root = scratchDir();
  onTestFinished(() => hub.close());
  const cacheDir = join(root, 'cache');
  return {
    hub,
    root,
    obtain: (source) => obtainModelFile({ source, cacheDir, hubUrl: `${hub.url}/` }, () => {}),
    async cachedFiles() {
      const entries = await readdir(cacheDir, { recursive: true, withFileTypes: true });
      return entries.filter((entry) => entry.isFile()).map((entry) => entry.name);
    },
  };
}

test('the default is the first that the hub serves', async () => {
  const { obtain } = await setUp({ ...readyRepository, [WEIGHTS]: tiny });
  const { name, path } = await obtain();
  expect(name).toBe(READY);
  expect(await readFile(path, 'utf8')).toBe('GGUF bytes');
});

test('a default that is on disk wins, with no request to the hub', async () => {
  const repositories = { [WEIGHTS]: tiny };
  const { hub, obtain } = await setUp(repositories);
  expect((await obtain()).name).toBe(WEIGHTS);
  Object.assign(repositories, readyRepository);
  hub.requests.length = 0;
  expect((await obtain()).name).toBe(WEIGHTS);
  expect(hub.requests).toEqual([]);
});

test('a hub that serves no default, or is down, is reported with its setting', async () => {
  const { hub, obtain } = await setUp();
  await expect(obtain()).rejects.toThrow(/does not serve the default model.*HF_ENDPOINT/);
  await hub.close();
  await expect(obtain()).rejects.toThrow(/could not be reached.*HF_ENDPOINT/);
});

test('downloaded weights are deleted once converted, and fetched once by callers that race', async () => {
  const { hub, obtain, cachedFiles } = await setUp({ 'acme/tiny': tiny });
  await Promise.all([obtain('acme/tiny'), obtain('acme/tiny')]);
  expect(await cachedFiles()).toEqual(['converted-q4_0.gguf']);
  expect(hub.requests.filter(({ file }) => file === 'model.safetensors')).toHaveLength(1);
});

test('weights are found through their shard index', async () => {
  const { 'model.safetensors': weights, ...rest } = tiny;
  const index = JSON.stringify({ weight_map: { 'lm_head.weight': 'part-1.safetensors' } });
  const sharded = { ...rest, 'part-1.safetensors': weights, 'model.safetensors.index.json': index };
  const { obtain } = await setUp({ 'acme/sharded': sharded, 'acme/tiny': tiny });
  const read = async (source) => readFile((await obtain(source)).path);
  expect((await read('acme/sharded')).equals(await read('acme/tiny'))).toBe(true);
});

test('an interrupted download is not taken for a model, and resumes', async () => {
  const content = tiny['model.safetensors'];
  const { hub, obtain, cachedFiles } = await setUp({ 'acme/files': { 'q4/big.gguf': content } });
  hub.breakAfterBytes = Math.floor(content.length / 5);
  await expect(obtain('acme/files/q4/big.gguf')).rejects.toThrow('try again');
  expect(await cachedFiles()).toEqual([expect.stringMatching(/\.part$/)]);

  hub.breakAfterBytes = Number.POSITIVE_INFINITY;
  const { path } = await obtain('acme/files/q4/big.gguf');
  expect((await readFile(path)).equals(content)).toBe(true);
  expect(hub.requests.at(-1).range).toMatch(/^bytes=[1-9]/);
});

test('another architecture is refused before its weights are fetched', async () => {
  const { hub, obtain } = await setUp({ 'acme/other': tinyModelFiles({ config: { model_type: 'qwen2' } }) });
  await expect(obtain('acme/other')).rejects.toThrow('convert_hf_to_gguf.py');
  expect(hub.requests.map(({ file }) => file)).not.toContain('model.safetensors');
});

test('a folder is left as it is, and converted again only after it changes', async () => {
  const { root, obtain } = await setUp();
  const folder = await writeModelFolder(join(root, 'tuned'), tiny);
  const first = await obtain(folder);
  expect(first.name).toBe('tuned');
  expect(await obtain(folder)).toEqual(first);
  expect((await readdir(folder)).sort()).toEqual(Object.keys(tiny).sort());

  await writeModelFolder(folder, tinyModelFiles({ reply: 'other', layout: 'trainer' }));
  expect((await readFile((await obtain(folder)).path)).equals(await readFile(first.path))).toBe(false);
});

test('truncated weights leave no model behind', async () => {
  const { root, obtain, cachedFiles } = await setUp();
  const files = { ...tiny, 'model.safetensors': tiny['model.safetensors'].subarray(0, -10) };
  await expect(obtain(await writeModelFolder(join(root, 'cut'), files))).rejects.toThrow('damaged');
  expect(await cachedFiles()).toEqual([]);
});

test.each(['./missing', 'models/missing.gguf', 'acme/tiny/../../x.gguf', 'tiny'])(
  'the source %s is refused without asking the hub',
  async (source) => {
    const { hub, obtain } = await setUp();
    await expect(obtain(source)).rejects.toThrow('names no file or folder');
    expect(hub.requests).toEqual([]);
  },
);
