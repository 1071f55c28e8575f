import type { ReplyShape } from './reply-shape.ts';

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
