import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openRig, texts } from '../support/database.js';
import { ENGINES } from '../support/engines.js';

const BERLIN = 'Europe/Berlin';
/** It is 00:30 on 1 January in Berlin, and 08:30 in Tokyo. */
const PLACED = '2025-12-31 23:30:00';

const zonedEngine = {
  type: 'timestamp',
  later: (hours) => `placed + INTERVAL '${hours} hours'`,
  fromJson: (key) => `CAST(CAST(details ->> '${key}' AS timestamp) AS date)`,
  otherDays: ['CAST(written AS date)', 'left(written, 10)'],
};
const SQL = {
  PostgreSQL: zonedEngine,
  DuckDB: zonedEngine,
  MySQL: {
    type: 'DATETIME',
    later: (hours) => `DATE_ADD(placed, INTERVAL ${hours} HOUR)`,
    fromJson: (key) => `DATE(JSON_UNQUOTE(JSON_EXTRACT(details, '$.${key}')))`,
    otherDays: ['DATE(written)', "written >= '2026-01-01'"],
  },
  SQLite: {
    type: 'TEXT',
    later: (hours) => `datetime(placed, '+${hours} hours')`,
    fromJson: (key) => `date(details ->> '${key}')`,
    otherDays: ['date(julian)'],
  },
};

describe.each(ENGINES)('$name', (engine) => {
  const { type, later, fromJson, otherDays } = SQL[engine.name];
  let made;
  let rig;
  beforeAll(async () => {
    made = await engine.create(`
      CREATE TABLE orders (id INT, placed ${type}, written TEXT, due TEXT, details JSON, julian DOUBLE PRECISION);
      INSERT INTO orders VALUES (1, '${PLACED}', '${PLACED}', '2026-01-05',
        '{"paid": "2025-12-31T23:30:00Z", "expires": "2026-01-05"}', 2461041.479);
      CREATE TABLE visits (id INT, began ${type});
      INSERT INTO visits VALUES (1, '${PLACED}'), (2, '2026-06-30 22:30:00')`);
    rig = await openRig(made.location);
  });
  afterAll(async () => {
    await rig.close();
    await made.drop();
  });

  async function answer(sql) {
    const result = await rig.run(sql);
    return { value: texts(result)[0]?.[0].slice(0, 19), doubt: result.doubt };
  }

  test('a deadline is not taken for a conversion in a zone with summer time', async () => {
    await rig.database.admin.setTimeZone(`${BERLIN} --stored-in UTC`);
    for (const [sql, value] of [
      [`SELECT ${later(1)} AS deadline FROM orders`, '2026-01-01 01:30:00'],
      [`WITH d AS (SELECT ${later(2)} AS deadline FROM orders) SELECT max(deadline) FROM d`, '2026-01-01 02:30:00'],
      [`SELECT id FROM orders WHERE ${later(1)} > '2026-01-01 01:00:00'`, '1'],
    ]) {
      expect.soft(await answer(sql), sql).toEqual({ value, doubt: undefined });
    }
  });

  test('an answer warns where hours were taken for a conversion that may not be one', async () => {
    await rig.database.admin.setTimeZone(`${BERLIN} --stored-in UTC`);
    expect(await answer(`WITH d AS (SELECT ${later(1)} AS t FROM orders) SELECT date(t) FROM d`)).toEqual({
      value: '2026-01-01',
      doubt: expect.stringMatching(/1 hour, .* UTC and Europe\/Berlin.*summer time/),
    });
    await rig.database.admin.setTimeZone('Asia/Tokyo');
    expect(await answer(`SELECT ${later(9)} AS t FROM orders`)).toEqual({
      value: '2026-01-01 08:30:00',
      doubt: expect.stringMatching(/9 hours, .* UTC and Asia\/Tokyo/),
    });
    expect(await answer(`SELECT date(${later(9)}) FROM orders`)).toEqual({ value: '2026-01-01', doubt: undefined });
  });

  test('an answer warns of times in text, JSON or Julian days, which are not converted', async () => {
    await rig.database.admin.setTimeZone(`${BERLIN} --stored-in UTC`);
    for (const day of [...otherDays, fromJson('paid')]) {
      expect
        .soft((await answer(`SELECT ${day} FROM orders`)).doubt, day)
        .toMatch(/orders\.\w+ were used as they are stored/);
    }
    const throughCte = `WITH o AS (SELECT details FROM orders) SELECT ${fromJson('paid')} FROM o`;
    expect((await answer(throughCte)).doubt).toMatch(/orders\.details/);
  });

  test('there is no warning for dates, for text that is only shown, or for times that are local already', async () => {
    await rig.database.admin.setTimeZone(`${BERLIN} --stored-in UTC`);
    const rightInZone = type === 'timestamp' ? ["CAST(CAST(details ->> 'paid' AS timestamptz) AS date)"] : [];
    for (const output of ['substr(due, 1, 7)', fromJson('expires'), '*', ...rightInZone]) {
      expect.soft((await answer(`SELECT ${output} FROM orders`)).doubt, output).toBeUndefined();
    }
    await rig.database.admin.setTimeZone(`--stored-in ${BERLIN}`);
    expect((await answer(`SELECT ${otherDays[0]} FROM orders`)).doubt).toBeUndefined();
  });

  test.runIf(engine.name !== 'SQLite')(
    'days and months are counted whole across the start of summer time',
    async () => {
      await rig.database.admin.setTimeZone(`${BERLIN} --stored-in UTC`);
      const days = "WITH d AS (SELECT date_trunc('day', began) AS d FROM visits)";
      const counts =
        engine.name === 'MySQL'
          ? [['SELECT TIMESTAMPDIFF(MONTH, min(began), max(began)) FROM visits', '6']]
          : [
              "SELECT extract(day FROM date_trunc('day', max(began)) - date_trunc('month', min(began))) FROM visits",
              "SELECT extract(day FROM date_trunc('day', began) - TIMESTAMP '2026-01-01') FROM visits WHERE id = 2",
              `${days} SELECT extract(day FROM max(d) - min(d)) FROM d`,
              `${days} SELECT extract(day FROM d - lag(d) OVER (ORDER BY d)) FROM d ORDER BY d DESC`,
            ].map((sql) => [sql, '181']);
      for (const [sql, count] of counts) expect.soft((await answer(sql)).value, sql).toBe(count);
    },
  );

  test.runIf(type === 'timestamp')('a query that needs timestamps without a zone still runs', async () => {
    await rig.database.admin.setTimeZone(`${BERLIN} --stored-in UTC`);
    expect(await rig.rows("SELECT CAST(date_trunc('minute', placed) AS time) FROM orders")).toEqual([['00:30:00']]);
    const recursive = `WITH RECURSIVE r AS (SELECT 0 AS id, TIMESTAMP '2020-01-01' AS t
      UNION ALL SELECT o.id, o.placed FROM r JOIN orders o ON o.id = r.id + 1) SELECT max(t) FROM r`;
    expect((await answer(recursive)).value).toBe('2026-01-01 00:30:00');
  });
});
