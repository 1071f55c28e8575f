import { UserError } from '../core/errors.ts';
import type { Result } from './run-file.ts';
import { isRight, type Verdict } from './score.ts';
import { mcNemarP, summarize } from './statistics.ts';

const SIGNIFICANT = 0.05;
/** With fewer questions than this, only a difference of 20 points or more could show. */
const ENOUGH_QUESTIONS = 30;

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

/**
 * Advises whether to switch from the first run's model to the second's. A wrong answer with no warning is the worst
 * outcome, so more right answers do not make up for more of those.
 */
export function switchAdvice(pairs: { before: Verdict; after: Verdict }[]) {
  const shift = (holds: (verdict: Verdict) => boolean) => {
    const before = pairs.filter((pair) => holds(pair.before)).length;
    const after = pairs.filter((pair) => holds(pair.after)).length;
    const both = pairs.filter((pair) => holds(pair.before) && holds(pair.after)).length;
    const isClear = mcNemarP(after - both, before - both) < SIGNIFICANT;
    return { rise: after - before, isClear, text: `from ${before} to ${after}` };
  };
  const right = shift(isRight);
  const unwarned = shift((verdict) => verdict === 'wrong');
  const figures = `Of ${pairs.length} questions, right answers went ${right.text}, and wrong ones with no warning ${unwarned.text}.`;
  const advise = (decision: 'switch' | 'keep' | 'unsure', text: string) => ({ decision, text: `${figures}\n${text}` });

  if (right.rise < 0 && right.isClear) return advise('keep', 'Do not switch: it is right less often.');
  if (unwarned.rise > 0 && (unwarned.isClear || right.isClear)) {
    return advise('keep', 'Do not switch: it is more often wrong with no warning.');
  }
  if (right.rise > 0 && right.isClear) {
    return advise('switch', 'Switch: it is right more often, and no more often wrong with no warning.');
  }
  if (unwarned.rise < 0 && unwarned.isClear && right.rise >= 0) {
    return advise('switch', 'Switch: it is right as often, and less often wrong with no warning.');
  }
  if (pairs.length < ENOUGH_QUESTIONS) {
    return advise('unsure', `Too few questions to tell. Do not switch yet: compare on ${ENOUGH_QUESTIONS} or more.`);
  }
  if (unwarned.isClear) {
    return advise('unsure', 'Do not switch yet: it is less often wrong with no warning, but may be right less often.');
  }
  return advise('unsure', 'Do not switch yet: chance could explain the difference. More questions may tell.');
}
