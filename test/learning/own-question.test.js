import { expect, test } from 'vitest';
import { sqliteDialect } from '../../src/engines/sqlite/dialect.ts';
import { isAboutAsker } from '../../src/learning/own-question.ts';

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
