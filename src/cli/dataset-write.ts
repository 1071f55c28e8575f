import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { UserError } from '../core/errors.ts';
import {
  type GoldQuestion,
  holdOut,
  numberQuestions,
  questionFileText,
  sampleQuestions,
} from '../evaluation/question-set.ts';
import type { PromptExample } from '../prompt/build-prompt.ts';
import { questionKey, sqlKey } from '../store/pair-keys.ts';
import { SKIP_REASONS, type Skip } from '../training/trainable-example.ts';
import { type LentTable, type TrainingLine, type TrainingSource, trainingLine } from '../training/training-line.ts';
import { printable } from './printable.ts';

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
