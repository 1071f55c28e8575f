import { describe, expect, test } from 'vitest';
import { engineRig } from '../support/engines.js';
import { mysqlFixture } from '../support/mysql.js';

const VISITS = `
  CREATE TABLE visits (id INT, t DATETIME, zone VARCHAR(30), offset_text VARCHAR(6));
  INSERT INTO visits VALUES (1, '2025-12-31 23:30:00', 'Europe/Berlin', '+01:00'), (2, '2026-06-30 22:30:00', 'Europe/Berlin', '+02:00'),
    (3, NULL, NULL, NULL)`;

describe.skipIf(!mysqlFixture.available)('CONVERT_TZ, whether or not the server has zone tables', () => {
  test('converts between named zones, in summer and in winter', async () => {
    const { rows, run } = await engineRig(mysqlFixture, VISITS);
    const each = async (value) => (await rows(`SELECT ${value} FROM visits ORDER BY id`)).flat();
    const inBerlin = ['2026-01-01 00:30:00', '2026-07-01 00:30:00', null];
    expect(await each("CONVERT_TZ(t, 'UTC', 'Europe/Berlin')")).toEqual(inBerlin);
    expect(await each("convert_tz(t, '+00:00', 'europe/berlin')")).toEqual(inBerlin);
    expect(await each("CONVERT_TZ(t, 'UTC', offset_text)")).toEqual(inBerlin);
    expect(await each("CONVERT_TZ(CONVERT_TZ(t, 'UTC', 'Asia/Kolkata'), 'Asia/Kolkata', 'Europe/Berlin')")).toEqual(
      inBerlin,
    );
    const sql =
      "SELECT CONVERT_TZ(t, 'UTC', 'Asia/Tokyo') FROM visits WHERE YEAR(CONVERT_TZ(t, 'UTC', 'Asia/Tokyo')) = 2026";
    const result = await run(sql);
    expect(result).toMatchObject({ columns: ["CONVERT_TZ(t, 'UTC', 'Asia/Tokyo')"], doubt: undefined });
    expect(result.rows).toHaveLength(2);
  });

  test('a zone that nobody knows is an error, and not a count of nothing', async () => {
    const { run } = await engineRig(mysqlFixture, VISITS);
    for (const zone of ["'Europe/Atlantis'", "'Berlin'", "CONCAT(zone, 'x')"]) {
      const counting = run(`SELECT count(*) FROM visits WHERE CONVERT_TZ(t, 'UTC', ${zone}) >= '2026-01-01'`);
      await expect(counting, zone).rejects.toMatchObject({
        code: 'invalid',
        message: expect.stringContaining('time zone'),
      });
    }
  });

  test('a zone from a column or in a view is right, or an error', async () => {
    const { rows, alter } = await engineRig(
      mysqlFixture,
      `${VISITS};
       CREATE VIEW local_visits AS SELECT id, CONVERT_TZ(t, 'UTC', 'Europe/Berlin') AS t FROM visits;
       CREATE VIEW recent AS SELECT id FROM local_visits WHERE t >= '2026-01-01'`,
    );
    const [{ hasTables }] = await alter("SELECT CONVERT_TZ(NOW(), 'UTC', 'Europe/Berlin') IS NOT NULL AS hasTables");
    for (const from of [
      "visits WHERE CONVERT_TZ(t, 'UTC', zone) >= '2026-01-01'",
      "local_visits WHERE t >= '2026-01-01'",
      'recent',
    ]) {
      const counting = rows(`SELECT count(*) FROM ${from}`);
      if (hasTables) expect(await counting).toEqual([['2']]);
      else await expect(counting, from).rejects.toThrow('time zone tables');
    }
  });

  test('zero dates stay as they are under a reporting zone, and raise no doubt', async () => {
    const { database, run } = await engineRig(
      mysqlFixture,
      "CREATE TABLE old (t DATETIME); INSERT INTO old VALUES ('0000-00-00 00:00:00'), ('2025-12-31 23:30:00')",
    );
    await database.admin.setTimeZone('Europe/Berlin');
    const result = await run("SELECT t FROM old WHERE t >= '0000-00-00' ORDER BY t");
    expect(result.rows.map(([cell]) => cell.text)).toEqual(['0000-00-00 00:00:00', '2026-01-01 00:30:00']);
    expect(result.doubt).toBeUndefined();
  });
});
