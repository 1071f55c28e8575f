import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ModelError } from '../model.ts';
import { buildGgufHeader, paddingAfter, type TensorEntry } from './gguf-header.ts';
import { readModelDescription } from './model-description.ts';
import { BLOCK_SIZE, type Encoding, F32, Q4_0, Q8_0 } from './quantize.ts';
import { listTensors, listWeightFiles, readValues, type StoredTensor } from './safetensors.ts';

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

interface PlannedTensor extends TensorEntry {
  stored: StoredTensor;
  encoding: Encoding;
}

/** Writes a folder of Llama weights as a 4-bit GGUF file, holding only a few rows in memory at a time. */
export async function convertToGguf(
  folder: string,
  target: string,
  onProgress: (fraction: number) => void,
): Promise<void> {
  const description = await readModelDescription(folder);
  const tensors = await planTensors(folder, description.config.num_hidden_layers).catch((cause: unknown) => {
    throw new ModelError(
      'unknown-model',
      "The model's safetensors weights are missing or damaged. Check ASKROWS_MODEL, and merge a LoRA adapter first.",
      { cause },
    );
  });
  async function* chunks() {
    yield buildGgufHeader(description, tensors);
    for (const [index, tensor] of tensors.entries()) {
      yield* encodeTensor(tensor, description.headSize);
      onProgress((index + 1) / tensors.length);
    }
  }
  await writeFile(target, chunks());
}

async function planTensors(folder: string, layerCount: number): Promise<PlannedTensor[]> {
  const files = await listWeightFiles(folder);
  const listed = await Promise.all(files.map((file) => listTensors(join(folder, file))));
  const byName = new Map(listed.flat().map((tensor) => [tensor.name, tensor]));

  function plan(name: string, storedName: string, encoding: Encoding): PlannedTensor {
    const stored = byName.get(`${storedName}.weight`);
    if (!stored) throw new Error(`There is no tensor ${storedName}.weight`);
    const byteLength = (stored.valueCount / BLOCK_SIZE) * encoding.bytesPerBlock;
    return { name: `${name}.weight`, shape: stored.shape, type: encoding.type, byteLength, stored, encoding };
  }

  const tensors = [plan('token_embd', 'model.embed_tokens', Q8_0), plan('output_norm', 'model.norm', F32)];
  // A model whose embeddings are tied has no output layer of its own.
  if (byName.has('lm_head.weight')) tensors.push(plan('output', 'lm_head', Q8_0));
  for (let layer = 0; layer < layerCount; layer++) {
    for (const [name, storedName] of Object.entries(LAYER_TENSORS)) {
      tensors.push(plan(`blk.${layer}.${name}`, `model.layers.${layer}.${storedName}`, /norm/.test(name) ? F32 : Q4_0));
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
