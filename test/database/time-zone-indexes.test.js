import Sqlite from 'better-sqlite3';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { DuckDbEngine } from '../../src/engines/duckdb/engine.ts';
import { withoutZoneTables } from '../../src/engines/mysql/convert-tz.ts';
import { MysqlEngine } from '../../src/engines/mysql/engine.ts';
import { PostgresEngine } from '../../src/engines/postgres/engine.ts';
import { provideZones } from '../../src/engines/sqlite/connection.ts';
import { SqliteEngine } from '../../src/engines/sqlite/engine.ts';
import { ENGINES, engineRig } from '../support/engines.js';

const CLASSES = { SQLite: SqliteEngine, PostgreSQL: PostgresEngine, MySQL: MysqlEngine, DuckDB: DuckDbEngine };
const ROWS = Array.from({ length: 3000 }, (_, day) => {
  return `(${day}, '${new Date(Date.UTC(2020, 0, 1 + day)).toISOString().slice(0, 10)} 23:30:00')`;
});

/** Whether the engine would use the index on `t` for a query, by its own plan. */
const USES_INDEX = {
  SQLite({ location }, sql) {
    const db = new Sqlite(location, { readonly: true });
    onTestFinished(() => db.close());
    provideZones(db, sql);
    const plan = db.prepare(`EXPLAIN QUERY PLAN ${sql}`).all();
    return plan.some(({ detail }) => /INDEX by_time/.test(detail));
  },
  PostgreSQL: async ({ alter }, sql) => JSON.stringify(await alter(`EXPLAIN ${sql}`)).includes('by_time'),
  MySQL: async ({ alter }, sql) =>
    /by_time|optimized away|before execution/.test(JSON.stringify(await alter(`EXPLAIN ${withoutZoneTables(sql)}`))),
};

describe.each(ENGINES)('$name', (engine) => {
  async function events() {
    const rig = await engineRig(
      engine,
      `CREATE TABLE events (n INT, t ${engine.name === 'MySQL' ? 'DATETIME' : 'TIMESTAMP'});
       INSERT INTO events VALUES ${ROWS.join()}; CREATE INDEX by_time ON events (t)`,
    );
    const sent = vi.spyOn(CLASSES[engine.name].prototype, 'run');
    onTestFinished(() => sent.mockRestore());
    return { ...rig, sent: () => sent.mock.calls.map(([{ sql }]) => sql) };
  }

  test('in UTC, the engine gets the one query as it was written', async () => {
    const { run, sent } = await events();
    await run("SELECT t, current_date FROM events WHERE t >= '2026-01-01'");
    expect(sent()).toEqual([expect.stringMatching(/^SELECT t, current_date FROM \S+ WHERE t >= '2026-01-01'$/)]);
  });

  test.skipIf(!USES_INDEX[engine.name])('in another zone, filters, sorts and extremes still use an index', async () => {
    const rig = await events();
    await rig.alter(engine.name === 'MySQL' ? 'ANALYZE TABLE events' : 'ANALYZE events');
    await rig.database.admin.setTimeZone('Europe/Berlin');
    for (const [sql, first] of [
      ["SELECT sum(n) FROM events WHERE t >= '2020-01-05' AND t < '2020-01-06'", '3'],
      ["SELECT * FROM events e WHERE e.t BETWEEN '2020-01-05' AND '2020-01-06'", '3'],
      ['SELECT n, t FROM events ORDER BY t DESC LIMIT 1', '2999'],
      ['SELECT date(min(t)) FROM events', '2020-01-02'],
    ]) {
      expect((await rig.rows(sql))[0][0], sql).toBe(first);
      expect(await USES_INDEX[engine.name](rig, rig.sent().at(-1)), sql).toBe(true);
    }
  });
});
