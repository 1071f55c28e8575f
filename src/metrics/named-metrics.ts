import { remembered } from '../core/remembered.ts';
import { subjectWords } from '../core/words.ts';
import type { Metric } from './definitions.ts';

const titlesOf = remembered(
  ({ name, label }: Metric) =>
    [name, label ?? ''].map((title) => new Set(subjectWords(title))).filter(({ size }) => size > 0),
  new WeakMap(),
);

/**
 * The metrics whose name or label has all its words in a question. "Net revenue" names `net_revenue`, and then not
 * `revenue`. The one with the most words is first.
 */
export function metricsNamedIn(question: string, metrics: Metric[]): Metric[] {
  const asked = new Set(subjectWords(question));
  const named = metrics.flatMap((metric) => {
    const [words] = titlesOf(metric)
      .filter((title) => title.isSubsetOf(asked))
      .sort((a, b) => b.size - a.size);
    return words ? { metric, words } : [];
  });
  return named
    .filter(({ words }) => !named.some((other) => other.words.size > words.size && words.isSubsetOf(other.words)))
    .sort((a, b) => b.words.size - a.words.size)
    .map(({ metric }) => metric);
}
