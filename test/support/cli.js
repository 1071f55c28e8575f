import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { scratchDir } from './scratch.js';

const BIN = join(import.meta.dirname, '../../src/cli/bin.ts');
// Nothing listens on the discard port, so a test that forgets a stand-in fails instead of reaching the internet.
const NOWHERE = 'http://127.0.0.1:9';

/** Starts `askrows` in an empty folder, with no settings but those given. `output` collects what it prints. */
export function spawnCli(args, env = {}, { cwd = scratchDir(), input } = {}) {
  const child = spawn(process.execPath, [BIN, ...args], {
    cwd,
    env: {
      PATH: process.env.PATH,
      HOME: cwd,
      NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE,
      SLACK_API_URL: `${NOWHERE}/api/`,
      HF_ENDPOINT: NOWHERE,
      ...env,
    },
    stdio: 'pipe',
  });
  child.stdin.end(input);
  child.output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      child.output[stream] += text;
    });
  }
  child.stderr.on('data', (text) => {
    if (text.includes('CheckCrashWarning')) process.emitWarning(text, 'CheckCrashWarning');
  });
  return child;
}

export async function runCli(args, env, options) {
  const child = spawnCli(args, env, options);
  const [code] = await once(child, 'close');
  return { code, ...child.output };
}
