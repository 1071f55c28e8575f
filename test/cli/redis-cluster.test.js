import { expect, onTestFinished, test } from 'vitest';
import { hasRedis, startRedis } from '../support/redis-server.js';
import { scratchDir } from '../support/scratch.js';
import { prepareBot } from '../support/slack/bot.js';

test.skipIf(!hasRedis())('Redis in cluster mode is refused at the start, and by doctor', async () => {
  const redis = await startRedis({ isCluster: true, folder: scratchDir() });
  onTestFinished(redis.stop);
  await redis.command('CLUSTER', 'ADDSLOTSRANGE', 0, 16_383);
  const bot = await prepareBot({ env: { REDIS_URL: redis.url } });
  onTestFinished(bot.close);
  bot.script('ok');
  const refusal = expect.stringMatching(/is in cluster mode.*REDIS_URL/);
  expect(await bot.cli(['doctor'])).toMatchObject({ code: 1, stdout: refusal });
  expect(await bot.cli(['start'])).toMatchObject({ code: 1, stderr: refusal });
});
