import { appendFileSync, globSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { openStore } from '../../../src/store/store.ts';
import { startModelStandIn } from '../model-stand-in.js';
import { startRedis } from '../redis-server.js';
import { startSlackStandIn } from '../slack/stand-in.js';
import { createDice } from './dice.js';
import { numberIn, parcelTable, sqlAbout } from './parcels.js';
import { createStoppableDatabase } from './stoppable-database.js';
import { supervise } from './supervise.js';
import { createTraps } from './traps.js';

export const CONCURRENCY = 4;
// Slack's own limit. An ack that a slow machine sends later is no ack.
const ACK_WAIT_MS = 3000;

/** Starts the servers and the bot's processes, and passes `defer` a way to close each. Logs go to `folder`. */
export async function install({ seed, workers, parcels, folder, defer }) {
  const traps = createTraps();
  const slack = await startSlackStandIn({ ackWaitMs: ACK_WAIT_MS, interfere: traps.spring });
  defer(slack.close);
  const model = await startModelStandIn(async ({ model: caller, messages }) => {
    const number = numberIn(messages.at(-1).content);
    await sleep(createDice(seed, 'model', number).between(20, 300));
    return (await traps.spring({ method: 'model', args: { number }, caller })) ?? sqlAbout(number);
  });
  defer(model.close);
  const redis = await startRedis();
  defer(redis.stop);
  const database = await createStoppableDatabase(parcelTable(parcels));
  defer(database.close);
  const store = await createStoppableDatabase();
  defer(store.close);

  const channels = ['public', 'public', 'public', 'private', 'private'].map((kind) => slack.addChannel({ kind }));
  const opened = await openStore({ dataDir: folder, url: store.location });
  await Promise.all(channels.map((channel) => opened.bindings.bind(channel, 'depot'))).finally(opened.close);
  const reader = new pg.Client(store.location);
  await reader.connect();
  defer(() => reader.end());
  const read = async (sql) => (await reader.query(sql)).rows;

  const processes = [];
  function launch(name, role) {
    const env = {
      ...slack.env,
      // The name in these two tells the stand-ins which process is calling.
      SLACK_API_URL: `${slack.env.SLACK_API_URL}${name}/`,
      ASKROWS_MODEL: name,
      OPENAI_BASE_URL: model.url,
      REDIS_URL: redis.url,
      ASKROWS_STORE_URL: store.url,
      ASKROWS_DB_DEPOT: database.url,
      ASKROWS_DATA_DIR: join(folder, name),
      ASKROWS_CONCURRENCY: String(CONCURRENCY),
      ASKROWS_QUESTIONS_PER_HOUR: 'none',
    };
    const supervised = supervise({ name, role, env, folder });
    defer(() => supervised.stop('SIGKILL'));
    processes.push(supervised);
    return supervised;
  }

  return {
    ...{ slack, redis, database, store, traps, channels, processes, launch },
    listener: launch('listener', 'slack'),
    workers: Array.from({ length: workers }, (_, index) => launch(`worker-${index + 1}`, 'worker')),
    isUp: () => processes.every(({ state }) => state === 'running') && slack.socket.isOpen(),
    note: (msg, details) =>
      appendFileSync(join(folder, 'run.log'), `${JSON.stringify({ time: Date.now(), msg, ...details })}\n`),

    /** How many questions and changes to messages are yet to be done. It sets the pace, and proves nothing. */
    async backlog() {
      const [counts] = await read(`SELECT
        (SELECT count(*)::int FROM askrows.questions WHERE due_at IS NOT NULL) AS questions,
        (SELECT count(*)::int FROM askrows.errands WHERE lane = 'update' OR content LIKE '%"delete"%') AS updates`);
      return counts;
    },

    /** Whether the listener still has requests that it kept while the store was away. */
    hasKeptRequests: () => globSync('listener/inbox/*/*.json', { cwd: folder }).length > 0,

    /** All that the judge learns from the store. */
    kept: async () => ({
      placeholders: await read('SELECT id, placeholder_ts AS ts FROM askrows.questions'),
      votes: await read(`SELECT placeholder_ts AS ts, votes.user_id AS user, direction AS thumb
        FROM askrows.votes JOIN askrows.questions ON questions.id = question_id`),
    }),
  };
}
