import { isDeepStrictEqual } from 'node:util';
import type { AnswerParts } from '../answer/answer-question.ts';
import { Prompter } from '../answer/prompter.ts';
import type { Model } from '../model/model.ts';
import { openModel } from '../model/open-model.ts';
import { blenderSettings, hasChosenModel, modelProfile, modelSettings, promptTokens } from './model-settings.ts';
import type { Services } from './services.ts';
import type { Settings } from './settings.ts';

type Progress = (line: string) => void;

/** Guesses at the time of one call for BlendSQL, which serve until a run has measured it. */
const ENDPOINT_CALL_MS = 5000;
const LOCAL_CALL_MS = 3000;
const FREE = { prompt: 0, completion: 0 };

export type Answerer = AnswerParts & { close(): Promise<void> };

export function openPrompter({ settings, store }: Services): Prompter {
  return new Prompter(store, { profile: modelProfile(settings), lowCardinality: settings.ASKROWS_LOW_CARDINALITY });
}

/** Opens the models. `wrapModel` is applied to each: the one that writes queries, and any other that reads text. */
export async function openAnswerer(services: Services, progress: Progress, wrapModel = (model: Model) => model) {
  const { settings, store } = services;
  const model = wrapModel(await openChosenModel(settings, progress));
  const opened = await openBlending(services, progress, model);
  const blending = opened.model === model ? opened : { ...opened, model: wrapModel(opened.model) };
  async function close() {
    for (const open of new Set([model, blending.model])) await open.close();
  }
  return { prompter: openPrompter(services), model, blending, store, profile: modelProfile(settings), close };
}

/** Opens the model that answers BlendSQL's ingredients. It reuses `queryModel` if their settings are the same. */
export async function openBlending({ settings, store }: Services, progress: Progress, queryModel?: Model) {
  const own = blenderSettings(settings);
  const isSame = queryModel && isDeepStrictEqual(modelSettings(own), modelSettings(settings));
  const model = (isSame && queryModel) || (await openChosenModel(own, progress));
  const isLocal = modelSettings(own).kind === 'local';
  return {
    model,
    cache: store.cache,
    overrulings: store.overrulings,
    settings: {
      confirmCalls: settings.ASKROWS_BLEND_CONFIRM_CALLS,
      maxCalls: settings.ASKROWS_BLEND_MAX_CALLS,
      valuesPerCall: settings.ASKROWS_BLEND_VALUES_PER_CALL ?? modelProfile(own).valuesPerCall,
      concurrency: settings.ASKROWS_BLEND_CONCURRENCY,
      budgetTokens: promptTokens(own),
      // A local model answers one call at a time.
      msPerRound: isLocal ? LOCAL_CALL_MS * settings.ASKROWS_BLEND_CONCURRENCY : ENDPOINT_CALL_MS,
      price: settings.ASKROWS_MODEL_PRICES?.get(model.name) ?? (isLocal ? FREE : undefined),
    },
  };
}

function openChosenModel(settings: Settings, progress: Progress): Promise<Model> {
  if (!hasChosenModel(settings))
    progress(
      'No model is set, so a small local one answers. It is slow and often wrong: set OPENAI_API_KEY for real use.',
    );
  return openModel(modelSettings(settings), progress);
}
