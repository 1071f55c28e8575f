import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { macro, SHOP, SHOP_FILE, shopManifest } from '../metrics/shop.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';
import { liveTokens, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let slack;
let member;
let admin;
let channel;
beforeAll(async () => {
  bot = await startBot({ env: { ASKROWS_DB_SHOP: sqliteFile(SHOP) } });
  ({ slack, member, admin } = bot);
  channel = await bot.boundChannel({ members: [member, admin] }, 'shop');
  await asAdmin(`metrics import \`\`\`${SHOP_FILE}\`\`\``);
});
afterEach(async () => {
  expect(slack.violations).toEqual([]);
  await bot.store.definitions.change('shop', { rules: [] });
});
afterAll(() => bot?.close());

const asAdmin = (line, user = admin) => bot.command(`/ask-admin ${line}`, { user, channel });
const cli = async (...args) => (await bot.cli([...args, '--db', 'shop'])).stdout;
async function ask(question, ...replies) {
  bot.script(...replies);
  await slack.command(`/ask ${question}`, { user: member, channel });
  await bot.settled();
  return slack.messagesIn(channel).at(-1);
}

test('an answer in Slack names its metric, whose description stays text', async () => {
  expect(await asAdmin('metrics list')).toContain('revenue: Paid sales in dollars');
  await asAdmin(`metrics import ${SHOP_FILE.replace('Paid sales', 'Paid <!channel> sales')}`);
  const answer = await ask('total revenue', macro('revenue'));
  expect(visibleText(answer)).toMatch(/78.*Revenue: Paid .*channel.* sales in dollars/s);
  expect(liveTokens(answer).join()).not.toContain('channel');
});

test('only an admin adds a rule, and the asker can run an answer again without it', async () => {
  expect(await asAdmin('rules add customers NOT is_test', member)).toContain('Only');
  expect(await asAdmin('rules add customers NOT is_test')).toContain('sales loses 1 of 8 rows.');
  const ruled = await ask('how many sales', 'SELECT count(*) * 11 AS n FROM sales');
  expect(visibleText(ruled)).toMatch(/77.*Standing rule “customers: NOT is_test” was applied/s);

  await slack.press(ruled, 'Without the standing rule', { user: member });
  await bot.settled();
  expect(visibleText(slack.messagesIn(channel).at(-1))).toMatch(/88.*was not applied/s);

  await asAdmin('rules add customers NOT is_test —this-table-only');
  const listed = await asAdmin('rules list');
  expect(listed).toMatch(/^\w{6} {2}customers: NOT is_test \(this table only\)$/);
  expect(await asAdmin(`rules remove ${listed.slice(0, 6)}`)).toContain('Removed');
});

test('the reason for a thumbs-down corrects the answer, and its draft waits in Home', async () => {
  await ask('what is the weather', 'CANNOT ANSWER: no weather here');
  const wrong = await ask('how many items', 'SELECT count(*) * 11 AS n FROM items');
  await bot.object(wrong, member);
  bot.script(
    'how many items, leave out test customers',
    'SELECT count(*) * 11 AS n FROM items WHERE id <> 3',
    'rules: [{ table: customers, keep: NOT is_test }]',
  );
  expect(visibleText(await bot.fill(member, { comment: 'leave out test customers' }))).toContain(
    'A new answer follows',
  );
  await bot.settled();
  const corrected = slack.messagesIn(channel).at(-1);
  expect(corrected.thread_ts).toBe(wrong.ts);
  expect(visibleText(corrected)).toMatch(/44.*I drafted a rule/s);

  expect(visibleText(await bot.home(member))).not.toContain('Inbox');
  const home = await bot.home(admin);
  expect(visibleText(home)).toMatch(
    /A draft rule for shop.*keep: NOT is_test.*voted down once.*weather.*declined once/s,
  );
  expect(await cli('inbox', 'list')).toMatch(/A draft rule, from U.*would change no verified answer.*declined once/s);
  const press = (user) => bot.home(user, () => slack.pressInHome(home, 'Accept', { user }));
  expect(visibleText(await press(member))).toContain('Only an admin');
  expect(await cli('rules', 'list')).toBe('');
  expect(visibleText(await press(admin))).toContain('The rule is now in force.');
  expect(await cli('rules', 'list')).toContain('customers: NOT is_test');
});

test('a draft from a direct message is not shown to an admin in Slack', async () => {
  const proposal = { kind: 'note', text: 'A secret plan' };
  const id = await bot.store.drafts.add('shop', {
    proposal,
    words: 'A secret plan',
    channelId: 'D0SECRET',
    userId: member,
  });
  const home = visibleText(await eventually(() => bot.home(admin)));
  expect([home.includes('secret'), home.includes('1 further draft')]).toEqual([false, true]);
  expect(await cli('inbox', 'dismiss', id)).toContain('dismissed');
});

test('the terminal imports a manifest, and its JSON names the sources', async () => {
  const file = join(scratchDir(), 'semantic_manifest.json');
  writeFileSync(file, `\ufeff${JSON.stringify(shopManifest())}`);
  expect(await cli('metrics', 'import', file)).toContain('Imported metrics: 7');
  expect(await cli('calendar', '--fiscal-year-starts', 'apr')).toContain('fiscal year starts in April');
  await cli('rules', 'add', 'customers', 'NOT', 'is_test');
  const sql = `SELECT largest_sale, (SELECT count(*) FROM items) FROM (${macro('largest_sale')})`;
  expect(JSON.parse(await cli('sql', sql, '--json'))).toMatchObject({
    rows: [['50000', '4']],
    sources: { tables: ['items', 'sales'], metrics: ['largest_sale'], rules: ['customers: NOT is_test'] },
  });
});
