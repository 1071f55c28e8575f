import { openModel } from '../../model/open-model.ts';
import { requireModel } from '../bot-settings.ts';
import { modelSettings } from '../model-settings.ts';
import type { Settings } from '../settings.ts';
import { type Finding, ok } from './finding.ts';

/** A real call, since a list of models does not show that there is credit. It holds nothing from a database. */
export async function* checkModel(settings: Settings): AsyncGenerator<Finding> {
  requireModel(settings);
  const model = await openModel(modelSettings(settings), console.error);
  try {
    const messages = [{ role: 'user', content: 'Reply with the word OK.' } as const];
    await model.complete({ messages, isComplete: (text) => text.trim() !== '' });
    yield ok(`${model.name} answers.`);
  } finally {
    await model.close();
  }
}
