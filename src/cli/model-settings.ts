import { join } from 'node:path';
import { UserError } from '../core/errors.ts';
import { DAY_MS } from '../core/time.ts';
import { tunedProfile } from '../model/local/tuned-profile.ts';
import type { ModelSettings } from '../model/open-model.ts';
import { LARGE_MODEL, type ModelProfile, SMALL_MODEL } from '../model/profile.ts';
import type { Settings } from './settings.ts';

const OPENAI_DEFAULT = 'gpt-6-luna';
/** The blender keeps the main model's reasoning effort only if it is one of these, which cost less than the default. */
const LOW_EFFORTS = ['none', 'minimal', 'low'];

export function hasChosenModel(settings: Settings): boolean {
  return Boolean(settings.ASKROWS_MODEL ?? settings.OPENAI_API_KEY ?? settings.OPENAI_BASE_URL);
}

function usesLocalModel(settings: Settings): boolean {
  return !hasChosenModel(settings) || /^local(:|$)/i.test(settings.ASKROWS_MODEL ?? '');
}

function localSource({ ASKROWS_MODEL: name }: Settings): string | undefined {
  return name?.slice('local:'.length) || undefined;
}

/** A local model is small, or has a profile in its folder, and any other is large. Two settings override parts of the profile. */
export function modelProfile(settings: Settings): ModelProfile {
  const source = localSource(settings);
  const profile = usesLocalModel(settings) ? (source && tunedProfile(source)) || SMALL_MODEL : LARGE_MODEL;
  const alwaysAsks = settings.ASKROWS_SECOND_OPINION;
  return {
    ...profile,
    promptTokens: settings.ASKROWS_PROMPT_TOKENS ?? profile.promptTokens,
    ...(alwaysAsks !== undefined && { secondOpinions: alwaysAsks ? 'always' : 'after-repair' }),
  };
}

export function promptTokens(settings: Settings): number {
  return modelProfile(settings).promptTokens;
}

export function modelSettings(settings: Settings): ModelSettings {
  const { ASKROWS_MODEL: name, OPENAI_API_KEY: apiKey, OPENAI_BASE_URL: baseUrl } = settings;
  const maxReplyTokens = settings.ASKROWS_MODEL_REPLY_TOKENS;
  if (usesLocalModel(settings)) {
    return {
      kind: 'local',
      source: localSource(settings),
      cacheDir: settings.ASKROWS_MODEL_DIR,
      hubUrl: settings.HF_ENDPOINT,
      threads: settings.ASKROWS_MODEL_THREADS,
      savedPrompts: { folder: join(settings.ASKROWS_DATA_DIR, 'prompts'), keepMs: settings.ASKROWS_KEEP_DAYS * DAY_MS },
      maxReplyTokens,
    };
  }
  if (!apiKey && !baseUrl) {
    throw new UserError(`Set OPENAI_API_KEY or OPENAI_BASE_URL to reach ${name}, or set ASKROWS_MODEL=local.`);
  }
  return {
    kind: 'endpoint',
    name: name ?? OPENAI_DEFAULT,
    apiKey,
    baseUrl,
    timeoutMs: settings.ASKROWS_MODEL_TIMEOUT_MS,
    temperature: settings.ASKROWS_MODEL_TEMPERATURE,
    reasoningEffort: settings.ASKROWS_MODEL_REASONING_EFFORT,
    maxReplyTokens,
  };
}

/** The settings for the model that answers BlendSQL's ingredients. It is called for each value, so it reasons less. */
export function blenderSettings(settings: Settings): Settings {
  const lowEffort = LOW_EFFORTS.find((effort) => effort === settings.ASKROWS_MODEL_REASONING_EFFORT);
  return {
    ...settings,
    ASKROWS_MODEL: settings.ASKROWS_BLEND_MODEL ?? settings.ASKROWS_MODEL,
    ASKROWS_MODEL_REASONING_EFFORT: settings.ASKROWS_BLEND_REASONING_EFFORT ?? lowEffort,
  };
}
