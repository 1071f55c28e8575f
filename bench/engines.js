import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { alterDuckDb } from '../test/support/duckdb.js';
import { mysqlFixture } from '../test/support/mysql.js';
import { postgresFixture } from '../test/support/postgres.js';
import { withRig } from './rig.js';

/** Each makes a disposable database by running `script(numbers)`, where `numbers(count)` is a table of `n` from 1 on. */
const ENGINES = {
  SQLite(folder, script) {
    const location = join(folder, 'big.sqlite');
    const numbers = (count) =>
      `(WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < ${count}) SELECT n FROM c)`;
    new Sqlite(location).exec(script(numbers, 'SQLite')).close();
    return { location };
  },
  async DuckDB(folder, script) {
    const location = join(folder, 'big.duckdb');
    await alterDuckDb(
      location,
      script((count) => `generate_series(1, ${count}) r(n)`, 'DuckDB'),
    );
    return { location };
  },
  PostgreSQL(_, script) {
    const sql = script((count) => `generate_series(1, ${count}) n`, 'PostgreSQL');
    return postgresFixture.create(`${sql.replaceAll('CREATE TABLE', 'CREATE UNLOGGED TABLE')}; ANALYZE`);
  },
  MariaDB(_, script) {
    const sql = script((count) => `(SELECT seq AS n FROM seq_1_to_${count}) s`, 'MariaDB');
    return mysqlFixture.create(`SET default_storage_engine = MyISAM; ${sql}`);
  },
};

/** Calls `use` with the database that a script makes, on every engine or on those named. */
export async function onEachEngine(script, use, names = Object.keys(ENGINES)) {
  for (const name of names) {
    await withRig(async ({ folder, store, databases }) => {
      const made = await ENGINES[name](folder, script);
      try {
        await use({ name, store, database: databases.find(made.location) });
      } finally {
        await databases.close();
        await made.drop?.();
      }
    });
  }
}

/** Measures a table `event` whose `columns` are worked out from `n`, and prints the figures that `measure` returns. */
export async function reportOnEachEngine(rows, columns, measure) {
  const report = {};
  await onEachEngine(
    (numbers) => `CREATE TABLE event AS SELECT ${columns} FROM ${numbers(rows)}`,
    async (rig) => {
      report[rig.name] = await measure(rig);
    },
  );
  console.table(report);
}
