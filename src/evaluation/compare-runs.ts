import { UserError } from '../core/user-error.ts';
import type { Result } from './run-file.ts';
import { isRight } from './score.ts';
import { mcNemarP } from './statistics.ts';
import { summarize } from './summary.ts';
import { switchAdvice } from './switch-advice.ts';

export type Comparison = ReturnType<typeof compareRuns>;

/** Compares the questions that both runs scored. */
export function compareRuns(first: Result[], second: Result[]) {
  const scored = (results: Result[]) => results.filter(({ verdict }) => verdict !== 'leftOut');
  const later = new Map(scored(second).map((result) => [result.id, result]));
  const pairs = scored(first)
    .toSorted((a, b) => a.index - b.index)
    .flatMap((before) => {
      const after = later.get(before.id);
      return after ? [{ before, after }] : [];
    });
  if (pairs.length === 0) throw new UserError('The two runs have no scored question in common.');

  const gained = pairs.filter(({ before, after }) => !isRight(before.verdict) && isRight(after.verdict)).length;
  const lost = pairs.filter(({ before, after }) => isRight(before.verdict) && !isRight(after.verdict)).length;
  const side = ({ verdict, prediction }: Result) => ({ verdict, sql: prediction.sql });
  return {
    before: summarize(pairs.map(({ before }) => before)),
    after: summarize(pairs.map(({ after }) => after)),
    unpaired: first.length + second.length - 2 * pairs.length,
    gained,
    lost,
    pValue: mcNemarP(gained, lost),
    advice: switchAdvice(pairs.map(({ before, after }) => ({ before: before.verdict, after: after.verdict }))),
    changes: pairs
      .filter(({ before, after }) => before.verdict !== after.verdict)
      .map(({ before, after }) => {
        const { index, database, question } = before;
        return { index, database, question, before: side(before), after: side(after) };
      }),
  };
}
