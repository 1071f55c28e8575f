import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { freePort } from './free-port.js';

const INSTALL = 'redis-server was not found. Install it with `apt-get install redis-server` or `brew install redis`.';

/** For `describe.skipIf(!hasRedis())`. Under CI a missing program throws, so that the tests cannot skip unnoticed. */
export function hasRedis() {
  if (!spawnSync('redis-server', ['--version']).error) return true;
  if (process.env.CI) throw new Error(INSTALL);
  process.stderr.write(`${INSTALL} The tests that need it are skipped.\n`);
  return false;
}

/**
 * A Redis of the test's own, on loopback. It saves nothing, so `stop` then `start` brings it back empty.
 * In cluster mode it needs a `folder` of its own.
 */
export async function startRedis({ password, isCluster, folder = tmpdir() } = {}) {
  let port;
  let child;

  async function start() {
    const options = ['--port', `${port}`, '--bind', '127.0.0.1', '--save', '', '--appendonly', 'no'];
    if (password) options.push('--requirepass', password);
    if (isCluster) options.push('--cluster-enabled', 'yes', '--cluster-port', `${await freePort()}`);
    child = spawn('redis-server', options, { cwd: folder, stdio: ['ignore', 'pipe', 'inherit'] });
    await new Promise((resolve, reject) => {
      let log = '';
      child.stdout.on('data', (chunk) => {
        log += chunk;
        if (/ready to accept connections/i.test(log)) resolve();
      });
      child.on('error', reject).on('close', () => reject(new Error(`redis-server did not start:\n${log}`)));
    });
  }

  async function stop() {
    if (child.exitCode !== null || child.signalCode !== null) return;
    child.kill('SIGKILL');
    await once(child, 'exit');
  }

  // Another test may take the port between our finding it and Redis binding it.
  for (let triesLeft = 3; ; triesLeft--) {
    port = await freePort();
    try {
      await start();
      break;
    } catch (error) {
      if (triesLeft === 0) throw error;
    }
  }

  const url = `redis://${password ? `:${encodeURIComponent(password)}@` : ''}127.0.0.1:${port}`;
  return {
    url,
    start,
    stop,
    /** Keeps its connections open but answers nothing, like a host that has dropped off the network. */
    freeze: () => child.kill('SIGSTOP'),
    async command(...command) {
      const { Redis } = await import('ioredis');
      const client = new Redis(url);
      try {
        return await client.call(...command);
      } finally {
        client.disconnect();
      }
    },
  };
}
