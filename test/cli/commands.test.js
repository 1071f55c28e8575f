import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from 'iconv-lite';
import { expect, onTestFinished, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';

const STAFF = "CREATE TABLE head (name TEXT, age INTEGER); INSERT INTO head VALUES ('Ida', 60), (NULL, 40)";

async function modelSaying(reply) {
  const model = await startModelStandIn(reply);
  onTestFinished(model.close);
  return { OPENAI_BASE_URL: model.url, ASKROWS_MODEL: 'stand-in' };
}

test('demo answers on the sample database', async () => {
  const { code, stdout } = await runCli(['demo'], await modelSaying('SELECT count(*) n FROM head WHERE age > 56'));
  expect(stdout).toMatch(/^N: 3\.\n\nn\n-\n3\n\nSELECT .*\n\n1 row/);
  expect(stdout).toContain('LLMMap');
  expect(code).toBe(0);
});

test('ask --json prints one object, whatever the outcome', async () => {
  const env = await modelSaying(['SELECT * FROM head', 'CANNOT ANSWER: no']);
  const ask = async (db) => {
    const { code, stdout } = await runCli(['ask', '--db', db, 'all', 'heads', '--json'], env);
    return { code, ...JSON.parse(stdout) };
  };
  const db = sqliteFile(STAFF);
  expect(await ask(db)).toEqual({
    code: 0,
    status: 'answered',
    summary: 'There are 2 heads that match. Age: Ida is highest, with 60.',
    sql: 'SELECT * FROM head',
    columns: ['name', 'age'],
    rows: [
      ['Ida', '60'],
      [null, '40'],
    ],
    truncated: false,
    sources: { tables: ['head'], metrics: [], rules: [] },
    warnings: [],
    explanation: 'Lists the name and age of heads.',
    message: null,
    usage: { modelCalls: 1, promptTokens: expect.any(Number), completionTokens: expect.any(Number) },
  });
  expect(await ask(db)).toMatchObject({ code: 1, status: 'declined', rows: [] });
  expect(await ask('nowhere')).toMatchObject({ code: 1, status: 'failed', message: expect.stringContaining('--db') });
});

test('sql shows a cut result as cut, and keeps control characters from the terminal', async () => {
  const args = ['sql', '--db', sqliteFile(STAFF), "SELECT char(27) || '[2J' AS v FROM head"];
  const { stdout } = await runCli(args, { ASKROWS_MAX_ROWS: '1' });
  expect(stdout).toMatch(/\\x1b\[2J\n.*Only the first 1 row; there are more/s);
});

test('a rule made under a name holds when the file is given by its path, with settings from a Windows .env', async () => {
  const cwd = scratchDir();
  const path = sqliteFile(STAFF);
  writeFileSync(join(cwd, '.env'), Buffer.from(`\uFEFFASKROWS_DB_STAFF=${path}\r\n`, 'utf16le'));
  expect((await runCli(['hide', '--db', 'staff', 'head.name'], {}, { cwd })).stdout).toBe('head.name is hidden.\n');
  const { stdout } = await runCli(['prompt', '--db', path, 'who', '--json'], {}, { cwd });
  expect(JSON.parse(stdout)[0].content).toContain('CREATE TABLE head (\n  age INTEGER\n)');
});

test.each([
  ['windows-1252', 'Umsätze für Köln'],
  ['gbk', '北京销售数据'],
])('a .env that Windows saved in %s names its files', async (encoding, name) => {
  const cwd = scratchDir();
  renameSync(sqliteFile(STAFF), join(cwd, `${name}.db`));
  writeFileSync(join(cwd, '.env'), encode(`ASKROWS_DB_STAFF=${name}.db\r\n`, encoding));
  const { stdout } = await runCli(
    ['sql', '--db', 'staff', 'SELECT count(*) > 0 AS found FROM head', '--json'],
    {},
    { cwd },
  );
  expect(JSON.parse(stdout)).toMatchObject({ status: 'answered' });
});

test('what was hidden under a path stays hidden once the file is registered', async () => {
  const cwd = scratchDir();
  const path = sqliteFile(STAFF);
  await runCli(['hide', '--db', path, 'head.name'], {}, { cwd });
  const args = ['sql', '--db', 'staff', '--json', '-- everything\nSELECT * FROM head'];
  expect(JSON.parse((await runCli(args, { ASKROWS_DB_STAFF: path }, { cwd })).stdout).columns).toEqual(['age']);
});

test.each([
  [['bind', '#sales', 'staff'], {}, 'not a channel id'],
  [['bind', 'C123', 'staff'], {}, 'No database is registered as staff'],
  [['sql', '--db', 'x', 'SELECT 1'], { ASKROWS_QUERY_TIMEOUT_MS: '5s' }, 'ASKROWS_QUERY_TIMEOUT_MS: must be a whole'],
])('%j is refused with its cause, and no stack trace', async (args, env, cause) => {
  const { code, stderr } = await runCli(args, env);
  expect([code, stderr]).toEqual([1, expect.stringContaining(cause)]);
  expect(stderr).not.toContain('    at ');
});

test('ask with no question takes follow-ups, a new subject and a chosen reading from standard input', async () => {
  const OLD = 'SELECT name FROM head WHERE age > 56';
  const env = await modelSaying(['SELECT name FROM head', 'heads over 56', OLD, 'CLARIFY: by age | by name', OLD]);
  const input = 'all heads\nonly over 56\n\nthe first head\n1\n';
  const { stdout } = await runCli(['ask', '--db', sqliteFile(STAFF), '--json'], env, { input });
  expect(stdout.trim().split('\n').map(JSON.parse)).toMatchObject([
    { rows: [['Ida'], [null]] },
    { rows: [['Ida']], understood: 'heads over 56' },
    { status: 'clarify', usage: { modelCalls: 1 } },
    { status: 'answered', usage: { modelCalls: 1 } },
  ]);
});
