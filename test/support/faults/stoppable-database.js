import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { postgresFixture } from '../postgres.js';

const END_SESSIONS = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE datname = current_database() AND application_name LIKE 'askrows%'`;

/**
 * A new PostgreSQL database whose `url` leads through a relay on loopback. Cutting that stops it for the bot alone,
 * so any server will do, also a shared one or one in a container. `location` leads past the relay.
 */
export async function createStoppableDatabase(sql) {
  const database = await postgresFixture.create(sql);
  const { hostname, port } = new URL(database.location);
  const clients = new Set();
  let isStopped = false;
  let turnedAway = 0;

  // It keeps its port while it is stopped, as another program could take it.
  const relay = createServer({ noDelay: true }, (client) => {
    client.on('error', () => {});
    if (isStopped) {
      turnedAway++;
      return client.resetAndDestroy();
    }
    const server = connect({ host: hostname, port: port || 5432, noDelay: true }).on('error', () => client.destroy());
    clients.add(client);
    client.on('close', () => {
      clients.delete(client);
      server.destroy();
    });
    client.pipe(server).pipe(client);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');

  function cut() {
    for (const client of clients) client.destroy();
  }

  return {
    url: Object.assign(new URL(database.location), { host: `127.0.0.1:${relay.address().port}` }).href,
    location: database.location,
    isStopped: () => isStopped,
    turnedAway: () => turnedAway,
    /** In a shutdown, the server first ends each session with an error. In a crash, the connections just break. */
    async stop({ isCrash }) {
      isStopped = true;
      if (!isCrash) await database.alter(END_SESSIONS);
      cut();
    },
    start() {
      isStopped = false;
    },
    async close() {
      cut();
      await once(relay.close(), 'close');
      await database.drop();
    },
  };
}
