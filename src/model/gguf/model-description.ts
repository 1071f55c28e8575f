import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { ModelError } from '../model.ts';

export const DESCRIPTION_FILES = ['config.json', 'tokenizer.json', 'tokenizer_config.json'];
export const TEMPLATE_FILE = 'chat_template.jinja';

const count = z.int().positive();
const tokenId = z.int().nonnegative();

const configSchema = z.object({
  model_type: z.literal('llama'),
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
const digitsThenByteLevel = z.object({ pretokenizers: z.tuple([z.object({ type: z.literal('Digits') }), byteLevel]) });

/** SmolLM's tokenizer: GPT-2's byte-level BPE with ChatML's markers. Saving it again may drop the step for digits. */
const tokenizerSchema = z.object({
  pre_tokenizer: z.union([digitsThenByteLevel, byteLevel]),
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

export interface ModelDescription {
  config: z.infer<typeof configSchema>;
  tokenizer: z.infer<typeof tokenizerSchema>;
  headSize: number;
  chatTemplate: string | undefined;
}

/** Reads all of a model's folder but its weights, and refuses a model that we cannot convert. */
export async function readModelDescription(folder: string): Promise<ModelDescription> {
  const config = await readSupported(folder, 'config.json', configSchema);
  const tokenizer = await readSupported(folder, 'tokenizer.json', tokenizerSchema);
  const templatePath = join(folder, TEMPLATE_FILE);
  const chatTemplate = existsSync(templatePath)
    ? await readFile(templatePath, 'utf8')
    : (await readSupported(folder, 'tokenizer_config.json', tokenizerConfigSchema)).chat_template;
  const headSize = config.head_dim ?? config.hidden_size / config.num_attention_heads;
  return { config, tokenizer, headSize, chatTemplate: chatTemplate ?? undefined };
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
    "askrows converts only Llama models with SmolLM's tokenizer. Convert this one with llama.cpp's " +
      'convert_hf_to_gguf.py, then set ASKROWS_MODEL=local:<file>.gguf.',
    { cause: parsed.error },
  );
}
