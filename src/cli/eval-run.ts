import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ModelCalls } from '../evaluation/model-calls.ts';
import type { GoldQuestion } from '../evaluation/question-set.ts';
import { type EvaluationParts, type RunOptions, runEvaluation, showEverything } from '../evaluation/run-evaluation.ts';
import type { Run } from '../evaluation/run-file.ts';
import { outcomeJson } from '../present/outcome-json.ts';
import { openStore } from '../store/store.ts';
import { openAnswerer } from './open-answerer.ts';
import { type Services, withServices } from './services.ts';
import type { Settings } from './settings.ts';
import { printable } from './terminal.ts';

/** The settings that do not affect answers, and so may change while a run is interrupted. */
const INCIDENTAL = /^(?!ASKROWS_)|_(DIR|URL|THREADS|CONCURRENCY|ADMINS|LOG_LEVEL|MODEL_TIMEOUT_MS)$/;
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** The installation whose accuracy is measured. */
interface Subject {
  services: Services;
  open: EvaluationParts['open'];
}

/** Runs an evaluation on the model that the settings name. With `cache`, the model's replies are saved and reused. */
export async function evaluate(
  { services, open }: Subject,
  questions: GoldQuestion[],
  { cache = true, ...options }: RunOptions & { cache?: boolean },
): Promise<Run> {
  const { settings } = services;
  const progress = (line: string) => console.error(printable(line));
  const replies = cache ? await openStore({ dataDir: join(settings.ASKROWS_DATA_DIR, 'eval') }) : undefined;
  const calls = new ModelCalls({ cache: replies?.cache, replyTokens: settings.ASKROWS_MODEL_REPLY_TOKENS });
  const parts: EvaluationParts = {
    open,
    calls,
    openAnswerer: () => openAnswerer(services, console.error, (model) => calls.wrap(model)),
    configuration: Object.entries(settings).filter(([name]) => !INCIDENTAL.test(name)),
    toPrediction: outcomeJson,
    progress,
  };
  return runEvaluation(parts, questions, options).finally(() => replies?.close());
}

/**
 * Opens the databases as a new installation sees them, with none of the user's examples, rules or caches. Gold queries get
 * a store of their own, in which nothing is hidden.
 */
export function withScratchSubject<T>(
  settings: Settings,
  locations: Map<string, string>,
  use: (subject: Subject) => Promise<T>,
) {
  const own = { ...settings, databases: locations };
  return withScratchServices(own, (services) =>
    withScratchServices(own, (forGold) => {
      async function open(name: string) {
        const [database, goldDatabase] = [services.databases.get(name), forGold.databases.get(name)];
        await showEverything(goldDatabase);
        return { database, goldDatabase };
      }
      return use({ services, open });
    }),
  );
}

async function withScratchServices<T>(settings: Settings, use: (services: Services) => Promise<T>): Promise<T> {
  const dataDir = mkdtempSync(join(tmpdir(), 'askrows-eval-'));
  // The scratch store holds values from the databases, so it is also removed on a signal, which skips `finally`.
  const onSignal = (signal: NodeJS.Signals) => {
    remove();
    process.kill(process.pid, signal);
  };
  function remove() {
    for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
    rmSync(dataDir, { recursive: true });
  }
  for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  try {
    // Only the store is temporary. Cached replies stay in the user's own data folder.
    const scratch = { ...settings, ASKROWS_DATA_DIR: dataDir, ASKROWS_STORE_URL: undefined };
    return await withServices((services) => use({ ...services, settings }), scratch);
  } finally {
    remove();
  }
}
