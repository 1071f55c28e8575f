import { afterAll, beforeAll, expect, test } from 'vitest';
import { liveTokens, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let channel;
beforeAll(async () => {
  bot = await startBot();
  channel = await bot.boundChannel();
});
afterAll(() => bot?.close());

const administer = (line, user = bot.admin) => bot.command(`/ask-admin ${line}`, { user, channel });

test('an admin adds, lists and removes notes, and they reach the prompt', async () => {
  expect(await administer('note add junior means under 30', bot.member)).toMatch(/^Only/);
  const [id] = (await administer('note add senior means over 56')).match(/[\da-f]{10}/);
  await administer('note add —on `head.age` in whole years');
  await bot.ask('seniors', 'SELECT count(*) FROM head WHERE age > 56', { channel });
  for (const part of ['senior means over 56', 'in whole years']) expect(bot.lastPrompt()).toContain(part);
  await administer(`note remove ${id}`);
  expect(await administer('note list')).toMatch(/^\w+ {2}head\.age: in whole years$/);
});

test('an example keeps the date and zone of its prompt, though the zone changes before the vote', async () => {
  await administer('time-zone Pacific/Kiritimati');
  expect(await administer('status')).toContain('Pacific/Kiritimati');
  const message = await bot.ask('mean age', 'SELECT avg(age) FROM head', { channel });
  await administer('time-zone Pacific/Pago_Pago');
  await bot.slack.vote(message, 'up', { user: bot.member });
  const { askedOn } = await eventually(async () => (await bot.store.examples.list('staff'))[0]);
  expect(bot.lastPrompt()).toContain(`${askedOn} (Pacific/Kiritimati)`);
});

test("a verified answer is reused in its admin's name, without a ping, until an admin turns it down", async () => {
  const admin = bot.slack.addUser({ is_admin: true, profile: { display_name: 'ida' } });
  const ask = (question) => bot.ask(question, 'SELECT max(age) FROM head', { channel });
  const vote = async (message, thumb, user, mark) => {
    await bot.slack.vote(message, thumb, { user });
    await eventually(() => visibleText(message).includes(mark));
  };
  await vote(await ask('greatest age'), 'up', admin, '👍');
  const calls = bot.model.requests.length;
  const reused = await ask('Greatest age?');
  expect(visibleText(reused)).toContain('Verified by @ida; no model was asked');
  expect(JSON.stringify(liveTokens(reused))).not.toContain(admin);
  expect(bot.model.requests).toHaveLength(calls);
  await vote(reused, 'down', bot.admin, '👎');
  expect(visibleText(await ask('greatest age'))).not.toContain('Verified');
});
