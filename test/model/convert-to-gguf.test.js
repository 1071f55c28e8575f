import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gguf } from '@huggingface/gguf';
import { f16round, getFloat16 } from '@petamoriken/float16';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { convertToGguf } from '../../src/model/local/gguf/convert.ts';
import { Q4_0, Q8_0 } from '../../src/model/local/gguf/quantize.ts';
import { scratchDir } from '../support/scratch.js';
import { HEAD_SIZE, tinyModelFiles, WIDTH, writeModelFolder } from '../support/tiny-model.js';

async function convert(options) {
  const folder = scratchDir();
  const path = join(folder, 'out.gguf');
  await convertToGguf(await writeModelFolder(folder, tinyModelFiles(options)), path, () => {});
  return { bytes: await readFile(path), ...(await gguf(path, { allowLocalFile: true })) };
}

function decodeBlock(encoding, bytes) {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const level = (i) => (encoding === Q8_0 ? view.getInt8(2 + i) : ((bytes[2 + (i % 16)] >> (i < 16 ? 0 : 4)) & 15) - 8);
  return Array.from({ length: 32 }, (_, i) => getFloat16(view, 0, true) * level(i));
}

test.each([
  ['Q4_0', Q4_0, 8],
  ['Q8_0', Q8_0, 127],
])('%s keeps each weight to within one level', (_, encoding, levels) => {
  const block = fc.array(fc.integer({ min: -1000, max: 1000 }), { minLength: 32, maxLength: 32 });
  fc.assert(
    fc.property(block, (weights) => {
      const step = Math.max(...weights.map(Math.abs)) / levels;
      const decoded = decodeBlock(encoding, encoding.encode(Float32Array.from(weights)));
      return decoded.every((value, i) => Math.abs(value - weights[i]) <= step * 1.01);
    }),
    { seed: 1, examples: [[Array(32).fill(0)]] },
  );
});

test('a scale is rounded to 16 bits as IEEE 754 says, however small', () => {
  const weight = fc.tuple(
    fc.integer({ min: 1, max: 2 ** 13 }),
    fc.integer({ min: -32, max: 0 }),
    fc.constantFrom(1, -1),
  );
  fc.assert(
    fc.property(weight, ([digits, exponent, sign]) => {
      const value = sign * digits * 2 ** exponent;
      const bytes = Q4_0.encode(new Float32Array(32).fill(value));
      return getFloat16(new DataView(bytes.buffer), 0, true) === f16round(value / -8);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('the rows of queries and keys are interleaved within each head, and those of values are not', async () => {
  const { bytes, tensorInfos, tensorDataOffset } = await convert();
  function secondHeadOf(name) {
    const start = Number(tensorDataOffset + tensorInfos.find((info) => info.name === `blk.0.${name}.weight`).offset);
    const rowStart = (row) => start + (HEAD_SIZE + row) * (WIDTH / 32) * Q4_0.bytesPerBlock;
    return [1, 2, 3, 31].map((row) => decodeBlock(Q4_0, bytes.subarray(rowStart(row)))[0]);
  }
  expect(secondHeadOf('attn_q')).toEqual([16, 1, 17, 31]);
  expect(secondHeadOf('attn_k')).toEqual([16, 1, 17, 31]);
  expect(secondHeadOf('attn_v')).toEqual([1, 2, 3, 31]);
});

test.each([{ layout: 'trainer' }, { dtype: 'F16' }])("%o gives the same file as the hub's layout", async (options) => {
  const [fromHub, other] = await Promise.all([convert(), convert(options)]);
  expect(other.metadata['llama.rope.freq_base']).toBe(130_000);
  expect(other.bytes.equals(fromHub.bytes)).toBe(true);
});

test('scaled rotary embeddings are refused, since the file would not record them', async () => {
  await expect(convert({ config: { rope_scaling: { rope_type: 'llama3' } } })).rejects.toThrow('llama.cpp');
});
