import { addAbortListener } from 'node:events';
import { statSync } from 'node:fs';
import PQueue from 'p-queue';
import { type Completion, type CompletionRequest, type Model, ModelError } from '../model.ts';
import type { LlamaSession } from './llama-session.ts';
import { type ModelFile, type ModelLocation, obtainModelFile } from './model-file.ts';

/** This leaves room for a long query and the steps before it, and stops a looping model within about a minute. */
const DEFAULT_REPLY_TOKENS = 512;

export interface LocalSettings extends ModelLocation {
  maxReplyTokens?: number;
  /** The default is one thread for each core. On a busy machine fewer are faster, as each waits for the slowest. */
  threads?: number;
}

export async function openLocalModel(settings: LocalSettings, progress: (line: string) => void): Promise<Model> {
  const file = await obtainModelFile(settings, progress);
  progress(`Using the local model ${file.name}.`);
  return new LocalModel(file, settings);
}

/** A GGUF model that runs in this process. llama.cpp is loaded at the first request. */
class LocalModel implements Model {
  readonly name: string;
  readonly identity: string;
  readonly #path: string;
  readonly #settings: LocalSettings;
  readonly #queue = new PQueue({ concurrency: 1 });
  readonly #closing = new AbortController();
  #session: LlamaSession | undefined;

  constructor(file: ModelFile, settings: LocalSettings) {
    this.name = file.name;
    this.identity = `${file.path} ${statSync(file.path).mtimeMs}`;
    this.#path = file.path;
    this.#settings = settings;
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
      const { LlamaSession } = await import('./llama-session.ts');
      this.#session ??= await LlamaSession.load(this.#path, this.#settings.threads);
      return await this.#session.generate(request, this.#settings.maxReplyTokens ?? DEFAULT_REPLY_TOKENS);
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
