import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openRig, testRig } from '../support/database.js';
import { dataFolder } from '../support/duckdb.js';
import { ENGINES, engineRig } from '../support/engines.js';

const BERLIN = 'Europe/Berlin';
const TOKYO = 'Asia/Tokyo';
const NEW_YORK = 'America/New_York';

/** In UTC. Berlin's clocks went forward on 29 March 2026, and back on 25 October, so 7 and 8 are both at 02:30 there. */
const MOMENTS = [
  '2025-12-31 22:30:00',
  '2025-12-31 23:30:00',
  '2026-01-01 00:00:00',
  '2026-01-31 15:30:00',
  '2026-06-30 21:30:00',
  '2026-06-30 22:30:00',
  '2026-10-25 00:30:00',
  '2026-10-25 01:30:00',
];
const local = (moment, timeZone) => new Date(`${moment}Z`).toLocaleString('sv-SE', { timeZone });
const days = (timeZone) => MOMENTS.map((moment) => local(moment, timeZone).slice(0, 10));
const today = (timeZone) => new Date().toLocaleDateString('sv-SE', { timeZone });
const BERLIN_JANUARY = ['2', '3', '4'];
const TOKYO_JANUARY = ['1', '2', '3'];

const SQL = {
  SQLite: {
    types: ['DATETIME', 'TEXT'],
    zoned: (moment) => `${moment.replace(' ', 'T')}.000Z`,
    days: (t) => [`date(${t})`, `strftime('%Y-%m-%d', ${t})`, `substr(${t}, 1, 10)`, `date(${t}, 'localtime')`],
    unixDays: ["date(unix, 'unixepoch')", "strftime('%Y-%m-%d', unix, 'unixepoch', 'localtime')"],
    unixOf: (date) => [`strftime('%s', '${date}')`, `unixepoch('${date}')`],
    today: ["date('now')", 'current_date', 'date()', 'date(current_timestamp)', "strftime('%Y-%m-%d', 'now')"],
    hours: (from, to) => [
      `round((julianday(${to}) - julianday(${from})) * 24)`,
      `(unixepoch(${to}) - unixepoch(${from})) / 3600`,
    ],
    hoursAgo: (hours) => [`datetime('now', '-${hours} hours')`],
    tokyoDays: (t) => [
      `date(${t}, '+9 hours')`,
      `date(datetime(${t}, '+09:00'))`,
      `date(${t}, '+540 minutes')`,
      `date(coalesce(datetime(${t}), ${t}), '+9 hours')`,
      "date(unix + 9 * 3600, 'unixepoch')",
      "date(unix, 'unixepoch', '+9 hours')",
    ],
    tokyoMidnight: (date) => [`datetime('${date}', '-9 hours')`, `'${date}T00:00:00+09:00'`, `'${date}T00:00:00'`],
    tokyoToday: ["date('now', '+9 hours')"],
  },
  PostgreSQL: {
    types: ['timestamp', 'timestamptz'],
    zoned: (moment) => `${moment}+00`,
    days: (t) => [
      `${t}::date`,
      `date(${t})`,
      `to_char(${t}, 'YYYY-MM-DD')`,
      `date_trunc('day', ${t})::date`,
      `date_bin('1 day', ${t}, '2020-01-01')::date`,
    ],
    unixDays: ['to_timestamp(unix)::date'],
    unixOf: (date) => [`extract(epoch FROM DATE '${date}')`, `extract(epoch FROM '${date}'::timestamptz)`],
    today: ['current_date', 'now()::date', 'localtimestamp::date'],
    hours: (from, to) => [`round(extract(epoch FROM ${to} - ${from}) / 3600)`],
    hoursAgo: (hours) => [
      `now() - interval '${hours} hours'`,
      `(now() AT TIME ZONE 'UTC') - interval '${hours} hours'`,
    ],
    tokyoDays: (t) => [
      `(${t} AT TIME ZONE 'UTC' AT TIME ZONE '${TOKYO}')::date`,
      `date((${t} AT TIME ZONE 'UTC') AT TIME ZONE '${TOKYO}')`,
      `timezone('${TOKYO}', timezone('UTC', ${t}))::date`,
      `(${t}::timestamp AT TIME ZONE 'UTC' AT TIME ZONE '${TOKYO}')::date`,
      `(${t} AT TIME ZONE '${TOKYO}')::date`,
      `date_trunc('day', ${t}, '${TOKYO}')::date`,
      `(${t} + interval '9 hours')::date`,
      `((${t})::timestamp + interval '540 minutes')::date`,
    ],
    tokyoMidnight: (date) => [
      `TIMESTAMP '${date}' AT TIME ZONE '${TOKYO}'`,
      `('${date}'::timestamp AT TIME ZONE '${TOKYO}') AT TIME ZONE 'UTC'`,
      `TIMESTAMPTZ '${date} 00:00+09'`,
      `TIMESTAMP '${date}' - interval '9 hours'`,
    ],
    tokyoToday: [`(now() AT TIME ZONE '${TOKYO}')::date`, "(now() + interval '9 hours')::date"],
  },
  MySQL: {
    types: ['DATETIME', 'TIMESTAMP NULL'],
    zoned: (moment) => moment,
    days: (t) => [`DATE(${t})`, `DATE_FORMAT(${t}, '%Y-%m-%d')`, `CAST(${t} AS DATE)`],
    unixDays: ['DATE(FROM_UNIXTIME(unix))', "FROM_UNIXTIME(unix, '%Y-%m-%d')"],
    unixOf: (date) => [`UNIX_TIMESTAMP('${date}')`],
    today: ['CURDATE()', 'CURRENT_DATE', 'DATE(NOW())', 'DATE(CURRENT_TIMESTAMP)'],
    hours: (from, to) => [
      `TIMESTAMPDIFF(HOUR, ${from}, ${to})`,
      `(UNIX_TIMESTAMP(${to}) - UNIX_TIMESTAMP(${from})) DIV 3600`,
    ],
    hoursAgo: (hours) => [`NOW() - INTERVAL ${hours} HOUR`, `DATE_SUB(UTC_TIMESTAMP(), INTERVAL ${hours} HOUR)`],
    tokyoDays: (t) => [
      `DATE(CONVERT_TZ(${t}, 'UTC', '${TOKYO}'))`,
      `DATE(CONVERT_TZ(${t}, '+00:00', '+09:00'))`,
      `DATE(${t} + INTERVAL 9 HOUR)`,
      `DATE(TIMESTAMPADD(HOUR, 9, ${t}))`,
      `DATE(DATE_ADD(${t}, INTERVAL 9 HOUR))`,
    ],
    tokyoMidnight: (date) => [
      `CONVERT_TZ('${date}', '${TOKYO}', 'UTC')`,
      `CONVERT_TZ('${date}', '+09:00', '+00:00')`,
      `DATE_SUB('${date}', INTERVAL 9 HOUR)`,
    ],
    tokyoToday: [`DATE(CONVERT_TZ(NOW(), 'UTC', '${TOKYO}'))`, `DATE(CONVERT_TZ(UTC_TIMESTAMP(), 'UTC', '${TOKYO}'))`],
  },
};
SQL.DuckDB = {
  ...SQL.PostgreSQL,
  days: (t) => [
    `${t}::date`,
    `strftime(${t}, '%Y-%m-%d')`,
    `date_trunc('day', ${t})::date`,
    `time_bucket(INTERVAL 1 DAY, ${t})::date`,
    `(${t}::date + ${t}::time)::date`,
  ],
  unixDays: ['to_timestamp(unix)::date', 'epoch_ms(unix * 1000)::date'],
  unixOf: (date) => [`epoch(DATE '${date}')`],
  tokyoDays: (t) => SQL.PostgreSQL.tokyoDays(t).filter((form) => !form.startsWith('date_trunc')),
};

describe.each(ENGINES)('$name', (engine) => {
  const sql = SQL[engine.name];
  const [plain, zoned] = sql.types;
  let made;
  let rig;
  const column = async (query) => (await rig.rows(query)).map(([first]) => first);
  const each = async (value, from = 'orders') => column(`SELECT ${value} FROM ${from} ORDER BY id`);
  const ids = (condition) => each('id', `orders WHERE ${condition}`);
  const inZone = (zone, storedIn = 'UTC') => rig.database.admin.setTimeZone(`${zone} --stored-in ${storedIn}`);

  beforeAll(async () => {
    const rows = MOMENTS.map(
      (moment, index) =>
        `(${index + 1}, '${moment}', '${sql.zoned(moment)}', ${Date.parse(`${moment}Z`) / 1000}, '2026-01-01', '2026-01-01 00:00:00', 'x')`,
    );
    made = await engine.create(`
      CREATE TABLE orders (id INT PRIMARY KEY, placed ${plain}, paid ${zoned}, unix BIGINT, due DATE, booked ${plain}, memo TEXT);
      INSERT INTO orders VALUES ${rows.join()};
      CREATE TABLE items (id INT, label TEXT);
      INSERT INTO items VALUES (2, 'pen');
      CREATE TABLE prices (id INT, valid_to ${plain});
      INSERT INTO prices VALUES (1, '2026-01-01 10:00:00'), (2, '9999-12-31 23:59:59'), (3, NULL);
      CREATE VIEW passed AS SELECT id, placed AS at_time FROM orders;
      CREATE VIEW in_tokyo AS SELECT id, ${
        { SQLite: "datetime(placed, '+9 hours')", MySQL: "CONVERT_TZ(placed, '+00:00', '+09:00')" }[engine.name] ??
        `placed AT TIME ZONE 'UTC' AT TIME ZONE '${TOKYO}'`
      } AS at_time FROM orders;
      CREATE VIEW by_day AS SELECT id, date(placed) AS placed_on, due FROM orders`);
    rig = await openRig(made.location);
  });
  afterAll(async () => {
    await rig.close();
    await made.drop();
  });

  test.each([BERLIN, TOKYO, NEW_YORK, 'Asia/Kathmandu'])('days begin at midnight in %s', async (zone) => {
    await inZone(zone);
    for (const day of [...sql.days('placed'), ...sql.days('o.paid'), ...sql.unixDays]) {
      expect.soft(await each(day, 'orders o'), day).toEqual(days(zone));
    }
  });

  test('a time is compared with a date as a local time', async () => {
    await inZone(BERLIN);
    for (const t of ['placed', 'orders.paid']) {
      expect.soft(await ids(`${t} >= '2026-01-01' AND ${t} < '2026-02-01'`)).toEqual(BERLIN_JANUARY);
      expect.soft(await ids(`${t} BETWEEN '2026-01-01 00:00:00' AND '2026-01-31 23:59:59'`)).toEqual(BERLIN_JANUARY);
      expect.soft(await ids(`NOT '2026-07-01' > ${t} OR id = 1`)).toEqual(['1', '6', '7', '8']);
      expect.soft(await ids(`${t} < due`)).toEqual(['1']);
      expect.soft(await ids(`${t} < CASE WHEN id > 0 THEN due ELSE due END`)).toEqual(['1']);
    }
    for (const midnight of sql.unixOf('2026-01-01'))
      expect.soft(await ids(`unix < ${midnight}`), midnight).toEqual(['1']);
  });

  test('times are shown on the local clock, under their own names, however they are selected', async () => {
    await inZone(BERLIN);
    const shown = async (query) => {
      const { columns, rows } = await rig.run(query);
      return rows[0][columns.indexOf('placed')]?.text.slice(0, 19);
    };
    for (const query of [
      'SELECT placed FROM orders WHERE id = 2',
      'SELECT * FROM orders WHERE id = 2',
      'SELECT DISTINCT placed FROM orders WHERE id = 2 ORDER BY placed',
      'SELECT DISTINCT o.placed FROM orders o WHERE id = 2 ORDER BY o.placed',
      'SELECT o.*, i.label FROM orders o JOIN items i ON i.id = o.id',
      'SELECT * FROM orders JOIN items USING (id)',
      'SELECT * FROM orders NATURAL JOIN items',
      'SELECT placed FROM (orders o JOIN items i ON i.id = o.id)',
      'SELECT max(placed) AS placed FROM orders WHERE id <= 2',
      'SELECT placed, count(*) FROM orders WHERE id = 2 GROUP BY placed ORDER BY placed',
      "SELECT placed FROM orders GROUP BY placed HAVING placed >= '2026-01-01' ORDER BY 1",
      'WITH x AS (SELECT * FROM orders) SELECT placed FROM x WHERE id = 2',
      'SELECT placed FROM orders WHERE placed IN (SELECT placed FROM (SELECT * FROM orders WHERE id = 2) y)',
      'SELECT placed FROM orders WHERE id = 2 UNION SELECT placed FROM orders WHERE id = 3 ORDER BY placed',
      'SELECT a.placed FROM orders a JOIN orders b ON a.placed = b.placed WHERE b.id = 2',
    ]) {
      expect.soft(await shown(query).catch(String), query).toBe('2026-01-01 00:30:00');
    }
    expect((await each('paid')).map((text) => text.slice(0, 19))).toEqual(MOMENTS.map((at) => local(at, BERLIN)));
    const unnamed = 'SELECT date(placed), max(paid) FROM orders GROUP BY date(placed)';
    const { columns } = await rig.run(unnamed);
    await inZone('UTC');
    expect((await rig.run(unnamed)).columns).toEqual(columns);
  });

  test.each(['Pacific/Kiritimati', 'Pacific/Pago_Pago', TOKYO])('the clock tells the date in %s', async (zone) => {
    await inZone(zone);
    const before = today(zone);
    const [dates] = await rig.rows(`SELECT ${[...sql.today, ...(zone === TOKYO ? sql.tokyoToday : [])].join()}`);
    for (const date of dates) expect([before, today(zone)]).toContain(date);
  });

  test("the engine's own ways to sum, sample and rank keep working", async () => {
    await inZone(BERLIN);
    const sqlAndRows = {
      SQLite: [
        [
          "SELECT abs(strftime('%s', 'now') - unixepoch()) < 5, unixepoch() - unixepoch(placed) - (unixepoch() - unix) FROM orders WHERE rowid = 2",
          ['1', '0'],
        ],
      ],
      PostgreSQL: [
        ['SELECT (percentile_disc(0) WITHIN GROUP (ORDER BY placed))::date FROM orders WHERE id > 1', ['2026-01-01']],
        ["SELECT count(*) FROM orders TABLESAMPLE SYSTEM (100) WHERE placed < '2026-01-01'", ['1']],
        ["SELECT count(*) FROM orders WHERE tsrange('2026-01-01', '2026-02-01') @> placed", ['3']],
        ["SELECT row_to_json(o) ->> 'placed' FROM orders o WHERE id = 2", ['2026-01-01T00:30:00+01:00']],
        ['SELECT placed FROM (SELECT placed::date FROM orders WHERE id = 2) x', ['2026-01-01']],
      ],
      MySQL: [
        [
          'SELECT DATE(placed), count(*) FROM orders WHERE id IN (2, 3) GROUP BY DATE(placed) WITH ROLLUP',
          ['2026-01-01', '2', null, '2'],
        ],
        [
          'SELECT UNIX_TIMESTAMP() - UNIX_TIMESTAMP(placed) - (UNIX_TIMESTAMP() - unix) FROM orders WHERE id = 2',
          ['0'],
        ],
      ],
      DuckDB: [["SELECT COLUMNS('^placed$')::date FROM orders WHERE id = 2", ['2026-01-01']]],
    };
    for (const [query, cells] of sqlAndRows[engine.name])
      expect.soft((await rig.rows(query)).flat(), query).toEqual(cells);
  });

  test('dates, timestamps that are all at midnight, and far-off markers do not move', async () => {
    await inZone(NEW_YORK);
    expect(await rig.rows('SELECT DISTINCT due, booked FROM orders')).toEqual([['2026-01-01', '2026-01-01 00:00:00']]);
    expect(await ids("booked >= '2026-01-01' AND due = '2026-01-01'")).toHaveLength(8);
    expect(await each('id', "prices WHERE valid_to = '9999-12-31 23:59:59'")).toEqual(['2']);
    expect(await each('date(valid_to)', 'prices')).toEqual(['2026-01-01', '9999-12-31', null]);
  });

  test('time that has passed is measured through a change of the clocks', async () => {
    await inZone(BERLIN);
    for (const hours of [...sql.hours('a.placed', 'b.placed'), ...sql.hours('a.paid', 'b.placed')]) {
      const between = await column(
        `SELECT ${hours} FROM orders a JOIN orders b ON (a.id, b.id) IN ((4, 5), (7, 8)) ORDER BY a.id`,
      );
      expect.soft(between.map(Number), hours).toEqual([150 * 24 + 6, 1]);
    }
    expect(await column('SELECT id, placed FROM orders ORDER BY placed DESC LIMIT 2')).toEqual(['8', '7']);
  });

  test('the last few hours are the same in every zone, even as many as its offset', async () => {
    const ago = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString().slice(0, 19).replace('T', ' ');
    const recent = await engineRig(
      engine,
      `CREATE TABLE hits (t ${plain}); INSERT INTO hits VALUES ('${ago(30)}'), ('${ago(270)}'), ('${ago(330)}'), ('${ago(570)}')`,
    );
    for (const [zone, hours, count] of [
      [TOKYO, 9, '3'],
      [TOKYO, 1, '1'],
      [NEW_YORK, 5, '2'],
    ]) {
      await recent.database.admin.setTimeZone(zone);
      for (const since of sql.hoursAgo(hours)) {
        expect.soft(await recent.rows(`SELECT count(*) FROM hits WHERE t >= ${since}`), since).toEqual([[count]]);
      }
    }
  });

  test('SQL that converts a time by itself is not shifted twice', async () => {
    await inZone(TOKYO);
    for (const day of [...sql.tokyoDays('placed'), ...sql.tokyoDays('paid')]) {
      expect.soft(await each(day), day).toEqual(days(TOKYO));
      expect.soft(await ids(`${day} >= '2026-01-01' AND placed < '2026-02-01'`), day).toEqual(TOKYO_JANUARY);
    }
    for (const day of sql.tokyoDays('c')) {
      const through = `WITH x AS (SELECT id, unix, placed AS c FROM orders), y AS (SELECT * FROM x) SELECT ${day} FROM y ORDER BY id`;
      expect.soft(await column(through), day).toEqual(days(TOKYO));
    }
  });

  test('nor is a time that is compared with a bound which the SQL has converted', async () => {
    await inZone(TOKYO);
    for (const bound of sql.tokyoMidnight('2026-02-01')) {
      for (const t of ['placed', 'paid']) expect.soft(await ids(`${t} < ${bound}`), bound).toEqual(TOKYO_JANUARY);
      if (bound.startsWith("'")) continue;
      const named = `WITH b AS (SELECT ${bound} AS stop) SELECT id FROM orders, b WHERE placed < b.stop ORDER BY id`;
      expect.soft(await column(named), named).toEqual(TOKYO_JANUARY);
    }
  });

  test('timestamps without a zone are read in the stored-in zone, and those with one are not', async () => {
    await inZone(BERLIN, BERLIN);
    expect(await each('date(placed)')).toEqual(days('UTC'));
    expect(await each('date(paid)')).toEqual(days(BERLIN));
    await inZone('UTC', TOKYO);
    expect((await each('placed'))[2]).toMatch(/^2025-12-31 15:00:00/);
    await inZone(NEW_YORK, BERLIN);
    expect((await each('placed'))[5]).toMatch(/^2026-06-30 16:30:00/);
    expect(await each('date(paid)')).toEqual(days(NEW_YORK));
  });

  test('the times in a view are converted once, and days that it has cut elsewhere are marked', async () => {
    await inZone(TOKYO);
    expect(await each('date(at_time)', 'passed')).toEqual(days(TOKYO));
    expect((await each('at_time', 'in_tokyo')).map((text) => text.slice(0, 19))).toEqual(
      MOMENTS.map((at) => local(at, TOKYO)),
    );
    expect((await rig.run('SELECT placed_on FROM by_day')).doubt).toMatch(
      /by_day works out placed_on in UTC, not in Asia\/Tokyo/,
    );
    expect((await rig.run('SELECT id, due FROM by_day')).doubt).toBeUndefined();
    expect((await rig.run('SELECT * FROM passed')).doubt).toBeUndefined();
  });

  test('sample values are local, and a hidden column stays hidden', async () => {
    const own = await engineRig(
      engine,
      `CREATE TABLE visits (id INT PRIMARY KEY, began ${plain}, ended ${plain});
       INSERT INTO visits VALUES (1, '2025-12-31 23:30:00', '2025-12-31 23:45:00')`,
    );
    expect(await own.prompt()).toContain('2025-12-31 23:30:00');
    await own.database.admin.setTimeZone(BERLIN);
    expect(await own.prompt()).toContain('2026-01-01 00:30:00');
    await own.database.admin.hide('visits.ended');
    expect((await own.run('SELECT * FROM visits')).columns).toEqual(['id', 'began']);
    expect(await own.rows('SELECT id, date(began) FROM visits')).toEqual([['1', '2026-01-01']]);
    await expect(own.run('SELECT date(ended) FROM visits')).rejects.toThrow(/ended/);
  });

  test('a column whose first rows are at midnight or empty still holds times', async () => {
    const early = Array.from({ length: 300 }, (_, id) => `(${id}, '2020-01-01 00:00:00', NULL)`);
    const own = await engineRig(
      engine,
      `CREATE TABLE events (id INT, a ${plain}, b ${plain});
       INSERT INTO events VALUES ${early.join()}, (300, '2025-12-31 23:30:00', '2025-12-31 23:30:00')`,
    );
    await own.database.admin.setTimeZone(BERLIN);
    expect(await own.rows('SELECT date(a), date(b) FROM events WHERE id = 300')).toEqual([
      ['2026-01-01', '2026-01-01'],
    ]);
  });
});

test('SQLite text keeps to its own offset, and other text and lengths of time are left alone', async () => {
  const { database, rows } = await engineRig(
    ENGINES[0],
    `CREATE TABLE log (id INT, t, status TEXT, seconds INT);
     INSERT INTO log VALUES (1, '2026-01-01T08:30:00+09:00', 'now', 5400), (2, '2025-12-31T23:45Z', 'now', 0),
       (3, '2025-12-31', 'now', 0), (4, 'soon', 'now', 0)`,
  );
  await database.admin.setTimeZone(BERLIN);
  expect((await rows("SELECT t FROM log WHERE status = 'now' ORDER BY t")).flat()).toEqual([
    '2025-12-31',
    '2026-01-01 00:30:00',
    '2026-01-01 00:45:00',
    'soon',
  ]);
  expect(await rows("SELECT max(t), time(sum(seconds), 'unixepoch') FROM log WHERE id < 3")).toEqual([
    ['2026-01-01 00:45:00', '01:30:00'],
  ]);
});

test('times in data files follow both zones', async () => {
  const folder = await dataFolder({
    'sales.csv': 'sold,logged,day\n2025-12-31 23:30,2025-12-31T23:30:00Z,2025-12-31\n',
  });
  const { database, rows } = await testRig(folder);
  await database.admin.setTimeZone(BERLIN);
  expect(await rows('SELECT * FROM sales')).toEqual([
    ['2026-01-01 00:30:00+01', '2026-01-01 00:30:00+01', '2025-12-31'],
  ]);
  await database.admin.setTimeZone(`--stored-in ${BERLIN}`);
  expect(await rows('SELECT * FROM sales')).toEqual([
    ['2025-12-31 23:30:00+01', '2026-01-01 00:30:00+01', '2025-12-31'],
  ]);
});
