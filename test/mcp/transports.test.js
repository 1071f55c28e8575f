import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { COUNT_SQL, install } from './rig.js';

const ENDLESS = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n';
const SOON = { timeout: 15_000 };
const PING = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' });

describe.each([
  ['stdio', 2025],
  ['stdio', 2026],
  ['http', 2025],
  ['http', 2026],
])('%s, with the protocol of %i', (transport, protocol) => {
  test('a question is answered and audited, and cancelling stops the model and the query', async () => {
    const rig = await install({ ASKROWS_QUERIES_AT_ONCE: '1', ASKROWS_QUERY_TIMEOUT_MS: '50000' });
    const { client, call, data } = await rig.connectAs('U1', transport, protocol);
    expect(client.getNegotiatedProtocolVersion()).toMatch(new RegExp(`^${protocol}`));
    expect(await data('ask', { question: 'How many customers?' })).toMatchObject({
      status: 'answered',
      rows: [['4']],
      warnings: [],
      sources: { tables: ['customers'] },
    });
    const store = await rig.store();
    const trail = async () =>
      (await Array.fromAsync(store.audit.read({ since: new Date(0), who: 'U1' }))).map((one) => [
        one.action,
        one.detail,
      ]);
    expect((await trail()).sort()).toEqual([
      ['ask', 'How many customers?'],
      ['query', COUNT_SQL],
    ]);

    async function cancel(name, args, hasStarted) {
      const stop = new AbortController();
      const calling = call(name, args, { signal: stop.signal });
      await expect.poll(hasStarted, SOON).toBe(true);
      stop.abort();
      await expect(calling).rejects.toThrow();
    }
    rig.model.setReply({ stall: true });
    await cancel('ask', { question: 'How many sales?' }, () => rig.model.openRequests() === 1);
    await expect.poll(rig.model.openRequests, SOON).toBe(0);

    await cancel('run_sql', { sql: ENDLESS }, async () => (await trail()).join().includes(`query,${ENDLESS}`));
    // The database runs one query at a time, so this one waits unless the other has been stopped.
    expect((await call('run_sql', { sql: 'SELECT 1' }, SOON)).structuredContent.rows).toEqual([['1']]);
  });
});

function post(url, headers, body = PING) {
  const accepts = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  return new Promise((resolve, reject) => {
    request(url, { method: 'POST', headers: { ...accepts, ...headers } }, (reply) => resolve(reply.resume().statusCode))
      .on('error', reject)
      .end(body);
  });
}

test('HTTP listens on loopback, and needs a token, a known host and a small body', async () => {
  const rig = await install();
  const token = await rig.cli('tokens', 'create', 'U1');
  const { url } = await rig.http(['--allow-host', 'askrows.test']);
  const signed = { authorization: `Bearer ${token}` };
  expect(url.hostname).toBe('127.0.0.1');
  expect(await post(url, signed)).toBe(200);
  expect(await post(url, {})).toBe(401);
  expect(await post(url, { authorization: `Bearer ${token}x` })).toBe(401);
  expect(await post(url, { ...signed, host: 'other.test' })).toBe(403);
  expect(await post(url, { ...signed, origin: 'http://other.test' })).toBe(403);
  expect(await post(url, { ...signed, host: 'askrows.test' })).toBe(200);
  expect(await post(url, { ...signed, 'content-length': 2 ** 21 })).toBe(413);
  expect(await post(url, signed, '{')).toBe(400);
  expect(await post(new URL('/', url), signed)).toBe(404);
});

test('a token is stored only as a hash, and its revocation holds from the next request', async () => {
  const rig = await install();
  const [ana, ben] = [await rig.cli('tokens', 'create', 'Ana@example.test'), await rig.cli('tokens', 'create', 'U2')];
  const server = await rig.http();
  const [asAna, asBen] = [await server.as(ana), await server.as(ben)];
  const files = readdirSync(rig.dataDir, { withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ name }) => readFileSync(join(rig.dataDir, name), 'latin1')).join();
  expect(stored).toContain('Ana@example.test');
  expect(stored).not.toContain(ana);

  await rig.cli('tokens', 'revoke', 'ana@example.test');
  await expect(asAna.call('describe')).rejects.toThrow(/Bearer|401|nauthorized/);
  expect((await asBen.data('describe')).database).toBe('shop');
  const [, id] = /^(\w+) +U2 /m.exec(await rig.cli('tokens', 'list'));
  await rig.cli('tokens', 'revoke', id);
  await expect(asBen.call('describe')).rejects.toThrow(/Bearer|401|nauthorized/);
  expect(await server.stop()).toEqual([0, null]);
});

test("one client's cancellation does not stop another's call with the same token and request id", async () => {
  const rig = await install();
  const token = await rig.cli('tokens', 'create', 'U1');
  const server = await rig.http();
  const [first, second] = [await server.as(token), await server.as(token)];
  const release = Promise.withResolvers();
  rig.model.setReply(() => release.promise);
  const stop = new AbortController();
  const cancelled = first.call('ask', { question: 'How many customers?' }, { signal: stop.signal });
  await expect.poll(rig.model.openRequests, SOON).toBe(1);
  const kept = second.call('ask', { question: 'How many customers?' }, SOON);
  await expect.poll(rig.model.openRequests, SOON).toBe(2);
  stop.abort();
  await expect(cancelled).rejects.toThrow();
  await expect.poll(rig.model.openRequests, SOON).toBe(1);
  release.resolve(COUNT_SQL);
  expect((await kept).structuredContent.rows).toEqual([['4']]);
});

test('standard output holds only the protocol, and the server ends with its input, even during a call', async () => {
  const rig = await install({ ASKROWS_LOG_LEVEL: 'debug' });
  rig.model.setReply({ stall: true });
  const bin = join(import.meta.dirname, '../../src/cli/bin.ts');
  const child = spawn(process.execPath, [bin, 'mcp', '--db', 'shop'], { cwd: rig.dataDir, env: rig.env });
  onTestFinished(() => child.kill());
  const printed = child.stdout.toArray();
  const send = (id, method, params) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
  send(1, 'initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 't', version: '1' } });
  child.stdin.write('not JSON\n');
  send(2, 'tools/call', { name: 'ask', arguments: { question: 'How many customers?' } });
  await expect.poll(rig.model.openRequests, SOON).toBe(1);
  child.stdin.end();
  expect(await once(child, 'close')).toEqual([0, null]);
  const lines = (await printed).join('').trim().split('\n');
  expect(new Set(lines.map((line) => JSON.parse(line).jsonrpc))).toEqual(new Set(['2.0']));
});

test.each([
  [['--as', ''], 'Name the person'],
  [['--as', 'U1', '--http', '0'], 'cannot be used with'],
  [['--http', '0', '--host', ''], '--host takes'],
  [['--http', 'web'], '--http takes'],
  [['missing'], 'names no registered database'],
])('mcp --db shop %j is refused', async (args, words) => {
  const { code, stdout, stderr } = await runCli(['mcp', '--db', 'shop', ...args], (await install()).env);
  expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(words) });
});
