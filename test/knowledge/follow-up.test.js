import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { openModel } from '../../src/model/open-model.ts';
import { answerIn, openRig, viewOf } from '../support/database.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { caveat } from '../support/outcomes.js';
import { sqliteFile } from '../support/scratch.js';

const ALL = 'SELECT country, sum(total) FROM sale GROUP BY country';
const REPAIRED = { kind: 'repaired' };
const IN_2025 = "SELECT country, sum(total) FROM sale WHERE day LIKE '2025%' GROUP BY country";
const earlier = { question: 'revenue by country', answer: { sql: ALL } };
let rig;
let standIn;
let model;
beforeAll(async () => {
  rig = await openRig(
    sqliteFile(`CREATE TABLE sale (country TEXT, total INTEGER, day TEXT);
      INSERT INTO sale VALUES ('FI', 1, '2024-12-30'), ('FI', 2, '2025-01-01'), ('FI', 4, '2025-12-31')`),
  );
  standIn = await startModelStandIn('');
  model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 20_000 });
});
afterAll(() => Promise.all([rig.close(), standIn.close()]));

function ask(replies, asked) {
  standIn.setReply(replies);
  const parts = { store: rig.store, prompter: rig.prompter, model, blending: { model } };
  return answerIn(parts, rig.database, { askedAt: new Date('2026-01-05T12:00Z'), ...asked });
}
const lastSent = (count) =>
  standIn.requests
    .at(-1)
    .messages.slice(-count)
    .map(({ content }) => content);

test('a follow-up is answered in words that stand alone, with the earlier query beside it', async () => {
  const outcome = await ask(['revenue by country in 2025', IN_2025], { question: 'only 2025', earlier });
  expect(outcome).toMatchObject({ understood: 'revenue by country in 2025', sql: IN_2025, usage: { modelCalls: 2 } });
  expect(lastSent(3)).toEqual([
    'revenue by country',
    expect.stringContaining(ALL),
    expect.stringMatching(/Question: revenue by country in 2025$/),
  ]);
});

test.each([
  ['loses the number', 'revenue by country in 2024'],
  ['loses the grouping', 'revenue in 2025'],
  ['is a query', IN_2025],
  ['starts with a preamble', 'Here is the question for 2025:\nrevenue'],
  ['is cut off', { content: 'revenue by country in 2025 and', finishReason: 'length' }],
])('a rewording that %s gives way to both questions', async (_, reply) => {
  const { understood } = await ask([reply, IN_2025], { question: 'only 2025', earlier });
  expect(understood).toBe('revenue by country (and then: only 2025)');
});

test('a rewording that ignores the follow-up is not used', async () => {
  const { understood } = await ask(['Revenue by country', ALL], { question: 'now by month', earlier });
  expect(understood).toContain('now by month');
});

test('someone who has chosen a reading is not asked again', async () => {
  const outcome = await ask(['CLARIFY: gross | net', ALL], { question: 'revenue', isClarified: true });
  expect(outcome).toMatchObject({ status: 'answered', sql: ALL });
});

test('a repeat runs its query with no model, and keeps only the warnings that are about the query', async () => {
  const { id: basisId } = await (await viewOf(rig.database)).basis();
  const repeats = { sql: IN_2025, warnings: [REPAIRED, caveat('There is a tie.')], askedOn: '2025-06-01', basisId };
  const outcome = await ask('unused', { question: 'revenue by country in 2025', repeats });
  expect(outcome).toMatchObject({ sql: IN_2025, warnings: [REPAIRED], usage: { modelCalls: 0 } });
});

test('a repeat whose dates have moved is written afresh, after the old query and its date', async () => {
  const repeats = { sql: IN_2025.replace('2025', '2024'), warnings: [], askedOn: '2025-06-01' };
  const outcome = await ask(IN_2025, { question: 'revenue by country last year', repeats });
  expect(outcome.sql).toBe(IN_2025);
  expect(lastSent(3)).toEqual(['2025-06-01', "'2024%'", '2026-01-05'].map((text) => expect.stringContaining(text)));
});

test("a verified example answers a repeat without a look at the schedule's own query", async () => {
  const question = 'revenue of each country';
  const { id: basisId } = await (await viewOf(rig.database)).basis();
  await rig.store.examples.import('data', [{ question, sql: ALL, basisId }]);
  const isRetired = vi.spyOn(rig.store.examples, 'isRetired');
  const findBasis = vi.spyOn(rig.store.bases, 'find');
  const repeats = { sql: `${ALL} ORDER BY 1`, warnings: [], askedOn: '2025-06-01', basisId: 'older' };
  expect(await ask('unused', { question, repeats })).toMatchObject({ sql: ALL, usage: { modelCalls: 0 } });
  expect(isRetired).not.toHaveBeenCalled();
  expect(findBasis).not.toHaveBeenCalled();
});
