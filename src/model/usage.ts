import { type Model, ModelError, wrapped } from './model.ts';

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

export interface Usage {
  modelCalls: number;
  promptTokens: number;
  completionTokens: number;
}

export function noUsage(): Usage {
  return { modelCalls: 0, promptTokens: 0, completionTokens: 0 };
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    modelCalls: a.modelCalls + b.modelCalls,
    promptTokens: a.promptTokens + b.promptTokens,
    completionTokens: a.completionTokens + b.completionTokens,
  };
}
