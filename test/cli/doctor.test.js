import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { postgresFixture } from '../support/postgres.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';
import { startSlackStandIn } from '../support/slack/stand-in.js';

async function setUp(reply = 'OK') {
  const [slack, model] = await Promise.all([startSlackStandIn({}), startModelStandIn(reply)]);
  onTestFinished(() => Promise.all([slack.close(), model.close()]));
  const env = { ...slack.env, OPENAI_BASE_URL: model.url, ASKROWS_DB_SHOP: sqliteFile('CREATE TABLE t (n, password)') };
  return { slack, env };
}

test('passes a sound set-up', async () => {
  const { code, stdout } = await runCli(['doctor'], (await setUp()).env);
  expect(stdout).not.toMatch(/problem|warning/);
  expect(stdout).toMatch(/every scope.*app token works.*answers.*1 table.*Hidden: t.password/s);
  expect(code).toBe(0);
});

test('says what an app without the later scopes cannot do, and passes it', async () => {
  const { slack, env } = await setUp();
  for (const scope of ['files:write', 'im:history', 'im:write']) slack.grantedScopes.delete(scope);
  const { code, stdout } = await runCli(['doctor'], env);
  expect(stdout).toMatch(/warning .*files:write.*CSV.*im:history.*message\.im.*im:write.*app_home_opened.*reinstall/s);
  expect(code).toBe(0);
});

test('says that follow-ups need a mention without the history scopes, and passes', async () => {
  const { slack, env } = await setUp();
  for (const scope of ['channels:history', 'groups:history']) slack.grantedScopes.delete(scope);
  const { code, stdout } = await runCli(['doctor'], env);
  expect(stdout).toMatch(
    /warning .*channels:history.*needs a mention.*message\.channels.*groups:history.*message\.groups/s,
  );
  expect(code).toBe(0);
});

test('names every fault in one run', async () => {
  const { slack, env } = await setUp({ status: 401, body: { error: { code: 'invalid_api_key' } } });
  slack.grantedScopes.delete('users:read');
  const dataDir = scratchDir();
  const { code, stdout } = await runCli(['doctor'], {
    ...env,
    SLACK_APP_TOKEN: 'xapp-wrong',
    REDIS_URL: 'redis://:hunter2@127.0.0.1:9',
    ASKROWS_DATA_DIR: dataDir,
    ASKROWS_DB_OURS: join(dataDir, 'store.sqlite'),
    ASKROWS_DB_DOWN: 'postgres://ida:hunter2@127.0.0.1:9/shop',
  });
  for (const fault of ['lacks users:read', 'SLACK_APP_TOKEN', 'OPENAI_API_KEY', 'REDIS_URL', 'own store']) {
    expect(stdout).toMatch(new RegExp(`problem .*${fault}`));
  }
  expect(stdout).toMatch(/Database down\n +problem/);
  expect([code, stdout.includes('hunter2')]).toEqual([1, false]);
});

test.skipIf(!postgresFixture.available)(
  'says when a login may do more than read, and how to make a better one',
  async () => {
    const made = await postgresFixture.create('CREATE TABLE t (n integer)');
    onTestFinished(made.drop);
    const { code, stdout } = await runCli(['doctor'], { ...(await setUp()).env, ASKROWS_DB_SHOP: made.location });
    expect(stdout).toMatch(/warning +The login can .*GRANT SELECT/s);
    expect(code).toBe(0);
  },
);
