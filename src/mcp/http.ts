import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { isIPv6 } from 'node:net';
import { hostHeaderValidation, originValidation, toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { loggableError, UserError } from '../core/errors.ts';
import { createServer, type McpParts } from './tools.ts';

export interface HttpOptions {
  host: string;
  port: number;
  /** The names, besides those of loopback, that a request's Host and Origin may have. */
  allowedHosts: string[];
  /** Finds the person whom a token stands for. */
  holderOf(token: string): Promise<string | undefined>;
}

const PATH = '/mcp';
const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];
const MAX_BODY_BYTES = 1_048_576;
const SESSION_HEADER = 'mcp-session-id';

const requestId = z.union([z.string(), z.number()]);
const messageSchema = z.discriminatedUnion('method', [
  z.object({ method: z.literal('initialize') }),
  z.object({ method: z.literal('tools/call'), id: requestId }),
  z.object({ method: z.literal('notifications/cancelled'), params: z.object({ requestId }) }),
]);

/** Serves streamable HTTP. Each request needs a token, and gets a server of its own that acts for the token's person. */
export async function serveOnHttp(parts: McpParts, { host, port, allowedHosts, holderOf }: HttpOptions) {
  const { logger } = parts;
  const names = [...LOOPBACK, ...allowedHosts.map(asUrlHost)];
  const guards = [hostHeaderValidation(names), originValidation(names)];
  // The error's message is left out, as it may quote what the client sent.
  const onerror = ({ name }: Error) => logger.warn({ error: name }, 'Could not serve a request of an MCP client');
  /** The calls in hand, by their person, session and request id. */
  const running = new Map<string, AbortController>();

  /**
   * A client of the 2025 protocol cancels a call with a second request, which the SDK gives to another server. So the
   * two are matched here. The session id holds no state: it only tells one person's clients apart.
   */
  async function exchange(request: Request, response: ServerResponse, user: string): Promise<Response> {
    const body = await request
      .clone()
      .json()
      .catch(() => undefined);
    const message = messageSchema.safeParse(body).data;
    const keyOf = (id: string | number) => JSON.stringify([user, request.headers.get(SESSION_HEADER), id]);
    const stop = new AbortController();
    response.once('close', () => stop.abort());
    if (response.destroyed) stop.abort();
    if (message?.method === 'initialize') response.setHeader(SESSION_HEADER, randomUUID());
    if (message?.method === 'notifications/cancelled') running.get(keyOf(message.params.requestId))?.abort();
    if (message?.method === 'tools/call' && !stop.signal.aborted) {
      const key = keyOf(message.id);
      running.set(key, stop);
      stop.signal.addEventListener('abort', () => running.get(key) === stop && running.delete(key));
    }
    // The tools get the signal directly, since a request's signal loses its link to another in garbage collection.
    const handler = createMcpHandler(() => createServer(parts, user, stop.signal), { onerror });
    return handler.fetch(new Request(request, { signal: stop.signal }), { parsedBody: body });
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!guards.every((mayPass) => mayPass(request, response))) return;
    if (request.url?.split('?')[0] !== PATH) return refuse(response, 404, `MCP is served at ${PATH}.`);
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1];
    const user = token && (await holderOf(token));
    if (!user) {
      response.setHeader('www-authenticate', 'Bearer realm="askrows"');
      return refuse(response, 401, 'Send "Authorization: Bearer" and a token from askrows tokens create.');
    }
    const fetch = (web: Request) => exchange(web, response, user);
    await toNodeHandler({ fetch }, { maxRequestBodySize: MAX_BODY_BYTES, onerror })(request, response);
  }

  const server = createHttpServer((request, response) => {
    serve(request, response).catch((error) => {
      logger.error({ error: loggableError(error) }, 'A request of an MCP client failed');
      if (response.headersSent) response.destroy();
      else refuse(response, 500, 'Something went wrong in askrows. Its log says what.');
    });
  });
  await once(server.listen(port, host), 'listening').catch(({ code }: NodeJS.ErrnoException) => {
    throw new UserError(`Could not listen on ${host}, port ${port} (${code}). Give another --http or --host.`);
  });
  const address = server.address();
  return {
    url: `http://${asUrlHost(host)}:${typeof address === 'object' ? address?.port : port}${PATH}`,
    /** Ends every connection, which stops the calls in hand. */
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}

function refuse(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'content-type': 'application/json', connection: 'close' });
  response.end(JSON.stringify({ jsonrpc: '2.0', id: null, error: { code: -32_000, message } }));
}

function asUrlHost(name: string): string {
  return isIPv6(name) ? `[${name}]` : name.toLowerCase();
}
