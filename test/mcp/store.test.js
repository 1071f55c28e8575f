import { expect, test } from 'vitest';
import { actAs } from '../../src/store/audit.ts';
import { CLIENT_QUERY } from '../../src/store/clients.ts';
import { homes, openForTest } from '../store/homes.js';
import { outcomeOf } from '../support/outcomes.js';

test.each(homes)('$name keeps tokens, and counts calls with the questions from Slack', async ({ create }) => {
  const { clientTokens, clientCalls, questions, audit, votes } = await openForTest(await create());
  await clientTokens.add({ id: 'a', hash: 'ha', userId: 'U1' });
  await clientTokens.add({ id: 'b', hash: 'hb', userId: 'U2' });
  expect(await clientTokens.revoke('U1')).toMatchObject([{ id: 'a' }]);
  expect(await clientTokens.find('ha')).toBeUndefined();
  expect(await clientTokens.find('hb')).toEqual({ id: 'b', userId: 'U2', createdAt: expect.any(Number) });

  const askedAt = new Date(Date.now() - 5000);
  await questions.save({ key: 'k', channelId: 'C1', userId: 'U1', text: 'In Slack', askedAt });
  const id = await clientCalls.begin({ who: 'U1', database: 'shop', text: 'From a client' });
  await actAs({ who: 'U1' }, () => audit.add({ action: CLIENT_QUERY, detail: 'SELECT 1' }));
  expect(await clientCalls.countSince('U1', 0)).toEqual({ count: 3, firstAt: askedAt.getTime() });
  expect((await clientCalls.countSince('U1', askedAt.getTime())).count).toBe(2);
  expect((await clientCalls.countSince('U2', 0)).count).toBe(0);

  await clientCalls.finish(id, outcomeOf('answered', { sql: 'SELECT 1' }), 'UTC');
  const vote = { questionId: id, userId: 'mcp:U1', direction: 'up', isAdmin: false };
  expect(await votes.cast(vote)).toEqual({ up: 1, down: 0, example: 'confirmed' });
});
