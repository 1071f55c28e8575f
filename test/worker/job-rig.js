import { randomUUID } from 'node:crypto';
import pino from 'pino';
import { onTestFinished, vi } from 'vitest';
import { asMember } from '../../src/app/access.ts';
import { submitQuestion } from '../../src/app/ask.ts';
import { wholeDatabase } from '../../src/database/grant.ts';
import { openJobQueue } from '../../src/worker/job-queue.ts';
import { startAnswering } from '../../src/worker/worker.ts';
import { openForTest, temporaryFolder } from '../store/homes.js';
import { outcomeOf, resultOf } from '../support/outcomes.js';
import { hasRedis, startRedis } from '../support/redis-server.js';

export const redisMissing = !hasRedis();

export const queueKinds = [
  { name: 'the in-process queue', skip: false, create: async () => undefined },
  { name: 'BullMQ', skip: redisMissing, create: async () => (await redisForTest()).url },
];

export const answered = outcomeOf('answered', { sql: 'SELECT 5', result: resultOf(['5'], 'number') });

export const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

export async function redisForTest(options) {
  const redis = await startRedis(options);
  onTestFinished(redis.stop);
  return redis;
}

export async function queueForTest(redisUrl, logger = pino({ enabled: false }), installation = 'test') {
  const queue = await openJobQueue({ redisUrl, installation, logger });
  onTestFinished(() => queue.close());
  return queue;
}

/** A real store and queue, with a record of what the asker would have seen. */
export async function createRig(redisUrl) {
  const dataDir = temporaryFolder();
  const store = await openForTest({ dataDir });
  const seen = { placeholders: [], requests: [], deliveries: [], logs: [] };
  const logger = pino({}, { write: (line) => seen.logs.push(line) });
  const queue = await queueForTest(redisUrl, logger);

  const delivery = {
    admit: async () => ({ grant: wholeDatabase({ name: 'shop' }), binding: { channelId: 'C1' } }),
    postPlaceholder: async ({ id }) => ({ ts: `${seen.placeholders.push(id)}.0` }),
    deliver: async ({ placeholderTs }, outcome) => void seen.deliveries.push({ placeholderTs, outcome }),
  };

  function start({ answer = async () => answered, delivery: changes, ...options } = {}) {
    const jobs = startAnswering({
      store,
      queue,
      logger,
      delivery: { ...delivery, ...changes },
      answer(request) {
        seen.requests.push({ ...request, database: request.grant.database });
        return answer(request);
      },
      showIfAllowed: (_question, outcome, show) => show(outcome).then(() => true),
      concurrency: 4,
      sweepMs: 20,
      backoffMs: 1,
      ...options,
    });
    onTestFinished(() => jobs.stop({ graceMs: 0 }));
    return jobs;
  }

  async function ask(more) {
    const question = { key: randomUUID(), channelId: 'C1', userId: 'U1', text: 'how many', ...more };
    return (await submitQuestion({ store, queue, logger }, asMember(question.userId), question)).id;
  }

  const until = (id, state) =>
    eventually(async () => {
      const question = await store.questions.find(id);
      if (question.state !== state) throw new Error(`The question is ${question.state}, not ${state}`);
      return question;
    });

  return { dataDir, store, seen, delivery, start, ask, until };
}
