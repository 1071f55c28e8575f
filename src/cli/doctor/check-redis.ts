import { connectToRedis } from '../../worker/redis-queue.ts';
import type { Settings } from '../settings.ts';
import { type Finding, ok, warning } from './finding.ts';

export async function* checkRedis({ REDIS_URL: url }: Settings): AsyncGenerator<Finding> {
  if (!url) return yield ok('REDIS_URL is not set, so questions are queued in the process.');
  const redis = await connectToRedis(url);
  try {
    const info = await redis.info();
    const field = (name: string) => new RegExp(`^${name}:(\\S+)`, 'm').exec(info)?.[1];
    yield ok(`Redis ${field('redis_version')} answers.`);
    const policy = field('maxmemory_policy') ?? 'noeviction';
    if (policy !== 'noeviction') yield warning(`Its maxmemory-policy is ${policy}. BullMQ needs noeviction.`);
  } finally {
    redis.disconnect();
  }
}
