import { once } from 'node:events';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished } from 'vitest';
import { openStore } from '../../src/store/store.ts';
import { SHOP } from '../metrics/shop.js';
import { runCli, spawnCli } from '../support/cli.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';

const BIN = join(import.meta.dirname, '../../src/cli/bin.ts');
const NOWHERE = 'http://127.0.0.1:9';

export const COUNT_SQL = 'SELECT count(*) AS customers FROM customers';
/** A client's options for each version of the protocol. */
export const PROTOCOLS = { 2025: {}, 2026: { versionNegotiation: { mode: 'auto' } } };

/** An installation with the database `shop` and a model's stand-in. All that it starts ends with the test. */
export async function install(settings = {}) {
  const model = await startModelStandIn(COUNT_SQL);
  onTestFinished(model.close);
  const dataDir = scratchDir();
  const env = {
    ASKROWS_DATA_DIR: dataDir,
    ASKROWS_DB_SHOP: sqliteFile(SHOP),
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: 'key',
    ASKROWS_MODEL: 'stand-in',
    ...settings,
  };

  async function cli(...args) {
    const { code, stdout, stderr } = await runCli(args, env);
    expect(code, stderr).toBe(0);
    return stdout.trim();
  }

  async function store() {
    const opened = await openStore({ dataDir });
    onTestFinished(() => opened.close());
    return opened;
  }

  function stdio(args = ['--db', 'shop'], protocol = 2025) {
    const cwd = scratchDir();
    const { NODE_COMPILE_CACHE } = process.env;
    const all = { HOME: cwd, NODE_COMPILE_CACHE, SLACK_API_URL: `${NOWHERE}/api/`, HF_ENDPOINT: NOWHERE, ...env };
    const server = { command: process.execPath, args: [BIN, 'mcp', ...args], cwd, env: all, stderr: 'ignore' };
    return connect(new StdioClientTransport(server), protocol);
  }

  async function http(args = []) {
    const child = spawnCli(['mcp', '--db', 'shop', '--http', '0', ...args], env);
    const closed = once(child, 'close');
    const stop = () => child.kill() && closed;
    onTestFinished(stop);
    await expect.poll(() => child.output.stderr, { timeout: 30_000 }).toContain('serving MCP');
    const url = new URL(/"url":"([^"]+)"/.exec(child.output.stderr)[1]);
    function as(token, protocol = 2025) {
      const requestInit = { headers: { authorization: `Bearer ${token}` } };
      return connect(new StreamableHTTPClientTransport(url, { requestInit }), protocol);
    }
    return { url, as, stop };
  }

  /** Connects as a person over either transport. */
  async function connectAs(user, transport, protocol) {
    if (transport === 'stdio') return stdio(['--db', 'shop', '--as', user], protocol);
    const token = await cli('tokens', 'create', user);
    return (await http()).as(token, protocol);
  }

  return { model, env, dataDir, cli, store, stdio, http, connectAs };
}

async function connect(transport, protocol) {
  const client = new Client({ name: 'test', version: '1' }, PROTOCOLS[protocol]);
  onTestFinished(() => client.close());
  await client.connect(transport);
  // With the list in hand, the client holds each result to its tool's schema.
  const { tools } = await client.listTools();
  const call = (name, args = {}, options = {}) => client.callTool({ name, arguments: args }, options);
  return { client, tools, call, data: async (name, args) => (await call(name, args)).structuredContent };
}
