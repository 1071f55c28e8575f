import { remembered } from '../core/remembered.ts';
import { subjectWords } from '../core/words.ts';
import type { DatabaseView } from '../database/database-view.ts';
import type { Metric } from '../metrics/definitions.ts';
import type { MetricSet } from '../metrics/metric-set.ts';
import { tableWords } from '../sql/keys.ts';
import { type Schema, type Table, typeKey } from '../sql/schema.ts';
import { metricWords, questionsOnMetric, questionsOnTable, type Suggestion } from './suggestions/first-questions.ts';
import { tableRanks } from './suggestions/table-ranks.ts';

// What to show someone who does not know the data yet. Nothing here reads a row or calls a model.

const MAX_QUESTIONS = 4;
const MAX_QUESTION_CHARS = 100;
/** The questions are shared among this many metrics or tables, or more if those give too few. */
const MAX_SUBJECTS = 3;
/** This bounds the work when few metrics or tables give a question. */
const SUBJECTS_TRIED = 40;
/** Only the best tables are matched to a question by their columns too. */
const TABLES_SEARCHED = 100;
/** A metric or an example says more about a table than its names and keys can. */
const USE_POINTS = 20;
const AUXILIARY_POINTS = -19;
/** These say when, and not what, so "refunds next year" is not about "revenue, year to date". */
const TIME_WORDS = new Set(subjectWords('day week month quarter year date time last next'));
const HEADLINE_METRIC = /^(total )?(revenue|sales|mrr|arr|gmv|bookings|orders|signups|active users)$/i;

/**
 * All visible tables, with those that people are most likely to ask about first. `used` has the tables that examples
 * read, once for each example.
 */
export function tablesThatMatter(view: DatabaseView, used: Table[] = []): Table[] {
  const ranks = tableRanks(view.schema);
  const uses = Map.groupBy([...tablesOfMetrics(view.metrics), ...used], typeKey);
  if (uses.size === 0) return [...bySchemaAlone(view.schema)];
  return sortedBy(view.schema.tables, (table) => {
    const count = uses.get(typeKey(table))?.length ?? 0;
    return pointsOf(ranks.get(table)) + (count > 0 ? USE_POINTS + 2 * Math.log2(count) : 0);
  });
}

const bySchemaAlone = remembered(
  (schema: Schema) => sortedBy(schema.tables, (table) => pointsOf(tableRanks(schema).get(table))),
  new WeakMap(),
);

function pointsOf(rank?: { score: number; isAuxiliary: boolean }): number {
  return (rank?.score ?? 0) + (rank?.isAuxiliary ? AUXILIARY_POINTS : 0);
}

/** A metric or a table that questions can be about. */
interface Subject {
  /** How well it fits the words of a question. It is 0 if it shares none. */
  fit(asked: Set<string>): number;
  questions(): Suggestion[];
}

/**
 * Up to four questions that this view can answer, from its metrics or else from its best tables. With `about`, a
 * question's text, those on the metrics and tables that share its words come first.
 */
export function suggestQuestions(view: DatabaseView, about = ''): string[] {
  const asked = new Set(subjectWords(about)).difference(TIME_WORDS);
  const [metrics, tables] = [metricSubjects(view), tableSubjects(view)];
  const subjects = [...metrics, ...tables];
  const fits = new Map(asked.size > 0 ? subjects.map((subject) => [subject, subject.fit(asked)]) : []);
  const bestFit = [...fits.values()].reduce((best, fit) => Math.max(best, fit), 0);
  // Beside "win rate", another metric that shares only "rate" is not related.
  const fitting = subjects.filter((subject) => (fits.get(subject) ?? 0) > bestFit / 2);
  const related = sortedBy(fitting, (subject) => fits.get(subject) ?? 0);
  const chosen: Suggestion[] = [];
  for (const group of [related, metrics, tables]) {
    if (chosen.length < MAX_QUESTIONS) addVaried(chosen, questionsOnBest(view, group));
  }
  return chosen.map(({ text }) => text);
}

/** Headline metrics and plain ones come first, and each table's best before any table's second. */
function metricSubjects(view: DatabaseView): Subject[] {
  const { metrics } = view;
  const best = sortedBy(metrics.offered, (metric) => {
    const words = metricWords(metric);
    return (HEADLINE_METRIC.test(words) ? 10 : 0) + (metric.kind === 'simple' ? 2 : 0) - (/[,(]/.test(words) ? 10 : 0);
  });
  const byTable = Map.groupBy(best, (metric) => tablesOf(metrics, metric)[0]);
  const leading = [...byTable.values()].flatMap((group) => group.slice(0, 1));
  return [...new Set([...leading, ...best])].map((metric) => ({
    fit: (asked) =>
      Math.max(
        ...[metricWords(metric), metric.name].map((name) => fitOf(subjectWords(name), asked)),
        ...tablesOf(metrics, metric).map((table) => tableFit(table, asked) / 2),
      ),
    questions: () => questionsOnMetric(view, metric),
  }));
}

/** A table that has metrics is left out, since a plain sum of its rows could disagree with them. */
function tableSubjects(view: DatabaseView): Subject[] {
  const ranks = tableRanks(view.schema);
  const measured = new Set(tablesOfMetrics(view.metrics));
  const all = bySchemaAlone(view.schema);
  const main = all.filter((table) => !ranks.get(table)?.isAuxiliary);
  return (main.length > 0 ? main : all)
    .filter((table) => !measured.has(table))
    .map((table, at) => ({
      fit: (asked) => (at < TABLES_SEARCHED ? tableFit(table, asked) : fitOf(tableWords(table), asked)),
      questions: () => questionsOnTable(view, table),
    }));
}

function tableFit(table: Table, asked: Set<string>): number {
  return fitOf(tableWords(table), asked) || fitOf(columnWords(table), asked) / 10;
}

const columnWords = remembered(
  (table: Table) => table.columns.flatMap(({ name }) => subjectWords(name)),
  new WeakMap(),
);

/** The number of words shared, and a fraction that is larger the more of the name they make up. */
function fitOf(name: string[], asked: Set<string>): number {
  const words = new Set(name);
  const shared = words.intersection(asked).size;
  return shared && shared + shared / words.size;
}

/** The questions of the first few subjects that have any. One that can only be counted is a last resort. */
function questionsOnBest(view: DatabaseView, subjects: Subject[]): Suggestion[][] {
  const [rich, poor]: [Suggestion[][], Suggestion[][]] = [[], []];
  for (const subject of subjects.slice(0, SUBJECTS_TRIED)) {
    const questions = subject
      .questions()
      .filter(({ text }) => text.length <= MAX_QUESTION_CHARS && !view.hiddenNameIn(text));
    const better = questions.filter(({ form }) => form !== 'count');
    if (better.length > 0) rich.push(better);
    else if (questions.length > 0) poor.push(questions);
    if (rich.length >= MAX_SUBJECTS && rich.flat().length >= MAX_QUESTIONS) break;
  }
  return rich.length > 0 ? rich : poor.slice(0, MAX_SUBJECTS);
}

/** Takes a question from each subject in turn: the one that is least like those already chosen. */
function addVaried(chosen: Suggestion[], subjects: Suggestion[][]): void {
  const lastWord = ({ by }: Suggestion) => by?.split(' ').at(-1);
  const novelty = (next: Suggestion) =>
    -2 * chosen.filter(({ form }) => form === next.form).length -
    chosen.filter((one) => next.by && lastWord(one) === lastWord(next)).length;
  for (let round = 0; round < MAX_QUESTIONS; round++) {
    for (const questions of subjects) {
      const [next] = sortedBy(
        questions.filter(({ text }) => !chosen.some((one) => one.text === text)),
        novelty,
      );
      if (next && chosen.length < MAX_QUESTIONS) chosen.push(next);
    }
  }
}

/** The tables that the metrics read, once for each metric. */
function tablesOfMetrics(metrics: MetricSet): Table[] {
  return metrics.offered.flatMap((metric) => tablesOf(metrics, metric));
}

function tablesOf({ layer }: MetricSet, metric: Metric): Table[] {
  return [
    ...new Set(layer.measuresOf(metric).flatMap((measure) => layer.visibleTable(layer.modelOf(measure).table) ?? [])),
  ];
}

/** The items from the highest score down. Those with equal scores keep their order. */
function sortedBy<Item>(items: Item[], score: (item: Item) => number): Item[] {
  return items
    .map((item) => ({ item, score: score(item) }))
    .sort((a, b) => b.score - a.score)
    .map(({ item }) => item);
}
