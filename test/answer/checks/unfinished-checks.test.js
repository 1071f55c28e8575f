import { expect, onTestFinished, test } from 'vitest';
import { runCli } from '../../support/cli.js';
import { startModelStandIn } from '../../support/model-stand-in.js';
import { sqliteFile } from '../../support/scratch.js';

test('a check that runs out of time is a warning on the answer, and costs no model call', async () => {
  // The first row of this view comes at once, and a search through it never ends.
  const database = sqliteFile(`CREATE VIEW event AS
    WITH RECURSIVE n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT id, 'k' || id AS kind FROM n`);
  const model = await startModelStandIn("SELECT id FROM event WHERE kind <> 'void' LIMIT 1");
  onTestFinished(model.close);
  const env = { OPENAI_BASE_URL: model.url, ASKROWS_DB_LOG: database };
  const dataDir = { ASKROWS_DATA_DIR: `${database}-data` };
  await runCli(['sharing', '--db', 'log', 'schema'], { ...env, ...dataDir });
  const { stdout } = await runCli(['ask', '--db', 'log', '--json', 'Any event that is not void?'], {
    ...env,
    ...dataDir,
  });
  expect(JSON.parse(stdout)).toMatchObject({
    rows: [['1']],
    warnings: [
      expect.stringMatching(/^Not every check could be finished, so this may hide a value that the data does not have/),
    ],
    usage: { modelCalls: 1 },
  });
});
