import { existsSync } from 'node:fs';
import { open, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Float16Array } from '@petamoriken/float16';
import { z } from 'zod';
import { ModelError } from '../../model.ts';

export const DESCRIPTION_FILES = ['config.json', 'tokenizer.json', 'tokenizer_config.json'];
export const TEMPLATE_FILE = 'chat_template.jinja';
export const SHARD_INDEX_FILE = 'model.safetensors.index.json';

/** The safetensors format allows no larger header. */
const MAX_HEADER_BYTES = 100_000_000;
const BYTES_PER_VALUE = { BF16: 2, F16: 2, F32: 4 };

const count = z.int().positive();
const size = z.int().nonnegative();
const tokenId = size;

const configSchema = z.object({
  model_type: z.enum(['llama', 'smollm3']),
  // These are the only forms of SmolLM3 that llama.cpp runs.
  no_rope_layer_interval: z.literal(4).optional(),
  use_sliding_window: z.literal(false).optional(),
  hidden_act: z.literal('silu').optional(),
  attention_bias: z.literal(false).optional(),
  mlp_bias: z.literal(false).optional(),
  hidden_size: count.multipleOf(32),
  intermediate_size: count.multipleOf(32),
  num_hidden_layers: count,
  num_attention_heads: count,
  num_key_value_heads: count.optional(),
  head_dim: count.nullish(),
  max_position_embeddings: count,
  vocab_size: count,
  rms_norm_eps: z.number(),
  rope_scaling: z.null().optional(),
  // transformers 5 moved rope_theta into rope_parameters.
  rope_theta: z.number().optional(),
  rope_parameters: z.object({ rope_theta: z.number(), rope_type: z.literal('default').optional() }).nullish(),
  bos_token_id: tokenId,
  eos_token_id: z.union([tokenId, z.tuple([tokenId], tokenId).transform(([first]) => first)]),
});

const byteLevel = z.object({ type: z.literal('ByteLevel') });
const thenByteLevel = (first: z.ZodType) => z.object({ pretokenizers: z.tuple([first, byteLevel]) });
const LLAMA_3_WORDS = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

/** How text is cut into words before it is cut into tokens, by llama.cpp's name for that. */
const preTokenizerSchema = z.union([
  // SmolLM2's. Saving the tokenizer again may drop the step for digits.
  z.union([thenByteLevel(z.object({ type: z.literal('Digits') })), byteLevel]).transform(() => 'smollm'),
  // SmolLM3's.
  thenByteLevel(z.object({ pattern: z.object({ Regex: z.literal(LLAMA_3_WORDS) }) })).transform(() => 'smaug-bpe'),
]);

/** The SmolLM family's tokenizers: byte-level BPE with ChatML's markers. */
const tokenizerSchema = z.object({
  pre_tokenizer: preTokenizerSchema,
  added_tokens: z
    .array(z.object({ id: tokenId, content: z.string(), special: z.boolean() }))
    .refine((tokens) => tokens.some((token) => token.content === '<|im_start|>')),
  model: z.object({
    type: z.literal('BPE'),
    vocab: z.record(z.string(), tokenId),
    merges: z.array(z.union([z.string(), z.tuple([z.string(), z.string()]).transform((pair) => pair.join(' '))])),
  }),
});

const tokenizerConfigSchema = z.object({ chat_template: z.string().nullish() });

export type ModelDescription = Awaited<ReturnType<typeof readModelDescription>>;

/** Reads all of a model's folder but its weights, and refuses a model that we cannot convert. */
export async function readModelDescription(folder: string) {
  const config = await readSupported(folder, 'config.json', configSchema);
  const tokenizer = await readSupported(folder, 'tokenizer.json', tokenizerSchema);
  const templatePath = join(folder, TEMPLATE_FILE);
  const chatTemplate = existsSync(templatePath)
    ? await readFile(templatePath, 'utf8')
    : (await readSupported(folder, 'tokenizer_config.json', tokenizerConfigSchema)).chat_template;
  const headSize = config.head_dim ?? config.hidden_size / config.num_attention_heads;
  return { config, tokenizer, headSize, chatTemplate };
}

async function readSupported<T>(folder: string, file: string, schema: z.ZodType<T>): Promise<T> {
  const json = await readFile(join(folder, file), 'utf8')
    .then(JSON.parse)
    .catch((cause: unknown) => {
      throw new ModelError('unknown-model', `The model has no readable ${file}. Check ASKROWS_MODEL.`, { cause });
    });
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  throw new ModelError(
    'unknown-model',
    "askrows converts only SmolLM2, SmolLM3 and models tuned from them. Convert this one with llama.cpp's " +
      'convert_hf_to_gguf.py, then set ASKROWS_MODEL=local:<file>.gguf.',
    { cause: parsed.error },
  );
}

const entrySchema = z.object({
  dtype: z.enum(['BF16', 'F16', 'F32']),
  shape: z.union([z.tuple([size]), z.tuple([size, size])]),
  data_offsets: z.tuple([size, size]),
});
const shardIndexSchema = z.object({ weight_map: z.record(z.string(), z.string().regex(/^[\w.-]+\.safetensors$/)) });

export type StoredTensor = Awaited<ReturnType<typeof listTensors>>[number];

export async function listWeightFiles(folder: string): Promise<string[]> {
  const indexPath = join(folder, SHARD_INDEX_FILE);
  if (!existsSync(indexPath)) return ['model.safetensors'];
  const index = shardIndexSchema.parse(JSON.parse(await readFile(indexPath, 'utf8')));
  return [...new Set(Object.values(index.weight_map))];
}

/** Reads the header of a safetensors file: 8 bytes of length, then JSON that says where each tensor lies. */
export async function listTensors(path: string) {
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
