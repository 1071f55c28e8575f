import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { alterDuckDb } from '../test/support/duckdb.js';
import { mysqlFixture } from '../test/support/mysql.js';
import { postgresFixture } from '../test/support/postgres.js';
import { withRig } from './rig.js';

/** Each makes a disposable database whose table `event` has `columns`, worked out from `n`, for n from 1 to `rows`. */
const ENGINES = {
  SQLite(folder, rows, columns) {
    const location = join(folder, 'big.sqlite');
    const numbers = `WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < ${rows})`;
    new Sqlite(location).exec(`CREATE TABLE event AS ${numbers} SELECT ${columns} FROM c`).close();
    return { location };
  },
  async DuckDB(folder, rows, columns) {
    const location = join(folder, 'big.duckdb');
    await alterDuckDb(location, `CREATE TABLE event AS SELECT ${columns} FROM generate_series(1, ${rows}) r(n)`);
    return { location };
  },
  PostgreSQL: (_, rows, columns) =>
    postgresFixture.create(
      `CREATE UNLOGGED TABLE event AS SELECT ${columns} FROM generate_series(1, ${rows}) n; ANALYZE`,
    ),
  MariaDB: (_, rows, columns) =>
    mysqlFixture.create(
      `CREATE TABLE event ENGINE = MyISAM AS SELECT ${columns} FROM (SELECT seq AS n FROM seq_1_to_${rows}) s`,
    ),
};

/** Measures such a table on every engine, and prints a row for each with the figures that `measure` returns. */
export async function reportOnEachEngine(rows, columns, measure) {
  const report = {};
  for (const [name, create] of Object.entries(ENGINES)) {
    await withRig(async ({ folder, store, databases }) => {
      const made = await create(folder, rows, columns);
      report[name] = await measure({ store, database: databases.find(made.location) });
      await databases.close();
      await made.drop?.();
    });
  }
  console.table(report);
}
