import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Float16Array } from '@petamoriken/float16';

export const WIDTH = 288;
export const HEAD_SIZE = 32;
const SPECIAL_TOKENS = ['<|endoftext|>', '<|im_start|>', '<|im_end|>'];
const END_OF_TURN = 2;
const TEMPLATE =
  "{% for message in messages %}{{ '<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>\n' }}" +
  "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}";

/**
 * The files of a Llama model that llama.cpp really runs, and that always writes `reply`. Each byte is one token, and
 * each token decides the next, so no byte may occur twice in `reply`. With `loops`, it repeats the reply for ever.
 * `layout: 'trainer'` gives what transformers 5 saves. Row `i` of the query matrix holds the value `i % HEAD_SIZE`.
 */
export function tinyModelFiles({ reply = 'VALUES(1);', loops = false, layout = 'hub', dtype, config } = {}) {
  const isTrainer = layout === 'trainer';
  const tokens = [...SPECIAL_TOKENS, ...byteSymbols(), '~~'];
  const chain = [...Buffer.from(`\n${reply}`)].map((byte) => byte + SPECIAL_TOKENS.length);
  const successors = new Map(chain.map((id, at) => [id, chain[at + 1] ?? (loops ? chain[1] : END_OF_TURN)]));
  const ones = { shape: [WIDTH], values: new Float32Array(WIDTH).fill(1) };
  const tensors = {
    'model.embed_tokens': matrix(tokens.length, WIDTH, (row, column) => row === column),
    'model.norm': ones,
    lm_head: matrix(tokens.length, WIDTH, (row, column) => successors.get(column) === row),
    'model.layers.0.input_layernorm': ones,
    'model.layers.0.post_attention_layernorm': ones,
    'model.layers.0.self_attn.q_proj': matrix(WIDTH, WIDTH, (row) => row % HEAD_SIZE),
    'model.layers.0.self_attn.k_proj': matrix(3 * HEAD_SIZE, WIDTH, (row) => row % HEAD_SIZE),
    'model.layers.0.self_attn.v_proj': matrix(3 * HEAD_SIZE, WIDTH, (row) => row % HEAD_SIZE),
    'model.layers.0.self_attn.o_proj': matrix(WIDTH, WIDTH),
    'model.layers.0.mlp.gate_proj': matrix(32, WIDTH),
    'model.layers.0.mlp.up_proj': matrix(32, WIDTH),
    'model.layers.0.mlp.down_proj': matrix(WIDTH, 32),
  };
  return {
    'config.json': JSON.stringify({
      model_type: 'llama',
      hidden_size: WIDTH,
      intermediate_size: 32,
      num_hidden_layers: 1,
      num_attention_heads: WIDTH / HEAD_SIZE,
      num_key_value_heads: 3,
      max_position_embeddings: 8192,
      vocab_size: tokens.length,
      rms_norm_eps: 1e-5,
      bos_token_id: 1,
      eos_token_id: END_OF_TURN,
      ...(isTrainer ? { rope_parameters: { rope_theta: 130_000, rope_type: 'default' } } : { rope_theta: 130_000 }),
      ...config,
    }),
    'tokenizer.json': JSON.stringify({
      pre_tokenizer: { type: 'Sequence', pretokenizers: [{ type: 'Digits' }, { type: 'ByteLevel' }] },
      added_tokens: SPECIAL_TOKENS.map((content, id) => ({ id, content, special: true })),
      model: {
        type: 'BPE',
        vocab: Object.fromEntries(tokens.map((token, id) => [token, id])),
        merges: [isTrainer ? ['~', '~'] : '~ ~'],
      },
    }),
    'tokenizer_config.json': JSON.stringify(isTrainer ? {} : { chat_template: TEMPLATE }),
    ...(isTrainer && { 'chat_template.jinja': TEMPLATE }),
    'model.safetensors': toSafetensors(tensors, dtype ?? (isTrainer ? 'F32' : 'BF16')),
  };
}

export async function writeModelFolder(folder, files) {
  await mkdir(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content);
  return folder;
}

/** Byte-level BPE writes each unprintable byte as a letter from U+0100 on. */
function byteSymbols() {
  let nextCode = 256;
  const isPrintable = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  return Array.from({ length: 256 }, (_, byte) => String.fromCharCode(isPrintable(byte) ? byte : nextCode++));
}

function matrix(rows, columns, valueAt = () => 0) {
  const values = new Float32Array(rows * columns).map((_, i) => Number(valueAt(Math.floor(i / columns), i % columns)));
  return { shape: [rows, columns], values };
}

function toSafetensors(tensors, dtype) {
  const encode = {
    F32: (values) => values,
    F16: (values) => new Float16Array(values),
    BF16: (values) => new Uint16Array(new Uint32Array(values.buffer).map((bits) => bits >>> 16)),
  }[dtype];
  const header = { __metadata__: { format: 'pt' } };
  let offset = 0;
  const data = Object.entries(tensors).map(([name, { shape, values }]) => {
    const bytes = Buffer.from(encode(values).buffer);
    header[`${name}.weight`] = { dtype, shape, data_offsets: [offset, offset + bytes.length] };
    offset += bytes.length;
    return bytes;
  });
  const json = Buffer.from(JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, ...data]);
}
