import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Ask } from '../answer/answer-question.ts';
import { UserError } from '../core/errors.ts';
import { readText } from '../core/read-text.ts';
import { dateIn } from '../core/time.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { readsClock } from '../knowledge/examples/dates.ts';
import { questionKey, sqlKey } from '../store/pair-keys.ts';
import { withStandardStrings } from './score.ts';

export interface GoldQuestion {
  database: string;
  question: string;
  /** An answer is right if it matches any of these queries. There are none if the data cannot answer the question. */
  gold: string[];
  hardness?: string;
  notes?: string[];
  /** The date on which the question was asked, as YYYY-MM-DD, if that is known. */
  askedOn?: string | null;
}

type KeyedQuestion = GoldQuestion & { keys: string[] };

const MAX_FAULTS = 10;
const text = z.string({ error: ({ input }) => (input === undefined ? 'is missing' : 'must be text') }).trim();
const filled = text.min(1, { error: 'is empty' });
const entrySchema = z
  .object(
    {
      db_id: filled.regex(/^(?!\.\.?$)[^\\/]*$/, { error: 'must be the name of one folder' }),
      question: filled,
      query: filled.optional(),
      SQL: filled.optional(),
      hardness: text.nullish(),
      difficulty: text.nullish(),
      evidence: text.nullish(),
      askedOn: z.iso.date({ error: 'must be a date such as 2026-03-31' }).nullish(),
    },
    { error: 'must be an object' },
  )
  .refine(({ query, SQL }) => query ?? SQL, { error: 'needs "query" or "SQL"' });

/** Reads a JSON array of questions with their gold SQL. One bad entry fails the whole file. */
export function readQuestionFile(path: string, { withEvidence = false } = {}): GoldQuestion[] {
  const layout = `${path} must be a JSON array of objects with "db_id", "question" and "query"`;
  const content = readText(path);
  let json: unknown;
  try {
    json = JSON.parse(content);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new UserError(`${layout} (${error.message}).`);
  }
  if (!Array.isArray(json)) throw new UserError(`${layout}.`);
  if (json.length === 0) throw new UserError(`${path} holds no questions.`);
  const parsed = z.array(entrySchema).safeParse(json);
  if (!parsed.success) {
    const faults = parsed.error.issues
      .slice(0, MAX_FAULTS)
      .map(({ path: [at, ...field], message }) => `Question ${Number(at) + 1}: ${[...field, message].join(' ')}`);
    throw new UserError(`Check ${path}:\n${faults.join('\n')}`);
  }
  return parsed.data.map((entry) => ({
    database: entry.db_id,
    question: entry.question,
    gold: [entry.query ?? entry.SQL ?? []].flat(),
    hardness: entry.hardness || entry.difficulty || undefined,
    notes: withEvidence && entry.evidence ? [entry.evidence] : undefined,
    askedOn: entry.askedOn ?? undefined,
  }));
}

/** Writes questions in the format that `readQuestionFile` reads. */
export function questionFileText(questions: GoldQuestion[]): string {
  const entries = questions.map(({ database, question, gold, askedOn }) => ({
    db_id: database,
    question,
    query: gold[0],
    askedOn: askedOn ?? undefined,
  }));
  return `${JSON.stringify(entries, null, 2)}\n`;
}

export function sqlitePath(folder: string, database: string): string {
  return join(folder, database, `${database}.sqlite`);
}

/** Where each question's database is, in a folder that has a folder for each. */
export function sqliteLocations(questions: GoldQuestion[], folder: string): Map<string, string> {
  const locations = new Map(questions.map(({ database }) => [database, sqlitePath(folder, database)]));
  const missing = [...locations.values()].filter((path) => !existsSync(path));
  if (missing.length === 0) return locations;
  throw new UserError(`Check --databases, or remove the questions on what is missing:\n${missing.join('\n')}`);
}

/** The questions of a file of held-out examples, which must all be on one database. */
export function heldOutPairs(file: string) {
  const questions = readQuestionFile(file);
  if (new Set(questions.map(({ database }) => database)).size > 1) {
    throw new UserError(`${file} has questions on several databases. Use --databases in place of --db.`);
  }
  return questions.map(({ question, gold: [sql = ''], askedOn }) => ({ question, sql, askedOn }));
}

/** Gives each question its `index` in the whole set, and an `id` that is the same in every run and every sample. */
export function numberQuestions<T extends GoldQuestion>(questions: T[]) {
  const seen = new Map<string, number>();
  return questions.map((entry, index) => {
    const content = JSON.stringify([entry.database, entry.question, entry.gold]);
    const copy = (seen.get(content) ?? 0) + 1;
    seen.set(content, copy);
    return { ...entry, index, id: hash('sha256', `${content}${copy}`).slice(0, 16) };
  });
}

/** Draws a sample, and keeps the questions' order. With the same seed, a larger sample includes every smaller one. */
export function sampleQuestions<T extends { id: string }>(questions: T[], size: number, seed: string): T[] {
  const ranks = questions.map(({ id }) => hash('sha256', `${seed} ${id}`));
  const drawn = new Set(ranks.toSorted().slice(0, size));
  return questions.filter((_, at) => drawn.has(ranks[at] as string));
}

/**
 * Picks about `percent` of the items to hold out for testing. Items that share a key, even through other items, form a
 * group that is never split. It picks at least one group and never all, so it picks nothing if there is only one.
 */
export function holdOut<T>(items: T[], keysOf: (item: T) => string[], percent: number, seed: string): Set<T> {
  const keyed = items.map((item) => ({ item, keys: keysOf(item).map((key) => hash('sha256', `${seed} ${key}`)) }));
  const parents = new Map<string, string>();
  const root = (key: string): string => (parents.has(key) ? root(parents.get(key) as string) : key);
  for (const { keys } of keyed) {
    const [first, ...others] = [...new Set(keys.map(root))].sort();
    for (const other of others) parents.set(other, first as string);
  }
  const groups = Map.groupBy(keyed, ({ keys }) => root(keys[0] as string));
  // A group's root is its smallest key, so sorting by root would favour large groups. The root is hashed again instead.
  const drawn = [...groups]
    .map(([key, group]) => ({ rank: hash('sha256', key), group }))
    .sort((a, b) => (a.rank < b.rank ? -1 : 1));
  const held = new Set<T>();
  for (const { group } of drawn.slice(0, -1)) {
    if (100 * held.size >= percent * items.length) break;
    for (const { item } of group) held.add(item);
  }
  return held;
}

/**
 * Turns a gold question into a request, asked on its own date or else `today`. So that the prompt cannot give the
 * answer away, the request leaves out every example that has the wording or the SQL of a `withheld` question.
 */
export function askFor(entry: GoldQuestion, today: string, view: DatabaseView, withheld = [entry]): Omit<Ask, 'grant'> {
  const { schema, timeZone } = view;
  const { dialect } = schema;
  const { question, notes } = entry;
  const written = withheld.flatMap((one) => one.gold).flatMap((sql) => [sql, withStandardStrings(sql, schema)]);
  const gold = new Set(written.map((sql) => sqlKey(sql, dialect)));
  const wordings = new Set(withheld.map((one) => questionKey(one.question)));
  // A gold query that reads the clock answers for now, whenever it was written.
  const ownDate = entry.gold.some((sql) => readsClock(sql, dialect)) ? undefined : entry.askedOn;
  return {
    question,
    notes,
    askedAt: momentOn(ownDate ?? today, timeZone),
    leaveOut: (example) => wordings.has(questionKey(example.question)) || gold.has(sqlKey(example.sql, dialect)),
  };
}

/** A moment that falls on `date` in the time zone: noon UTC, or midnight for zones from UTC+12 on. */
function momentOn(date: string, timeZone: string): Date {
  const noon = new Date(`${date}T12:00Z`);
  return dateIn(timeZone, noon) === date ? noon : new Date(`${date}T00:00Z`);
}

/** Draws a sample of training lines, and holds `percent` of it out for evaluation. */
export function splitForTraining<T extends KeyedQuestion>(lines: T[], size: number, percent: number, seed: string) {
  const chosen: T[] = sampleQuestions(numberQuestions(lines), size, seed);
  const held = holdOut(chosen, ({ keys }) => keys, percent, seed);
  if (percent > 0 && held.size === 0) {
    throw new UserError('Nothing can be held out: that takes two examples with different questions and SQL.');
  }
  return { training: chosen.filter((line) => !held.has(line)), heldOut: chosen.filter((line) => held.has(line)) };
}
