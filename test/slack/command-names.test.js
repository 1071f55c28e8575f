import { globSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { settingsSchema } from '../../src/cli/settings.ts';
import { visibleText } from '../support/slack/block-rules.js';
import { startBot } from '../support/slack/bot.js';
import { manifest } from '../support/slack/workspace.js';

let bot;
let slack;
let printed;
beforeAll(async () => {
  bot = await startBot({ env: { ASKROWS_COMMAND: 'Data', ASKROWS_ADMIN_COMMAND: '/data-setup' } });
  ({ slack } = bot);
  printed = parse((await bot.cli(['manifest'])).stdout);
  for (const { command } of printed.features.slash_commands) slack.commands.add(command);
});
afterAll(() => bot?.close());

test('the printed manifest differs from the shipped one in the names alone', () => {
  const expected = structuredClone(manifest);
  const [ask, admin] = expected.features.slash_commands;
  [ask.command, admin.command] = ['/data', '/data-setup'];
  expect(printed).toEqual(expected);
});

test('the commands work under their new names, and help and remedies use them', async () => {
  const channel = slack.addChannel({ members: [bot.member, bot.admin] });
  const [member, admin] = [bot.member, bot.admin].map((user) => ({ user, channel }));
  expect(await bot.command('/data how many heads', member)).toContain('`/data-setup bind NAME`');
  expect(await bot.command('/data-setup bind staff', member)).toContain('can use `/data-setup`');
  await bot.command('/data-setup bind staff', admin);
  expect(await bot.command('/data help', member)).toContain('`/data how many orders');
  expect(await bot.command('/data-setup', admin)).toContain('`/data-setup note list`');
  await bot.command('/data-setup budget 0', admin);
  await slack.command('/data what is /ask-admin for', member);
  await bot.settled();
  expect(visibleText(slack.messagesIn(channel)[0])).toMatch(/what is \/ask-admin for.*"\/data-setup budget"/s);
  const said = [visibleText(await bot.home(bot.admin)), ...slack.privateRepliesIn(channel).map(({ text }) => text)];
  expect(said.join()).not.toMatch(/\/ask(?!-admin for)/);
});

test('a command that the app has and the settings lack names the settings', async () => {
  const from = { user: bot.admin, channel: await bot.boundChannel() };
  expect(await bot.command('/ask-admin status', from)).toMatch(/`\/data-setup`, not `\/ask-admin`.*ASKROWS_COMMAND/);
});

test.each(['/my data', '/', '/a`b', `/${'a'.repeat(32)}`])('"%s" is not taken for a name', (name) => {
  expect(settingsSchema.safeParse({ ASKROWS_COMMAND: name }).error.message).toContain('a name such as /data');
});

test('no message spells out a name', () => {
  const spellsOne = (file) => /^(?!\s*(?:\/?\*|\/\/)).*(?<![\w.])\/ask\b/m.test(readFileSync(file, 'utf8'));
  expect(globSync('src/**/*.ts').filter(spellsOne).sort()).toEqual([
    'src/cli/settings.ts',
    'src/core/command-names.ts',
  ]);
});
