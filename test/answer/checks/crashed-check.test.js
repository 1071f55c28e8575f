import { expect, onTestFinished, test, vi } from 'vitest';
import { answerChecked } from '../../../src/answer/run-sql.ts';
import { TODAY, testRig, texts, viewOf } from '../../support/database.js';
import { worded } from '../../support/outcomes.js';
import { sqliteFile } from '../../support/scratch.js';

async function answerWithCrashingCheck() {
  const { database } = await testRig(sqliteFile('CREATE TABLE head (age INTEGER); INSERT INTO head VALUES (60)'));
  const crash = () => {
    throw new TypeError('A bug');
  };
  const context = { view: await viewOf(database), today: TODAY };
  return answerChecked(context, { sql: 'SELECT age FROM head' }, [[crash, 'a wrong age']]);
}

test('a check that crashes is logged, and the asker gets the answer with a warning', async () => {
  const log = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  const { result, warnings } = worded(await answerWithCrashingCheck());
  expect(texts(result)).toEqual([['60']]);
  expect(warnings).toEqual(['Not every check could be finished, so this may hide a wrong age.']);
  expect(log.mock.calls).toMatchObject([[expect.any(String), { detail: expect.stringContaining('A bug') }]]);
});

test.fails('a check that crashes fails a test that does not look for it', async () => {
  await answerWithCrashingCheck();
});
