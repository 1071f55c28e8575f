import { afterAll, beforeAll, expect, test } from 'vitest';
import { visibleText } from '../support/slack/block-rules.js';
import { startBot } from '../support/slack/bot.js';

let bot;
beforeAll(async () => {
  bot = await startBot();
});
afterAll(() => bot?.close());

test('when hiding keeps a note out, the admin is told, and so is an asker who uses its term', async () => {
  const channel = await bot.boundChannel();
  const administer = (line) => bot.command(`/ask-admin ${line}`, { user: bot.admin, channel });
  const [id] = (await administer('note add senior means head.age over 56')).match(/[\da-f]{10}/);
  expect(await administer('status')).not.toContain(id);
  for (const line of ['hide head.age', 'status', 'bind staff']) {
    expect(await administer(line)).toContain(`Note ${id} is not used: it names head.age`);
  }
  const answer = async (question) => visibleText(await bot.ask(question, 'SELECT count(*) FROM head', { channel }));
  const warned = await answer('how many seniors');
  expect(warned).toContain('A note that may apply to this question was left out');
  expect(warned + bot.lastPrompt()).not.toContain('over 56');
  expect(await answer('how many heads')).not.toContain('A note');
});
