// The time and memory that importing a large CSV file takes, beside DuckDB's own `read_csv` into a table.
// Usage: npm run build && node bench/import.js [ROWS…]   (1,000,000 and 10,000,000 by default)
import { appendFileSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { DuckDbEngine } from '../dist/engines/duckdb/engine.js';
import { quantile, timed } from './rig.js';

const NAME = `'Customer ' || hash(i) % 50000`;
const DAY = `DATE '2020-01-01' + (hash(i, 1) % 1500)::INTEGER`;
const AMOUNT = '(hash(i, 4) % 1000000 / 100)::DECIMAL(9, 2)';
const PLAIN = `i AS id, ${NAME} AS customer, ['North', 'South', 'East', 'West'][1 + i % 4] AS region, ${DAY} AS day,
  TIMESTAMP '2020-01-01' + to_seconds((hash(i, 2) % 100000000)::INTEGER) AS created, hash(i, 3) % 20 AS quantity,
  ${AMOUNT} AS amount, hash(i, 5) % 2 = 0 AS paid`;
const FILES = {
  plain: { columns: PLAIN },
  'with a total and a footer': { columns: PLAIN, hasFooter: true },
  'as Excel saves it in the US': {
    columns: `i AS id, ${NAME} AS customer, strftime(${DAY}, '%-m/%-d/%y') AS day, format('\${:,.2f}', ${AMOUNT}::DOUBLE) AS amount`,
    options: String.raw`(NEW_LINE '\r\n')`,
  },
};

async function inDuckDb(work) {
  const instance = await DuckDBInstance.create(':memory:');
  const connection = await instance.connect();
  try {
    return await work(connection);
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

/** The most memory that any child process has held so far. Linux only. */
function childrenPeakMb() {
  try {
    const children = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').trim().split(' ');
    return Math.max(
      ...children.map((pid) => /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024),
    );
  } catch {
    return 0;
  }
}

async function importOnce(path, folder) {
  const engine = new DuckDbEngine(path, 'files', { cacheDir: mkdtempSync(join(folder, 'cache-')), memoryMb: 512 });
  let peakMb = 0;
  const timer = setInterval(() => {
    peakMb = Math.max(peakMb, childrenPeakMb());
  }, 50);
  const { ms } = await timed(() => engine.readSchema()).finally(() => clearInterval(timer));
  await engine.close();
  return { ms, peakMb };
}

const median = (numbers) => quantile(numbers, 0.5);
const report = [];
for (const rows of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1e6, 1e7]) {
  for (const [file, { columns, options = '', hasFooter }] of Object.entries(FILES)) {
    const folder = mkdtempSync(join(tmpdir(), 'askrows-import-'));
    const [path, clean] = ['data.csv', 'clean.csv'].map((name) => join(folder, name));
    await inDuckDb(async (connection) => {
      const select = `SELECT ${columns} FROM range(${rows}) t(i)`;
      for (const target of [path, clean]) await connection.run(`COPY (${select}) TO '${target}' ${options}`);
      if (!hasFooter) return;
      const [[sum]] = (await connection.runAndReadAll(`SELECT sum(amount) FROM (${select})`)).getRows();
      appendFileSync(path, `Total,,,,,,${sum},\n\nExported by the shop\n`);
    });
    const [own, ours] = [[], []];
    for (let run = 0; run < (rows > 1e6 ? 1 : 5); run++) {
      own.push(
        (await inDuckDb((connection) => timed(() => connection.run(`CREATE TABLE t AS FROM read_csv('${clean}')`)))).ms,
      );
      ours.push(await importOnce(path, folder));
    }
    const ms = median(ours.map((one) => one.ms));
    report.push({
      rows,
      file,
      MB: Math.round(statSync(path).size / 2 ** 20),
      'read_csv, ms': Math.round(median(own)),
      'import, ms': Math.round(ms),
      times: Number((ms / median(own)).toFixed(1)),
      'peak, MB': Math.round(Math.max(...ours.map(({ peakMb }) => peakMb))),
    });
    rmSync(folder, { recursive: true });
  }
}
console.table(report);
