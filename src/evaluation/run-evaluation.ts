import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { Ask } from '../answer/answer-question.ts';
import { operatorGrant } from '../app/access.ts';
import { UserError } from '../core/errors.ts';
import type { Database } from '../database/database.ts';
import { usableExample } from '../knowledge/examples/usable-example.ts';
import type { Pair } from '../store/examples/pairs.ts';
import type { Outcome } from '../store/outcome.ts';
import type { ModelCalls } from './model-calls.ts';
import {
  askFor,
  type GoldQuestion,
  numberQuestions,
  readQuestionFile,
  sampleQuestions,
  sqlitePath,
} from './question-set.ts';
import { continueRun, earlierRun, type Result, type Run } from './run-file.ts';
import { score } from './score.ts';

/**
 * How a team's own database is scored. Benchmarks ignore DISTINCT, but on real data a count without it is a wrong
 * number. They also count an extra column as wrong, though its reader has the answer.
 */
export const OWN_DATA_RULES = { keepDistinct: true, mayAddColumns: true };

export interface RunOptions {
  sample?: number;
  seed?: string;
  today?: string;
  keepDistinct?: boolean;
  mayAddColumns?: boolean;
  /** The file that each result is added to, and that an interrupted run resumes from. */
  out?: string;
  /** Whether every question is kept from every prompt, and not only from its own. */
  areHeldOut?: boolean;
}

export interface EvaluationParts {
  /** Each database is opened once, and closed after its last question. Gold queries run on `goldDatabase`. */
  open(name: string): Promise<{ database: Database; goldDatabase: Database }>;
  /** The models that it opens must be wrapped by `calls`. */
  openAnswerer(): Promise<{
    modelName: string;
    answer(database: Database, ask: Omit<Ask, 'grant'>): Promise<Outcome>;
    close(): Promise<void>;
  }>;
  calls: ModelCalls;
  /** The settings that affect answers. A run resumes only if they have not changed. */
  configuration: unknown;
  toPrediction(outcome: Outcome): Result['prediction'];
  onResume(done: number, total: number): void;
  onResult(result: Result, done: Result[], total: number): void;
}

/** Asks each question as `askrows ask` would, and scores it. The results are in the order of `questions`. */
export async function runEvaluation(
  parts: EvaluationParts,
  questions: GoldQuestion[],
  options: RunOptions,
): Promise<Run> {
  const { calls } = parts;
  const { sample = Infinity, seed = '1', keepDistinct = false, mayAddColumns, out } = options;
  const rules = { keepDistinct, mayAddColumns };
  const chosen = sampleQuestions(numberQuestions(questions), sample, seed);
  const earlier = out ? earlierRun(out) : undefined;
  const today = options.today ?? earlier?.header.today ?? new Date().toISOString().slice(0, 10);

  const answerer = await parts.openAnswerer();
  try {
    const fingerprints = {
      model: fingerprint([...calls.identities]),
      'question set': fingerprint(chosen),
      configuration: fingerprint([mayAddColumns ? rules : keepDistinct, parts.configuration]),
    };
    const header = { model: answerer.modelName, today, fingerprints };
    const save = out ? continueRun(out, header, earlier) : undefined;
    const results = new Map<string, Result>(earlier?.results.map((result) => [result.id, result]));
    if (earlier) parts.onResume(results.size, chosen.length);

    const waiting = chosen.filter(({ id }) => !results.has(id));
    // A database's questions are asked together, because a local model reuses the start of its last prompt: the schema.
    for (const [name, entries] of Map.groupBy(waiting, ({ database }) => database)) {
      const { database, goldDatabase } = await parts.open(name);
      const view = await database.view(operatorGrant(database));
      const scoring = { view, goldView: await goldDatabase.view(operatorGrant(goldDatabase)), ...rules };
      for (const entry of entries) {
        const { id, index, question, gold, hardness } = entry;
        const [start, before] = [performance.now(), { ...calls.reused }];
        const outcome = await answerer.answer(
          database,
          askFor(entry, today, view, options.areHeldOut ? questions : [entry]),
        );
        if (calls.outage) throw calls.outage;
        const ms = Math.round(performance.now() - start + calls.reused.ms - before.ms);
        const cost = { ms, cachedCalls: calls.reused.calls - before.calls };
        const asked = { id, index, database: name, question, gold, hardness };
        const verdict = await score(outcome, gold, scoring);
        const result = { ...asked, ...verdict, ...cost, prediction: parts.toPrediction(outcome) };
        save?.(result);
        results.set(id, result);
        parts.onResult(result, [...results.values()], chosen.length);
      }
      for (const open of new Set([database, goldDatabase])) await open.close();
    }
    return { header, results: chosen.flatMap(({ id }) => results.get(id) ?? []) };
  } finally {
    await answerer.close();
  }
}

/** Where each question's database is, in a folder that has a folder for each. */
export function sqliteLocations(questions: GoldQuestion[], folder: string): Map<string, string> {
  const locations = new Map(questions.map(({ database }) => [database, sqlitePath(folder, database)]));
  const missing = [...locations.values()].filter((path) => !existsSync(path));
  if (missing.length === 0) return locations;
  throw new UserError(`Check --databases, or remove the questions on what is missing:\n${missing.join('\n')}`);
}

/** The questions of a file of held-out examples, which must all be on one database. */
export function heldOutPairs(file: string): Pair[] {
  const questions = readQuestionFile(file);
  if (new Set(questions.map(({ database }) => database)).size > 1) {
    throw new UserError(`${file} has questions on several databases. Use --databases in place of --db.`);
  }
  return questions.map(({ question, gold: [sql = ''], askedOn }) => ({ question, sql, askedOn }));
}

/**
 * Turns examples into questions. One that no longer runs gives only its problem, because its question or its SQL may
 * hold a value of a column that has since been hidden.
 */
export async function questionsFrom(database: Database, pairs: Pair[]) {
  const view = await database.view(operatorGrant(database));
  const questions: GoldQuestion[] = [];
  const problems: string[] = [];
  for (const pair of pairs) {
    const usable = await usableExample(view, pair);
    if ('problem' in usable) problems.push(usable.problem);
    else questions.push({ database: view.name, question: pair.question, gold: [pair.sql], askedOn: pair.askedOn });
  }
  return { questions, problems };
}

/** Undoes the hiding of sensitive columns, which a benchmark's gold queries may read. */
export async function showEverything(database: Database): Promise<void> {
  for (const target of (await database.admin.overview(operatorGrant(database))).hidden) {
    // A view over hidden data cannot be shown directly. It becomes visible once its source is.
    await database.admin.show(target).catch((error) => {
      if (!(error instanceof UserError)) throw error;
    });
  }
}

function fingerprint(value: unknown): string {
  return hash('sha256', JSON.stringify(value)).slice(0, 16);
}
