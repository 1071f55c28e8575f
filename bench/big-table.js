// On every engine: the time to profile a 20-million-row table, and the memory that a 10-million-row result takes.
// Usage: node bench/big-table.js   (it makes disposable databases on the servers that the tests use)
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { Prompter } from '../src/learning/prompter.ts';
import { alterDuckDb } from '../test/support/duckdb.js';
import { mysqlFixture } from '../test/support/mysql.js';
import { postgresFixture } from '../test/support/postgres.js';
import { timed, withRig } from './rig.js';

const ROWS = 20_000_000;
const STATE = "CASE n % 3 WHEN 0 THEN 'open' WHEN 1 THEN 'paid' ELSE 'void' END";
const table = (numbers, kind = '', options = '') =>
  `CREATE ${kind} TABLE event ${options} AS SELECT n AS id, ${STATE} AS state, n % 1000 AS amount FROM ${numbers}`;

const engines = {
  SQLite(folder) {
    const location = join(folder, 'big.sqlite');
    const numbers = `(WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < ${ROWS}) SELECT n FROM c)`;
    new Sqlite(location).exec(table(numbers)).close();
    return { location };
  },
  async DuckDB(folder) {
    const location = join(folder, 'big.duckdb');
    await alterDuckDb(location, table(`range(${ROWS}) r(n)`));
    return { location };
  },
  PostgreSQL: () => postgresFixture.create(`${table(`generate_series(1, ${ROWS}) n`, 'UNLOGGED')}; ANALYZE`),
  MariaDB: () => mysqlFixture.create(table(`(SELECT seq AS n FROM seq_1_to_${ROWS}) s`, '', 'ENGINE = MyISAM')),
};

async function peakGrowthMb(work) {
  const before = process.memoryUsage.rss();
  let peak = before;
  const sample = () => {
    peak = Math.max(peak, process.memoryUsage.rss());
  };
  const timer = setInterval(sample, 2);
  await work().finally(() => clearInterval(timer));
  sample();
  return Math.round((peak - before) / 2 ** 20);
}

const report = {};
for (const [name, create] of Object.entries(engines)) {
  await withRig(async ({ folder, store, databases }) => {
    const made = await create(folder);
    const database = databases.find(made.location);
    const prompter = new Prompter(store, { budgetTokens: 4000, lowCardinality: 10 });
    const first = await timed(async () =>
      prompter.prompt(await database.view(), 'events by state', { date: '2027-01-01' }),
    );
    const view = await database.view();
    const scan = await timed(() => view.run('SELECT DISTINCT state FROM event'));
    report[name] = {
      'first prompt, ms': Math.round(first.ms),
      'one full scan, ms': Math.round(scan.ms),
      'lists the states, as a sample': /may be others:\n.*'open', 'paid', 'void'/.test(first.value[0].content),
      'memory for 10M rows, MB': await peakGrowthMb(() => view.run('SELECT * FROM event LIMIT 10000000')),
    };
    await databases.close();
    await made.drop?.();
  });
}
console.table(report);
