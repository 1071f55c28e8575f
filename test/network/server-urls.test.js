import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { inspect } from 'node:util';
import fc from 'fast-check';
import pg from 'pg';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { identity } from '../../src/database/aliases.ts';
import { openEngine } from '../../src/engines/registry.ts';
import { parseServerUrl } from '../../src/network/server-url.ts';
import { openStore } from '../../src/store/store.ts';
import { openJobQueue } from '../../src/worker/job-queue.ts';
import { connectToRedis } from '../../src/worker/redis-queue.ts';
import { LIMITS } from '../support/database.js';
import { freePort } from '../support/free-port.js';
import { asMysqlOwner, mysqlFixture } from '../support/mysql.js';
import { postgresFixture } from '../support/postgres.js';
import { hasRedis, startRedis } from '../support/redis-server.js';
import { scratchDir } from '../support/scratch.js';
import { hasProgram, makeCertificates, resolveOnly, startTlsMariadb, startTlsPostgres } from '../support/tls.js';

const PASSWORD = 'hunter2@a/b?c#d:$e&f+g%z ü';
const names = ['db.test', 'alias.test'];
let files;

beforeAll(() => {
  resolveOnly(names);
  files = makeCertificates('DNS:db.test,DNS:localhost');
  return files.remove;
});

const withFiles = (text) => text.replace(/<(\w+)>/g, (_, name) => files[name]);

async function open(url) {
  const engine = await openEngine(withFiles(url), { memoryMb: 512, cacheDir: scratchDir() });
  onTestFinished(() => engine.close());
  return engine;
}

/** The one value of a query's result, or the message of a fault that is named at once and without the password. */
async function outcome(url, sql = 'SELECT 1') {
  try {
    return (await (await open(url)).run({ sql, limits: LIMITS })).rows[0][0].text;
  } catch (error) {
    expect(error).toMatchObject({ code: 'unavailable', isTemporary: false });
    expect(inspect(error)).not.toContain('hunter2');
    return error.message;
  }
}

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

function relay(socket, port, host = '127.0.0.1') {
  const upstream = connect(port, host).on('error', () => socket.destroy());
  socket
    .on('error', () => upstream.destroy())
    .pipe(upstream)
    .pipe(socket);
  return upstream;
}

test('any password can be percent-encoded, and one without % can be pasted in as it is', () => {
  const passwords = fc.string({ unit: fc.constantFrom(...'ab1@:/?#[]&=+$!\\"\' ,;ü%'), maxLength: 12 });
  const rest = '@db.test:6543/shop?sslmode=require';
  const property = fc.property(passwords, (password) => {
    const expected = { user: 'ida', password, host: 'db.test', port: 6543, database: 'shop' };
    expect(parseServerUrl(`postgres://ida:${encodeURIComponent(password)}${rest}`)).toMatchObject(expected);
    if (!password.includes('%')) expect(parseServerUrl(`postgres://ida:${password}${rest}`)).toMatchObject(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('every spelling of one database is known as that database', () => {
  const spellings = [
    'postgres://db.test/shop',
    `postgresql+psycopg2://ida@server:${PASSWORD}@DB.test:5432/shop`,
    'jdbc:postgresql://db.test:5432/shop?user=ida@server&password=a@b',
  ];
  expect(spellings.map(identity)).toEqual(spellings.map(() => 'postgres://db.test/shop'));
});

test.each([
  ['/shop@replica?ssl=true', 'shop@replica', { ssl: 'true' }],
  [':3306/a@b@c', 'a@b@c', {}],
  ['/shop?tag=ida@example.test&ssl=true', 'shop', { tag: 'ida@example.test', ssl: 'true' }],
  ['/shop#production', 'shop', {}],
  ['/shop?ssl=true#production', 'shop', { ssl: 'true' }],
  ['/shop?sslpassword=a#b', 'shop', { sslpassword: 'a#b' }],
])('a URL that ends in %s keeps its host', (ending, database, options) => {
  const expected = { password: 'p@ss', host: 'db.test', database, options: new Map(Object.entries(options)) };
  expect(parseServerUrl(`mysql://ida:p@ss@db.test${ending}`)).toMatchObject(expected);
});

test.each([
  ['postgres://ROLE.NAME:pw@aws-0-eu.pooler.supabase.com/postgres'],
  ['postgres://ROLE.NAME|replica:pw@eu.horizon.psdb.cloud/postgres'],
  ['mysql://NAME:ROLE@aws.connect.psdb.cloud/shop'],
  ['mysql://NAME.ROLE:pw@gateway01.eu.prod.aws.tidbcloud.com:4000/test'],
  ['postgres://NAME:ROLE@db.prisma.io/postgres'],
  ['postgres://postgres.NAME:ROLE@db.test/postgres'],
  ['postgres://ROLE@db.test/shop?options=endpoint%3DNAME'],
  ['postgres://ROLE@db.test/shop?options=--cluster%3DNAME'],
  ['postgres://ROLE@/shop?host=/cloudsql/NAME'],
  ['postgres://ROLE@db.test?dbname=NAME'],
  ['postgres://NAME:ROLE@db.test'],
  ['mysql://ROLE@localhost/shop?socketPath=/run/NAME.sock'],
])('%s is another database for another NAME, and the same for another ROLE', (form) => {
  const of = (name, role) => identity(form.replace('NAME', name).replace('ROLE', role));
  expect(of('one', 'ida')).not.toBe(of('two', 'ida'));
  expect(of('one', 'ida')).toBe(of('one', 'ben'));
});

describe.skipIf(!hasProgram('initdb'))('PostgreSQL with TLS', () => {
  const IS_ENCRYPTED = "SELECT CASE WHEN ssl THEN 'TLS' ELSE 'plain' END FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
  let server;
  const at = (login) => `${login.replace('@', `:${PASSWORD}@`)}:${server.port}/postgres`;

  beforeAll(async () => {
    server = await startTlsPostgres(files, [
      'host all postgres all trust',
      'host all either all scram-sha-256',
      'hostssl all secure all scram-sha-256',
      'hostnossl all plain all scram-sha-256',
      'hostssl all cleartext all password',
      'hostssl all server all cert',
    ]);
    const owner = new pg.Client({ host: '127.0.0.1', port: server.port, user: 'postgres', ssl: false });
    await owner.connect();
    for (const role of ['either', 'secure', 'plain', 'cleartext', 'server']) {
      await owner.query(`CREATE ROLE ${role} LOGIN SUPERUSER PASSWORD '${PASSWORD}'`);
    }
    await owner.end();
  });
  afterAll(() => server?.stop());

  test.each([
    ['either@db.test', '', /^TLS$/],
    ['either@db.test', 'sslmode=disable', /^plain$/],
    ['either@db.test', 'sslmode=allow', /^plain$/],
    ['secure@db.test', 'sslmode=allow', /^TLS$/],
    ['plain@db.test', 'sslmode=prefer', /^plain$/],
    ['plain@db.test', 'sslmode=require', /refused the login/],
    ['secure@db.test', 'sslmode=disable', /refused the login.*sslmode/],
    ['either@alias.test', 'sslmode=require', /^TLS$/],
    ['either@alias.test', 'sslmode=require&sslrootcert=<ca>', /^TLS$/],
    ['either@db.test', 'sslmode=require&sslrootcert=<otherCa>', /not trusted/],
    ['either@alias.test', 'sslmode=verify-ca&sslrootcert=<ca>', /^TLS$/],
    ['either@db.test', 'sslmode=verify-ca', /not trusted.*sslrootcert/],
    ['either@db.test', 'sslmode=verify-full&sslrootcert=<ca>', /^TLS$/],
    ['either@alias.test', 'sslmode=verify-full&sslrootcert=<ca>', /for another name/],
    ['either@alias.test', 'sslrootcert=<ca>', /for another name/],
    ['either@db.test', 'sslmode=verify-full', /not trusted.*sslrootcert/],
    ['either@db.test', 'sslrootcert=system', /not trusted/],
    ['either@db.test', 'sslmode=require&sslrootcert=system', /not trusted/],
    ['either@db.test', 'sslmode=verify-full&sslrootcert=/no/such.pem', /file that cannot be read/],
    ['either@db.test', 'sslmode=requier', /TLS option.*not understood/],
    ['server@db.test', 'sslmode=require&sslcert=<cert>&sslkey=<key>', /^TLS$/],
    ['either@db.test', 'sslmode=require&channel_binding=require', /^TLS$/],
    ['cleartext@db.test', 'sslmode=require&channel_binding=require', /cannot meet channel_binding/],
    ['postgres@db.test', 'sslmode=require&channel_binding=require', /cannot meet channel_binding/],
    ['either@db.test', 'pgbouncer=true&connection_limit=1&schema=public&pool_timeout=0&supa=base-pooler.x', /^TLS$/],
    ['either@db.test', 'sslmode=require&sslaccept=strict&sslcert=<ca>', /^TLS$/],
    ['either@db.test', 'sslmode=require&sslaccept=strict', /not trusted/],
    ['either@db.test', 'ssl=true', /not trusted/],
    ['either@db.test', 'ssl=require', /^TLS$/],
    ['either@db.test', 'ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory', /^TLS$/],
    ['either@db.test', 'sslmode=no-verify&uselibpqcompat=true', /^TLS$/],
    ['either@db.test', 'password=hunter2', /refused the password.*\$ in single quotes/],
  ])('%s with %s', async (login, options, expected) => {
    expect(await outcome(`postgresql://${at(login)}?${options}`, IS_ENCRYPTED)).toMatch(expected);
  });

  test('a login without the password that it needs is named at once', async () => {
    expect(await outcome(`postgres://either@db.test:${server.port}/postgres`)).toMatch(/asks for a password/);
  });

  test('PGSSLMODE holds for a URL that does not say', async () => {
    vi.stubEnv('PGSSLMODE', 'verify-full');
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await outcome(`postgres://${at('either@db.test')}`)).toMatch(/not trusted/);
  });

  test("the store takes JDBC's and SQLAlchemy's URLs, and names a fault of TLS", async () => {
    const openAt = (url) => openStore({ dataDir: scratchDir(), url });
    const login = `user=secure&password=${encodeURIComponent(PASSWORD)}`;
    const store = await openAt(`jdbc:postgresql://db.test:${server.port}/postgres?${login}&sslmode=require`);
    onTestFinished(() => store.close());
    expect(await store.bindings.bind('C1', 'shop')).toMatchObject({ database: 'shop' });
    await expect(openAt(`postgresql+psycopg://${at('secure@db.test')}?sslmode=verify-full`)).rejects.toThrow(
      /ASKROWS_STORE_URL.*not trusted/,
    );
  });

  /** Like PgBouncer as it is installed: it has no TLS, and refuses settings in the start-up message. */
  function startPooler() {
    const fields = Buffer.from('SFATAL\0C08P01\0Munsupported startup parameter: options\0\0');
    const refusal = Buffer.concat([Buffer.from([0x45, 0, 0, 0, fields.length + 4]), fields]);
    return listen(
      createServer((socket) =>
        socket.once('data', (start) => {
          if (start.length === 8) socket.end('N');
          else if (/options|timeout/.test(start)) socket.end(refusal);
          else relay(socket, server.port).write(start);
        }),
      ),
    );
  }

  test.each([
    ['sslmode=prefer', /^plain$/],
    ['sslmode=require', /does not offer the TLS/],
    ['options=-c%20search_path%3Dsales,public+-c+statement_timeout=5s&statement_timeout=5000', /^plain$/],
    ['options=-c%20role%3Dplain', /pooler that refuses start-up options/],
  ])('behind a pooler, with %s', async (options, expected) => {
    const url = `postgres://postgres@db.test:${await startPooler()}/postgres?${options}`;
    expect(await outcome(url, IS_ENCRYPTED)).toMatch(expected);
  });

  test('a role in the start-up options holds', async () => {
    const url = `postgres://${at('either@db.test')}?options=-c%20search_path=a%20-c%20role=plain`;
    expect(await outcome(url, 'SELECT current_user')).toBe('plain');
  });
});

describe.skipIf(!hasProgram('mariadbd'))('MySQL with TLS', () => {
  const IS_ENCRYPTED = `SELECT IF(variable_value = '', 'plain', 'TLS') FROM information_schema.session_status
    WHERE variable_name = 'ssl_cipher'`;
  let server;
  beforeAll(async () => {
    server = await startTlsMariadb(files);
  });
  afterAll(() => server?.stop());

  test.each([
    ['db.test', '', /^TLS$/],
    ['db.test', 'ssl-mode=DISABLED', /^plain$/],
    ['db.test', 'ssl-mode=PREFERRED', /^TLS$/],
    ['alias.test', 'ssl-mode=REQUIRED', /^TLS$/],
    ['alias.test', 'ssl-mode=VERIFY_CA&ssl-ca=<ca>', /^TLS$/],
    ['db.test', 'ssl-mode=VERIFY_CA&ssl-ca=<otherCa>', /not trusted.*ssl-ca/],
    ['db.test', 'ssl-mode=VERIFY_IDENTITY&ssl-ca=<ca>', /^TLS$/],
    ['alias.test', 'ssl-mode=VERIFY_IDENTITY&ssl-ca=<ca>', /for another name/],
    ['127.0.0.1', 'ssl-mode=VERIFY_IDENTITY&ssl-ca=<ca>', /for another name/],
    ['db.test', 'sslMode=VERIFY_IDENTITY', /not trusted/],
    ['db.test', 'ssl-mode=SOMETIMES', /TLS option.*not understood/],
    ['db.test', 'sslmode=require', /^TLS$/],
    ['db.test', 'sslaccept=strict', /not trusted/],
    ['db.test', 'sslaccept=strict&sslcert=<ca>', /^TLS$/],
    ['db.test', 'sslaccept=accept_invalid_certs', /^TLS$/],
    ['db.test', 'ssl={"rejectUnauthorized":true}', /not trusted/],
    ['db.test', 'ssl={"rejectUnauthorized":false}', /^TLS$/],
    ['db.test', 'ssl={rejectUnauthorized:true}', /not valid JSON/],
    ['db.test', 'ssl=Amazon RDS', /not trusted/],
    ['db.test', 'ssl=true', /not trusted/],
    ['db.test', 'ssl_ca=<ca>&ssl_verify_cert=true&ssl_verify_identity=true', /^TLS$/],
    ['alias.test', 'ssl_ca=<ca>&ssl_verify_cert=true&ssl_verify_identity=true', /for another name/],
    ['db.test', 'ssl_ca=/etc/pki/absent/ca-bundle.crt', /not trusted/],
    ['db.test', 'useSSL=true&requireSSL=false&enabledTLSProtocols=TLSv1.2&serverTimezone=UTC', /^TLS$/],
    ['db.test', 'useSSL=false', /^plain$/],
    ['db.test', 'tls=skip-verify&connect_timeout=30', /^TLS$/],
  ])('%s with %s', async (host, options, expected) => {
    const url = `mysql+pymysql://ida:${PASSWORD}@${host}:${server.port}/?${options}`;
    expect(await outcome(url, IS_ENCRYPTED)).toMatch(expected);
  });
});

test.skipIf(!mysqlFixture.available)('a MySQL password works as pasted', async () => {
  const { location, schema, drop } = await mysqlFixture.create('');
  const users = `${schema}@'%', ${schema}@localhost`;
  onTestFinished(() => asMysqlOwner(`DROP USER ${users}`).finally(drop));
  await asMysqlOwner(`CREATE USER ${users.replace(/,|$/g, (end) => ` IDENTIFIED BY '${PASSWORD}'${end}`)}`);
  const url = `mysql://${schema}:${PASSWORD}@${new URL(location).host}`;
  expect(await outcome(url)).toBe('1');
  expect(await outcome(url.replace('$e', ''))).toMatch(/refused the login.*\$ in single quotes/);
});

describe.each([postgresFixture, mysqlFixture].filter(({ available }) => available))('$name', (fixture) => {
  test('a mistyped host is named at once, and a host that has worked is waited for', async () => {
    const { location, drop } = await fixture.create('');
    onTestFinished(drop);
    const { hostname, port } = new URL(location);
    const sockets = [];
    const relayPort = await listen(
      createServer((socket) => sockets.push(socket, relay(socket, port || 3306, hostname))),
    );
    const url = Object.assign(new URL(location), { hostname: 'container.test', port: relayPort }).href;
    expect(await outcome(url)).toMatch(/was not found. Check the host/);

    names.push('container.test');
    const engine = await open(url);
    await engine.readSchema();
    names.pop();
    for (const socket of sockets) socket.destroy();
    const failure = () => engine.readSchema().catch((error) => error);
    await expect.poll(failure).toMatchObject({ isTemporary: true, message: expect.stringContaining('not found') });
  });

  test('a closed port on localhost gets the hint for a container', async () => {
    const engine = await open(
      `${fixture === mysqlFixture ? 'mysql' : 'postgres'}://ida@localhost:${await freePort()}/a`,
    );
    await expect(engine.readSchema()).rejects.toThrow(/localhost is the container itself.*host\.docker\.internal/);
  });
});

test.skipIf(!hasRedis())('rediss:// sends the name of the server, and checks its certificate', async () => {
  const redis = await startRedis({ password: PASSWORD });
  onTestFinished(redis.stop);
  // Like a hosted service, it finds the customer's server by name.
  const gateway = createTlsServer(files.pem, (socket) =>
    names.includes(socket.servername) ? relay(socket, new URL(redis.url).port) : socket.destroy(),
  );
  const url = `rediss://default:${PASSWORD}@db.test:${await listen(gateway)}`;
  const trusting = withFiles(`${url}/2?ssl_ca_certs=<ca>`);

  const queue = await openJobQueue({ redisUrl: trusting, installation: 'test', logger: pino({ enabled: false }) });
  onTestFinished(() => queue.close());
  await queue.add([{ id: 'q1', attempts: 0, dueAt: 0 }]);
  expect(await redis.command('INFO', 'keyspace')).toContain('db2:');
  expect(await new Promise((resolve) => queue.consume(async (id) => resolve(id), { concurrency: 1 }))).toBe('q1');

  (await connectToRedis(`${url}?ssl_cert_reqs=none`)).disconnect();
  await expect(connectToRedis(url)).rejects.toThrow(/not trusted.*ssl_ca_certs/);
  await expect(connectToRedis(trusting.replace('db.test', 'alias.test'))).rejects.toThrow(/for another name/);
  await expect(connectToRedis(trusting.replace('$e', ''))).rejects.toThrow(/WRONGPASS.*\$ in single quotes/);
});
