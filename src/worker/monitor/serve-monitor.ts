import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../core/errors.ts';
import type { Store } from '../../store/store.ts';
import type { Metrics } from './metrics.ts';

interface MonitorParts {
  store: Store;
  metrics: Metrics;
  /** Whether each part that this process needs, besides the store, is working. */
  parts(): Record<string, boolean>;
}

// Within the second that Kubernetes allows a probe by default.
const STORE_WAIT_MS = 900;

/** Serves /healthz, /readyz and /metrics. */
export async function serveMonitor(
  { store, metrics, parts }: MonitorParts,
  { host, port }: { host: string; port: number },
): Promise<{ close(): Promise<void> }> {
  const backlog = () =>
    Promise.race([store.counts.backlog().catch(() => undefined), sleep(STORE_WAIT_MS, undefined, { ref: false })]);

  async function reply(path: string): Promise<[status: number, body: string, type?: string]> {
    if (path === '/healthz') return [200, 'ok\n'];
    if (path === '/metrics') return [200, await metrics.text(await backlog()), metrics.contentType];
    if (path !== '/readyz') return [404, 'Try /healthz, /readyz or /metrics.\n'];
    const working = { store: (await backlog()) !== undefined, ...parts() };
    return [Object.values(working).every(Boolean) ? 200 : 503, JSON.stringify(working), 'application/json'];
  }

  const server = createServer(async (request, response) => {
    const [status, body, type = 'text/plain'] = await reply(request.url?.split('?')[0] ?? '');
    response.writeHead(status, { 'content-type': type }).end(body);
  });
  await once(server.listen(port, host), 'listening').catch((error: NodeJS.ErrnoException) => {
    throw new UserError(
      `Cannot listen on ${host}:${port} (${error.code}). Check ASKROWS_MONITOR_HOST, and give each process its own ASKROWS_MONITOR_PORT.`,
    );
  });
  return {
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
