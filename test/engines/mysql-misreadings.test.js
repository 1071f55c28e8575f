import { describe, expect, test } from 'vitest';
import { runSql } from '../../src/answer/run-sql.ts';
import { viewOf } from '../support/database.js';
import { engineRig } from '../support/engines.js';
import { mysqlFixture } from '../support/mysql.js';
import { worded } from '../support/outcomes.js';

describe.skipIf(!mysqlFixture.available)('what MySQL would silently misread', () => {
  test('is refused or warned of', async () => {
    const rig = await engineRig(mysqlFixture, "CREATE TABLE t (amount TEXT); INSERT INTO t VALUES ('1,200')");
    const view = await viewOf(rig.database);
    await expect(view.run('SELECT "amount" FROM t')).rejects.toThrow('text here, not a column');
    expect((await runSql(view, 'SELECT sum(amount) FROM t').then(worded)).warnings).toEqual([
      expect.stringContaining('may be wrong'),
    ]);
    expect((await runSql(view, 'SELECT max(amount) FROM t').then(worded)).warnings).toEqual([]);
  });
});
