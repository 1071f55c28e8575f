import type { Logger } from 'pino';
import type { DueQuestion } from '../store/questions.ts';
import { createInProcessQueue } from './in-process-queue.ts';

/**
 * Tells workers which questions to look at. It may lose a job or run one twice: the sweep makes up for the first,
 * and the lease in the store for the second.
 */
export interface JobQueue {
  /** Skips a job that is already waiting or running. Rejects, rather than waits, when the queue cannot be reached. */
  add(jobs: DueQuestion[]): Promise<void>;
  /** Starts handing out jobs. Call it once. A job whose handler rejects is dropped. */
  consume(handle: (questionId: string) => Promise<void>, options: { concurrency: number }): void;
  isReachable(): boolean;
  /** Stops handing out jobs, without waiting for those in hand. */
  pause(): Promise<void>;
  close(): Promise<void>;
}

/** BullMQ when there is a Redis URL, and otherwise a queue in this process. */
export async function openJobQueue({ redisUrl, logger }: { redisUrl?: string; logger: Logger }): Promise<JobQueue> {
  if (!redisUrl) return createInProcessQueue();
  const { openRedisQueue } = await import('./redis-queue.ts');
  return openRedisQueue(redisUrl, logger);
}
