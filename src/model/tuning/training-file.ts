import { z } from 'zod';
import { UserError } from '../../core/errors.ts';
import { readText } from '../../core/read-text.ts';
import { parseJson } from '../../core/text.ts';

/** The limits of OpenAI's fine-tuning API, which other providers copied. */
const MIN_LINES = 10;
const MAX_BYTES = 512_000_000;
const MAX_FAULTS = 10;

const message = z.looseObject({
  role: z.enum(['system', 'user', 'assistant'], { error: 'must be system, user or assistant' }),
  content: z.string({ error: 'must be text' }).regex(/\S/, { error: 'is empty' }),
});
const lineSchema = z.looseObject(
  {
    messages: z
      .array(message, { error: 'must be a list, as "askrows dataset" writes it' })
      .refine((all) => all.some(({ role }) => role === 'user') && all.at(-1)?.role === 'assistant', {
        error: "must hold a user's message, and end with the assistant's",
      }),
  },
  { error: 'must be an object with "messages"' },
);

/** Each item is one line of JSON, written the same way however the file was spaced or encoded. */
export interface TrainingData {
  training: string[];
  validation?: string[];
}

export function readTrainingData(path: string, validationPath?: string): TrainingData {
  const training = readLines(path, MIN_LINES);
  const validation = validationPath ? readLines(validationPath, 1) : undefined;
  const replies = new Set(training.map(({ messages }) => messages.at(-1)?.content));
  const shared = validation?.filter(({ messages }) => replies.has(messages.at(-1)?.content)) ?? [];
  if (shared.length > 0) {
    throw new UserError(
      `${shared.length} of the replies in ${validationPath} are also in ${path}. Make both with one "askrows dataset" command.`,
    );
  }
  const json = (line: object) => JSON.stringify(line);
  return { training: training.map(json), validation: validation?.map(json) };
}

function readLines(path: string, least: number): z.output<typeof lineSchema>[] {
  const content = readText(path);
  if (Buffer.byteLength(content) > MAX_BYTES) throw new UserError(`${path} is over 512 MB. Lower --tokens.`);
  const lines: z.output<typeof lineSchema>[] = [];
  const faults: string[] = [];
  for (const [index, text] of content.split('\n').entries()) {
    if (!text.trim()) continue;
    const line = readLine(text);
    if (typeof line !== 'string') lines.push(line);
    else if (faults.push(`Line ${index + 1}: ${line}`) === MAX_FAULTS) break;
  }
  if (faults.length > 0) throw new UserError(`Nothing was uploaded. Check ${path}:\n${faults.join('\n')}`);
  if (lines.length < least) throw new UserError(`${path} needs at least ${least} examples, and has ${lines.length}.`);
  return lines;
}

/** Returns the line's content, or a text that says what is wrong with it. */
function readLine(text: string): z.output<typeof lineSchema> | string {
  const json = parseJson(text.trim());
  if (json === undefined) return 'is not one whole JSON object';
  const { data, error } = lineSchema.safeParse(json);
  return data ?? error.issues.map(({ path, message }) => `${path.join('.')} ${message}`.trim()).join('; ');
}
