import { createHash } from 'node:crypto';
import { createWriteStream, statSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import pRetry from 'p-retry';

export class HttpStatusError extends Error {
  readonly status: number;

  constructor(status: number) {
    super(`HTTP ${status}`);
    this.status = status;
  }
}

type OnProgress = (doneBytes: number, totalBytes: number) => void;

/**
 * Gives the file its name only once it is whole, and resumes one that was interrupted.
 * ipull 4.0 would do this, but each of its failures, even a 404, also ends the process with an unhandled rejection.
 */
export async function downloadFile(url: string, target: string, onProgress?: OnProgress): Promise<void> {
  await pRetry(() => attempt(url, target, onProgress), {
    retries: 3,
    minTimeout: 250,
    shouldRetry: ({ error }) => !(error instanceof HttpStatusError) || error.status === 429 || error.status >= 500,
  });
}

async function attempt(url: string, target: string, onProgress?: OnProgress): Promise<void> {
  let response = await get(url);
  const totalBytes = Number(response.headers.get('content-length'));
  // Named for the version, so that a file which changed on the server is not joined to the start of the old one.
  const version = createHash('sha256').update(`${response.headers.get('etag')} ${totalBytes}`);
  const partial = `${target}.${version.digest('hex').slice(0, 8)}.part`;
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
      if (totalBytes) onProgress?.(doneBytes, totalBytes);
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
