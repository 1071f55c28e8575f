import { ASKROWS, type Audit, type AuditedAction, createAudit } from './audit.ts';
import { refuseIfLeftBehind, refuseIfMoved } from './backends/move-mark.ts';
import { explainFileFault, flushOnRequest, openSqliteHome, storeFile } from './backends/sqlite.ts';
import { type Cache, createCache, createExpiry, type Expiry } from './cache.ts';
import { type Bases, createBases } from './examples/bases.ts';
import { createExamples, type Examples } from './examples/examples.ts';
import { createOrigins, type Origins } from './examples/pairs.ts';
import { createRecalls, type Recalls } from './examples/recalls.ts';
import {
  createExampleChecks,
  createReview,
  type ExampleChecks,
  type Review,
  type Reviewed,
} from './examples/review.ts';
import { createVotes, type Votes } from './examples/votes.ts';
import { createLeases, type Leases } from './leases.ts';
import { createdAt, migrate } from './migrate.ts';
import { createOutbox, type Outbox } from './outbox.ts';
import { type Claims, createClaims, createDecisions, type Decisions } from './questions/claims.ts';
import { createHistory, type History } from './questions/history.ts';
import { createQuestions, type Questions } from './questions/questions.ts';
import { createSchedules, type Schedules } from './questions/schedules.ts';
import { type Binding, type Bindings, createBindings } from './settings/bindings.ts';
import {
  createDatabaseOptions,
  createVisibility,
  type DatabaseOptions,
  type Visibility,
} from './settings/databases.ts';
import { createNotes, type Notes } from './settings/notes.ts';
import type { StoreDb } from './tables.ts';
import { type Counts, createCounts, createSpending, type Spending } from './usage.ts';

export type { Example } from './examples/examples.ts';
export type { Tally } from './examples/votes.ts';
export type { NewQuestion, Question } from './questions/questions.ts';
export type { Schedule } from './questions/schedules.ts';
export type { Binding } from './settings/bindings.ts';
export type { VisibilityRule } from './settings/databases.ts';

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
  outbox: Outbox;
  leases: Leases;
  notes: Notes;
  votes: Votes;
  questions: Questions & Claims & Decisions & History;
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
    outbox: createOutbox(db),
    leases: createLeases(db),
    notes: createNotes(db),
    votes: createVotes(db),
    questions: {
      ...createQuestions(db),
      ...createClaims(db),
      ...createDecisions(db),
      ...createHistory(db),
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
  const db = await (await import('./backends/postgres.ts')).openPostgresHome(url);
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

/** The same store, with each change that a person can make written to the audit trail, and flushed. */
export function audited(store: Store): Store {
  const { bindings, visibility, options, notes, examples, review, recalls, votes, schedules } = store;

  /** `describe` gives no action for a call that changed nothing. `subject` finds the database, while it still can. */
  function noting<Args extends unknown[], Result>(
    change: (...args: Args) => Promise<Result>,
    describe: NoInfer<(result: Result, ...args: Args) => AuditedAction | AuditedAction[] | false | undefined>,
    subject?: NoInfer<(first: Args[0]) => Promise<{ database: string } | undefined>>,
  ) {
    return async (...args: Args) => {
      const database = (await subject?.(args[0]))?.database;
      const result = await change(...args);
      for (const done of [describe(result, ...args) || []].flat()) await store.audit.add({ database, ...done });
      await store.flush();
      return result;
    };
  }

  const bound = ({ channelId, database, ...rest }: Binding) => action('bind', rest, { channelId, database });
  const reviewed = (name: string, { id, database, question, sql }: Reviewed, more?: object) =>
    action(name, { id, question, sql, ...more }, { database });

  return {
    ...store,
    bindings: {
      ...bindings,
      bind: noting(bindings.bind, bound),
      set: noting(bindings.set, (binding) => binding && bound(binding)),
      unbind: noting(bindings.unbind, (was, channelId) => was && action('unbind', '', { channelId }), bindings.find),
    },
    visibility: {
      ...visibility,
      // Rules that come with a schema follow from a change to it, whoever was asking at the time.
      set: noting(visibility.set, (_, database, rules, known) =>
        rules.map(({ table, column, visible }) =>
          action(visible ? 'show' : 'hide', column === null ? table : `${table}.${column}`, {
            database,
            ...(known && ASKROWS),
          }),
        ),
      ),
    },
    options: { ...options, set: noting(options.set, (_, database, chosen) => action('set', chosen, { database })) },
    notes: {
      ...notes,
      add: noting(notes.add, (id, database, content) => action('add-note', { id, ...content }, { database })),
      remove: noting(notes.remove, (was, database, id) => was && action('remove-note', { id }, { database })),
      replaceImported: noting(notes.replaceImported, (_, database, { length }) =>
        action('import-notes', { count: length }, { database }),
      ),
    },
    examples: {
      ...examples,
      import: noting(examples.import, ({ added }, database, { length }) =>
        action('import-examples', { count: length, added }, { database }),
      ),
    },
    review: {
      ...review,
      verify: noting(review.verify, (_, example) => reviewed('verify-example', example)),
      retire: noting(review.retire, (_, example) => reviewed('retire-example', example)),
      edit: noting(review.edit, (_, example, changed) => reviewed('edit-example', example, { changed })),
    },
    recalls: {
      ...recalls,
      recall: noting(
        recalls.recall,
        (was, { questionId, comment, right }) => was && action('recall', { comment, sql: right?.sql }, { questionId }),
      ),
      markRelated: noting(recalls.markRelated, (count, questionId) => action('mark', { count }, { questionId })),
    },
    votes: {
      ...votes,
      cast: noting(
        votes.cast,
        (tally, { questionId, direction, userId }) => tally && action('vote', direction, { questionId, who: userId }),
      ),
      explain: noting(votes.explain, (was, { questionId }, form) => was && action('object', form, { questionId })),
    },
    schedules: {
      ...schedules,
      add: noting(schedules.add, (_, { id, question, recurrence, channelId, database }) =>
        action('add-schedule', { id, question, ...recurrence }, { channelId, database }),
      ),
      pause: noting(
        schedules.pause,
        (_, id, fault) => action('pause-schedule', { id }, fault ? ASKROWS : {}),
        schedules.find,
      ),
      resume: noting(schedules.resume, (_, id) => action('resume-schedule', { id }), schedules.find),
      remove: noting(schedules.remove, (_, id) => action('delete-schedule', { id }), schedules.find),
    },
  };
}

function action(
  name: string,
  detail: string | object,
  where?: Omit<AuditedAction, 'action' | 'detail'>,
): AuditedAction {
  return { action: name, detail: typeof detail === 'string' ? detail : JSON.stringify(detail), ...where };
}
