import { createServer } from 'node:http';
import { listenOnLoopback } from './free-port.js';

/**
 * A model hub on loopback. `repositories` maps `owner/name` to its files, as names and contents.
 * Like a mirror, it answers 403 for other repositories, honours ranges and sends no ETag.
 * While `breakAfterBytes` is set, a longer response is dropped at that point.
 */
export async function startHubStandIn(repositories) {
  const server = createServer((request, response) => {
    const [repository, file] = request.url.slice(1).split('/resolve/main/');
    const { range } = request.headers;
    hub.requests.push({ repository, file, range });
    const content = repositories[repository]?.[file];
    if (content === undefined) return response.writeHead(repository in repositories ? 404 : 403).end();
    const body = Buffer.from(content).subarray(Number(range?.match(/\d+/)?.[0] ?? 0));
    response.writeHead(range ? 206 : 200, { 'content-length': body.length, 'accept-ranges': 'bytes' });
    if (body.length <= hub.breakAfterBytes) return response.end(body);
    response.write(body.subarray(0, hub.breakAfterBytes), () => response.socket?.end());
  });
  const { url, close } = await listenOnLoopback(server);
  const hub = {
    url,
    requests: [],
    breakAfterBytes: Number.POSITIVE_INFINITY,
    close,
  };
  return hub;
}
