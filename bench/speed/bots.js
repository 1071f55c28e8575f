import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openStore } from '../../src/store/store.ts';
import { startInstantServices } from '../../test/support/instant-services.js';
import { startRedis } from '../../test/support/redis-server.js';
import { questionAt, sqlFor, writeShop } from './workload.js';

export const CHANNEL = 'C1';
const BIN = join(import.meta.dirname, '../../src/cli/bin.ts');

export function withEchoBot(use) {
  return withServices(async ({ services, start }) => {
    await start(join(import.meta.dirname, 'echo-bot.js'), [], {});
    return use(services);
  });
}

/** One process with the embedded store or, if `isShared`, a listener and a worker on PostgreSQL and Redis. */
export function withAskrows({ isShared, examples = 100, concurrency = 32, env: extra }, use) {
  return withServices(async ({ services, start, folder, atEnd }) => {
    const env = {
      ASKROWS_DATA_DIR: folder,
      ASKROWS_DB_SHOP: join(folder, 'shop.sqlite'),
      ASKROWS_CONCURRENCY: String(concurrency),
      ASKROWS_DAILY_TOKENS: '1000000000',
      ...extra,
    };
    writeShop(env.ASKROWS_DB_SHOP);
    if (isShared) {
      const { postgresFixture } = await import('../../test/support/postgres.js');
      const [database, redis] = [await postgresFixture.create(), await startRedis()];
      atEnd.push(() => database.drop(), redis.stop);
      Object.assign(env, { ASKROWS_STORE_URL: database.location, REDIS_URL: redis.url });
    }
    const store = await openStore({ dataDir: folder, url: env.ASKROWS_STORE_URL });
    atEnd.push(store.close);
    await store.bindings.bind(CHANNEL, 'shop');
    const questions = Array.from({ length: examples }, (_, n) => questionAt(n));
    await store.examples.import(
      'shop',
      questions.map((question) => ({ question, sql: sqlFor(question) })),
    );

    const children = [];
    for (const role of isShared ? ['slack', 'worker'] : ['all'])
      children.push(await start(BIN, ['start', '--role', role], env));
    async function memory() {
      children.at(-1).send('memory');
      return (await once(children.at(-1), 'message'))[0];
    }
    return use({ ...services, memory });
  });
}

async function withServices(use) {
  const model = { delayMs: 0 };
  const reply = (asked) => (model.delayMs ? sleep(model.delayMs, sqlFor(asked)) : sqlFor(asked));
  const services = { ...(await startInstantServices(reply)), model };
  const folder = mkdtempSync(join(tmpdir(), 'askrows-speed-'));
  const atEnd = [() => rmSync(folder, { recursive: true }), services.close];

  async function start(module, args, env) {
    const child = fork(module, args, {
      cwd: folder,
      env: { PATH: process.env.PATH, ...services.env, ...env },
      // The bench's own options pass on, so `node --cpu-prof` profiles the bots too.
      execArgv: [...process.execArgv, '--expose-gc', '--import', join(import.meta.dirname, 'probe.js')],
      stdio: ['ignore', 'inherit', 'pipe', 'ipc'],
    });
    const exit = once(child, 'exit');
    atEnd.push(() => child.kill() && exit);
    await new Promise((resolve, reject) => {
      exit.then(() => reject(new Error(`${module} did not start`)));
      child.stderr.setEncoding('utf8').on('data', (text) => {
        if (text.includes('is running')) resolve();
        else process.stderr.write(text.replace(/^\{"level":30.*\n/gm, ''));
      });
    });
    return child;
  }

  try {
    return await use({ services, start, folder, atEnd });
  } finally {
    for (const end of atEnd.reverse()) await end();
  }
}
