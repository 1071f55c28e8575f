import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { TLSSocket } from 'node:tls';

/**
 * A company's proxy on loopback. It alone knows the hosts in `routes`, each with the port of a stand-in, and it ends
 * TLS with a certificate of its own. Like Squid as it is installed, it allows CONNECT to port 443 alone. Set `forbids` on
 * the result to a pattern of the requests that it should drop.
 */
export async function startProxy({ routes, login, pem }) {
  const sockets = new Set();
  const isLoggedIn = (headers) => headers['proxy-authorization'] === `Basic ${btoa(login)}`;
  const server = createServer((incoming, response) => {
    const { method, headers } = incoming;
    const { hostname, pathname, search } = new URL(incoming.url);
    sockets.add(incoming.socket);
    if (!isLoggedIn(headers)) return response.writeHead(407).end();
    if (!routes[hostname]) return response.writeHead(403, { 'x-squid-error': 'ERR_ACCESS_DENIED 0' }).end();
    proxy.hosts.add(hostname);
    const forward = request({ host: '127.0.0.1', port: routes[hostname], path: pathname + search, method, headers });
    forward.on('response', (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
    incoming.pipe(forward.on('error', () => response.destroy()));
  });
  server.on('connect', ({ url, headers }, socket) => {
    const [host, port] = url.split(':');
    const reply = (status) => `HTTP/1.1 ${status} -\r\n\r\n`;
    sockets.add(socket.on('error', () => socket.destroy()));
    if (!isLoggedIn(headers)) return socket.end(reply(407));
    if (!routes[host] || port !== '443') return socket.end(reply(403));
    proxy.hosts.add(host);
    socket.write(reply(200));
    const client = new TLSSocket(socket, { isServer: true, ...pem });
    const upstream = connect(routes[host], '127.0.0.1').on('error', () => client.destroy());
    client.on('error', () => upstream.destroy()).on('close', () => upstream.destroy());
    client.on('data', (data) => (proxy.forbids?.test(data) ? client.end(reply(403)) : upstream.write(data)));
    upstream.pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy = {
    url: `http://${login}@127.0.0.1:${server.address().port}`,
    /** Those that it has connected to. */
    hosts: new Set(),
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
  return proxy;
}

/** For NODE_OPTIONS: the process then asks no name server, so a request that misses the proxy goes nowhere. */
export const NO_NAME_SERVER = `--import=data:text/javascript,${encodeURIComponent(`
  import dns from 'node:dns';
  const { lookup } = dns;
  dns.lookup = (name, options, done) => ['localhost', '127.0.0.1'].includes(name)
    ? lookup('127.0.0.1', options, done)
    : process.nextTick(done, Object.assign(new Error(name), { code: 'ENOTFOUND' }));
`)}`;
