import { existsSync, globSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let slack;
let channel;
beforeAll(async () => {
  bot = await startBot();
  ({ slack } = bot);
});
beforeEach(async () => {
  channel = await bot.boundChannel();
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const keptFiles = () => globSync(join(bot.env.ASKROWS_DATA_DIR, 'inbox/*/*.json'));
const keptTexts = () => keptFiles().map((file) => readFileSync(file, 'utf8'));
const administer = (line) => slack.command(`/ask-admin ${line}`, { user: bot.admin, channel });

test("an admin's slow command is not overtaken by their next, and is kept without a pasted password", async () => {
  const { promise: until, resolve } = Promise.withResolvers();
  slack.inject('users.info', { until });
  await administer('allow guests');
  await Promise.all([
    administer('deny guests'),
    administer('bind postgres://ida:hun@ter2@127.0.0.1/staff'),
    administer('bind postgres://127.0.0.1/staff?user=ida&password=hunter2'),
  ]);
  const kept = keptTexts();
  resolve();
  await eventually(() => slack.privateRepliesIn(channel).length === 4 && keptFiles().length === 0);
  expect(await bot.store.bindings.find(channel)).toMatchObject({ allowGuests: false });
  expect(kept).toHaveLength(4);
  expect(kept.join()).not.toContain('ter2');
});

test('a vote that waited is kept without rows, and does not bring back an answer that was withheld meanwhile', async () => {
  const message = await bot.ask('who is there', 'SELECT name FROM head', { channel });
  expect(visibleText(message)).toContain('Quillon');
  bot.storeFile.exec('BEGIN IMMEDIATE');
  await slack.vote(message, 'up', { user: bot.member });
  await bot.kill('SIGKILL');
  bot.storeFile.exec('ROLLBACK');
  const kept = keptTexts();
  const halfWritten = `${keptFiles()[0]}.part`;
  writeFileSync(halfWritten, '{"id":');

  // A worker that is still sending the answer's files withholds it once its channel is unbound.
  await bot.store.bindings.unbind(channel);
  Object.assign(message, { text: 'Withheld', blocks: [] });
  await bot.start();
  await eventually(() => keptFiles().length === 0);
  expect.soft(visibleText(message)).not.toContain('Quillon');
  expect.soft(kept).toEqual([expect.not.stringContaining('Quillon')]);
  expect.soft(existsSync(halfWritten)).toBe(false);
  expect(bot.storeFile.prepare('SELECT direction FROM votes').all()).toEqual([{ direction: 'up' }]);
});
