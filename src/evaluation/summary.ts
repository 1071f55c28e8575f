import type { Result } from './run-file.ts';
import { isRight, VERDICTS, type Verdict } from './score.ts';
import { wilsonInterval } from './statistics.ts';

export type Summary = ReturnType<typeof summarize>;
export type Accuracy = ReturnType<typeof accuracyOf>;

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
