import { splitByProblem } from '../../app/review/examples.ts';
import { UserError } from '../../core/errors.ts';
import { type Comparison, compareRuns } from '../../evaluation/compare-runs.ts';
import { heldOutPairs, readQuestionFile, sqliteLocations } from '../../evaluation/question-set.ts';
import { OWN_DATA_RULES, type RunOptions } from '../../evaluation/run-evaluation.ts';
import { type Run, readRun } from '../../evaluation/run-file.ts';
import { VERDICTS, type Verdict } from '../../evaluation/score.ts';
import { type Accuracy, type Summary, summarize } from '../../evaluation/statistics.ts';
import { evaluate, withScratchSubject } from '../eval-run.ts';
import { withServices } from '../services.ts';
import { loadSettings, type Settings } from '../settings.ts';
import { printable } from '../terminal.ts';

interface EvalOptions extends RunOptions {
  db?: string;
  databases?: string;
  evidence?: boolean;
  compare?: string[];
  candidate?: string;
  cache?: boolean;
  json?: boolean;
}

const FORMS = 'Use one of: eval FILE --databases DIR, eval [FILE] --db DATABASE, eval --compare BEFORE AFTER.';

export async function evalCommand(file: string | undefined, options: EvalOptions): Promise<void> {
  const { db, databases, compare, candidate, json } = options;
  if (compare) {
    const [before, after, ...more] = compare;
    if (file || !before || !after || more.length > 0) throw new UserError(FORMS);
    return printComparison(readRun(before), readRun(after), json);
  }
  if (candidate && !file) {
    throw new UserError(
      'A tuned model has seen the examples. Name the file of held-out ones that "dataset export --questions" wrote.',
    );
  }
  function run(settings: Settings, today = options.today): Promise<Run> {
    if (db) return evaluateOnDatabase(settings, db, file, { ...options, today });
    if (file && databases) return evaluateFile(settings, file, databases, { ...options, today });
    throw new UserError(FORMS);
  }
  const settings = loadSettings();
  if (!candidate) return printRun(await run(settings), json);
  // The candidate runs first, because its name is the more likely to be mistyped.
  const after = await run({ ...settings, ASKROWS_MODEL: candidate });
  printComparison(await run(settings, after.header.today), after, json);
}

function evaluateFile(settings: Settings, file: string, folder: string, options: EvalOptions): Promise<Run> {
  const questions = readQuestionFile(file, { withEvidence: options.evidence });
  const locations = sqliteLocations(questions, folder);
  return withScratchSubject(settings, locations, (subject) => evaluate(subject, questions, options));
}

function evaluateOnDatabase(settings: Settings, db: string, file: string | undefined, options: EvalOptions) {
  return withServices(async (services) => {
    const database = services.databases.find(db);
    const pairs = file ? heldOutPairs(file) : await services.store.examples.list(database.name);
    const { sound, problems } = await splitByProblem(database, pairs);
    const { name } = database;
    const questions = sound.map(({ question, sql, askedOn }) => ({ database: name, question, gold: [sql], askedOn }));
    for (const problem of problems) console.error(printable(`Left out an example that is set aside: ${problem}`));
    if (questions.length === 0) {
      if (file) throw new UserError(`No query in ${file} runs on this database. Check --db.`);
      throw new UserError('There are no examples to ask. A 👍 in Slack or an import adds one.');
    }
    const subject = { services, open: async () => ({ database, goldDatabase: database }) };
    return evaluate(subject, questions, { ...options, ...OWN_DATA_RULES, areHeldOut: Boolean(file) });
  }, settings);
}

function printComparison(before: Run, after: Run, json = false): void {
  const comparison = compareRuns(before.results, after.results);
  const models = { before: before.header.model, after: after.header.model };
  if (json) console.log(JSON.stringify({ models, ...comparison }));
  else console.log(printable(comparisonText(comparison, models)));
}

function printRun(run: Run, json = false): void {
  const { header, results } = run;
  const summary = summarize(results);
  if (summary.total === 0) process.exitCode = 1;
  const questions = results.map(({ prediction, ...question }) => question);
  const predictions = results.map(({ prediction }) => prediction);
  const report = { model: header.model, today: header.today, ...summary, questions, predictions };
  console.log(json ? JSON.stringify(report) : printable(runText(run)));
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

function comparisonText(comparison: Comparison, models: { before: string; after: string }): string {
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
