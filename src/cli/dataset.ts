import { existsSync } from 'node:fs';
import PQueue from 'p-queue';
import { standingWords } from '../app/review/standing-words.ts';
import { Catalog } from '../catalog/catalog.ts';
import { UserError } from '../core/errors.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { wholeDatabase } from '../database/grant.ts';
import { type NumberedQuestion, numberQuestions, readQuestionFile, sqlitePath } from '../evaluation/question-set.ts';
import { withStandardStrings } from '../evaluation/score.ts';
import { NoteFinder } from '../knowledge/notes/note-finder.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Pair } from '../store/examples/pairs.ts';
import { trainableExample } from '../training/trainable-example.ts';
import { lendTables, type TrainingSource } from '../training/training-line.ts';
import { type Candidate, checkOutputs, type DatasetOptions, type Skipped, writeDataset } from './dataset-write.ts';
import { type Services, withServices } from './services.ts';

/** Each has a process of its own, which is slow to start. */
const DATABASES_AT_ONCE = 3;

export function exportDataset(options: DatasetOptions & { db: string }): Promise<void> {
  checkOutputs(options);
  return withServices(async (services) => {
    const database = services.databases.find(options.db);
    const view = await database.view(wholeDatabase(database));
    const { review, examples } = services.store;
    const all = await review.all(view.name);
    const teaching = new Set((await examples.list(view.name)).map(({ id }) => id));
    const confined = await examples.confined(view.name);
    const withheld: Skipped[] = [];
    const open = all.flatMap((pair, index) => {
      if (!teaching.has(pair.id)) withheld.push({ index, reason: 'held', detail: standingWords(pair) });
      else if (confined.has(pair.id)) withheld.push({ index, reason: 'confined' });
      else return { pair, index, database: view.name };
      return [];
    });
    writeDataset([...withheld, ...(await examine(services, view, open, options.tokens)).entries], [], options);
  });
}

/** With the user's own store, so that what an admin has hidden in one of these files stays hidden. */
export function buildDataset(file: string, options: DatasetOptions & { databases: string }): Promise<void> {
  checkOutputs(options, file);
  const byDatabase = Map.groupBy(numberQuestions(readQuestionFile(file)), ({ database }) => database);
  return withServices(async (services) => {
    const parts = await new PQueue({ concurrency: DATABASES_AT_ONCE }).addAll(
      [...byDatabase].map(([name, questions]) => async () => {
        const path = sqlitePath(options.databases, name);
        const skipAll = (detail: string) => ({
          entries: questions.map(({ index }): Skipped => ({ index, reason: 'noDatabase', detail })),
          lent: [],
        });
        if (!existsSync(path)) return skipAll(path);
        return examineFile(services, path, questions, options.tokens).catch((error) => {
          if (!(error instanceof QueryError || error instanceof UserError)) throw error;
          return skipAll(`${path}: ${error.message}`);
        });
      }),
    );
    const entries = parts.flatMap((part) => part.entries).sort((a, b) => a.index - b.index);
    const lent = parts.flatMap((part) => part.lent);
    if (writeDataset(entries, lent, options) === 0) process.exitCode = 1;
  });
}

async function examineFile(services: Services, path: string, questions: NumberedQuestion[], budgetTokens: number) {
  const database = services.databases.find(path);
  try {
    // With what is hidden, or the quoted name of a hidden column would become a string.
    const whole = await database.schemaForAdmin();
    const pairs = questions.map(({ question, gold, askedOn, ...place }) => ({
      ...place,
      pair: { question, askedOn, sql: withStandardStrings(gold[0] as string, whole) },
    }));
    const { entries, source } = await examine(
      services,
      await database.view(wholeDatabase(database)),
      pairs,
      budgetTokens,
    );
    const isRegistered = services.databases.names().includes(database.name);
    return { entries, lent: isRegistered ? [] : lendTables(source.schema, source.profiles) };
  } finally {
    await database.close();
  }
}

async function examine(
  { settings, store }: Services,
  view: DatabaseView,
  pairs: { pair: Pair; index: number; database: string }[],
  budgetTokens: number,
) {
  const { schema } = view;
  const source: TrainingSource = {
    schema,
    profiles: await new Catalog(store.cache, settings.ASKROWS_LOW_CARDINALITY).profiles(view),
    notes: (await new NoteFinder(store, budgetTokens).find(view, '')).stable,
    lesson: view.sharing === 'rows' ? 'rules' : 'none',
  };
  const entries: (Candidate | Skipped)[] = [];
  for (const { pair, index, database } of pairs) {
    const example = await trainableExample(view, pair);
    const { question, sql, askedOn } = pair;
    if ('reason' in example) entries.push({ ...example, index });
    else entries.push({ index, database, question, gold: [sql], askedOn, example, source });
  }
  return { entries, source };
}
