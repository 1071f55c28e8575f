import { expect, test } from 'vitest';
import { sqliteDialect } from '../../src/engines/sqlite/dialect.ts';
import { isAboutAsker } from '../../src/knowledge/examples/own-question.ts';

const BY_NAME = "SELECT sum(amount) FROM deal WHERE owner = 'Dana'";

test.each([
  'my pipeline',
  'MY PIPELINE',
  'Show me my pipeline (Dana)',
  'deals assigned to me',
  'how much have I closed?',
  "what I've sold",
  'which of these are mine',
  'our team’s deals',
  'meine Pipeline',
  'mes ventes',
  'mis ventas por mes',
  'мои сделки',
  '我的订单',
  '私の案件',
])('"%s" is about its asker', (question) => {
  expect(isAboutAsker({ question, sql: BY_NAME }, sqliteDialect)).toBe(true);
  expect(isAboutAsker({ question, sql: 'SELECT * FROM deal WHERE owner_id = 17' }, sqliteDialect)).toBe(true);
  expect(isAboutAsker({ question, sql: 'SELECT * FROM deal LIMIT 5' }, sqliteDialect)).toBe(false);
});

test.each([
  "Dana's pipeline",
  'show me the deals of Dana',
  'Can I see what Dana sold?',
  "I'd like Dana's total",
  'our pipeline',
  'sales in MA and ME',
  'phase I trials',
  'ventas por mes',
  '给我看订单',
  '我们的订单',
])('"%s" is not', (question) => expect(isAboutAsker({ question, sql: BY_NAME }, sqliteDialect)).toBe(false));

test.each([
  ["SELECT strftime('%Y-%m', day), count(*) FROM deal GROUP BY 1", false],
  ["SELECT count(*) FROM deal WHERE day >= date('now', '-7 days')", false],
  ["SELECT count(*) FROM deal WHERE owner = 'Day'", true],
  ["SELECT count(*) FROM deal WHERE instr(owner, 'Dana') AND day >= date('now')", true],
  ["WITH me AS (SELECT '1042' AS id) SELECT count(*) FROM deal JOIN me ON owner = me.id", true],
])('"my deals" with %s is about its asker: %s', (sql, expected) => {
  expect(isAboutAsker({ question: 'my deals', sql }, sqliteDialect)).toBe(expected);
});
