import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { freePort, listenOnLoopback } from '../free-port.js';
import { refusalOf } from './block-rules.js';
import { createOwnPostEvents } from './own-posts.js';
import { peopleActions } from './people.js';
import { httpTransport, socketTransport } from './transports.js';
import { createWorkspace } from './workspace.js';

const BOT_TOKEN = 'xoxb-stand-in-bot';
const APP_TOKEN = 'xapp-stand-in-app';
const SIGNING_SECRET = 'stand-in-signing-secret';
const RESPONSE_URL_USES = 5;
const BOT_FAULTS =
  /^(invalid_blocks|msg_too_long|msg_blocks_too_long|no_text|missing_scope|unknown_method|used_url|invalid_arguments|view_too_large|exchanged_trigger_id)$/;

/**
 * Slack on loopback, for one app installed from manifest.yml. `transport` is 'socket' or 'http'. `interfere` sees each
 * call as `{ method, args, caller }` before it takes effect, and may resolve to a fault like those of `inject`.
 * `caller` is a folder that the process has added to its SLACK_API_URL. With a `domain`, Slack has
 * hosts under that name, to which the test's proxy must lead.
 */
export async function startSlackStandIn({ transport = 'socket', ackWaitMs, interfere, domain } = {}) {
  const workspace = createWorkspace({
    uploadUrl: (id) => `${hostUrl('files')}/upload/${id}`,
    onPost: (message) => tellOfPost(message),
    onUpdate: (message) => tellOfUpdate(message),
  });
  const calls = [];
  const violations = [];
  const faults = new Set();
  const responseUrls = new Map();

  workspace.receiveReply = ({ user, channel, message }, reply) => {
    const refusal = refusalOf(reply, 40_000);
    if (refusal) return refusal;
    // A reply to a click overwrites the clicked message unless it says not to.
    if (message && reply.replace_original !== false) Object.assign(message, { blocks: undefined }, reply);
    else if (reply.response_type === 'in_channel')
      workspace.messages.push({ channel, ts: workspace.nextTs(), ...reply });
    else workspace.privateReplies.push({ user, channel, ...reply });
    return {};
  };

  function perform(method, args, token) {
    if (method === 'response_url') {
      const origin = responseUrls.get(token);
      return ++origin.uses > RESPONSE_URL_USES ? { error: 'used_url' } : workspace.receiveReply(origin, args);
    }
    if (method === 'upload_url') return workspace.receiveBytes(token, args.bytes);
    if (token !== BOT_TOKEN && token !== APP_TOKEN) return { error: 'invalid_auth' };
    if ((token === APP_TOKEN) !== (method === 'apps.connections.open')) return { error: 'not_allowed_token_type' };
    if (token === APP_TOKEN) return { url: `${hostUrl('wss').replace('http', 'ws')}/link/?ticket=1` };
    return workspace.methods[method]?.(args) ?? { error: 'unknown_method' };
  }

  const server = createServer(async (request, response) => {
    if (request.method === 'HEAD') return response.writeHead(404).end();
    const [, area, ...path] = request.url.split('/');
    const [name, caller] = path.reverse();
    const body = await buffer(request).catch(() => undefined);
    if (body === undefined) return;
    const isApi = area === 'api';
    const method = isApi ? name : { respond: 'response_url', upload: 'upload_url' }[area];
    const args = await readArguments(area, body, request.headers);
    calls.push({ method, args });

    const injected = [...faults].find((one) => one.method === method && one.when(args));
    if (injected && --injected.times === 0) faults.delete(injected);
    const fault = injected ?? (await interfere?.({ method, args, caller }));
    await fault?.until;
    if (fault?.retryAfter) return response.writeHead(429, { 'retry-after': fault.retryAfter }).end();
    if (fault?.status) return response.writeHead(fault.status).end();
    const token = isApi ? request.headers.authorization?.replace('Bearer ', '') : name;
    const result = fault?.error ? { error: fault.error } : perform(method, args, token);
    if (!fault?.error && BOT_FAULTS.test(result.error)) violations.push({ method, ...result });
    if (fault?.loseReply) return response.destroy();
    response.writeHead(isApi || !result.error ? 200 : 400, {
      'content-type': 'application/json',
      'x-oauth-scopes': [...workspace.grantedScopes].join(),
    });
    response.end(JSON.stringify({ ok: !result.error, ...result }));
  });
  const { url: base, port: apiPort, close } = await listenOnLoopback(server);
  const hostUrl = (host) => (domain ? `https://${host}.${domain}` : base);
  const socket = socketTransport(server, ackWaitMs);
  const port = transport === 'http' ? await freePort() : undefined;
  const { send } = port ? httpTransport(port, SIGNING_SECRET) : socket;

  function responseUrl(origin) {
    const key = workspace.nextId('R');
    responseUrls.set(key, { ...origin, uses: 0 });
    return `${hostUrl('hooks')}/respond/${key}`;
  }

  const people = peopleActions({ workspace, send, responseUrl });
  const { tellOfPost, tellOfUpdate, skipToRedeliveries } = createOwnPostEvents({ workspace, event: people.event });

  return {
    ...workspace,
    ...people,
    skipToRedeliveries,
    socket,
    port: apiPort,
    /** Every Web API call and use of a response_url, as `{ method, args }`. */
    calls,
    /** Calls that broke one of Slack's limits or lacked a scope. Injected errors are not listed. */
    violations,
    /** The settings that point a bot here. */
    env: {
      SLACK_API_URL: `${hostUrl('api')}/api/`,
      SLACK_BOT_TOKEN: BOT_TOKEN,
      ...(port ? { SLACK_SIGNING_SECRET: SIGNING_SECRET, PORT: String(port) } : { SLACK_APP_TOKEN: APP_TOKEN }),
    },
    messagesIn: (channel) => workspace.messages.filter((message) => message.channel === channel),
    privateRepliesIn: (channel) => workspace.privateReplies.filter((reply) => reply.channel === channel),
    /**
     * Spoils the next `times` calls of `method` whose arguments pass `when`, with one of: `error` (Slack's code),
     * `retryAfter` (a 429, in seconds), `status`, `loseReply` (the call takes effect), `until` (a promise to wait for).
     * Returns a function that lifts the fault.
     */
    inject(method, options) {
      const fault = { method, times: 1, when: () => true, ...options };
      faults.add(fault);
      return () => faults.delete(fault);
    },
    async close() {
      socket.drop();
      await close();
    },
  };
}

async function readArguments(area, body, headers) {
  if (area === 'respond') return JSON.parse(body);
  const form = await new Response(body, {
    headers: { 'content-type': headers['content-type'] ?? 'application/x-www-form-urlencoded' },
  }).formData();
  if (area === 'upload') return { bytes: Buffer.from(await form.get('body').arrayBuffer()) };
  const args = Object.fromEntries(form);
  for (const name of ['blocks', 'view', 'files', 'metadata']) if (args[name]) args[name] = JSON.parse(args[name]);
  return args;
}
