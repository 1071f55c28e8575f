import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { UserError } from '../../core/errors.ts';
import { questionFileText, readQuestionFile, splitForTraining, sqlitePath } from '../../evaluation/question-set.ts';
import { withStandardStrings } from '../../evaluation/score.ts';
import type { Schema } from '../../sql/schema.ts';
import {
  fileMaterial,
  type Line,
  type Material,
  makeLines,
  savedMaterial,
  withSharedSchemas,
} from '../../training/dataset.ts';
import { SKIP_REASONS, type Skip } from '../../training/trainable-example.ts';
import { type Services, withDatabase, withServices } from '../services.ts';
import { printable } from '../terminal.ts';

interface DatasetOptions {
  seed: string;
  tokens: number;
  sample?: number;
  share?: number;
  validation?: string;
  questions?: string;
  holdOut?: number;
}

const HELD_OUT_PERCENT = 10;
const NUMBERS_LISTED = 10;

export function exportDataset(options: DatasetOptions & { db: string }): Promise<void> {
  checkOutputs(options);
  return withDatabase(options.db, async (services) => {
    writeDataset(await savedMaterial(datasetParts(services, options), services.database), options);
  });
}

export function buildDataset(file: string, options: DatasetOptions & { databases: string }): Promise<void> {
  checkOutputs(options, file);
  const questions = readQuestionFile(file).map(({ gold: [sql = ''], ...question }, index) => ({
    ...question,
    index,
    path: sqlitePath(options.databases, question.database),
    sqlOn: (schema: Schema) => withStandardStrings(sql, schema),
  }));
  return withServices(async (services) => {
    if (writeDataset(await fileMaterial(datasetParts(services, options), questions), options) === 0)
      process.exitCode = 1;
  });
}

function datasetParts(services: Services, { tokens }: DatasetOptions) {
  return { ...services, budgetTokens: tokens, lowCardinality: services.settings.ASKROWS_LOW_CARDINALITY };
}

function checkOutputs({ validation, questions, holdOut }: DatasetOptions, input?: string): void {
  if (holdOut && !validation && !questions) throw new UserError('--hold-out needs --validation or --questions.');
  const paths = [validation, questions, input].flatMap((path) => (path ? resolve(path) : []));
  if (new Set(paths).size < paths.length) throw new UserError('Give --validation and --questions files of their own.');
}

/** Prints the training lines and the report, and saves what is held out. Returns the number of lines printed. */
function writeDataset(material: Material, options: DatasetOptions): number {
  const { seed, sample = Infinity, share, validation, questions, holdOut = HELD_OUT_PERCENT } = options;
  const { lines, skipped } = makeLines(material, options);
  for (const line of skipReport(skipped)) console.error(printable(line));

  const { training: drawn, heldOut } = splitForTraining(lines, sample, validation || questions ? holdOut : 0, seed);
  const training = share ? withSharedSchemas(drawn, material, { ...options, share }) : drawn;
  const json = ({ messages }: Line) => JSON.stringify({ messages });
  if (validation) save(validation, heldOut.map((line) => `${json(line)}\n`).join(''));
  if (questions) save(questions, questionFileText(heldOut));
  for (const line of training) console.log(json(line));

  console.error(`Wrote ${training.length} of ${material.entries.length} examples${tokensText(training)}.`);
  if (heldOut.length > 0) console.error(`Held out ${heldOut.length}${tokensText(heldOut)}.`);
  const unsampled = lines.length - training.length - heldOut.length;
  if (unsampled > 0) console.error(`Not in the sample: ${unsampled}.`);
  return training.length;
}

function skipReport(skipped: (Skip & { index: number })[]): string[] {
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
    // Only its owner may read the file, because it holds values from the database.
    writeFileSync(path, content, { mode: 0o600 });
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    throw new UserError(`Cannot write ${path}: ${error.message}`);
  }
}
