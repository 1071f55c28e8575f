import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getGlobalDispatcher, setGlobalDispatcher } from 'undici';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { checkSlack } from '../../src/cli/doctor/check-slack.ts';
import { createEndpointClient, explainClientError } from '../../src/model/endpoint/client.ts';
import { downloadFromHub } from '../../src/model/local/hub.ts';
import { explainRefusal } from '../../src/model/tuning/jobs.ts';
import { useProxy } from '../../src/network/proxy.ts';
import { trustAuthority } from '../../src/network/tls-options.ts';
import { runCli, spawnCli } from '../support/cli.js';
import { freePort } from '../support/free-port.js';
import { startHubStandIn } from '../support/hub-stand-in.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { NO_NAME_SERVER, startProxy } from '../support/proxy.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';
import { eventually } from '../support/slack/bot.js';
import { startSlackStandIn } from '../support/slack/stand-in.js';
import { makeCertificates, resolveOnly } from '../support/tls.js';
import { startTuningStandIn } from '../support/tuning-stand-in.js';

const SLACK_HOSTS = ['api', 'files', 'hooks', 'wss'].map((host) => `${host}.slack.test`);
const MANY_ROWS = 'WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 300) SELECT n FROM r';
const portOf = ({ url }) => new URL(url).port;
let files;

beforeAll(() => {
  resolveOnly(['gpu.inside.test']);
  files = makeCertificates('DNS:*.slack.test,DNS:model.test,DNS:hub.test');
  return files.remove;
});

async function setUp() {
  const slack = await startSlackStandIn({ domain: 'slack.test' });
  const model = await startModelStandIn(MANY_ROWS);
  const routes = { ...Object.fromEntries(SLACK_HOSTS.map((host) => [host, slack.port])), 'model.test': portOf(model) };
  const proxy = await startProxy({ routes, login: 'ida:hunter2#$@/', pem: files.pem });
  const direct = getGlobalDispatcher();
  onTestFinished(async () => {
    setGlobalDispatcher(direct);
    proxy.close();
    await Promise.all([slack.close(), model.close()]);
  });
  const env = {
    ...slack.env,
    NODE_OPTIONS: NO_NAME_SERVER,
    OPENAI_BASE_URL: 'https://model.test/v1',
    ASKROWS_DB_SHOP: sqliteFile('CREATE TABLE t (n)'),
    ASKROWS_DATA_DIR: scratchDir(),
  };
  return { slack, model, proxy, routes, env };
}

/** Resolves to "answered", or to the error that an asker would get. */
function askModel(baseUrl) {
  return createEndpointClient({ baseUrl, timeoutMs: 30_000 })
    .chat.completions.create({ model: 'any', messages: [] }, { maxRetries: 0 })
    .then(() => 'answered', explainClientError);
}

test('with a proxy and an authority in .env, the bot answers and uploads, and doctor leaves its socket alone', async () => {
  const { slack, proxy, env } = await setUp();
  const cwd = scratchDir();
  writeFileSync(join(cwd, '.env'), `https_proxy=${proxy.url} # pasted\nNODE_EXTRA_CA_CERTS=${files.ca}\n`);
  const bot = spawnCli(['start'], env, { cwd });
  onTestFinished(() => bot.kill('SIGKILL'));
  await eventually(() => bot.output.stderr.includes('askrows is running') || bot.exitCode !== null);
  expect(bot.output.stderr).toContain('askrows is running');

  const user = slack.addUser({ is_admin: true });
  const channel = slack.addChannel({ members: [user] });
  await slack.command('/ask-admin bind shop', { user, channel });
  await eventually(() => slack.privateRepliesIn(channel)[0]);
  await slack.command('/ask which numbers?', { user, channel });
  await eventually(() => slack.filesIn(channel)[0]);
  expect([...proxy.hosts].sort()).toEqual([...SLACK_HOSTS, 'model.test'].sort());

  proxy.hosts.clear();
  const doctor = await runCli(['doctor'], env, { cwd });
  expect(doctor).toMatchObject({ code: 0, stdout: expect.stringContaining('a socket opens') });
  expect([...proxy.hosts].sort()).toEqual([...SLACK_HOSTS, 'model.test'].sort());
  expect(slack.socket.connections()).toBe(1);
  bot.kill();
  expect(await once(bot, 'close')).toEqual([0, null]);
});

test('the environment wins over .env in either case, and an unknown authority gets its remedy', async () => {
  const { proxy, env } = await setUp();
  const cwd = scratchDir();
  writeFileSync(join(cwd, '.env'), 'https_proxy=http://127.0.0.1:9');
  const { code, stdout } = await runCli(['doctor'], { ...env, HTTPS_PROXY: proxy.url }, { cwd });
  expect(stdout).toMatch(/problem +Slack .*not trusted.*NODE_EXTRA_CA_CERTS/);
  expect(stdout).toMatch(/problem +The model server .*not trusted.*NODE_EXTRA_CA_CERTS/);
  expect([code, stdout.includes('hunter2')]).toEqual([1, false]);
});

test('a bot whose socket is blocked says why', async () => {
  const { proxy, routes, env } = await setUp();
  delete routes['wss.slack.test'];
  const bot = spawnCli(['start', '--role', 'slack'], { ...env, HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: files.ca });
  onTestFinished(() => bot.kill('SIGKILL'));
  await eventually(() => bot.output.stderr.includes("Slack's socket"));
  expect(bot.output.stderr).toMatch(/socket at wss\.slack\.test cannot be reached through the proxy \(HTTP 403\)/);
});

describe('behind a proxy whose authority is trusted', () => {
  beforeAll(() => trustAuthority(files.ca));

  test('this machine and NO_PROXY are reached directly', async () => {
    const { model, proxy } = await setUp();
    useProxy({ HTTP_PROXY: proxy.url.replace('http://', ''), NO_PROXY: '10.0.0.0/8, .inside.test' });
    for (const host of ['localhost', '127.0.0.1', 'gpu.inside.test']) {
      expect(await askModel(`http://${host}:${portOf(model)}/v1`)).toBe('answered');
    }
    expect(proxy.hosts.size).toBe(0);
    expect(await askModel('http://model.test:8000/v1')).toBe('answered');
    expect([...proxy.hosts]).toEqual(['model.test']);
  });

  test('for an http:// URL too, the faults of a proxy are blamed on the proxy', async () => {
    const { proxy } = await setUp();
    useProxy({ HTTP_PROXY: proxy.url });
    expect((await askModel('http://other.test:8000/v1')).message).toMatch(/through the proxy \(HTTP 403\).*NO_PROXY/);
    useProxy({ HTTP_PROXY: proxy.url.replace('$', '') });
    expect((await askModel('http://model.test:8000/v1')).message).toMatch(/proxy refused the login/);
    useProxy({ HTTP_PROXY: `127.0.0.1:${await freePort()}` });
    expect((await askModel('http://model.test:8000/v1')).message).toMatch(/the proxy in .* cannot be reached/);
  });

  test('models are downloaded, and fine-tuning is reached', async () => {
    const { proxy, routes } = await setUp();
    const [hub, tuning] = [await startHubStandIn({ 'a/b': { 'm.gguf': 'weights' } }), await startTuningStandIn()];
    onTestFinished(() => Promise.all([hub.close(), tuning.close()]));
    Object.assign(routes, { 'hub.test': portOf(hub), 'model.test': portOf(tuning) });
    useProxy({ HTTPS_PROXY: proxy.url });
    const target = join(scratchDir(), 'm.gguf');
    await downloadFromHub({ hubUrl: 'https://hub.test', repository: 'a/b' }, 'm.gguf', target);
    expect(readFileSync(target, 'utf8')).toBe('weights');
    const listJobs = (baseUrl) =>
      createEndpointClient({ baseUrl, timeoutMs: 30_000 }).fineTuning.jobs.list({}, { maxRetries: 0 });
    expect((await listJobs('https://model.test/v1')).data).toEqual([]);
    expect(await listJobs('https://other.test/v1').catch(explainRefusal)).toMatch(/through the proxy \(HTTP 403\)/);
  });

  test('a fault of set-up is named at once, and an outage is waited for', async () => {
    const { proxy } = await setUp();
    const closed = `127.0.0.1:${await freePort()}`;
    const cases = [
      [proxy.url.replace('$', ''), 'https://model.test', /proxy refused the login/, false],
      [proxy.url, 'https://other.test', /through the proxy \(HTTP 403\).*NO_PROXY/, false],
      ['mistyped.test:3128', 'https://model.test', /the proxy in HTTPS_PROXY.* was not found/, false],
      [closed, 'https://model.test', /the proxy in HTTPS_PROXY.* cannot be reached/, true],
      [proxy.url, 'http://mistyped.test', /was not found. Check OPENAI_BASE_URL/, false],
      [proxy.url, `http://${closed}`, /localhost is the container itself/, true],
    ];
    for (const [HTTPS_PROXY, url, message, isTemporary] of cases) {
      useProxy({ HTTPS_PROXY });
      expect(await askModel(`${url}/v1`)).toMatchObject({ message: expect.stringMatching(message), isTemporary });
    }
    expect(() => useProxy({ HTTPS_PROXY: 'ftp://ida:hunter2@proxy.test' })).toThrow(/^HTTPS_PROXY must look like/);
  });

  async function doctorOn(slack) {
    const lines = [];
    try {
      for await (const { level, text } of checkSlack(slack.env)) lines.push(`${level}: ${text}`);
    } catch (error) {
      lines.push(`problem: ${error.message}`);
    }
    return lines.filter((line) => !line.startsWith('ok')).join('\n');
  }

  test.each([
    ['files.slack.test', /^problem: .*uploads, files\.slack\.test, cannot be reached through the proxy/],
    ['hooks.slack.test', /^problem: .*private replies, hooks\.slack\.test, cannot be reached through the proxy/],
    ['wss.slack.test', /^problem: Slack's socket at wss\.slack\.test cannot be reached through the proxy/],
  ])('doctor fails where the proxy forbids %s', async (host, expected) => {
    const { slack, proxy, routes } = await setUp();
    delete routes[host];
    useProxy({ HTTPS_PROXY: proxy.url });
    expect(await doctorOn(slack)).toMatch(expected);
  });

  test('doctor tells a proxy that forbids WebSockets from a Slack that wants a ticket', async () => {
    const { slack, proxy } = await setUp();
    useProxy({ HTTPS_PROXY: proxy.url });
    proxy.forbids = /upgrade: websocket/i;
    expect(await doctorOn(slack)).toMatch(/^problem: .*did not open.*allow WebSockets/);
    proxy.forbids = /^GET \/link\/ /;
    expect(await doctorOn(slack)).toBe('');
    await eventually(() => !slack.socket.isOpen());
  });

  test("doctor has Slack validate the bot's own blocks, and posts nothing", async () => {
    const { slack, proxy } = await setUp();
    useProxy({ HTTPS_PROXY: proxy.url });
    expect(await doctorOn(slack)).toBe('');
    const sent = JSON.stringify(slack.calls.filter(({ method }) => method === 'blocks.validate'));
    for (const type of [
      'data_table',
      'container',
      'data_visualization',
      'feedback_buttons',
      'button',
      'header',
      'modal',
    ]) {
      expect(sent).toMatch(`"type":"${type}"`);
    }
    expect([slack.violations, slack.messages]).toEqual([[], []]);

    const refuse = async (error, when) => {
      const lift = slack.inject('blocks.validate', { error, when, times: 99 });
      return doctorOn(slack).finally(lift);
    };
    const hasChart = (args) => JSON.stringify(args).includes('data_visualization');
    expect(await refuse('invalid_blocks', hasChart)).toMatch(/^warning: Slack refuses an answer.*plainer form\.$/);
    expect(await refuse('invalid_view', ({ view }) => view)).toMatch(/^problem: Slack refuses the form/);
    expect(await refuse('unknown_method', () => true)).toMatch(/^warning: Slack did not check/);
  });
});
