import { existsSync } from 'node:fs';
import { UserError } from '../core/errors.ts';
import { wholeDatabase } from '../database/grant.ts';
import { compareRuns } from '../evaluation/compare-runs.ts';
import { type GoldQuestion, readQuestionFile, sqlitePath } from '../evaluation/question-set.ts';
import { type Run, readRun } from '../evaluation/run-file.ts';
import { summarize } from '../evaluation/statistics.ts';
import { usableExample } from '../knowledge/examples/usable-example.ts';
import type { Pair } from '../store/examples/pairs.ts';
import { comparisonText, runText } from './eval-report.ts';
import { evaluate, type RunOptions } from './eval-run.ts';
import { withScratchSubject } from './eval-scratch.ts';
import { printable } from './printable.ts';
import { withServices } from './services.ts';
import { loadSettings, type Settings } from './settings.ts';

interface EvalOptions extends RunOptions {
  db?: string;
  databases?: string;
  evidence?: boolean;
  compare?: string[];
  candidate?: string;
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
  // It goes first, as the likelier to be misnamed.
  const after = await run({ ...settings, ASKROWS_MODEL: candidate });
  printComparison(await run(settings, after.header.today), after, json);
}

/** Where each question's database is, in a folder that has a folder for each. */
export function sqliteLocations(questions: GoldQuestion[], folder: string): Map<string, string> {
  const locations = new Map(questions.map(({ database }) => [database, sqlitePath(folder, database)]));
  const missing = [...locations.values()].filter((path) => !existsSync(path));
  if (missing.length === 0) return locations;
  throw new UserError(`Check --databases, or remove the questions on what is missing:\n${missing.join('\n')}`);
}

function evaluateFile(settings: Settings, file: string, folder: string, options: EvalOptions): Promise<Run> {
  const questions = readQuestionFile(file, { withEvidence: options.evidence });
  const locations = sqliteLocations(questions, folder);
  return withScratchSubject(settings, locations, (subject) => evaluate(subject, questions, options));
}

function evaluateOnDatabase(settings: Settings, db: string, file: string | undefined, options: EvalOptions) {
  return withServices(async (services) => {
    const database = services.databases.find(db);
    const view = await database.view(wholeDatabase(database));
    const pairs = file ? heldOutPairs(file) : await services.store.examples.list(view.name);
    const questions: GoldQuestion[] = [];
    for (const pair of pairs) {
      const { question, sql, askedOn } = pair;
      // Its question or its SQL may hold a value of a column that has since been hidden.
      const usable = await usableExample(view, pair);
      if ('problem' in usable) console.error(printable(`Left out an example that is set aside: ${usable.problem}`));
      else questions.push({ database: view.name, question, gold: [sql], askedOn });
    }
    if (questions.length === 0) {
      throw new UserError(
        file
          ? `No query in ${file} runs on this database. Check --db.`
          : 'There are no examples to ask. A 👍 in Slack or an import adds one.',
      );
    }
    const subject = { services, open: async () => ({ database, goldDatabase: database }) };
    // Benchmarks ignore DISTINCT, but on a team's own data a count without it is a wrong number. They also
    // count an extra column as wrong, though its reader has the answer.
    return evaluate(subject, questions, {
      ...options,
      keepDistinct: true,
      mayAddColumns: true,
      areHeldOut: Boolean(file),
    });
  }, settings);
}

function heldOutPairs(file: string): Pair[] {
  const questions = readQuestionFile(file);
  if (new Set(questions.map(({ database }) => database)).size > 1) {
    throw new UserError(`${file} has questions on several databases. Use --databases in place of --db.`);
  }
  return questions.map(({ question, gold, askedOn }) => ({ question, sql: gold[0] as string, askedOn }));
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
  const report = {
    model: header.model,
    today: header.today,
    ...summary,
    questions: results.map(({ prediction, ...question }) => question),
    predictions: results.map(({ prediction }) => prediction),
  };
  console.log(json ? JSON.stringify(report) : printable(runText(run)));
}
