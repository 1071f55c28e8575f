import { describe, expect, test } from 'vitest';
import { engineRig } from '../support/engines.js';
import { mysqlFixture } from '../support/mysql.js';

describe.skipIf(!mysqlFixture.available)('MySQL', () => {
  test('long texts that differ only near their end are sorted and partitioned apart', async () => {
    const { rows } = await engineRig(
      mysqlFixture,
      `CREATE TABLE pages (id INT, url TEXT);
       INSERT INTO pages VALUES (1, CONCAT(REPEAT('a', 2000), 'z')), (2, CONCAT(REPEAT('a', 2000), 'b')),
         (3, CONCAT(REPEAT('a', 2000), 'z'))`,
    );
    expect((await rows('SELECT id FROM pages ORDER BY url, id')).flat()).toEqual(['2', '1', '3']);
    expect((await rows('SELECT count(*) OVER (PARTITION BY url) FROM pages ORDER BY id')).flat()).toEqual([
      '2',
      '1',
      '2',
    ]);
  });

  test('a result is doubted when the server has dropped some of its warnings', async () => {
    const { run } = await engineRig(mysqlFixture, "CREATE TABLE d (day DATE); INSERT INTO d VALUES ('9999-12-31')");
    const overflowing = (count) => `WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < ${count})
      SELECT count(day + INTERVAL n DAY) FROM r, d`;
    expect((await run(overflowing(10))).doubt).toBeUndefined();
    expect((await run(overflowing(70_000))).doubt).toContain('more warnings');
  });
});
