import { execFileSync, spawn, spawnSync } from 'node:child_process';
import dns from 'node:dns';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { vi } from 'vitest';
import { freePort } from './free-port.js';

/** Neither database server will run as root. */
const OWNER = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : {};
const DEBIAN_POSTGRES = '/usr/lib/postgresql';
const postgresFolders = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES) : [];
const PATH = [process.env.PATH, '/usr/sbin', ...postgresFolders.map((one) => join(DEBIAN_POSTGRES, one, 'bin'))].join(
  ':',
);
const RUN = { ...OWNER, env: { PATH, LC_ALL: 'C' }, stdio: 'pipe' };

/** For `describe.skipIf`. Under CI a missing program throws, so that the tests cannot skip unnoticed. */
export function hasProgram(name) {
  if (!spawnSync(name, ['--version'], { env: RUN.env }).error) return true;
  const advice = `${name} was not found. \`bash .ci/servers\` installs it.`;
  if (process.env.CI) throw new Error(advice);
  process.stderr.write(`${advice} The tests that need it are skipped.\n`);
  return false;
}

/** A new authority (`ca`), its certificate for `names` (`cert`, `key`), and an authority that signed nothing (`otherCa`). */
export function makeCertificates(names) {
  const folder = mkdtempSync(join(tmpdir(), 'askrows-tls-'));
  if (OWNER.uid) chownSync(folder, OWNER.uid, OWNER.gid);
  const make = (name, extra = '') => {
    const key = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes';
    const command = `req -x509 ${key} -days 2 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${extra}`;
    execFileSync('openssl', command.trim().split(' '), { ...RUN, cwd: folder });
    return join(folder, `${name}.pem`);
  };
  const [ca, otherCa] = [make('ca'), make('other')];
  const cert = make(
    'server',
    `-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=${names}`,
  );
  const key = join(folder, 'server.key');
  const pem = { cert: readFileSync(cert), key: readFileSync(key) };
  return { folder, ca, otherCa, cert, key, pem, remove: () => rmSync(folder, { recursive: true, force: true }) };
}

/** Has this process find the given names on loopback, and no others but the tests' servers, without asking a name server. */
export function resolveOnly(names) {
  const { lookup } = dns;
  const { ASKROWS_TEST_POSTGRES_URL: postgres, ASKROWS_TEST_MYSQL_URL: mysql } = process.env;
  const servers = [postgres, mysql].map((url) => URL.parse(url)?.hostname);
  return vi.spyOn(dns, 'lookup').mockImplementation((hostname, options, done) => {
    if (servers.includes(hostname)) return lookup(hostname, options, done);
    if (['127.0.0.1', 'localhost', ...names].includes(hostname)) return lookup('127.0.0.1', options, done);
    process.nextTick(done, Object.assign(new Error(`getaddrinfo ENOTFOUND ${hostname}`), { code: 'ENOTFOUND' }));
  });
}

/** A PostgreSQL server with TLS, whose logins are let in by the lines of `hba`. */
export async function startTlsPostgres({ folder, cert, key, ca }, hba) {
  const data = join(folder, 'postgres');
  execFileSync('initdb', ['-D', data, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync'], {
    ...RUN,
    cwd: folder,
  });
  writeFileSync(join(data, 'pg_hba.conf'), hba.join('\n'));
  const port = await freePort();
  const settings = ['ssl=on', `ssl_cert_file=${cert}`, `ssl_key_file=${key}`, `ssl_ca_file=${ca}`, 'fsync=off'];
  const args = ['-D', data, '-h', '127.0.0.1', '-p', port, '-k', folder, ...settings.map((one) => `--${one}`)];
  return { port, stop: await startServer('postgres', args, folder, 'SIGQUIT') };
}

/** An empty MariaDB server with TLS, which lets anyone in. */
export async function startTlsMariadb({ folder, cert, key }) {
  const port = await freePort();
  const options = [
    ...['no-defaults', `datadir=${folder}`, `socket=${folder}/mariadb.sock`, 'bind-address=127.0.0.1', `port=${port}`],
    ...['skip-grant-tables', 'skip-innodb', 'default-storage-engine=Aria', `ssl-cert=${cert}`, `ssl-key=${key}`],
  ].map((one) => `--${one}`);
  return { port, stop: await startServer('mariadbd', options, folder, 'SIGKILL') };
}

async function startServer(program, args, cwd, signal) {
  const child = spawn(program, args, { ...RUN, cwd });
  const exited = once(child, 'exit');
  await new Promise((resolve, reject) => {
    let log = '';
    child.stderr.on('data', (chunk) => {
      log += chunk;
      if (/ready (to accept|for) connections/.test(log)) resolve();
    });
    exited.then(() => reject(new Error(`${program} did not start:\n${log}`)), reject);
  });
  return () => child.kill(signal) && exited;
}
