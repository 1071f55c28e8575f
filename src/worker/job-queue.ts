import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { type JobQueue, jobId } from '../app/ask.ts';
import { loggableError } from '../core/errors.ts';

interface QueueOptions {
  redisUrl?: string;
  /** Differs between installations, so that those on one Redis do not take each other's jobs. */
  installation: string;
  logger: Logger;
}

/** BullMQ when there is a Redis URL, and otherwise a queue in this process. */
export async function openJobQueue({ redisUrl, installation, logger }: QueueOptions): Promise<JobQueue> {
  if (!redisUrl) return createInProcessQueue(logger);
  const { openRedisQueue } = await import('./redis-queue.ts');
  return withFallback(await openRedisQueue(redisUrl, installation, logger), createInProcessQueue(logger), logger);
}

/** Jobs that `main` does not take go to `fallback`, so that a worker goes on with what its own sweep finds. */
function withFallback(main: JobQueue, fallback: JobQueue, logger: Logger): JobQueue {
  let isFailing = false;
  return {
    async add(jobs) {
      try {
        await main.add(jobs);
        isFailing = false;
      } catch (error) {
        if (!isFailing) {
          logger.warn({ error: loggableError(error) }, 'Redis takes no jobs, so workers go on without it');
        }
        isFailing = true;
        await fallback.add(jobs);
      }
    },
    consume(handle, options) {
      // Around the start and the end of an outage, both queues hand out jobs.
      const limiter = new PQueue(options);
      for (const queue of [main, fallback]) queue.consume((id) => limiter.add(() => handle(id)), options);
    },
    isReachable: main.isReachable,
    pause: async () => void (await Promise.all([main.pause(), fallback.pause()])),
    close: async () => void (await Promise.all([main.close(), fallback.close()])),
  };
}

function createInProcessQueue(logger: Logger): JobQueue {
  const limiter = new PQueue();
  const held = new Set<string>();
  let handler: ((questionId: string) => Promise<void>) | undefined;

  async function pause() {
    handler = undefined;
    limiter.clear();
  }

  return {
    async add(jobs) {
      const handle = handler;
      // In a process that answers nothing, jobs would only pile up. A worker's sweep finds them in the store.
      if (!handle) return;
      for (const job of jobs) {
        const id = jobId(job);
        if (held.has(id)) continue;
        held.add(id);
        limiter
          .add(() => handle(job.id))
          .catch((error) => logger.error({ questionId: job.id, error: loggableError(error) }, 'A job failed'))
          .finally(() => held.delete(id));
      }
    },
    consume(handle, { concurrency }) {
      limiter.concurrency = concurrency;
      handler = handle;
    },
    isReachable: () => true,
    pause,
    close: pause,
  };
}
