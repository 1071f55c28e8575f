import type { Result } from './run-file.ts';
import { isRight, VERDICTS, type Verdict } from './score.ts';

export type Summary = ReturnType<typeof summarize>;
export type Accuracy = ReturnType<typeof accuracyOf>;

/** The normal quantile for 95% confidence. */
const Z = 1.959964;

const EASIEST_FIRST = ['easy', 'simple', 'medium', 'moderate', 'hard', 'challenging', 'extra'];

/** Questions that were left out count in `counts.leftOut` and nowhere else. */
export function summarize(results: Result[]) {
  const scored = results.filter(({ verdict }) => verdict !== 'leftOut');
  const mean = (of: (result: Result) => number) => scored.reduce((sum, one) => sum + of(one), 0) / (scored.length || 1);
  const count = (wanted: string) => results.filter(({ verdict }) => verdict === wanted).length;
  const labels = [...new Set(scored.flatMap(({ hardness }) => hardness ?? []))].sort(
    (a, b) => EASIEST_FIRST.indexOf(a) - EASIEST_FIRST.indexOf(b),
  );
  return {
    ...accuracyOf(scored),
    counts: Object.fromEntries(Object.keys(VERDICTS).map((name) => [name, count(name)])) as Record<Verdict, number>,
    byHardness: Object.fromEntries(
      labels.map((label) => [label, accuracyOf(scored.filter(({ hardness }) => hardness === label))]),
    ),
    perQuestion: {
      modelCalls: mean(({ prediction }) => prediction.usage.modelCalls),
      cachedCalls: mean(({ cachedCalls }) => cachedCalls),
      promptTokens: mean(({ prediction }) => prediction.usage.promptTokens),
      completionTokens: mean(({ prediction }) => prediction.usage.completionTokens),
      ms: mean(({ ms }) => ms),
    },
  };
}

function accuracyOf(scored: Result[]) {
  const total = scored.length;
  const correct = scored.filter(({ verdict }) => isRight(verdict)).length;
  return { total, correct, accuracy: total === 0 ? null : correct / total, interval: wilsonInterval(correct, total) };
}

/** The Wilson score interval at 95%. */
export function wilsonInterval(hits: number, total: number): [low: number, high: number] {
  if (total === 0) return [0, 1];
  const centre = (hits + Z ** 2 / 2) / (total + Z ** 2);
  const reach = (Z * Math.sqrt((hits * (total - hits)) / total + Z ** 2 / 4)) / (total + Z ** 2);
  return [Math.max(0, centre - reach), Math.min(1, centre + reach)];
}

/** McNemar's exact test, two-sided: the chance of a split this uneven between two runs that are equally good. */
export function mcNemarP(gained: number, lost: number): number {
  const changed = gained + lost;
  // This works in logarithms, since 2 ** -changed underflows to 0 from 1,075 on.
  let logChance = -changed * Math.LN2;
  let tail = 0;
  for (let count = 0; count <= Math.min(gained, lost); count += 1) {
    tail += Math.exp(logChance);
    logChance += Math.log((changed - count) / (count + 1));
  }
  return Math.min(1, 2 * tail);
}
