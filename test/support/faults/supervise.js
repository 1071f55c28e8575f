import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const BIN = join(import.meta.dirname, '../../../src/cli/bin.ts');
const RESTART_MS = 200;

/** Keeps one `askrows start` running until `stop`, with its log in `folder`. It may fail to start while a server is down. */
export function supervise({ name, role, env, folder }) {
  let child;
  let closed;
  let restart;
  let isWanted = true;

  const supervised = {
    name,
    /** starting, running, stopping or down */
    state: 'down',
    /** The codes with which it ended unbidden, once it was running. */
    crashes: [],
    kill(signal = 'SIGKILL') {
      if (signal === 'SIGKILL') supervised.state = 'down';
      child.kill(signal);
      return closed.then(([code, by]) => code ?? by);
    },
    /** Resolves to the exit code, or to the signal that ended it. */
    stop(signal) {
      isWanted = false;
      clearTimeout(restart);
      return supervised.kill(signal);
    },
  };

  function start() {
    supervised.state = 'starting';
    child = spawn(process.execPath, [BIN, 'start', '--role', role], {
      cwd: folder,
      env: { PATH: process.env.PATH, HOME: folder, NODE_COMPILE_CACHE: join(folder, 'compile-cache'), ...env },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    createInterface(child.stderr).on('line', (line) => {
      appendFileSync(join(folder, `${name}.log`), `${line}\n`);
      if (supervised.state === 'starting' && line.includes('askrows is running')) supervised.state = 'running';
      if (!isWanted && line.includes('Stopping')) supervised.state = 'stopping';
    });
    closed = once(child, 'close');
    child.on('close', (code, signal) => {
      if (isWanted && supervised.state === 'running') supervised.crashes.push(code ?? signal);
      supervised.state = 'down';
      if (isWanted) restart = setTimeout(start, RESTART_MS);
    });
  }

  start();
  return supervised;
}
