export interface Message {
  role: 'system' | 'user' | 'assistant';
  content: string;
}

export interface CompletionRequest {
  messages: Message[];
  signal?: AbortSignal;
  /**
   * Tells whether the reply so far holds all that the caller needs. A model that writes token by token stops there,
   * because small models go on explaining and sometimes loop.
   */
  isComplete?: (text: string) => boolean;
  /** A form to hold the reply to, where the model can be. The caller must still check it. */
  shape?: ReplyShape;
}

export interface Completion {
  text: string;
  /** Each token of the reply with its probability, from a local model. */
  chances?: [token: string, probability: number][];
  promptTokens: number;
  completionTokens: number;
}

export interface Model {
  /** For people: logs, status lines and reports. */
  readonly name: string;
  /** Differs wherever replies may, and so belongs in a cache's key. It holds no secret. */
  readonly identity: string;
  /** Rejects with a `ModelError`, or with the signal's reason. Only a finished reply to the whole prompt is returned. */
  complete(request: CompletionRequest): Promise<Completion>;
  close(): Promise<void>;
}

/** The same model, with its calls going through `complete`. */
export function wrapped(model: Model, complete: Model['complete']): Model {
  return { name: model.name, identity: model.identity, close: () => model.close(), complete };
}

export type ModelErrorCode =
  | 'bad-key'
  | 'no-credit'
  | 'unknown-model'
  | 'over-budget'
  | 'rate-limited'
  | 'stalled'
  | 'cut-off'
  | 'prompt-too-long'
  | 'refused'
  | 'unavailable';

/** Its message is shown to the asker, so it names the remedy and holds no key, URL or path. */
export class ModelError extends Error {
  readonly code: ModelErrorCode;
  /** What a reply that could not be used still cost. */
  spent?: Omit<Completion, 'text'>;
  /** The server is away or overloaded, so the same call may work in a moment. */
  isTemporary = false;

  constructor(code: ModelErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = 'ModelError';
    this.code = code;
  }
}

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

/** The form of a reply that is one value, a list of values, or null. */
export interface ReplyShape {
  type: 'text' | 'integer' | 'number' | 'boolean' | 'date';
  choices?: string[];
  list?: { min: number; max?: number };
}
