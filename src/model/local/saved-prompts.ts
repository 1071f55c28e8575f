import { hash, randomUUID } from 'node:crypto';
import { mkdir, readdir, rename, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import type { LlamaContextSequence } from 'node-llama-cpp';

export interface SavedPromptSettings {
  folder: string;
  /** A file holds its prompt's sample values, so it is kept no longer than a result. */
  keepMs: number;
}

/** A prompt of 1,000 tokens takes 75 to 200 MB. */
const MAX_BYTES = 2_000_000_000;

/**
 * A model's work on the start of a prompt, kept in files. Reading a schema takes a CPU up to a minute, and loading that
 * work again takes a fraction of a second. A file that cannot be read or written only costs that time.
 */
export class SavedPrompts {
  readonly #settings: SavedPromptSettings;
  readonly #model: string;

  /** `model` tells the weights and the runtime from any others, whose files would crash it. */
  constructor(settings: SavedPromptSettings, model: string) {
    this.#settings = settings;
    this.#model = model;
  }

  /** Gives the sequence the work that was saved for this system message. False if there is none. */
  async load(system: string, sequence: LlamaContextSequence): Promise<boolean> {
    const path = this.#pathOf(system);
    const saved = await stat(path).catch(() => undefined);
    if (!saved) return false;
    // A load that fails forgets what the sequence held without erasing it, and the next read would then fail too.
    await sequence.clearHistory();
    try {
      await sequence.loadStateFromFile(path, { acceptRisk: true });
    } catch {
      // The file is damaged, or longer than this sequence.
      return false;
    }
    // Its time of access orders the files by use, and its time of change stays that of its data.
    await utimes(path, new Date(), saved.mtime).catch(() => undefined);
    return true;
  }

  async save(system: string, sequence: LlamaContextSequence): Promise<void> {
    const path = this.#pathOf(system);
    const partial = `${path}.${randomUUID()}`;
    try {
      await mkdir(this.#settings.folder, { recursive: true, mode: 0o700 });
      await sequence.saveStateToFile(partial);
      await rename(partial, path);
    } catch (error) {
      process.emitWarning(`The local model's work on a prompt could not be saved: ${error}`);
      await rm(partial, { force: true }).catch(() => undefined);
    }
    await pruneSavedPrompts(this.#settings);
  }

  #pathOf(system: string): string {
    return join(this.#settings.folder, hash('sha256', JSON.stringify([this.#model, system])));
  }
}

/** Deletes the files that are too old, and then the least recently used until the rest are within the limit. */
export async function pruneSavedPrompts({ folder, keepMs }: SavedPromptSettings): Promise<void> {
  // Another process may delete a file at any moment.
  const names = await readdir(folder).catch(() => []);
  const found = await Promise.allSettled(names.map(async (name) => ({ name, stats: await stat(join(folder, name)) })));
  const files = found.flatMap((one) => (one.status === 'fulfilled' ? one.value : []));
  let bytes = 0;
  for (const { name, stats } of files.sort((a, b) => b.stats.atimeMs - a.stats.atimeMs)) {
    const isKept = Date.now() - stats.mtimeMs < keepMs && bytes + stats.size <= MAX_BYTES;
    if (isKept) bytes += stats.size;
    else await rm(join(folder, name), { force: true }).catch(() => undefined);
  }
}
