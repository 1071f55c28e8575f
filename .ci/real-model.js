// Puts one question through the built command line and the smallest real model, which is downloaded if need be.
// The model is too small to write good SQL, so this checks that it ran, and not what it wrote.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';

const ROOT = join(import.meta.dirname, '..');
const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const TIMEOUT_MS = 5 * 60_000;

function ask(folder) {
  const database = join(folder, 'staff.sqlite');
  new Sqlite(database).exec(readFileSync(join(ROOT, 'sample/1-staff.sql'), 'utf8')).close();
  const args = ['ask', '--json', '--db', database, 'how many heads are older than 56'];
  return spawnSync(process.execPath, [join(ROOT, 'dist/cli/bin.js'), ...args], {
    cwd: folder,
    env: {
      ...process.env,
      ASKROWS_DATA_DIR: folder,
      ASKROWS_MODEL: `local:${MODEL}`,
      ASKROWS_MODEL_REPLY_TOKENS: '128',
      // On a shared machine, threads spend their time waiting for each other.
      ASKROWS_MODEL_THREADS: '1',
    },
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: TIMEOUT_MS,
  });
}

const folder = mkdtempSync(join(tmpdir(), 'askrows-'));
try {
  const { error, status: exitCode, stdout } = ask(folder);
  assert.ifError(error);
  console.log(stdout.trim());
  const { status, columns, rows, message, usage } = JSON.parse(stdout);

  assert.match(status, /^(answered|clarify|declined|refused|failed)$/);
  assert.equal(exitCode, status === 'answered' ? 0 : 1);
  assert.ok(Array.isArray(rows) && (status === 'answered' ? columns.length > 0 : message), 'The outcome is empty.');
  assert.ok(usage.modelCalls > 0, 'The model was not called.');
  assert.ok(usage.completionTokens > 0, 'The model wrote no tokens.');
  console.log(`${MODEL} was called, and wrote a reply.`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
