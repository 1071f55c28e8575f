import { expect, onTestFinished, test } from 'vitest';
import { eventually, prepareBot } from '../support/slack/bot.js';

const daysAgo = (days) => Date.now() - days * 86_400_000;

test.each([
  [{}, ['10 days old', '364 days old']],
  [{ ASKROWS_AUDIT_DAYS: '30' }, ['10 days old']],
])('with the settings %j, the audit trail keeps %j', async (env, kept) => {
  const bot = await prepareBot({ env });
  onTestFinished(bot.close);
  const add = bot.storeFile.prepare("INSERT INTO audit (at, id, who, action, detail) VALUES (?, ?, 'U1', 'query', ?)");
  for (const days of [10, 364, 366]) add.run(daysAgo(days), String(days), `${days} days old`);
  const old = { key: 'old', channelId: 'C1', userId: 'U1', text: 'an old question', askedAt: new Date(daysAgo(400)) };
  await bot.store.questions.save(old);

  const { stdout } = await bot.cli(['audit', '--days', '1000']);
  expect(stdout.match(/\d+ days old|an old question/g).sort()).toEqual(kept);
  await bot.start();
  const stored = bot.storeFile.prepare('SELECT detail FROM audit ORDER BY at DESC').pluck();
  await eventually(() => !stored.all().includes('366 days old'));
  expect(stored.all()).toEqual(kept);
});
