import type { Comparison } from '../evaluation/compare-runs.ts';
import type { Result, Run } from '../evaluation/run-file.ts';
import { isRight, VERDICTS, type Verdict } from '../evaluation/score.ts';
import { type Accuracy, type Summary, summarize } from '../evaluation/statistics.ts';

export function progressLine({ verdict, question }: Result, done: Result[], total: number): string {
  const right = done.filter((result) => isRight(result.verdict)).length;
  return `[${done.length}/${total}, ${right} right] ${VERDICTS[verdict]}: ${question.replace(/\s+/g, ' ')}`;
}

export function runText({ header, results }: Run): string {
  const summary = summarize(results);
  return paragraphs([
    [`${header.model}, on ${header.today}`, `Right: ${accuracyText(summary)}`],
    countLines([summary]),
    Object.entries(summary.byHardness).map(([label, part]) => `${label}: ${accuracyText(part)}`),
    [`Per question: ${costText(summary)}`],
    results.flatMap(({ index, problem }) => (problem ? `Question ${index + 1} was left out. ${problem}` : [])),
  ]);
}

export function comparisonText(comparison: Comparison, models: { before: string; after: string }): string {
  const { before, after, unpaired, gained, lost, pValue, advice, changes } = comparison;
  const side = ({ verdict, sql }: Comparison['changes'][number]['before']) =>
    [VERDICTS[verdict], sql?.replace(/\s+/g, ' ')].filter(Boolean).join(': ');
  return paragraphs([
    ...changes.map((change) => [
      `Question ${change.index + 1} (${change.database}): ${change.question}`,
      `  was ${side(change.before)}`,
      `  now ${side(change.after)}`,
    ]),
    countLines([before, after]),
    [`Before: ${accuracyText(before)}; ${costText(before)}`, `After: ${accuracyText(after)}; ${costText(after)}`],
    [`Gained ${gained}, lost ${lost}: p = ${pValue.toPrecision(2)} by McNemar's exact test.`],
    unpaired > 0
      ? [`Results not compared, because only one run scored their question or neither did: ${unpaired}`]
      : [],
    [`From ${models.before} to ${models.after}:`, advice.text],
  ]);
}

function accuracyText({ correct, total, accuracy, interval }: Accuracy): string {
  if (accuracy === null) return 'no question could be scored';
  const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
  return `${correct} of ${total}, ${percent(accuracy)} (95% interval ${interval.map(percent).join(' to ')})`;
}

function countLines(summaries: Summary[]): string[] {
  return Object.entries({ ...VERDICTS, right: 'right, with no warning' }).map(([verdict, label]) => {
    const numbers = summaries.map(({ counts }) => String(counts[verdict as Verdict]).padStart(5));
    return `${numbers.join(' ->')}  ${label}`;
  });
}

function costText({ perQuestion: { modelCalls, cachedCalls, promptTokens, completionTokens, ms } }: Summary): string {
  const calls = `${modelCalls.toFixed(2)} model calls (${cachedCalls.toFixed(2)} from the cache)`;
  const tokens = `${Math.round(promptTokens)} prompt and ${Math.round(completionTokens)} reply tokens`;
  return `${calls}, ${tokens}, ${(ms / 1000).toFixed(1)} s`;
}

function paragraphs(groups: string[][]): string {
  return groups.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n');
}
