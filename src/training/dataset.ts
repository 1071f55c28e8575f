import { existsSync } from 'node:fs';
import PQueue from 'p-queue';
import type { AppParts } from '../app/access.ts';
import { reviewStatus } from '../app/review/examples.ts';
import { Catalog } from '../catalog/catalog.ts';
import { UserError } from '../core/errors.ts';
import { shuffled } from '../core/shuffled.ts';
import type { Database } from '../database/database.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { wholeDatabase } from '../database/grant.ts';
import { NoteFinder } from '../knowledge/notes/note-finder.ts';
import type { Message } from '../model/model.ts';
import { askerNotes } from '../prompt/asker.ts';
import type { PromptExample } from '../prompt/build-prompt.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Schema } from '../sql/schema.ts';
import type { Pair } from '../store/examples/pairs.ts';
import { questionKey, sqlKey } from '../store/pair-keys.ts';
import { type Skip, trainableExample } from './trainable-example.ts';
import { type LentTable, lendTables, type TrainingSource, trainingLines } from './training-line.ts';

/** Each database has a process of its own, which is slow to start. */
const DATABASES_AT_ONCE = 3;

export interface DatasetParts extends AppParts {
  /** The most tokens in a training line. */
  budgetTokens: number;
  lowCardinality?: number;
}

/** The examples that a training set is made from, and the tables of other databases that may pad its prompts. */
export interface Material {
  entries: (Candidate | Skipped)[];
  lent: LentTable[];
}

/** `index` is the question's place in its file, or among the saved examples. */
type Question = { index: number; database: string; question: string; askedOn?: string | null };
/** `path` is the file of the question's database. */
type FileQuestion = Question & { path: string; sqlOn(schema: Schema): string };
type Numbered = Question & Pair;
type Candidate = Question & { gold: string[]; example: PromptExample; source: TrainingSource };
type Skipped = Skip & { index: number };
/** Lines that share one of their `keys` have the same question or the same SQL. */
export type Line = Candidate & { messages: Message[]; tokens: number; keys: string[] };

/** Gathers a database's saved examples. Those that do not teach, or are confined to some channels, are skipped. */
export async function savedMaterial(parts: DatasetParts, database: Database): Promise<Material> {
  const view = await sharedView(database);
  const { review, examples } = parts.store;
  const all = await review.all(view.name);
  const teaching = new Set((await examples.list(view.name)).map(({ id }) => id));
  const confined = await examples.confined(view.name);
  const withheld: Skipped[] = [];
  const open = all.flatMap((pair, index) => {
    if (!teaching.has(pair.id)) withheld.push({ index, reason: 'held', detail: reviewStatus(pair) });
    else if (confined.has(pair.id)) withheld.push({ index, reason: 'confined' });
    else return { ...pair, index, database: view.name };
    return [];
  });
  return { entries: [...withheld, ...(await examine(parts, view, open)).entries], lent: [] };
}

/** Gathers a file's questions. What an admin has hidden in one of their databases stays hidden. */
export async function fileMaterial(parts: DatasetParts, all: FileQuestion[]): Promise<Material> {
  const tasks = [...Map.groupBy(all, ({ path }) => path)].map((group) => () => examineFile(parts, ...group));
  const found = await new PQueue({ concurrency: DATABASES_AT_ONCE }).addAll(tasks);
  return {
    entries: found.flatMap(({ entries }) => entries).sort((a, b) => a.index - b.index),
    lent: found.flatMap(({ lent }) => lent),
  };
}

/** Makes a training line of each example, unless it repeats an earlier one or is too long. */
export function makeLines({ entries, lent }: Material, { seed, tokens }: { seed: string; tokens: number }) {
  const lines: Line[] = [];
  const skipped = entries.filter((entry) => 'reason' in entry);
  const seen = new Set<string>();
  for (const entry of entries) {
    if ('reason' in entry) continue;
    const { index, database, example, source } = entry;
    const keys = [sqlKey(example.sql, source.schema.dialect), `${database}/${questionKey(example.question)}`];
    const [line] = trainingLines([example], source, { budgetTokens: tokens, seed, lent }) ?? [];
    if (seen.has(keys.join())) skipped.push({ index, reason: 'repeated' });
    else if (!line) skipped.push({ index, reason: 'tooLong' });
    else {
      seen.add(keys.join());
      lines.push({ ...entry, ...line, keys });
    }
  }
  return { lines, skipped };
}

/**
 * Gives up to `share` lines of a database the same system message, so that training can read it once for all of them.
 * A group whose tables do not fit together is split, after being sorted so that lines on the same tables stay together.
 */
export function withSharedSchemas(
  lines: Line[],
  { lent }: Material,
  options: { seed: string; tokens: number; share: number },
): Line[] {
  const { seed, tokens: budgetTokens, share } = options;
  const tablesOf = ({ example }: Line) =>
    example.usage.tables
      .map(({ name }) => name)
      .sort()
      .join();
  function shared(group: Line[], source: TrainingSource): Line[] {
    const made =
      group.length <= share &&
      trainingLines(
        group.map(({ example }) => example),
        source,
        { budgetTokens, seed, lent },
      );
    if (made) return group.map((line, at) => ({ ...line, ...made[at] }));
    const sorted =
      group.length <= share ? group.toSorted((a, b) => tablesOf(a).localeCompare(tablesOf(b), 'en')) : group;
    const parts = Math.max(2, Math.ceil(group.length / share));
    const middle = Math.ceil((group.length * Math.floor(parts / 2)) / parts);
    return [sorted.slice(0, middle), sorted.slice(middle)].flatMap((half) => shared(half, source));
  }
  return [...Map.groupBy(lines, ({ source }) => source)].flatMap(([source, own]) =>
    shared([...shuffled(own, seed)], source),
  );
}

/** Examines the questions on one database file, or skips them all if it cannot be read. */
async function examineFile(parts: DatasetParts, path: string, questions: FileQuestion[]): Promise<Material> {
  const skipAll = (detail: string): Material => ({
    entries: questions.map(({ index }) => ({ index, reason: 'noDatabase', detail })),
    lent: [],
  });
  if (!existsSync(path)) return skipAll(path);
  let database: Database | undefined;
  try {
    database = parts.databases.find(path);
    // This schema includes hidden columns. Otherwise the quoted name of one would be taken for a string.
    const whole = await database.admin.fullSchema();
    const pairs = questions.map((question) => ({ ...question, sql: question.sqlOn(whole) }));
    const { entries, source } = await examine(parts, await sharedView(database), pairs);
    const isRegistered = parts.databases.names().includes(database.name);
    return { entries, lent: isRegistered ? [] : lendTables(source) };
  } catch (error) {
    if (!(error instanceof QueryError || error instanceof UserError)) throw error;
    return skipAll(`${path}: ${error.message}`);
  } finally {
    await database?.close();
  }
}

/** A trained model answers everyone, so it learns only from what a reader with no rows of their own can see. */
function sharedView(database: Database): Promise<DatabaseView> {
  return database.view(wholeDatabase(database).for({}));
}

async function examine({ store, budgetTokens, lowCardinality }: DatasetParts, view: DatabaseView, pairs: Numbered[]) {
  const { schema } = view;
  const source: TrainingSource = {
    schema,
    profiles: await new Catalog(store.cache, lowCardinality).profiles(view),
    notes: [...(await new NoteFinder(store, budgetTokens).find(view, '')).stable, ...askerNotes(view)],
    lesson: view.sharing === 'rows' ? 'rules' : 'none',
  };
  const entries: (Candidate | Skipped)[] = [];
  for (const pair of pairs) {
    const example = await trainableExample(view, pair);
    const { index, database, question, sql, askedOn } = pair;
    if ('reason' in example) entries.push({ ...example, index });
    else entries.push({ index, database, question, gold: [sql], askedOn, example, source });
  }
  return { entries, source };
}
