import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, open, readdir, rename, rm, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { check, lock } from 'proper-lockfile';
import { ModelError } from '../model.ts';
import { convertToGguf } from './gguf/convert.ts';
import { downloadFromHub, downloadWeights, NotServedError } from './hub.ts';
import { localPath } from './local-path.ts';
import { type Progress, startProgressBar } from './progress-bar.ts';

/** The model to use when ASKROWS_MODEL names none: as a ready file, or else as weights that are converted here. */
export const DEFAULT_SOURCES = ['ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf', 'HuggingFaceTB/SmolLM3-3B'];

/** No segment starts with a dot, so a source cannot lead out of the cache folder. */
const HUB_SOURCE = /^(\w[\w.-]*\/\w[\w.-]*)(?:\/((?:\w[\w.-]*\/)*\w[\w.-]*\.gguf))?$/;

export interface ModelLocation {
  /** A hub repository, `<repository>/<file>.gguf`, a GGUF file or a folder of weights. If unset, a default is used. */
  source?: string;
  cacheDir: string;
  hubUrl: string;
}

/** Returns a model's name and the path of its GGUF file, which is downloaded or converted at its first use. */
export async function obtainModelFile(location: ModelLocation, progress: Progress) {
  const { source, cacheDir } = location;
  if (!source) return obtainDefault(location, progress);
  const path = localPath(source);
  if (!existsSync(path)) return obtainFromHub(source, location, progress);
  const isFolder = (await stat(path)).isDirectory();
  return { name: basename(path), path: isFolder ? await convertFolder(path, cacheDir, progress) : path };
}

async function obtainDefault(location: ModelLocation, progress: Progress) {
  const onDisk = DEFAULT_SOURCES.find((source) => existsSync(cachePath(source, location.cacheDir)));
  for (const source of onDisk ? [onDisk] : DEFAULT_SOURCES) {
    try {
      return await obtainFromHub(source, location, progress);
    } catch (error) {
      if (!(error instanceof NotServedError)) throw error;
      progress(`The model hub does not serve ${source}.`);
    }
  }
  throw new ModelError(
    'unknown-model',
    'The model hub does not serve the default model. Check HF_ENDPOINT, or set ASKROWS_MODEL=local:<file>.gguf.',
  );
}

async function obtainFromHub(source: string, location: ModelLocation, progress: Progress) {
  const [, repository, file] = HUB_SOURCE.exec(source) ?? [];
  if (!repository || repository.endsWith('.gguf')) {
    throw new ModelError(
      'unknown-model',
      'ASKROWS_MODEL names no file or folder that exists, and no hub repository. After "local:", give ' +
        '<owner>/<repository>, <owner>/<repository>/<file>.gguf, a GGUF file or a folder of weights.',
    );
  }
  const path = cachePath(source, location.cacheDir);
  const hub = { hubUrl: location.hubUrl, repository };
  await buildOnce(path, progress, async (target, workFolder) => {
    progress(`Fetching ${source} into ${location.cacheDir}. This happens once.`);
    if (file) return downloadFromHub(hub, file, target, progress);
    await downloadWeights(hub, workFolder, progress);
    await convertToGguf(workFolder, target, startProgressBar('Converting', progress));
  });
  return { name: source, path };
}

function cachePath(source: string, cacheDir: string): string {
  return source.endsWith('.gguf') ? join(cacheDir, source) : join(cacheDir, source, 'converted-q4_0.gguf');
}

/** A folder mostly holds tuned weights, and rounding them to 4 bits would lose much of what tuning changed. */
const FOLDER_BITS = 8;

/** The converted file's name holds a hash of the folder's state, so that training into it again gives a new file. */
async function convertFolder(folder: string, cacheDir: string, progress: Progress): Promise<string> {
  const hash = createHash('sha256').update(`${FOLDER_BITS} ${folder}`);
  for (const file of (await readdir(folder)).filter((name) => /\.(safetensors|json|jinja)$/.test(name)).sort()) {
    const { size, mtimeMs } = await stat(join(folder, file));
    hash.update(JSON.stringify([file, size, mtimeMs]));
  }
  const path = join(cacheDir, 'folders', `${basename(folder)}-${hash.digest('hex').slice(0, 16)}.gguf`);
  await buildOnce(path, progress, (target) =>
    convertToGguf(folder, target, startProgressBar('Converting', progress), FOLDER_BITS),
  );
  return path;
}

/** A killed process leaves its lock for this long. Building a GGUF header can delay the lock's renewal by seconds. */
const LOCK_OPTIONS = { realpath: false, stale: 20_000 };

/**
 * Makes `target` exist, whole or not at all. `build` works in a folder of its own, which outlives a failure so that
 * downloads can resume, and is deleted on success. Of several processes, one builds and the others wait for it.
 */
async function buildOnce(target: string, progress: Progress, build: (file: string, folder: string) => Promise<void>) {
  if (existsSync(target)) return;
  const workFolder = `${target}.partial`;
  await mkdir(workFolder, { recursive: true });
  if (await check(target, LOCK_OPTIONS)) progress('Waiting for another process that is preparing this model.');
  const release = await lock(target, {
    ...LOCK_OPTIONS,
    retries: { forever: true, retries: 1, minTimeout: 500, maxTimeout: 500 },
    // The build goes on if the lock is not renewed in time, as when a laptop sleeps. The default ends the process.
    onCompromised: () => {},
  });
  try {
    if (!existsSync(target)) {
      const file = join(workFolder, 'model.gguf');
      await build(file, workFolder);
      await flush(file);
      await rename(file, target);
    }
    await rm(workFolder, { recursive: true, force: true });
  } finally {
    await release().catch((error: NodeJS.ErrnoException) => {
      // A lock that was compromised has already been given up.
      if (error.code !== 'ERELEASED') throw error;
    });
  }
}

/** Without this, a power cut could leave the final name on a file whose data never reached the disk. */
async function flush(path: string): Promise<void> {
  const file = await open(path, 'r+');
  await file.sync().finally(() => file.close());
}
