import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { UserError } from '../../core/errors.ts';
import { readText } from '../../core/read-text.ts';
import { parseJson } from '../../core/text.ts';
import { type ModelProfile, SMALL_MODEL } from '../profile.ts';
import { localPath } from './local-path.ts';

/** `recipes/lora` leaves this file in a tuned model's folder. */
const PROFILE_FILE = 'askrows.json';
const profileSchema = z.object({ promptTokens: z.int().positive() });
/** A shorter prompt would leave too little room for tables beside the instructions and a long question. */
const LEAST_PROMPT_TOKENS = 800;

/** The profile that a folder of tuned weights carries, also for a GGUF file in it. Undefined for any other model. */
export function tunedProfile(source: string): ModelProfile | undefined {
  const place = localPath(source);
  const path = join(place.endsWith('.gguf') && existsSync(place) ? dirname(place) : place, PROFILE_FILE);
  if (!existsSync(path)) return undefined;
  const { data } = profileSchema.safeParse(parseJson(readText(path)));
  if (!data) throw new UserError(`${path} must be JSON such as {"promptTokens": 1000}. Correct it, or delete it.`);
  const promptTokens = Math.max(data.promptTokens, LEAST_PROMPT_TOKENS);
  // Tuning makes a model sure of its wrong queries too.
  const secondOpinions = 'always';
  return { ...SMALL_MODEL, isTuned: true, promptTokens, listShare: 0, starterExamples: false, secondOpinions };
}
