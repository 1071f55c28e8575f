import { type Model, ModelError, wrapped } from '../model/model.ts';
import type { Usage } from './outcome.ts';

/** The same model, adding each call to `usage`, whether or not it succeeds. */
export function metered(model: Model, usage: Usage): Model {
  const add = (spent: ModelError['spent']) => {
    usage.promptTokens += spent?.promptTokens ?? 0;
    usage.completionTokens += spent?.completionTokens ?? 0;
  };
  return wrapped(model, async (request) => {
    usage.modelCalls += 1;
    const completion = await model.complete(request).catch((error) => {
      if (error instanceof ModelError) add(error.spent);
      throw error;
    });
    add(completion);
    return completion;
  });
}
