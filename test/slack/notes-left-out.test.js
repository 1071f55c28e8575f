import { afterAll, beforeAll, expect, test } from 'vitest';
import { startBot } from '../support/slack/bot.js';

let bot;
beforeAll(async () => {
  bot = await startBot();
});
afterAll(() => bot?.close());

test('an admin is told of a note that hiding keeps out: at the hide, in the status and at a bind', async () => {
  const channel = await bot.boundChannel();
  const administer = (line) => bot.command(`/ask-admin ${line}`, { user: bot.admin, channel });
  const [id] = (await administer('note add senior means head.age over 56')).match(/[\da-f]{10}/);
  expect(await administer('status')).not.toContain(id);
  for (const line of ['hide head.age', 'status', 'bind staff']) {
    expect(await administer(line)).toContain(`Note ${id} is not used: it names head.age`);
  }
});
