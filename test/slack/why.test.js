import { afterAll, beforeAll, expect, test } from 'vitest';
import { whyQuery } from '../../src/metrics/language/macro.ts';
import { sqliteFile } from '../support/scratch.js';
import { liveTokens, visibleText } from '../support/slack/block-rules.js';
import { startBot } from '../support/slack/bot.js';
import { ORDERS_FILE, ordersSql } from '../why/orders.js';

const plant = (order) =>
  order.day >= '2025-03' && order.channel === 'phone' ? [order, { ...order, channel: '<!channel>' }] : order;

let bot;
let channel;
beforeAll(async () => {
  bot = await startBot({ env: { ASKROWS_DB_SHOP: sqliteFile(ordersSql({ plant })) } });
  channel = await bot.boundChannel({ members: [bot.member, bot.admin] }, 'shop');
  await bot.command(`/ask-admin metrics import \`\`\`${ORDERS_FILE}\`\`\``, { user: bot.admin, channel });
});
afterAll(() => bot?.close());

test('a question that asks why gets sentences, a table and a waterfall, from one model call', async () => {
  const { slack, member } = bot;
  bot.script(whyQuery('order_count', '2025-01', '2025-03'));
  await slack.command('/ask why were there more orders in March 2025 than in January?', { user: member, channel });
  await bot.settled();
  const [answer] = slack.messagesIn(channel).slice(-1);
  expect(visibleText(answer)).toMatch(
    /Order count rose .* is in order channel .*, which went from 0 to \d+.*everything else/s,
  );
  expect(liveTokens(answer).join()).not.toContain('channel');
  expect(slack.violations).toEqual([]);
  expect(bot.lastPrompt()).toContain('semantic_layer.why(');
  expect(slack.filesIn(channel).map(({ filename }) => filename)).toEqual(['chart.png']);
});

test('the terminal gives the drivers as JSON', async () => {
  const { stdout } = await bot.cli(['why', 'order_count', '2025-01', '2025-03', '--db', 'shop', '--json']);
  expect(JSON.parse(stdout)).toMatchObject({
    summary: expect.stringContaining('Order count rose'),
    drivers: [{ segment: { order__channel: '<!channel>' }, before: 0 }],
    sources: { metrics: ['order_count'], tables: ['orders', 'stores'] },
    usage: { modelCalls: 0 },
  });
});
