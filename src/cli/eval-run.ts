import { hash } from 'node:crypto';
import { join } from 'node:path';
import type { Database } from '../database/database.ts';
import { wholeDatabase } from '../database/grant.ts';
import { ModelCalls } from '../evaluation/model-calls.ts';
import { askFor, type GoldQuestion, numberQuestions, sampleQuestions } from '../evaluation/question-set.ts';
import { continueRun, earlierRun, type Result, type Run } from '../evaluation/run-file.ts';
import { score } from '../evaluation/score.ts';
import { openStore } from '../store/store.ts';
import { progressLine } from './eval-report.ts';
import { type Answerer, openAnswerer } from './open-answerer.ts';
import { outcomeJson } from './print-outcome.ts';
import { printable } from './printable.ts';
import type { Services } from './services.ts';
import type { Settings } from './settings.ts';

export interface RunOptions {
  sample?: number;
  seed?: string;
  today?: string;
  keepDistinct?: boolean;
  mayAddColumns?: boolean;
  out?: string;
  cache?: boolean;
  /** Whether every question is kept from every prompt, and not only from its own. */
  areHeldOut?: boolean;
  progress?: (line: string) => void;
}

/** What is measured. Each database is opened once, and closed after its last question. */
export interface Subject {
  services: Services;
  open(name: string): Promise<{ database: Database; goldDatabase: Database }>;
}

/** These may change while a run is interrupted. */
const INCIDENTAL = /^(?!ASKROWS_)|_(DIR|URL|THREADS|CONCURRENCY|ADMINS|LOG_LEVEL|MODEL_TIMEOUT_MS)$/;

/** Asks each question as `askrows ask` would, and scores it. The results are in the order of `questions`. */
export async function evaluate(subject: Subject, questions: GoldQuestion[], options: RunOptions): Promise<Run> {
  const { services } = subject;
  const { settings } = services;
  const { sample = Infinity, seed = '1', keepDistinct = false, out, cache = true, progress = console.error } = options;
  const rules = { keepDistinct, mayAddColumns: options.mayAddColumns };
  const chosen = sampleQuestions(numberQuestions(questions), sample, seed);
  const earlier = out ? earlierRun(out) : undefined;
  const today = options.today ?? earlier?.header.today ?? new Date().toISOString().slice(0, 10);

  const replies = cache ? await openStore({ dataDir: join(settings.ASKROWS_DATA_DIR, 'eval') }) : undefined;
  const calls = new ModelCalls({ cache: replies?.cache, replyTokens: settings.ASKROWS_MODEL_REPLY_TOKENS });
  let answerer: Answerer | undefined;
  try {
    answerer = await openAnswerer(services, progress, (model) => calls.wrap(model));
    const fingerprints = {
      model: fingerprint([...calls.identities]),
      'question set': fingerprint(chosen),
      configuration: fingerprint([rules.mayAddColumns ? rules : keepDistinct, decisive(settings)]),
    };
    const header = { model: answerer.modelName, today, fingerprints };
    const save = out ? continueRun(out, header, earlier) : undefined;
    const results = new Map<string, Result>(earlier?.results.map((result) => [result.id, result]));
    if (earlier) progress(`Resuming after ${results.size} of ${chosen.length} questions.`);

    const waiting = chosen.filter(({ id }) => !results.has(id));
    // A local model keeps the start of its last prompt, which is the schema.
    for (const name of new Set(waiting.map(({ database }) => database))) {
      const { database, goldDatabase } = await subject.open(name);
      const scoring = {
        view: await database.view(wholeDatabase(database)),
        goldView: await goldDatabase.view(wholeDatabase(goldDatabase)),
        ...rules,
      };
      for (const entry of waiting.filter((one) => one.database === name)) {
        const { id, index, question, gold, hardness } = entry;
        const [start, before] = [performance.now(), { ...calls.reused }];
        const ask = askFor(entry, today, scoring.view, options.areHeldOut ? questions : [entry]);
        const outcome = await answerer.answer(database, ask);
        if (calls.outage) throw calls.outage;
        const ms = Math.round(performance.now() - start + calls.reused.ms - before.ms);
        const cost = { ms, cachedCalls: calls.reused.calls - before.calls };
        const asked = { id, index, database: name, question, gold, hardness };
        const result = {
          ...asked,
          ...(await score(outcome, gold, scoring)),
          ...cost,
          prediction: outcomeJson(outcome),
        };
        save?.(result);
        results.set(id, result);
        progress(printable(progressLine(result, [...results.values()], chosen.length)));
      }
      for (const open of new Set([database, goldDatabase])) await open.close();
    }
    return { header, results: chosen.flatMap(({ id }) => results.get(id) ?? []) };
  } finally {
    await answerer?.close();
    await replies?.close();
  }
}

function decisive(settings: Settings) {
  return Object.entries(settings).filter(([name]) => !INCIDENTAL.test(name));
}

function fingerprint(value: unknown): string {
  return hash('sha256', JSON.stringify(value)).slice(0, 16);
}
