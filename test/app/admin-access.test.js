import { describe, expect, test, vi } from 'vitest';
import { asMember } from '../../src/app/access.ts';
import * as bindings from '../../src/app/admin/bindings.ts';
import * as databases from '../../src/app/admin/databases.ts';
import { readAudit, usageReport } from '../../src/app/admin/usage.ts';
import { findSource } from '../../src/app/query-now.ts';
import * as corrections from '../../src/app/review/corrections.ts';
import * as examples from '../../src/app/review/examples.ts';
import { ENGINES, engineRig } from '../support/engines.js';

const BINDING = { channelId: 'C1', database: 'data', only: null };
const EDIT = { question: 'How many?', sql: 'SELECT 1', isConfirmed: true };

/** Each action, with the arguments that follow the principal. */
const forAdmins = (database) => [
  [bindings.bindChannel, database, { channelId: 'C1' }],
  [bindings.unbindChannel, 'C1'],
  [bindings.findBinding, 'C1'],
  [bindings.changeBinding, 'C1', { allowGuests: true }],
  [bindings.readBudget, BINDING],
  [bindings.readHealth, BINDING],
  [bindings.findObstacles, BINDING],
  [bindings.checkBindings],
  [databases.changeDatabase, database, 'share', 'rows'],
  [databases.openNotebook, database],
  [databases.setReviewChannel, 'data', null],
  [usageReport, new Map(), 1],
  [examples.reviewQueue],
  [examples.readExample, 'abc'],
  [examples.verifyExample, { id: 'abc' }],
  [examples.retireExample, 'abc'],
  [examples.editExample, { id: 'abc' }, EDIT],
  [corrections.relatedAnswers, 'abc'],
  [corrections.markRelated, 'abc'],
  [corrections.unfinishedRecalls, 1],
];
const forOperator = (database) => [
  [examples.listExamples, database],
  [examples.reviewExamples, database],
  [examples.matchExamples, 'abc'],
  [examples.importExamples, database, ''],
  [examples.exportExamples, database],
  [corrections.listAnswers, 'data'],
  [findSource, 'data'],
  [readAudit, { days: 1, keptDays: 1 }],
];

async function setUp() {
  const { store, database } = await engineRig(ENGINES[0], 'CREATE TABLE orders (id INTEGER)');
  const directory = { isAdmin: vi.fn(async (id) => id === 'U_ADMIN'), channelsOf: async () => new Map() };
  return { database, parts: { store, directory } };
}

describe('app/ itself checks who may administer', () => {
  test.each([
    ['a member is refused every admin action', 'U_MEMBER', forAdmins, 'only-admins'],
    ['an admin in Slack is refused what would show private conversations', 'U_ADMIN', forOperator, 'only-operator'],
  ])('%s', async (_, userId, actions, kind) => {
    const { parts, database } = await setUp();
    for (const [action, ...rest] of actions(database)) {
      const attempt = async () => action(parts, asMember(userId), ...rest);
      await expect(attempt(), action.name).rejects.toMatchObject({ refusal: { kind } });
    }
  });

  test('an admin is looked up once in a request, and again in the next', async () => {
    const { parts } = await setUp();
    const admin = asMember('U_ADMIN');
    await bindings.findBinding(parts, admin, 'C1');
    await bindings.unbindChannel(parts, admin, 'C1');
    expect(parts.directory.isAdmin).toHaveBeenCalledTimes(1);

    parts.directory.isAdmin.mockResolvedValue(false);
    await expect(bindings.findBinding(parts, asMember('U_ADMIN'), 'C1')).rejects.toThrow('only-admins');
  });
});
