// A worker process that is killed in the middle of the step named by its first argument.

import pino from 'pino';
import { wholeDatabase } from '../../src/database/grant.ts';
import { openStore } from '../../src/store/store.ts';
import { openJobQueue } from '../../src/worker/job-queue.ts';
import { startAnswering } from '../../src/worker/worker.ts';
import { outcomeOf } from '../support/outcomes.js';

const [fatalStep, dataDir, redisUrl] = process.argv.slice(2);
const step = (name, result) => async () => (name === fatalStep ? process.kill(process.pid, 'SIGKILL') : result);
const logger = pino({ enabled: false });

startAnswering({
  store: await openStore({ dataDir }),
  queue: await openJobQueue({ redisUrl, installation: 'test', logger }),
  logger,
  showIfAllowed: (_question, outcome, show) => show(outcome).then(() => true),
  concurrency: 1,
  leaseMs: 300,
  sweepMs: 20,
  answer: step('answer', outcomeOf('declined', { message: 'From the first worker' })),
  delivery: {
    admit: step('admit', { grant: wholeDatabase({ name: 'shop' }), binding: { channelId: 'C1' } }),
    postPlaceholder: step('postPlaceholder', { ts: 'first.0' }),
    deliver: step('deliver'),
  },
});
