import { isOpenAiUrl } from '../../model/endpoint/request.ts';
import { type Model, ModelError } from '../../model/model.ts';
import { openModel } from '../../model/open-model.ts';
import { countTokens } from '../../prompt/count-tokens.ts';
import { requireModel } from '../bot-settings.ts';
import { modelSettings, promptTokens } from '../model-settings.ts';
import type { Settings } from '../settings.ts';
import { type Finding, ok, warning } from './finding.ts';

const REQUEST = 'Reply with the word OK.';
const PADDING = 'This line only makes the prompt as long as one about a large database.\n';

/** Real calls, since a list of models does not show that there is credit. They hold nothing from a database. */
export async function* checkModel(settings: Settings): AsyncGenerator<Finding> {
  requireModel(settings);
  const chosen = modelSettings(settings);
  const model = await openModel(chosen, console.error);
  try {
    await ask(model, REQUEST);
    yield ok(`${model.name} answers.`);
    // OpenAI and the local model refuse a prompt that is too long. Other servers may cut it without a word.
    if (chosen.kind === 'endpoint' && !isOpenAiUrl(chosen.baseUrl)) yield checkWindow(model, promptTokens(settings));
  } finally {
    await model.close();
  }
}

/** Sends a prompt of the full budget. The model rejects, with the remedy, if the server cuts or refuses it. */
async function checkWindow(model: Model, budgetTokens: number): Promise<Finding> {
  const prompt = `a prompt of ${budgetTokens.toLocaleString('en')} tokens`;
  const padding = PADDING.repeat(Math.floor((budgetTokens - countTokens(REQUEST)) / countTokens(PADDING)));
  try {
    const reply = await ask(model, padding + REQUEST);
    return reply.promptTokens > 0
      ? ok(`It reads ${prompt}.`)
      : warning(`The server counts no tokens, so a cut prompt would go unnoticed. Check that it can read ${prompt}.`);
  } catch (error) {
    if (!(error instanceof ModelError && error.code === 'stalled')) throw error;
    return warning(`It is too slow for ${prompt}. Raise ASKROWS_MODEL_TIMEOUT_MS, or lower ASKROWS_PROMPT_TOKENS.`);
  }
}

function ask(model: Model, content: string) {
  return model.complete({ messages: [{ role: 'user', content }], isComplete: (text) => text.trim() !== '' });
}
