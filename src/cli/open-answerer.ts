import { isDeepStrictEqual } from 'node:util';
import { type AnswerParts, type Ask, answerQuestion } from '../answer/answer-question.ts';
import { Prompter } from '../answer/prompter.ts';
import type { Blending } from '../answer/run-sql.ts';
import { operatorGrant } from '../app/access.ts';
import type { Database } from '../database/database.ts';
import type { Model } from '../model/model.ts';
import { openModel } from '../model/open-model.ts';
import type { Outcome } from '../store/outcome.ts';
import { blenderSettings, hasChosenModel, modelProfile, modelSettings, promptTokens } from './model-settings.ts';
import type { Services } from './services.ts';
import type { Settings } from './settings.ts';

type Progress = (line: string) => void;

export interface Answerer {
  modelName: string;
  parts: AnswerParts;
  answer(database: Database, ask: Omit<Ask, 'grant'>): Promise<Outcome>;
  close(): Promise<void>;
}

export function openPrompter({ settings, store }: Services): Prompter {
  return new Prompter(store, {
    profile: modelProfile(settings),
    lowCardinality: settings.ASKROWS_LOW_CARDINALITY,
  });
}

/** Opens the models. `wrapModel` is applied to each: the one that writes queries, and any other that reads text. */
export async function openAnswerer(
  services: Services,
  progress: Progress,
  wrapModel = (model: Model) => model,
): Promise<Answerer> {
  const { settings, store } = services;
  const model = wrapModel(await openChosenModel(settings, progress));
  const opened = await openBlending(services, progress, model);
  const blending = opened.model === model ? opened : { ...opened, model: wrapModel(opened.model) };
  const parts = {
    prompter: openPrompter(services),
    model,
    blending,
    store,
    profile: modelProfile(settings),
  };
  return {
    modelName: model.name,
    parts,
    answer: (database, ask) => answerQuestion(parts, database, { ...ask, grant: operatorGrant(database) }),
    async close() {
      for (const open of new Set([model, blending.model])) await open.close();
    },
  };
}

/** Opens the model that answers BlendSQL's ingredients. It reuses `queryModel` if their settings are the same. */
export async function openBlending(
  { settings, store }: Services,
  progress: Progress,
  queryModel?: Model,
): Promise<Blending> {
  const own = blenderSettings(settings);
  const isSame = queryModel && isDeepStrictEqual(modelSettings(own), modelSettings(settings));
  return {
    model: (isSame && queryModel) || (await openChosenModel(own, progress)),
    cache: store.cache,
    settings: {
      confirmCalls: settings.ASKROWS_BLEND_CONFIRM_CALLS,
      maxCalls: settings.ASKROWS_BLEND_MAX_CALLS,
      concurrency: settings.ASKROWS_BLEND_CONCURRENCY,
      budgetTokens: promptTokens(own),
    },
  };
}

function openChosenModel(settings: Settings, progress: Progress): Promise<Model> {
  if (!hasChosenModel(settings)) {
    progress(
      'No model is set, so a small local one answers. It is slow and often wrong: set OPENAI_API_KEY for real use.',
    );
  }
  return openModel(modelSettings(settings), progress);
}
