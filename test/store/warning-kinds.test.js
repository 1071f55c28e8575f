import { describe, expect, test } from 'vitest';
import { warningText } from '../../src/present/warnings.ts';
import { lastingWarnings, readOutcome } from '../../src/store/outcome.ts';
import { outcomeOf, resultOf } from '../support/outcomes.js';
import { writeFirstVersion } from './first-version.js';
import { homes, openForTest } from './homes.js';

const CHECK_IT = 'At least one of them is wrong, so check this one.';
const LEFT_OUT = 'A note that may apply to this question was left out, because';
const SEE_NOTES = 'The answer may not follow it. An admin can see which in the list of notes.';
const LASTING = [
  "The model's first query had a fault and was rewritten. Such answers are wrong more often, so check this one.",
  "The model's query named a table or column wrongly, and the nearest that exists was used. Check that it is the one you mean.",
  'No second query could be made to confirm this answer, so check it.',
  'This query reads no table, so the result comes from the model and not from your data.',
  `${LEFT_OUT} the notes are too long to all be sent to the model. ${SEE_NOTES}`,
  `${LEFT_OUT} it names data that cannot be used here. ${SEE_NOTES}`,
];
const DISAGREED = ['', ' (-1.5)', ' when this was first asked'].map(
  (detail) => `A second query for the same question gave another result${detail}. ${CHECK_IT}`,
);
const DOUBTS = [
  'An admin has rejected this query for this question. Do not rely on the result.',
  'Someone has marked this query as wrong for this question, and no admin has cleared it. Check the result.',
  'This query was marked as wrong for a question that was worded otherwise. Check the result.',
];
const STORED = [...LASTING, ...DISAGREED, ...DOUBTS, 'There is a tie for "first" place.\0'];

describe.each(homes)('in $name', (home) => {
  test('warnings that were stored as sentences keep their words, and get the kinds that behaviour rests on', async () => {
    const options = await home.create();
    const answer = outcomeOf('answered', { result: resultOf(['"warnings":["\0']), warnings: STORED });
    const saved = {
      outcome: JSON.stringify(answer),
      decided: JSON.stringify(outcomeOf('confirm', { warnings: STORED })),
    };
    await writeFirstVersion(options, { outcome: saved.outcome }, { decided: saved.decided, warnings: STORED });
    const store = await openForTest(options);
    const { outcome, decided } = await store.questions.find('q');
    expect({ ...outcome, warnings: STORED }).toEqual(answer);
    for (const { warnings } of [outcome, decided, (await store.schedules.find('s')).repeats]) {
      expect(warnings.map(warningText)).toEqual(STORED);
      expect(lastingWarnings(warnings).map(warningText)).toEqual([...LASTING, ...DISAGREED.map(() => DISAGREED[2])]);
      expect(warnings.filter(({ kind }) => kind === 'known-doubt').map(warningText)).toEqual(DOUBTS);
    }
  });
});

test.each([
  [{ status: 'lost' }, 'status'],
  [{ warnings: ['A sentence.'] }, 'warnings[0]'],
  [{ result: { ...resultOf([]), rows: [['5']] } }, 'result.rows'],
  [{ usage: undefined }, 'usage'],
])('a stored outcome with %j is refused, with the field at fault', (fields, field) => {
  expect(() => readOutcome(JSON.stringify(outcomeOf('answered', fields)))).toThrow(field);
});
