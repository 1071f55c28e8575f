import { once } from 'node:events';
import { flushCompileCache } from 'node:module';
import { Worker } from 'node:worker_threads';
import { QueryError } from '../../sql/query-error.ts';
import type { ChildMessage } from './protocol.ts';
import { siblingModule } from './sibling-module.ts';

/** The child's side of a `ProcessPool`: answers its requests, one at a time, under a memory watchdog. */
export async function serve<Request>(handle: (request: Request) => unknown): Promise<void> {
  const [memoryBytes, parentPid] = process.argv.slice(2).map(Number);
  const watchdog = new Worker(siblingModule('watchdog', import.meta.url), { workerData: { memoryBytes, parentPid } });
  await once(watchdog, 'online');
  watchdog.unref();

  // Ctrl-C and service managers signal the whole process group, and the parent wants to finish its questions first.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});

  const send = (message: ChildMessage) => process.send?.(message);
  process.on('message', async (request) => {
    try {
      send({ kind: 'value', value: await handle(request as Request) });
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      const { code, message, withoutValues, isTemporary } = error;
      send({ kind: 'error', code, message, withoutValues, isTemporary });
    }
  });
  send({ kind: 'ready' });
  // Node would write it at the exit, but this process is killed.
  flushCompileCache();
}
