import type { Outcome } from '../answer/outcome.ts';
import type { Database } from '../database/database.ts';
import { type Ask, answerWithExamples } from '../learning/answerer.ts';
import { Prompter } from '../learning/prompter.ts';
import { openModel } from '../model/open-model.ts';
import { hasChosenModel, modelSettings, promptTokens, usesLocalModel } from './model-settings.ts';
import type { Services } from './services.ts';

export interface Answerer {
  modelName: string;
  answer(database: Database, ask: Ask): Promise<Outcome>;
  close(): Promise<void>;
}

export function openPrompter({ settings, store }: Services): Prompter {
  return new Prompter(store, {
    budgetTokens: promptTokens(settings),
    isSmallModel: usesLocalModel(settings),
    lowCardinality: settings.ASKROWS_LOW_CARDINALITY,
  });
}

export async function openAnswerer(services: Services, progress: (line: string) => void): Promise<Answerer> {
  if (!hasChosenModel(services.settings)) {
    progress(
      'No model is set, so a small local one answers. It is slow and often wrong: set OPENAI_API_KEY for real use.',
    );
  }
  const model = await openModel(modelSettings(services.settings), progress);
  const prompter = openPrompter(services);
  return {
    modelName: model.name,
    answer: (database, ask) => answerWithExamples({ prompter, model }, database, ask),
    close: () => model.close(),
  };
}

/** A question asked now, on this machine. */
export function askedHere(question: string): Ask {
  return { question, askedAt: new Date(), timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone };
}
