// Runs the example company's metrics on ClickHouse, and times our own work on a large table and on many tables.
// Usage: ASKROWS_TEST_CLICKHOUSE_URL=… node bench/clickhouse.js COMPANY_DIR [company] [rows] [tables]
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { describeAnswer } from '../src/answer/describe/describe-answer.ts';
import { Prompter } from '../src/answer/prompter.ts';
import { runAndCheck } from '../src/answer/run-sql.ts';
import { clickhouseDialect } from '../src/engines/clickhouse/dialect.ts';
import { DefinitionEditor } from '../src/knowledge/definitions/editor.ts';
import { LARGE_MODEL } from '../src/model/profile.ts';
import { asClickHouseOwner, clickhouseFixture } from '../test/support/clickhouse.js';
import { buildCompany } from './company.js';
import { compareResults } from './metric-cases.js';
import { quantile, timed, viewOf, withRig } from './rig.js';

const [source, ...wanted] = process.argv.slice(2);
const ROWS = 100_000_000;
const TABLES = 10_000;
const TODAY = { date: '2027-01-01', timeZone: 'UTC' };
const TYPES = {
  VARCHAR: 'String',
  TIMESTAMP: 'DateTime64(6)',
  'TIMESTAMP WITH TIME ZONE': 'DateTime64(6)',
  DATE: 'Date32',
};

async function on(script, use) {
  await withRig(async (rig) => {
    const made = await clickhouseFixture.create('');
    try {
      await script(made, rig.folder);
      const prompter = new Prompter(rig.store, { profile: LARGE_MODEL });
      const database = rig.databases.find(made.location);
      const prompt = (question) => timed(async () => prompter.prompts(await viewOf(database), question, TODAY));
      await use({ ...rig, made, database, prompt });
    } finally {
      await rig.databases.close();
      await made.drop();
    }
  });
}

async function copyCompany({ schema }, folder) {
  const connection = await (await DuckDBInstance.create(await buildCompany(source, folder))).connect();
  const all = async (sql) => (await connection.runAndReadAll(sql)).getRowsJS();
  await connection.run("SET TimeZone = 'UTC'");
  for (const [table] of await all('SHOW TABLES')) {
    const columns = (await all(`DESCRIBE ${table}`)).map(([name, type]) => `${name} Nullable(${TYPES[type] ?? type})`);
    await asClickHouseOwner(`CREATE TABLE ${table} (${columns}) ORDER BY ()`, schema, {});
    const rows = await all(`SELECT COLUMNS(*)::VARCHAR FROM ${table}`);
    const literal = (text) => (text === null ? 'NULL' : clickhouseDialect.quoteText(text.replace(/\+00$/, '')));
    await asClickHouseOwner(`INSERT INTO ${table} VALUES ${rows.map((row) => `(${row.map(literal)})`)}`, schema, {});
  }
}

const PARTS = {
  company: () =>
    on(copyCompany, async ({ store, database }) => {
      await compareResults(source, new DefinitionEditor(store, database));
      const view = await viewOf(database);
      for (const { id, sql } of JSON.parse(readFileSync(join(source, 'questions.json'), 'utf8'))) {
        await view
          .run(sql)
          .catch(({ code, message }) => console.log(`Question ${id}, in DuckDB's SQL, is ${code}: ${message}`));
      }
    }),

  rows: () =>
    on(
      ({ alter }) =>
        alter(`CREATE TABLE events PARTITION BY toYYYYMM(at) ORDER BY at AS SELECT number AS id,
          toDateTime('2026-01-01 00:00:00') + intDiv(number, 4) AS at, toLowCardinality(['web', 'app', 'api'][number % 3 + 1]) AS channel,
          toUInt32(number * 7919 % 50000) AS account_id, toUInt16(number % 997) AS cents FROM numbers(${ROWS})`),
      async ({ made, database, prompt }) => {
        console.log(`First prompt: ${(await prompt('cents by channel')).ms.toFixed(0)} ms`);
        const sql =
          'SELECT channel, sum(cents) AS takings, count(DISTINCT account_id) AS accounts, avg(sqrt(id) * ln(cents + 1)) AS score FROM events GROUP BY channel';
        const [bare, whole] = [[], []];
        for (let run = 0; run < 7; run++) {
          bare.push((await timed(() => asClickHouseOwner(sql, made.schema, {}))).ms);
          const answer = async () => {
            const context = { view: await viewOf(database), today: TODAY, question: 'cents and accounts by channel' };
            return describeAnswer(context, (await runAndCheck(context, sql)).answer);
          };
          whole.push((await timed(answer)).ms);
        }
        const [alone, ours] = [bare, whole].map((times) => quantile(times, 0.5));
        console.log(
          `The query alone: ${alone.toFixed(0)} ms. Guarded, checked and described: ${(ours / alone).toFixed(2)} times that.`,
        );
      },
    ),

  tables: () =>
    on(
      async ({ alter }) => {
        for (let at = 0; at < TABLES; at++)
          await alter(`CREATE TABLE t${at} (id Int32, kind_${at % 50} String, day Date) ENGINE = Memory`);
      },
      async ({ prompt }) => {
        console.log(`First prompt on ${TABLES} tables: ${(await prompt('rows of t77')).ms.toFixed(0)} ms`);
        const warm = [];
        for (let run = 0; run < 7; run++) warm.push((await prompt('rows of t77')).ms);
        console.log(`Warm prompt: ${quantile(warm, 0.5).toFixed(0)} ms`);
      },
    ),
};

for (const name of wanted.length > 0 ? wanted : Object.keys(PARTS)) await PARTS[name]();
