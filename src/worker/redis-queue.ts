import { hash } from 'node:crypto';
import { isIP } from 'node:net';
import { Queue, Worker } from 'bullmq';
import { Redis, type RedisOptions } from 'ioredis';
import type { Logger } from 'pino';
import { type JobQueue, jobId } from '../app/ask.ts';
import { loggableError, UserError } from '../core/errors.ts';
import { networkFault, PASSWORD_ADVICE } from '../network/connection-fault.ts';
import { parseServerUrl, type ServerUrl } from '../network/server-url.ts';
import { readTlsRequest, tlsOptions } from '../network/tls-options.ts';

const QUEUE_NAME = 'questions';
const TIMEOUT_MS = 3000;
const RECONNECT_MS = 500;
const DEFAULT_PORT = 6379;
/** The worker's connection has no time limits, as it must wait for jobs, and for a server that is away. */
const CONSUMER = {
  lazyConnect: false,
  enableOfflineQueue: true,
  maxRetriesPerRequest: null,
  commandTimeout: undefined,
};

export async function openRedisQueue(url: string, installation: string, logger: Logger): Promise<JobQueue> {
  // The braces put all keys in one hash slot, for services that spread keys over shards behind a single address.
  const prefix = `{askrows-${hash('sha256', installation).slice(0, 12)}}`;
  const producer = await connectToRedis(url);
  // An outage raises an error on every connection at every reconnect, so only its start and end are logged.
  let healthy = true;
  const report = (error: Error) => {
    if (healthy) logger.warn({ error: loggableError(error) }, 'Redis failed');
    healthy = false;
  };
  producer.on('error', report).on('ready', () => {
    healthy = true;
    logger.info('Redis is back');
  });

  const queue = new Queue<{ questionId: string }>(QUEUE_NAME, {
    connection: producer,
    prefix,
    // A job that is kept keeps its id, and would block the sweep from adding it again.
    defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
  }).on('error', report);
  await queue.waitUntilReady().catch((error) => {
    producer.disconnect();
    throw unusable(url, error);
  });

  let worker: Worker<{ questionId: string }> | undefined;
  let consumer: Redis | undefined;
  return {
    async add(jobs) {
      await queue.addBulk(
        jobs.map((job) => ({ name: 'question', data: { questionId: job.id }, opts: { jobId: jobId(job) } })),
      );
    },
    consume(handle, { concurrency }) {
      consumer = producer.duplicate(CONSUMER).on('error', report);
      worker = new Worker<{ questionId: string }>(QUEUE_NAME, (job) => handle(job.data.questionId), {
        connection: consumer,
        prefix,
        concurrency,
        runRetryDelay: RECONNECT_MS,
      }).on('error', report);
      worker.on('failed', (job, error) => {
        logger.error({ questionId: job?.data.questionId, error: loggableError(error) }, 'A job failed');
      });
    },
    isReachable: () => producer.status === 'ready',
    pause: async () => worker?.pause(true),
    async close() {
      // The close is forced, as a graceful one waits for Redis without a deadline. The store knows what is unfinished.
      await worker?.close(true);
      await queue.close();
      consumer?.disconnect();
      producer.disconnect();
    },
  };
}

/** Rejects with a `UserError` if the server cannot hold the queue. */
export async function connectToRedis(url: string): Promise<Redis> {
  const redis = new Redis({
    ...serverOptions(url),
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
    if (!/^cluster_enabled:1/m.test(await redis.info())) return redis;
    throw new UserError(
      `Redis at ${addressOf(url)} is in cluster mode, which askrows does not support. Set REDIS_URL to a server ` +
        'with cluster mode off, or unset it: any number of workers can share the store without Redis.',
    );
  } catch (error) {
    redis.disconnect();
    throw error instanceof UserError ? error : unusable(url, reason ?? error);
  }
}

function readUrl(text: string): ServerUrl {
  const url = parseServerUrl(text);
  if (url && /^(redis|valkey)s?$/.test(url.scheme) && /^\d*$/.test(url.database)) return url;
  throw new UserError('REDIS_URL must look like redis://user:password@host:6379/0, or start with rediss:// for TLS.');
}

function serverOptions(text: string) {
  const { scheme, user, password, host, port = DEFAULT_PORT, database, options } = readUrl(text);
  const server = {
    host: host || 'localhost',
    port,
    username: user,
    password,
    db: Number(database || options.get('db')) || 0,
    family: Number(options.get('family')) || 0,
  } satisfies RedisOptions;
  try {
    const { mode = 'disable', files } = readTlsRequest(options);
    if (mode === 'disable' && !/^(rediss|valkeys)$/.test(scheme)) return server;
    // Hosted services choose the certificate, or the customer, by the server's name, which ioredis does not send.
    const servername = isIP(host) ? undefined : host;
    return { ...server, tls: { ...tlsOptions(mode === 'disable' ? 'verify-full' : mode, files), servername } };
  } catch (error) {
    throw unusable(text, error);
  }
}

function addressOf(url: string): string {
  const { host, port = DEFAULT_PORT } = readUrl(url);
  return `${host}:${port}`;
}

// The cause is left off: an ioredis error carries its command's arguments, the password among them.
function unusable(url: string, error: unknown): UserError {
  const { message, code } = loggableError(error);
  const fault = networkFault(error, { authorityOption: 'ssl_ca_certs' });
  const advice = /WRONGPASS|NOAUTH/.test(message) ? PASSWORD_ADVICE : 'A server with TLS needs rediss://';
  return new UserError(
    `Cannot use Redis at ${addressOf(url)}${fault ? `. It ${fault.message}` : ` (${message || code}). ${advice}`}. ` +
      'Correct REDIS_URL, or unset it to queue questions in this process.',
  );
}
