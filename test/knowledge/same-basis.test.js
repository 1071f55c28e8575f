import { expect, test } from 'vitest';
import { findVerified } from '../../src/answer/saved-query.ts';
import { testRig, viewOf } from '../support/database.js';
import { alterSqlite, sqliteFile } from '../support/scratch.js';

const TABLES = `CREATE TABLE sales_eu (id INTEGER, amount REAL, buyer TEXT); CREATE TABLE weather (id INTEGER, city TEXT);
  CREATE TABLE umsatz (betrag REAL);`;
const PAIR = { question: 'total revenue', sql: 'SELECT sum(amount) FROM sales_eu' };

async function verified({ only = null, notes = [] } = {}) {
  const file = sqliteFile(TABLES);
  const { store, database } = await testRig(file);
  const note = (text) => store.notes.add('data', { kind: 'definition', text });
  const noteIds = await Promise.all(notes.map(note));
  const { id: basisId } = await (await viewOf(database, only)).basis();
  await store.examples.import('data', [{ ...PAIR, basisId }]);
  const isReused = async (now = only) => Boolean(await findVerified(store, await viewOf(database, now), PAIR.question));
  expect(await isReused()).toBe(true);
  return { store, database, note, noteIds, isReused, alter: (sql) => alterSqlite(file, sql) };
}

test.each([
  ['CREATE TABLE sales_us (total REAL)', false],
  ['CREATE TABLE verkauf (id INTEGER, amount REAL)', false],
  ['CREATE TABLE kunden (id INTEGER, buyer TEXT)', false],
  ['CREATE TABLE refund (sale_id INTEGER, cents INTEGER, reason TEXT)', false],
  ['CREATE VIEW net_revenue AS SELECT 1 AS n', false],
  ['ALTER TABLE sales_eu ADD is_test INTEGER', false],
  ['ALTER TABLE weather ADD revenue REAL', false],
  ["INSERT INTO sales_eu VALUES (1, 5, 'a')", true],
  ['CREATE TABLE holiday (id INTEGER, name TEXT, day DATE)', true],
  ['ALTER TABLE weather ADD wind REAL', true],
  ['CREATE TABLE ticket (id INTEGER, buyer TEXT, topic TEXT)', true],
  ['DROP TABLE weather', true],
])('after %s, a verified query is reused: %s', async (change, expected) => {
  const { alter, isReused } = await verified();
  alter(change);
  expect(await isReused()).toBe(expected);
});

test.each([
  ['revenue means paid orders, without tax', false],
  ['Revenues: net of refunds', false],
  ['always leave out test accounts', false],
  ['Test accounts are not counted', false],
  ['amount means cents', false],
  ['real buyer means one who is not staff; only they count towards revenue', false],
  ['buyer = who paid; staff have the prefix X', false],
  ['trial means a free month, which is left out of all reports', false],
  ['churn means no order for 90 days', true],
  ['churn means any month without an order', true],
  ['NPS stands for net promoter score', true],
])('after the note "%s" is added or removed, it is reused: %s', async (text, expected) => {
  const added = await verified();
  await added.note(text);
  const removed = await verified({ notes: [text] });
  await removed.store.notes.remove('data', removed.noteIds[0]);
  expect([await added.isReused(), await removed.isReused()]).toEqual([expected, expected]);
});

test('a definition counts when another one uses its term, and so does a description of what is read', async () => {
  const nested = await verified({ notes: ['revenue means what settled invoices brought in'] });
  await nested.note('settled means paid and past the return period');
  const described = await verified();
  await described.store.notes.add('data', { kind: 'description', table: 'sales_eu', column: 'amount', text: 'cents' });
  expect([await nested.isReused(), await described.isReused()]).toEqual([false, false]);
});

test('it holds where fewer tables are in reach, and not where more are, whatever they are called', async () => {
  const whole = await verified();
  expect(await whole.isReused(['sales_eu'])).toBe(true);
  const { isReused } = await verified({ only: ['sales_eu'] });
  expect([await isReused(['sales_*']), await isReused(['sales_eu', 'umsatz']), await isReused(null)]).toEqual([
    true,
    false,
    false,
  ]);
});

test('it comes back when a change is undone', async () => {
  const { database, isReused } = await verified();
  await database.admin.hide('sales_eu.buyer');
  expect(await isReused()).toBe(false);
  await database.admin.show('sales_eu.buyer');
  expect(await isReused()).toBe(true);
});

const VIEWS = `CREATE TABLE invoice (amount, state); CREATE VIEW settled AS SELECT * FROM invoice WHERE state = 'paid';
  CREATE VIEW booked AS SELECT amount AS cents FROM settled;`;

test.each([
  ['DROP VIEW booked; CREATE VIEW booked AS SELECT amount AS cents FROM invoice', false],
  ['DROP VIEW settled; CREATE VIEW settled AS SELECT * FROM invoice', false],
  ['DROP VIEW booked; create view booked as\n  select amount as cents from settled', true],
])('after %s, a verified query on the view is reused: %s', async (change, expected) => {
  const file = sqliteFile(VIEWS);
  const { store, database } = await testRig(file);
  const { id: basisId } = await (await viewOf(database)).basis();
  await store.examples.import('data', [{ question: 'takings', sql: 'SELECT sum(cents) FROM booked', basisId }]);
  alterSqlite(file, change);
  expect(Boolean(await findVerified(store, await viewOf(database), 'takings'))).toBe(expected);
});
