import { existsSync } from 'node:fs';
import { open, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Float16Array } from '@petamoriken/float16';
import { z } from 'zod';

export const SHARD_INDEX_FILE = 'model.safetensors.index.json';

/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
const BYTES_PER_VALUE = { BF16: 2, F16: 2, F32: 4 };

const size = z.int().nonnegative();
const entrySchema = z.object({
  dtype: z.enum(['BF16', 'F16', 'F32']),
  shape: z.union([z.tuple([size]), z.tuple([size, size])]),
  data_offsets: z.tuple([size, size]),
});
const shardIndexSchema = z.object({ weight_map: z.record(z.string(), z.string().regex(/^[\w.-]+\.safetensors$/)) });

export interface StoredTensor {
  name: string;
  path: string;
  byteOffset: number;
  dtype: keyof typeof BYTES_PER_VALUE;
  shape: number[];
  valueCount: number;
}

export async function listWeightFiles(folder: string): Promise<string[]> {
  const indexPath = join(folder, SHARD_INDEX_FILE);
  if (!existsSync(indexPath)) return ['model.safetensors'];
  const index = shardIndexSchema.parse(JSON.parse(await readFile(indexPath, 'utf8')));
  return [...new Set(Object.values(index.weight_map))];
}

export async function listTensors(path: string): Promise<StoredTensor[]> {
  const headerBytes = Number((await readBytes(path, 0, 8)).readBigUInt64LE());
  if (headerBytes > MAX_HEADER_BYTES) throw new Error('This is not a safetensors file');
  const { __metadata__, ...header } = JSON.parse((await readBytes(path, 8, headerBytes)).toString());
  const dataStart = 8 + headerBytes;
  const fileBytes = (await stat(path)).size;
  return Object.entries(z.record(z.string(), entrySchema).parse(header)).map(([name, entry]) => {
    const { dtype, shape } = entry;
    const [start, end] = entry.data_offsets;
    const valueCount = shape[0] * (shape[1] ?? 1);
    if (end - start !== valueCount * BYTES_PER_VALUE[dtype] || dataStart + end > fileBytes) {
      throw new Error(`The tensor ${name} is incomplete`);
    }
    return { name, path, byteOffset: dataStart + start, dtype, shape, valueCount };
  });
}

export async function readValues(tensor: StoredTensor, first: number, count: number): Promise<Float32Array> {
  const width = BYTES_PER_VALUE[tensor.dtype];
  const { buffer } = await readBytes(tensor.path, tensor.byteOffset + first * width, count * width);
  if (tensor.dtype === 'F32') return new Float32Array(buffer);
  const table = decodingTable(tensor.dtype);
  const codes = new Uint16Array(buffer);
  const values = new Float32Array(count);
  for (let i = 0; i < count; i++) values[i] = table[codes[i] as number] as number;
  return values;
}

const decodingTables: { BF16?: Float32Array; F16?: Float32Array } = {};

/** The value of every 16-bit code. A bfloat16 is the upper half of a float32. */
function decodingTable(dtype: 'BF16' | 'F16'): Float32Array {
  const allCodes = () => new Uint16Array(2 ** 16).map((_, code) => code);
  decodingTables[dtype] ??=
    dtype === 'F16'
      ? Float32Array.from(new Float16Array(allCodes().buffer))
      : new Float32Array(Uint32Array.from(allCodes(), (code) => code << 16).buffer);
  return decodingTables[dtype];
}

async function readBytes(path: string, position: number, length: number): Promise<Buffer> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
    if (bytesRead < length) throw new Error('The safetensors file is incomplete');
    return buffer;
  } finally {
    await file.close();
  }
}
