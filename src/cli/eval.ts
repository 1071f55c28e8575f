import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { compareRuns } from '../evaluation/compare-runs.ts';
import { type GoldQuestion, readQuestionFile } from '../evaluation/question-set.ts';
import { type Run, readRun } from '../evaluation/run-file.ts';
import { summarize } from '../evaluation/summary.ts';
import { usableExample } from '../learning/usable-example.ts';
import { UserError } from '../user-error.ts';
import { comparisonText, runText } from './eval-report.ts';
import { evaluate, type RunOptions } from './eval-run.ts';
import { withScratchSubject } from './eval-scratch.ts';
import { printable } from './print-outcome.ts';
import { withServices } from './services.ts';
import { loadSettings } from './settings.ts';

interface EvalOptions extends RunOptions {
  db?: string;
  databases?: string;
  evidence?: boolean;
  compare?: string[];
  json?: boolean;
}

const FORMS = 'Use one of: eval FILE --databases DIR, eval --db DATABASE, eval --compare BEFORE AFTER.';

export async function evalCommand(file: string | undefined, options: EvalOptions): Promise<void> {
  const { db, databases, compare, json } = options;
  if (file && databases) return printRun(await evaluateFile(file, databases, options), json);
  if (db && !file) return printRun(await evaluateExamples(db, options), json);
  const [before, after, ...more] = compare ?? [];
  if (file || !before || !after || more.length > 0) throw new UserError(FORMS);
  const comparison = compareRuns(readRun(before).results, readRun(after).results);
  console.log(json ? JSON.stringify(comparison) : printable(comparisonText(comparison)));
}

/** Where each question's database is, in a folder that has a folder for each. */
export function sqliteLocations(questions: GoldQuestion[], folder: string): Map<string, string> {
  const locations = new Map(questions.map(({ database }) => [database, join(folder, database, `${database}.sqlite`)]));
  const missing = [...locations.values()].filter((path) => !existsSync(path));
  if (missing.length === 0) return locations;
  throw new UserError(`Check --databases, or remove the questions on what is missing:\n${missing.join('\n')}`);
}

function evaluateFile(file: string, folder: string, options: EvalOptions): Promise<Run> {
  const questions = readQuestionFile(file, { withEvidence: options.evidence });
  const locations = sqliteLocations(questions, folder);
  return withScratchSubject(loadSettings(), locations, (subject) => evaluate(subject, questions, options));
}

function evaluateExamples(db: string, options: EvalOptions): Promise<Run> {
  return withServices(async (services) => {
    const database = services.databases.find(db);
    const view = await database.view();
    const questions: GoldQuestion[] = [];
    for (const example of await services.store.examples.list(view.name)) {
      const { question, sql, askedOn } = example;
      // Its question or its SQL may hold a value of a column that has since been hidden.
      const usable = await usableExample(view, example);
      if ('problem' in usable) console.error(printable(`Left out an example that is set aside: ${usable.problem}`));
      else questions.push({ database: view.name, question, gold: [sql], askedOn });
    }
    if (questions.length === 0)
      throw new UserError('There are no examples to ask. A 👍 in Slack or an import adds one.');
    return evaluate({ services, open: async () => ({ database, goldDatabase: database }) }, questions, options);
  });
}

function printRun(run: Run, json = false): void {
  const { header, results } = run;
  const summary = summarize(results);
  if (summary.total === 0) process.exitCode = 1;
  const report = {
    model: header.model,
    today: header.today,
    ...summary,
    questions: results.map(({ prediction, ...question }) => question),
    predictions: results.map(({ prediction }) => prediction),
  };
  console.log(json ? JSON.stringify(report) : printable(runText(run)));
}
