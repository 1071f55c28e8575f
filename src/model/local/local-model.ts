import { addAbortListener } from 'node:events';
import { statSync } from 'node:fs';
import PQueue from 'p-queue';
import { type CompletionRequest, type Model, ModelError } from '../model.ts';
import type { LlamaSession } from './llama-session.ts';
import { type ModelLocation, obtainModelFile } from './model-file.ts';
import { pruneSavedPrompts, type SavedPromptSettings } from './saved-prompts.ts';

/** This leaves room for a long query and the steps before it, and stops a looping model within about a minute. */
const DEFAULT_REPLY_TOKENS = 512;
const PRUNE_EVERY_MS = 3_600_000;

export interface LocalSettings extends ModelLocation {
  maxReplyTokens?: number;
  /** The default is one thread for each core. On a busy machine fewer are faster, as each waits for the slowest. */
  threads?: number;
  /** Without this, the work on a prompt lasts only as long as the process. */
  savedPrompts?: SavedPromptSettings;
}

/** Opens a GGUF model that runs in this process. llama.cpp is loaded at the first request. */
export async function openLocalModel(settings: LocalSettings, progress: (line: string) => void): Promise<Model> {
  const { name, path } = await obtainModelFile(settings, progress);
  progress(`Using the local model ${name}.`);
  const { threads, savedPrompts } = settings;
  const prune = async () => savedPrompts && pruneSavedPrompts(savedPrompts);
  await prune();
  const pruning = setInterval(prune, PRUNE_EVERY_MS).unref();
  const identity = `${path} ${statSync(path).mtimeMs}`;
  const queue = new PQueue({ concurrency: 1 });
  const closing = new AbortController();
  let session: LlamaSession | undefined;

  async function generate(request: CompletionRequest) {
    request.signal?.throwIfAborted();
    try {
      const { LlamaSession } = await import('./llama-session.ts');
      session ??= await LlamaSession.load(path, { identity, threads, savedPrompts });
      return await session.generate(request, settings.maxReplyTokens ?? DEFAULT_REPLY_TOKENS);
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

  return {
    name,
    identity,
    complete(request) {
      const signal = AbortSignal.any([closing.signal, ...(request.signal ? [request.signal] : [])]);
      // The queue is not given the signal, or it would start the next request while llama.cpp is busy with this one.
      return new Promise((resolve, reject) => {
        const listener = addAbortListener(signal, () => reject(signal.reason));
        const reply = queue.add(() => generate({ ...request, signal }));
        reply.then(resolve, reject).finally(() => listener[Symbol.dispose]());
      });
    },
    async close() {
      clearInterval(pruning);
      closing.abort(new ModelError('unavailable', 'The local model was shut down. Ask again.'));
      await queue.onIdle();
      await session?.close();
    },
  };
}
