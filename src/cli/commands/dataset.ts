import { existsSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import PQueue from 'p-queue';
import { standingWords } from '../../app/review/examples.ts';
import { Catalog } from '../../catalog/catalog.ts';
import { UserError } from '../../core/errors.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { wholeDatabase } from '../../database/grant.ts';
import {
  type GoldQuestion,
  holdOut,
  type NumberedQuestion,
  numberQuestions,
  questionFileText,
  readQuestionFile,
  sampleQuestions,
  sqlitePath,
} from '../../evaluation/question-set.ts';
import { withStandardStrings } from '../../evaluation/score.ts';
import { NoteFinder } from '../../knowledge/notes/note-finder.ts';
import type { PromptExample } from '../../prompt/build-prompt.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Pair } from '../../store/examples/pairs.ts';
import { questionKey, sqlKey } from '../../store/pair-keys.ts';
import { SKIP_REASONS, type Skip, trainableExample } from '../../training/trainable-example.ts';
import {
  type LentTable,
  lendTables,
  type TrainingLine,
  type TrainingSource,
  trainingLine,
} from '../../training/training-line.ts';
import { type Services, withServices } from '../services.ts';
import { printable } from '../terminal.ts';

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
    const whole = await database.admin.fullSchema();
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

export interface DatasetOptions {
  seed: string;
  tokens: number;
  sample?: number;
  validation?: string;
  questions?: string;
  holdOut?: number;
}

export type Candidate = GoldQuestion & { index: number; example: PromptExample; source: TrainingSource };
export type Skipped = Skip & { index: number };
type Line = GoldQuestion & TrainingLine & { keys: string[] };

const HELD_OUT_PERCENT = 10;
const NUMBERS_LISTED = 10;

export function checkOutputs({ validation, questions, holdOut }: DatasetOptions, input?: string): void {
  if (holdOut && !validation && !questions) throw new UserError('--hold-out needs --validation or --questions.');
  const paths = [validation, questions, input].flatMap((path) => (path ? resolve(path) : []));
  if (new Set(paths).size < paths.length) throw new UserError('Give --validation and --questions files of their own.');
}

/** Prints the training lines and the report, and saves what is held out. Gives the number of lines printed. */
export function writeDataset(entries: (Candidate | Skipped)[], lent: LentTable[], options: DatasetOptions): number {
  const { seed, sample = Infinity, validation, questions } = options;
  const { lines, skipped } = makeLines(entries, lent, options);
  for (const line of skipReport(skipped)) console.error(printable(line));

  const chosen: Line[] = sampleQuestions(numberQuestions(lines), sample, seed);
  const percent = validation || questions ? (options.holdOut ?? HELD_OUT_PERCENT) : 0;
  const held = holdOut(chosen, ({ keys }) => keys, percent, seed);
  if (percent > 0 && held.size === 0) {
    throw new UserError('Nothing can be held out: that takes two examples with different questions and SQL.');
  }
  const heldOut = chosen.filter((line) => held.has(line));
  const training = chosen.filter((line) => !held.has(line));
  const json = ({ messages }: Line) => JSON.stringify({ messages });
  if (validation) save(validation, heldOut.map((line) => `${json(line)}\n`).join(''));
  if (questions) save(questions, questionFileText(heldOut));
  for (const line of training) console.log(json(line));

  console.error(`Wrote ${training.length} of ${entries.length} examples${tokensText(training)}.`);
  if (held.size > 0) console.error(`Held out ${held.size}${tokensText(heldOut)}.`);
  if (chosen.length < lines.length) console.error(`Not in the sample: ${lines.length - chosen.length}.`);
  return training.length;
}

function makeLines(entries: (Candidate | Skipped)[], lent: LentTable[], { seed, tokens }: DatasetOptions) {
  const lines: Line[] = [];
  const skipped = entries.filter((entry) => 'reason' in entry);
  const seen = new Set<string>();
  for (const entry of entries) {
    if ('reason' in entry) continue;
    const { index, database, example, source } = entry;
    const keys = [sqlKey(example.sql, source.schema.dialect), `${database}/${questionKey(example.question)}`];
    const line = trainingLine(example, source, { budgetTokens: tokens, seed, lent });
    if (seen.has(keys.join())) skipped.push({ index, reason: 'repeated' });
    else if (!line) skipped.push({ index, reason: 'tooLong' });
    else {
      seen.add(keys.join());
      lines.push({ ...entry, ...line, keys });
    }
  }
  return { lines, skipped };
}

function skipReport(skipped: Skipped[]): string[] {
  return [...Map.groupBy(skipped, ({ reason }) => reason)].flatMap(([reason, all]) => [
    `Skipped ${all.length}: ${SKIP_REASONS[reason]}.`,
    ...[...Map.groupBy(all, ({ detail }) => detail)].map(([detail, alike]) => {
      const numbers = alike.slice(0, NUMBERS_LISTED).map(({ index }) => index + 1);
      const more = alike.length > numbers.length ? ` and ${alike.length - numbers.length} more` : '';
      return `  Example ${numbers.join(', ')}${more}${detail ? `: ${detail}` : ''}`;
    }),
  ]);
}

function tokensText(lines: Line[]): string {
  if (lines.length === 0) return '';
  const total = lines.reduce((sum, { tokens }) => sum + tokens, 0);
  const longest = lines.reduce((most, { tokens }) => Math.max(most, tokens), 0);
  return `: about ${total.toLocaleString('en')} tokens, at most ${longest.toLocaleString('en')} in a line`;
}

function save(path: string, content: string): void {
  try {
    // It holds values from the database.
    writeFileSync(path, content, { mode: 0o600 });
  } catch (error) {
    throw new UserError(`Cannot write ${path}: ${(error as Error).message}`);
  }
}
