import { afterEach, beforeEach, expect, test } from 'vitest';
import { startBot } from '../support/slack/bot.js';

let bot;
beforeEach(async () => {
  bot = await startBot();
});
afterEach(() => bot?.close());

const newChannel = () => bot.slack.addChannel({ members: [bot.member] });
const administer = (words, channel, user = bot.admin) => bot.command(`/ask-admin ${words}`, { user, channel });

test('binding again keeps the limit, until an admin asks to lift it', async () => {
  const channel = newChannel();
  const readsHead = async () =>
    JSON.stringify(await bot.ask('who', 'SELECT name FROM head', { channel })).includes('Quillon');
  await administer('bind staff --only memo', channel);
  expect(await administer('bind staff', channel)).toContain('To lift it, type `/ask-admin bind staff --all`');
  expect(await readsHead()).toBe(false);
  expect(await administer('bind archive', channel)).toContain('its limit was for `staff`');
  expect(await administer('bind staff', channel)).toContain('limited to `memo`');
  expect(await readsHead()).toBe(false);
  expect(await administer('bind staff —all', channel)).toMatch(/^This channel is now bound to `staff`\./);
  expect(await readsHead()).toBe(true);
});

test("a database's first binding takes the admin's time zone, and says so", async () => {
  const [tokyo, berlin] = ['Asia/Tokyo', 'Europe/Berlin'].map((tz) => bot.slack.addUser({ is_admin: true, tz }));
  const channel = newChannel();
  expect(await administer('bind staff', channel, tokyo)).toMatch(/your Slack profile.*Asia\/Tokyo/);
  await administer('unbind', channel);
  expect(await administer('bind staff', channel, berlin)).not.toContain('your Slack profile');
  expect(await administer('status', channel)).toContain('Reporting time zone: `Asia/Tokyo`');

  await bot.boundChannel({}, 'archive');
  expect(await administer('bind archive', channel, berlin)).not.toContain('your Slack profile');
  expect(await administer('status', channel)).toContain('Reporting time zone: `UTC`');
});
