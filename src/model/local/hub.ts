import { hash } from 'node:crypto';
import { createWriteStream, existsSync, statSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pRetry from 'p-retry';
import { networkFault } from '../../network/connection-fault.ts';
import { ModelError } from '../model.ts';
import {
  DESCRIPTION_FILES,
  listWeightFiles,
  readModelDescription,
  SHARD_INDEX_FILE,
  TEMPLATE_FILE,
} from './gguf/weights-folder.ts';
import { type Progress, startProgressBar } from './progress-bar.ts';

/** Hugging Face answers 401 for a repository that does not exist, and mirrors answer 403 for one they don't carry. */
const NOT_SERVED_STATUSES = [401, 403, 404];

interface HubRepository {
  hubUrl: string;
  repository: string;
}

class HttpStatusError extends Error {
  readonly status: number;

  constructor(status: number) {
    super(`HTTP ${status}`);
    this.status = status;
  }
}

export class NotServedError extends ModelError {
  constructor(repository: string, file: string) {
    super(
      'unknown-model',
      `The model hub does not serve ${file} from ${repository}. Check ASKROWS_MODEL and HF_ENDPOINT. ` +
        'A repository of GGUF files needs the name of one: local:<repository>/<file>.gguf.',
    );
  }
}

/** Fetches the small files first, so that a model we cannot convert is refused before its gigabytes arrive. */
export async function downloadWeights(source: HubRepository, folder: string, progress: Progress): Promise<void> {
  for (const file of DESCRIPTION_FILES) await downloadFromHub(source, file, join(folder, file));
  // A repository need not have these two.
  for (const file of [TEMPLATE_FILE, SHARD_INDEX_FILE]) {
    await downloadFromHub(source, file, join(folder, file)).catch((error: unknown) => {
      if (!(error instanceof NotServedError)) throw error;
    });
  }
  await readModelDescription(folder);
  for (const file of await listWeightFiles(folder)) await downloadFromHub(source, file, join(folder, file), progress);
}

/**
 * Gives the file its name only once it is whole, and resumes one that was interrupted.
 * ipull 4.0 would do this, but each of its failures, even a 404, also ends the process with an unhandled rejection.
 */
export async function downloadFromHub(source: HubRepository, file: string, target: string, progress?: Progress) {
  if (existsSync(target)) return;
  const { hubUrl, repository } = source;
  const url = `${hubUrl.replace(/\/+$/, '')}/${repository}/resolve/main/${file}`;
  let show: ((fraction: number) => void) | undefined;
  const onProgress = (doneBytes: number, totalBytes: number) => {
    show ??= progress && startProgressBar(`Downloading ${Math.ceil(totalBytes / 1e6)} MB`, progress);
    show?.(doneBytes / totalBytes);
  };
  try {
    await pRetry(() => attempt(url, target, onProgress), {
      retries: 3,
      minTimeout: 250,
      shouldRetry: ({ error }) => !(error instanceof HttpStatusError) || error.status === 429 || error.status >= 500,
    });
  } catch (cause) {
    if (cause instanceof HttpStatusError && NOT_SERVED_STATUSES.includes(cause.status)) {
      throw new NotServedError(repository, file);
    }
    const fault = networkFault(cause, { setting: 'HF_ENDPOINT' });
    const advice = fault
      ? `The hub ${fault.message}.`
      : 'Check the connection, HF_ENDPOINT and free disk space, then try again.';
    throw new ModelError('unavailable', `Downloading ${repository} failed. ${advice}`, { cause });
  }
}

async function attempt(url: string, target: string, onProgress: (doneBytes: number, totalBytes: number) => void) {
  let response = await get(url);
  const totalBytes = Number(response.headers.get('content-length'));
  // The partial file is named for the version, so that a download never resumes into a file that has since changed.
  const version = hash('sha256', `${response.headers.get('etag')} ${totalBytes}`);
  const partial = `${target}.${version.slice(0, 8)}.part`;
  const keptBytes = statSync(partial, { throwIfNoEntry: false })?.size ?? 0;
  if (keptBytes > 0 && keptBytes < totalBytes) {
    await response.body?.cancel();
    response = await get(url, { range: `bytes=${keptBytes}-` });
  }
  const isResumed = response.status === 206;
  let doneBytes = isResumed ? keptBytes : 0;
  async function* countedChunks() {
    for await (const chunk of response.body ?? []) {
      doneBytes += chunk.length;
      if (totalBytes) onProgress(doneBytes, totalBytes);
      yield chunk;
    }
  }
  await pipeline(countedChunks, createWriteStream(partial, { flags: isResumed ? 'a' : 'w' }));
  if (doneBytes < totalBytes) throw new Error('The download ended early');
  await rename(partial, target);
}

async function get(url: string, headers?: Record<string, string>): Promise<Response> {
  // Lengths and ranges count the file's own bytes only when it is sent uncompressed.
  const response = await fetch(url, { headers: { 'accept-encoding': 'identity', ...headers } });
  if (response.ok) return response;
  await response.body?.cancel();
  throw new HttpStatusError(response.status);
}
