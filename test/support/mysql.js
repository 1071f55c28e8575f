import { randomBytes } from 'node:crypto';
import { createConnection } from 'mysql2/promise';

const SERVER_URL = process.env.ASKROWS_TEST_MYSQL_URL || 'mysql://root@127.0.0.1:3306';

/** Runs statements with full rights. Double quotes mean names, as on the other engines. */
export async function asMysqlOwner(sql, url = SERVER_URL) {
  const connection = await createConnection({ uri: url, multipleStatements: true });
  try {
    await connection.query("SET sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES', time_zone = '+00:00'");
    return sql.trim() ? (await connection.query(sql))[0] : [];
  } finally {
    await connection.end();
  }
}

async function isAvailable() {
  try {
    await asMysqlOwner('');
    return true;
  } catch (error) {
    const advice =
      `No MySQL or MariaDB server answered (${error.code}). Set ASKROWS_TEST_MYSQL_URL, or start one: ` +
      'docker run -p 127.0.0.1:3306:3306 -e MARIADB_ALLOW_EMPTY_ROOT_PASSWORD=1 mariadb';
    if (process.env.CI) throw new Error(advice);
    console.warn(`${advice}\nIts tests are skipped.`);
    return false;
  }
}

export const mysqlFixture = {
  name: 'MySQL',
  available: await isAvailable(),

  async create(sql) {
    const schema = `askrows_test_${randomBytes(6).toString('hex')}`;
    const location = Object.assign(new URL(SERVER_URL), { pathname: `/${schema}` }).href;
    const drop = () => asMysqlOwner(`DROP DATABASE IF EXISTS ${schema}`);
    await asMysqlOwner(`CREATE DATABASE ${schema} CHARACTER SET utf8mb4`);
    try {
      await asMysqlOwner(sql, location);
    } catch (error) {
      await drop();
      throw error;
    }
    return {
      location,
      schema,
      alter: (statements) => asMysqlOwner(statements, location),
      async runningQueries() {
        const processes = await asMysqlOwner('SHOW PROCESSLIST');
        return processes.filter(({ db, Info }) => db === schema && Info !== null).length;
      },
      drop,
    };
  },
};
