import { z } from 'zod';
import { UserError } from '../../core/errors.ts';
import { MAX_QUESTION_CHARS } from '../../core/text.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import type { Example } from '../../store/examples/examples.ts';
import type { Pair } from '../../store/examples/pairs.ts';
import { usableExample } from './usable-example.ts';

const MAX_FAULTS = 10;
const text = z
  .string({ error: ({ input }) => (input === undefined ? 'is missing' : 'must be text') })
  .trim()
  .min(1, { error: 'is empty' })
  .regex(/^[\P{Cc}\s]*$/u, { error: 'holds a control character' });
const lineSchema = z.object(
  {
    question: text.max(MAX_QUESTION_CHARS, { error: `is longer than ${MAX_QUESTION_CHARS} characters` }),
    sql: text,
    askedOn: z.iso.date({ error: 'must be a date such as 2026-03-31' }).nullish(),
    timeZone: z.string().nullish(),
  },
  { error: 'must be an object with "question" and "sql"' },
);

export function exampleLine({ question, sql, level, askedOn, timeZone }: Example): string {
  return JSON.stringify({ question, sql, level, askedOn: askedOn ?? undefined, timeZone: timeZone ?? undefined });
}

/** Reads JSON Lines, and checks each query against the database. One bad line fails the whole file. */
export async function readExampleLines(content: string, view: DatabaseView): Promise<Pair[]> {
  const pairs: Pair[] = [];
  const faults: string[] = [];
  for (const [index, line] of content.split(/\r\n|\r|\n/).entries()) {
    if (!line.trim()) continue;
    const read = await readLine(line, view);
    if (typeof read !== 'string') pairs.push(read);
    else if (faults.push(`Line ${index + 1}: ${read}`) === MAX_FAULTS) break;
  }
  if (faults.length > 0) throw new UserError(`Nothing was imported.\n${faults.join('\n')}`);
  if (pairs.length === 0) throw new UserError('Nothing was imported: the file is empty.');
  return pairs;
}

async function readLine(line: string, view: DatabaseView): Promise<Pair | string> {
  let json: unknown;
  try {
    json = JSON.parse(line.trim());
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return `each line must be one whole JSON object (${error.message})`;
  }
  const parsed = lineSchema.safeParse(json);
  if (!parsed.success) return parsed.error.issues.map(({ path, message }) => [...path, message].join(' ')).join('; ');
  const usable = await usableExample(view, parsed.data);
  return 'problem' in usable ? usable.problem : parsed.data;
}
