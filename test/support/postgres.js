import { randomBytes } from 'node:crypto';
import pg from 'pg';

/** A superuser's URL: the tests make databases and roles, and show that even this login cannot write. */
const SERVER_URL = process.env.ASKROWS_TEST_POSTGRES_URL || 'postgres://postgres@127.0.0.1:5432/postgres';
const MISSING =
  'No PostgreSQL server answered. Start one, as with `docker run -e POSTGRES_HOST_AUTH_METHOD=trust ' +
  "-p 127.0.0.1:5432:5432 postgres`, or set ASKROWS_TEST_POSTGRES_URL to a superuser's URL.";

async function query(url, sql, values) {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 10_000 });
  await client.connect();
  try {
    return (await client.query(sql, values)).rows;
  } finally {
    await client.end();
  }
}

async function isAvailable() {
  try {
    await query(SERVER_URL, 'SELECT 1');
    return true;
  } catch (cause) {
    if (process.env.CI) throw new Error(MISSING, { cause });
    process.stderr.write(`${MISSING} The tests that need it are skipped.\n`);
    return false;
  }
}

const newName = () => `askrows_test_${randomBytes(6).toString('hex')}`;
const urlWith = (url, parts) => Object.assign(new URL(url), parts).href;

export const postgresFixture = {
  name: 'PostgreSQL',
  available: await isAvailable(),

  async create(sql = '') {
    const name = newName();
    const location = urlWith(SERVER_URL, { pathname: name });
    const roles = [];
    const database = {
      location,
      /** Gives the rows, if `sql` is one statement. */
      alter: (statements) => query(location, statements),

      /** A new login that has been granted nothing. */
      async createLogin() {
        const [role, password] = [newName(), newName()];
        await query(SERVER_URL, `CREATE ROLE ${role} LOGIN PASSWORD '${password}'`);
        roles.push(role);
        return { role, password, location: urlWith(location, { username: role, password }) };
      },

      async runningQueries() {
        const running = `SELECT FROM pg_stat_activity
          WHERE datname = $1 AND application_name = 'askrows' AND state <> 'idle'`;
        return (await query(SERVER_URL, running, [name])).length;
      },

      async drop() {
        await query(SERVER_URL, `DROP DATABASE ${name} WITH (FORCE)`);
        for (const role of roles) await query(SERVER_URL, `DROP ROLE ${role}`);
      },
    };
    await query(SERVER_URL, `CREATE DATABASE ${name} TEMPLATE template0`);
    await database.alter(sql).catch(async (error) => {
      await database.drop();
      throw error;
    });
    return database;
  },
};
