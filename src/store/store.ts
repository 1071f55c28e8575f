import { type Audit, createAudit } from './audit.ts';
import { audited } from './audited.ts';
import { type Bases, createBases } from './bases.ts';
import { type Bindings, createBindings } from './bindings.ts';
import { type Cache, createCache } from './cache.ts';
import { type Counts, createCounts } from './counts.ts';
import { createDatabaseOptions, type DatabaseOptions } from './database-options.ts';
import { createDecisions, type Decisions } from './decisions.ts';
import { createErrands, type Errands } from './errands.ts';
import { createExampleChecks, type ExampleChecks } from './example-checks.ts';
import { createExamples, type Examples } from './examples.ts';
import { createExpiry, type Expiry } from './expiry.ts';
import { flushOnRequest } from './flush-on-request.ts';
import { createHistory, type History } from './history.ts';
import { createLeases, type Leases } from './leases.ts';
import { createdAt, migrate } from './migrate.ts';
import { refuseIfLeftBehind, refuseIfMoved } from './move-mark.ts';
import { createNotes, type Notes } from './notes.ts';
import { createOrigins, type Origins } from './origins.ts';
import { createPlaceholders, type Placeholders } from './placeholders.ts';
import { createQuestions, type Questions } from './questions.ts';
import { createRecalls, type Recalls } from './recalls.ts';
import { createReview, type Review } from './review.ts';
import { createSchedules, type Schedules } from './schedules.ts';
import { createSpending, type Spending } from './spending.ts';
import { explainFileFault, openSqliteHome, storeFile } from './sqlite-home.ts';
import type { StoreDb } from './tables.ts';
import { createTurns, type Turns } from './turns.ts';
import { createVisibility, type Visibility } from './visibility.ts';
import { createVotes, type Votes } from './votes.ts';

export type { Binding } from './bindings.ts';
export type { Example } from './examples.ts';
export type { NewQuestion, Question } from './questions.ts';
export type { Schedule } from './schedules.ts';
export type { VisibilityRule } from './visibility.ts';
export type { Tally } from './votes.ts';

export interface Store {
  bindings: Bindings;
  visibility: Visibility;
  options: DatabaseOptions;
  cache: Cache;
  bases: Bases;
  examples: Examples;
  review: Review;
  checks: ExampleChecks;
  origins: Origins;
  recalls: Recalls;
  errands: Errands;
  turns: Turns;
  notes: Notes;
  votes: Votes;
  questions: Questions & Leases & Decisions & History & Placeholders;
  schedules: Schedules;
  spending: Spending;
  counts: Counts;
  audit: Audit;
  expiry: Expiry;
  /** When it was made, as ISO 8601 text. */
  createdAt(): Promise<string>;
  /** Resolves once all that has been written would survive a power cut. Call it before anyone is told of a write. */
  flush(): Promise<void>;
  close(): Promise<void>;
}

/** Opens the store in the PostgreSQL database at `url`, or else in `dataDir`, creating or migrating it as needed. */
export async function openStore({ dataDir, url }: { dataDir: string; url?: string }): Promise<Store> {
  const file = storeFile(dataDir);
  const db = url ? await openShared(url, file) : await openMigrated(file);
  return audited({
    bindings: createBindings(db),
    visibility: createVisibility(db),
    options: createDatabaseOptions(db),
    cache: createCache(db),
    bases: createBases(db),
    examples: createExamples(db),
    review: createReview(db),
    checks: createExampleChecks(db),
    origins: createOrigins(db),
    recalls: createRecalls(db),
    errands: createErrands(db),
    turns: createTurns(db),
    notes: createNotes(db),
    votes: createVotes(db),
    questions: {
      ...createQuestions(db),
      ...createLeases(db),
      ...createDecisions(db),
      ...createHistory(db),
      ...createPlaceholders(db),
    },
    schedules: createSchedules(db),
    spending: createSpending(db),
    counts: createCounts(db),
    audit: createAudit(db),
    expiry: createExpiry(db),
    createdAt: () => createdAt(db),
    ...(url ? { flush: async () => {}, close: () => db.destroy() } : await flushOnRequest(db, file)),
  });
}

async function openShared(url: string, file: string): Promise<StoreDb> {
  const db = await (await import('./postgres-home.ts')).openPostgresHome(url);
  try {
    await refuseIfLeftBehind(file, db);
    return db;
  } catch (error) {
    await db.destroy();
    throw error;
  }
}

async function openMigrated(file: string): Promise<StoreDb> {
  let db: StoreDb | undefined;
  try {
    db = openSqliteHome(file);
    await refuseIfMoved(file, db);
    await migrate(db);
    return db;
  } catch (error) {
    await db?.destroy().catch(() => {});
    throw explainFileFault(file, error);
  }
}
