import { Queue, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { UserError } from '../user-error.ts';
import { jobId } from './job-id.ts';
import type { JobQueue } from './job-queue.ts';
import { loggableError } from './loggable-error.ts';

const QUEUE_NAME = 'askrows-questions';
const TIMEOUT_MS = 3000;
const RECONNECT_MS = 500;

export async function openRedisQueue(url: string, logger: Logger): Promise<JobQueue> {
  const producer = await connectToRedis(url);
  // An outage raises an error on every connection at every reconnect, so only its start and end are logged.
  let healthy = true;
  const report = (error: Error) => {
    if (healthy)
      logger.warn({ error: loggableError(error) }, 'Redis failed; questions wait in the store until it is back');
    healthy = false;
  };
  producer.on('error', report).on('ready', () => {
    healthy = true;
    logger.info('Redis is back');
  });

  const queue = new Queue<{ questionId: string }>(QUEUE_NAME, {
    connection: producer,
    // A job that is kept keeps its id, and would block the sweep from adding it again.
    defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
  }).on('error', report);
  try {
    await queue.waitUntilReady();
  } catch (error) {
    producer.disconnect();
    throw unusable(url, error);
  }

  let worker: Worker<{ questionId: string }> | undefined;
  let consumer: Redis | undefined;
  return {
    async add(jobs) {
      await queue.addBulk(
        jobs.map((job) => ({ name: 'question', data: { questionId: job.id }, opts: { jobId: jobId(job) } })),
      );
    },
    consume(handle, { concurrency }) {
      consumer = new Redis(url, { maxRetriesPerRequest: null, retryStrategy: () => RECONNECT_MS }).on('error', report);
      worker = new Worker<{ questionId: string }>(QUEUE_NAME, (job) => handle(job.data.questionId), {
        connection: consumer,
        concurrency,
        runRetryDelay: RECONNECT_MS,
      }).on('error', report);
    },
    isReachable: () => producer.status === 'ready',
    async pause() {
      await worker?.pause(true);
    },
    async close() {
      // Forced, as a polite close waits on Redis without a deadline, and the store knows what is unfinished.
      await worker?.close(true);
      await queue.close();
      consumer?.disconnect();
      producer.disconnect();
    },
  };
}

export async function connectToRedis(url: string): Promise<Redis> {
  if (!/^rediss?:\/\//.test(url) || !URL.canParse(url)) {
    throw new UserError('REDIS_URL must look like redis://user:password@host:6379, with the password percent-encoded.');
  }
  const redis = new Redis(url, {
    lazyConnect: true,
    enableOfflineQueue: false,
    maxRetriesPerRequest: 0,
    connectTimeout: TIMEOUT_MS,
    commandTimeout: TIMEOUT_MS,
    retryStrategy: () => RECONNECT_MS,
  });
  // connect() rejects with "Connection is closed" whatever went wrong; the reason comes as an event.
  let reason: Error | undefined;
  redis.on('error', (error) => {
    reason ??= error;
  });
  try {
    await redis.connect();
    return redis;
  } catch (error) {
    redis.disconnect();
    throw unusable(url, reason ?? error);
  }
}

// The cause is left off: an ioredis error carries its command's arguments, the password among them.
function unusable(url: string, error: unknown): UserError {
  const { message, code } = loggableError(error);
  return new UserError(
    `Cannot use Redis at ${new URL(url).host} (${message || code}). ` +
      'Start it or correct REDIS_URL, or unset REDIS_URL to queue questions in this process.',
  );
}
