import { AS_OPERATOR } from '../../app/access.ts';
import { createToken, holderOf, listTokens, personNamed, revokeTokens } from '../../app/clients/tokens.ts';
import { MEMBER_ID } from '../../app/readers.ts';
import { UserError } from '../../core/errors.ts';
import type { Answerer } from '../open-answerer.ts';
import { withDirectory } from '../open-directory.ts';
import { type Services, withServices } from '../services.ts';
import { textTable } from '../terminal.ts';

type McpOptions = { db: string[]; as?: string; http?: string; host?: string; allowHost?: string[] };

const LOOPBACK = /^(localhost|127\.[\d.]+|::1)$/;

export async function mcp(options: McpOptions, version: string): Promise<void> {
  const user = options.as === undefined ? undefined : personNamed(options.as);
  const http = httpOptions(options);
  await withServices(async (services) => {
    const { logger } = services;
    const { ClientCalls } = await import('../../app/clients/calls.ts');
    const models = modelsOnDemand(services);
    const mayServeMembers = http !== undefined || MEMBER_ID.test(user ?? '');
    const calls = new ClientCalls(mayServeMembers ? await withDirectory(services) : services, options.db, models.open);
    const parts = { calls, logger, version };
    const stopped = stopSignal();
    if (http) {
      const { serveOnHttp } = await import('../../mcp/http.ts');
      const server = await serveOnHttp(parts, { ...http, holderOf: (token) => holderOf(services, token) });
      if (!LOOPBACK.test(http.host)) logger.warn('Tokens and results travel unencrypted unless a proxy adds TLS');
      logger.info({ url: server.url, databases: calls.databases }, 'askrows is serving MCP');
      await stopped;
      await server.close();
    } else {
      const server = (await import('../../mcp/stdio.ts')).serveOnStdio(parts, user);
      await Promise.race([server.ended, stopped]);
      await server.close();
    }
    await calls.settled();
    await models.close();
  });
}

export function create(user: string): Promise<void> {
  return withServices(async (services) => {
    const { id, userId, secret } = await createToken(services, AS_OPERATOR, user);
    console.error(`Made token ${id} for ${userId}. It is shown only this once.`);
    console.log(secret);
  });
}

export function list(): Promise<void> {
  return withServices(async (services) => {
    const tokens = await listTokens(services, AS_OPERATOR);
    if (tokens.length === 0) return console.error('There are no tokens. Make one with askrows tokens create.');
    const rows = tokens.map(({ id, userId, createdAt }) => [id, userId, new Date(createdAt).toISOString()]);
    console.log(textTable(['Id', 'Person', 'Made'], rows, () => false));
  });
}

export function revoke(idOrUser: string): Promise<void> {
  return withServices(async (services) => {
    const revoked = await revokeTokens(services, AS_OPERATOR, idOrUser);
    for (const { id, userId } of revoked) console.log(`Revoked token ${id} of ${userId}.`);
  });
}

function httpOptions({ http, host, allowHost }: McpOptions) {
  if (http === undefined) {
    if (host !== undefined || allowHost) throw new UserError('--host and --allow-host need --http.');
    return undefined;
  }
  if (!/^\d{1,5}$/.test(http) || Number(http) > 65_535) throw new UserError('--http takes a port, such as 8808.');
  // Node would take an empty address for all addresses.
  if (host?.trim() === '') throw new UserError('--host takes an address, such as 127.0.0.1.');
  if (allowHost?.some((name) => /\/|^[^:]*:\d+$/.test(name))) {
    throw new UserError('--allow-host takes names without a scheme or a port, such as askrows.example.com.');
  }
  return { port: Number(http), host: host ?? '127.0.0.1', allowedHosts: allowHost ?? [] };
}

/** Opens the models for the first call that needs them. If that fails, the next call tries again. */
function modelsOnDemand(services: Services) {
  let opening: Promise<Answerer> | undefined;
  return {
    open(): Promise<Answerer> {
      opening ??= import('../open-answerer.ts')
        .then(({ openAnswerer }) => openAnswerer(services, (line) => services.logger.info(line)))
        .catch((error) => {
          opening = undefined;
          throw error;
        });
      return opening;
    },
    close: async () => (await opening)?.close(),
  };
}

/** Resolves at the first signal to stop. */
function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => resolve());
  });
}
