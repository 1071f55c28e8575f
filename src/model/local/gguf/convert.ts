import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type GGUFTypedMetadata, GGUFValueType, serializeGgufMetadata } from '@huggingface/gguf';
import { ModelError } from '../../model.ts';
import { BLOCK_SIZE, type Encoding, F32, Q4_0, Q8_0 } from './quantize.ts';
import {
  listTensors,
  listWeightFiles,
  type ModelDescription,
  readModelDescription,
  readValues,
} from './weights-folder.ts';

const ALIGNMENT_BYTES = 32;
/** How the layers' weights are stored for each number of bits, and llama.cpp's number for such a file. */
const PRECISIONS = { 4: { encoding: Q4_0, fileType: 2 }, 8: { encoding: Q8_0, fileType: 7 } };
const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4, unused: 5 };

/** The tensors of each layer: llama.cpp's name for one, then transformers'. */
const LAYER_TENSORS = {
  attn_norm: 'input_layernorm',
  attn_q: 'self_attn.q_proj',
  attn_k: 'self_attn.k_proj',
  attn_v: 'self_attn.v_proj',
  attn_output: 'self_attn.o_proj',
  ffn_norm: 'post_attention_layernorm',
  ffn_gate: 'mlp.gate_proj',
  ffn_up: 'mlp.up_proj',
  ffn_down: 'mlp.down_proj',
};

type PlannedTensor = Awaited<ReturnType<typeof planTensors>>[number];

/** Writes a folder of weights as a GGUF file, holding only a few rows in memory at a time. */
export async function convertToGguf(
  folder: string,
  target: string,
  onProgress: (fraction: number) => void,
  bits: 4 | 8 = 4,
) {
  const { encoding, fileType } = PRECISIONS[bits];
  const description = await readModelDescription(folder);
  const tensors = await planTensors(folder, description.config.num_hidden_layers, encoding).catch((cause: unknown) => {
    throw new ModelError(
      'unknown-model',
      "The model's safetensors weights are missing or damaged. Check ASKROWS_MODEL, and merge a LoRA adapter first.",
      { cause },
    );
  });
  async function* chunks() {
    yield buildGgufHeader(description, tensors, fileType);
    for (const [index, tensor] of tensors.entries()) {
      yield* encodeTensor(tensor, description.headSize);
      onProgress((index + 1) / tensors.length);
    }
  }
  await writeFile(target, chunks());
}

async function planTensors(folder: string, layerCount: number, layers: Encoding) {
  const files = await listWeightFiles(folder);
  const listed = await Promise.all(files.map((file) => listTensors(join(folder, file))));
  const byName = new Map(listed.flat().map((tensor) => [tensor.name, tensor]));

  function plan(name: string, storedName: string, encoding: Encoding) {
    const stored = byName.get(`${storedName}.weight`);
    if (!stored) throw new Error(`There is no tensor ${storedName}.weight`);
    const byteLength = (stored.valueCount / BLOCK_SIZE) * encoding.bytesPerBlock;
    return { name: `${name}.weight`, byteLength, stored, encoding };
  }

  const tensors = [plan('token_embd', 'model.embed_tokens', Q8_0), plan('output_norm', 'model.norm', F32)];
  // A model whose embeddings are tied has no output layer of its own.
  if (byName.has('lm_head.weight')) tensors.push(plan('output', 'lm_head', Q8_0));
  for (let layer = 0; layer < layerCount; layer++) {
    for (const [name, storedName] of Object.entries(LAYER_TENSORS)) {
      tensors.push(
        plan(`blk.${layer}.${name}`, `model.layers.${layer}.${storedName}`, /norm/.test(name) ? F32 : layers),
      );
    }
  }
  return tensors;
}

async function* encodeTensor({ name, stored, encoding, byteLength }: PlannedTensor, headSize: number) {
  const rowLength = stored.shape.at(-1) as number;
  const valuesPerHead = headSize * rowLength;
  const isRotated = /\.attn_[qk]\./.test(name);
  for (let first = 0; first < stored.valueCount; first += valuesPerHead) {
    const values = await readValues(stored, first, Math.min(valuesPerHead, stored.valueCount - first));
    yield encoding.encode(isRotated ? interleaveHalves(values, rowLength) : values);
  }
  yield paddingAfter(byteLength);
}

/** For rotary embeddings, transformers pairs each row with the one half a head away; llama.cpp pairs neighbours. */
function interleaveHalves(head: Float32Array, rowLength: number): Float32Array {
  const half = head.length / 2;
  const interleaved = new Float32Array(head.length);
  for (let at = 0; at < half; at += rowLength) {
    interleaved.set(head.subarray(at, at + rowLength), 2 * at);
    interleaved.set(head.subarray(half + at, half + at + rowLength), 2 * at + rowLength);
  }
  return interleaved;
}

function paddingAfter(byteLength: number): Buffer {
  return Buffer.alloc((ALIGNMENT_BYTES - (byteLength % ALIGNMENT_BYTES)) % ALIGNMENT_BYTES);
}

/** All of a GGUF file up to its tensor data, which must follow in the order of `tensors`. */
function buildGgufHeader(description: ModelDescription, tensors: PlannedTensor[], fileType: number): Buffer {
  // The library's own type does not know SmolLM3's architecture.
  const entries: Record<string, GGUFTypedMetadata[string]> = {
    ...describeArchitecture(description, fileType),
    ...describeTokenizer(description),
  };
  const metadata: GGUFTypedMetadata = {
    version: { type: GGUFValueType.UINT32, value: 3 },
    tensor_count: { type: GGUFValueType.UINT64, value: BigInt(tensors.length) },
    kv_count: { type: GGUFValueType.UINT64, value: BigInt(Object.keys(entries).length) },
    ...entries,
  };
  // The tensor table follows the metadata with no padding between them.
  const parts = [serializeGgufMetadata(metadata, { alignment: 1 })];
  let offset = 0;
  for (const { name, stored, encoding, byteLength } of tensors) {
    const { shape } = stored;
    const dimensions = shape.toReversed().map(uint64Bytes);
    parts.push(uint64Bytes(Buffer.byteLength(name)), Buffer.from(name), uint32Bytes(shape.length), ...dimensions);
    parts.push(uint32Bytes(encoding.type), uint64Bytes(offset));
    offset += byteLength + paddingAfter(byteLength).length;
  }
  const header = Buffer.concat(parts);
  return Buffer.concat([header, paddingAfter(header.length)]);
}

function describeArchitecture({ config, headSize }: ModelDescription, fileType: number) {
  const family = config.model_type;
  return {
    'general.architecture': string(family),
    'general.file_type': uint32(fileType),
    'general.quantization_version': uint32(2),
    [`${family}.vocab_size`]: uint32(config.vocab_size),
    [`${family}.context_length`]: uint32(config.max_position_embeddings),
    [`${family}.embedding_length`]: uint32(config.hidden_size),
    [`${family}.feed_forward_length`]: uint32(config.intermediate_size),
    [`${family}.block_count`]: uint32(config.num_hidden_layers),
    [`${family}.attention.head_count`]: uint32(config.num_attention_heads),
    [`${family}.attention.head_count_kv`]: uint32(config.num_key_value_heads ?? config.num_attention_heads),
    [`${family}.attention.key_length`]: uint32(headSize),
    [`${family}.attention.value_length`]: uint32(headSize),
    [`${family}.attention.layer_norm_rms_epsilon`]: float32(config.rms_norm_eps),
    [`${family}.rope.dimension_count`]: uint32(headSize),
    // 10,000 is the default of transformers' LlamaConfig.
    [`${family}.rope.freq_base`]: float32(config.rope_parameters?.rope_theta ?? config.rope_theta ?? 10_000),
  };
}

function describeTokenizer({ config, tokenizer, chatTemplate }: ModelDescription) {
  const tokens = Array.from({ length: config.vocab_size }, (_, id) => `[PAD${id}]`);
  const types = tokens.map(() => TOKEN_TYPE.unused);
  for (const [text, id] of Object.entries(tokenizer.model.vocab)) {
    tokens[id] = text;
    types[id] = TOKEN_TYPE.normal;
  }
  for (const { id, content, special } of tokenizer.added_tokens) {
    tokens[id] = content;
    types[id] = special ? TOKEN_TYPE.control : TOKEN_TYPE.userDefined;
  }
  return {
    'tokenizer.ggml.model': string('gpt2'),
    'tokenizer.ggml.pre': string(tokenizer.pre_tokenizer),
    'tokenizer.ggml.tokens': array(GGUFValueType.STRING, tokens),
    'tokenizer.ggml.token_type': array(GGUFValueType.INT32, types),
    'tokenizer.ggml.merges': array(GGUFValueType.STRING, tokenizer.model.merges),
    'tokenizer.ggml.bos_token_id': uint32(config.bos_token_id),
    'tokenizer.ggml.eos_token_id': uint32(config.eos_token_id),
    'tokenizer.ggml.add_bos_token': { type: GGUFValueType.BOOL, value: false },
    ...(chatTemplate && { 'tokenizer.chat_template': string(chatTemplate) }),
  };
}

const string = <Text extends string>(value: Text) => ({ type: GGUFValueType.STRING, value });
const uint32 = (value: number) => ({ type: GGUFValueType.UINT32, value });
const float32 = (value: number) => ({ type: GGUFValueType.FLOAT32, value });
const array = (subType: GGUFValueType, value: string[] | number[]) => ({ type: GGUFValueType.ARRAY, subType, value });
const uint32Bytes = (value: number) => new Uint8Array(Uint32Array.of(value).buffer);
const uint64Bytes = (value: number) => new Uint8Array(BigUint64Array.of(BigInt(value)).buffer);
