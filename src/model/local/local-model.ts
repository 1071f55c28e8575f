import { addAbortListener } from 'node:events';
import PQueue from 'p-queue';
import { type Completion, type CompletionRequest, type Model, ModelError } from '../model.ts';
import type { LlamaSession } from './llama-session.ts';
import { type ModelFile, type ModelLocation, obtainModelFile } from './obtain-model-file.ts';

/** Room for a long query and the steps before it, while a model that loops wastes about a minute at most. */
const DEFAULT_REPLY_TOKENS = 512;

export interface LocalSettings extends ModelLocation {
  maxReplyTokens?: number;
}

export async function openLocalModel(settings: LocalSettings, progress: (line: string) => void): Promise<Model> {
  const file = await obtainModelFile(settings, progress);
  progress(`Using the local model ${file.name}.`);
  return new LocalModel(file, settings.maxReplyTokens ?? DEFAULT_REPLY_TOKENS);
}

class LocalModel implements Model {
  readonly name: string;
  readonly #path: string;
  readonly #maxReplyTokens: number;
  readonly #queue = new PQueue({ concurrency: 1 });
  readonly #closing = new AbortController();
  #session: LlamaSession | undefined;

  constructor(file: ModelFile, maxReplyTokens: number) {
    this.name = file.name;
    this.#path = file.path;
    this.#maxReplyTokens = maxReplyTokens;
  }

  complete(request: CompletionRequest): Promise<Completion> {
    const signal = AbortSignal.any([this.#closing.signal, ...(request.signal ? [request.signal] : [])]);
    // The queue is not given the signal: it would start the next request while llama.cpp was still busy with this one.
    return new Promise((resolve, reject) => {
      const listener = addAbortListener(signal, () => reject(signal.reason));
      this.#queue
        .add(() => this.#generate({ ...request, signal }))
        .then(resolve, reject)
        .finally(() => listener[Symbol.dispose]());
    });
  }

  async close(): Promise<void> {
    this.#closing.abort(new ModelError('unavailable', 'The local model was shut down. Ask again.'));
    await this.#queue.onIdle();
    await this.#session?.close();
  }

  async #generate(request: CompletionRequest): Promise<Completion> {
    request.signal?.throwIfAborted();
    try {
      this.#session ??= await (await import('./llama-session.ts')).LlamaSession.load(this.#path);
      return await this.#session.generate(request, this.#maxReplyTokens);
    } catch (cause) {
      if (cause instanceof ModelError) throw cause;
      throw new ModelError(
        'unavailable',
        'The local model could not be run. Check that ASKROWS_MODEL names a whole GGUF file, that there is memory ' +
          'for it, and that node-llama-cpp has a prebuilt binary for this system.',
        { cause },
      );
    }
  }
}
