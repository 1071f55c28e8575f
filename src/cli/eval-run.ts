import { hash } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../core/errors.ts';
import type { Database } from '../database/database.ts';
import { wholeDatabase } from '../database/grant.ts';
import { ModelCalls } from '../evaluation/model-calls.ts';
import { askFor, type GoldQuestion, numberQuestions, sampleQuestions } from '../evaluation/question-set.ts';
import { continueRun, earlierRun, type Result, type Run } from '../evaluation/run-file.ts';
import { isRight, score, VERDICTS } from '../evaluation/score.ts';
import { openStore } from '../store/store.ts';
import { type Answerer, openAnswerer } from './open-answerer.ts';
import { outcomeJson } from './print-outcome.ts';
import { type Services, withServices } from './services.ts';
import type { Settings } from './settings.ts';
import { printable } from './terminal.ts';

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

const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/**
 * The databases as a new installation sees them, with none of the user's examples, rules or caches. Gold queries get
 * a store of their own, in which nothing is hidden.
 */
export function withScratchSubject<T>(
  settings: Settings,
  locations: Map<string, string>,
  use: (subject: Subject) => Promise<T>,
): Promise<T> {
  const own = { ...settings, databases: locations };
  return withScratchServices(own, (services) =>
    withScratchServices(own, (forGold) => {
      async function open(name: string) {
        const [database, goldDatabase] = [services.databases.get(name), forGold.databases.get(name)];
        await showAll(goldDatabase);
        return { database, goldDatabase };
      }
      return use({ services, open });
    }),
  );
}

async function withScratchServices<T>(settings: Settings, use: (services: Services) => Promise<T>): Promise<T> {
  const dataDir = mkdtempSync(join(tmpdir(), 'askrows-eval-'));
  // The store holds values from the databases, and a signal skips `finally`.
  const onSignal = (signal: NodeJS.Signals) => {
    remove();
    process.kill(process.pid, signal);
  };
  function remove() {
    for (const signal of ENDING_SIGNALS) process.off(signal, onSignal);
    rmSync(dataDir, { recursive: true });
  }
  for (const signal of ENDING_SIGNALS) process.on(signal, onSignal);
  try {
    // Only the store moves. Cached replies stay in the user's own data folder.
    return await withServices((services) => use({ ...services, settings }), {
      ...settings,
      ASKROWS_DATA_DIR: dataDir,
      ASKROWS_STORE_URL: undefined,
    });
  } finally {
    remove();
  }
}

async function showAll(database: Database): Promise<void> {
  for (const target of (await database.admin.overview(wholeDatabase(database))).hidden) {
    // What is made from hidden data refuses, and shows by itself once its source does.
    await database.admin.show(target).catch((error) => {
      if (!(error instanceof UserError)) throw error;
    });
  }
}

function progressLine({ verdict, question }: Result, done: Result[], total: number): string {
  const right = done.filter((result) => isRight(result.verdict)).length;
  return `[${done.length}/${total}, ${right} right] ${VERDICTS[verdict]}: ${question.replace(/\s+/g, ' ')}`;
}
