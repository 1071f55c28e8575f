import { once } from 'node:events';
import { flushCompileCache } from 'node:module';
import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import { loggableError } from '../../core/errors.ts';
import { QueryError } from '../../sql/query-error.ts';

/** A child sends `ready` once, then one reply for each request. */
export type ChildMessage =
  | { kind: 'ready' }
  | { kind: 'value'; value: unknown }
  | ({ kind: 'error' } & Pick<QueryError, 'code' | 'message' | 'withoutValues' | 'isTemporary'>)
  | { kind: 'unexpected'; name: string; frames?: string[] };

/** The child's side of a `ProcessPool`: answers its requests, one at a time, under a memory watchdog. */
export async function serve<Request>(handle: (request: Request) => unknown): Promise<void> {
  const watchdog = new Worker(siblingModule('watchdog', import.meta.url), { argv: process.argv.slice(2) });
  await once(watchdog, 'online');
  watchdog.unref();

  // Ctrl-C and service managers signal the whole process group, and the parent wants to finish its questions first.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});

  const send = (message: ChildMessage) => process.send?.(message);
  process.on('message', async (request: Request) => {
    try {
      send({ kind: 'value', value: await handle(request) });
    } catch (error) {
      send(errorMessage(error));
    }
  });
  send({ kind: 'ready' });
  // Node writes its compile cache at exit, but this process ends by being killed.
  flushCompileCache();
}

function errorMessage(error: unknown): ChildMessage {
  if (error instanceof QueryError) {
    const { code, message, withoutValues, isTemporary } = error;
    return { kind: 'error', code, message, withoutValues, isTemporary };
  }
  // The message is left out, since it may quote a stored value.
  const { name, frames } = loggableError(error);
  return { kind: 'unexpected', name, frames };
}

/** The module next to `from`: a `.ts` file when run from source, and a `.js` file once built. */
export function siblingModule(name: string, from: string): URL {
  return new URL(`${name}${extname(from)}`, from);
}
