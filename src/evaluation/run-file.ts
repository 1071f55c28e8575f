import { appendFileSync, existsSync, readFileSync, truncateSync } from 'node:fs';
import { z } from 'zod';
import { UserError } from '../core/errors.ts';
import { parseJson } from '../core/text.ts';
import { VERDICTS, type Verdict } from './score.ts';

const headerSchema = z.object({
  model: z.string(),
  today: z.string(),
  /** Hashes of what must not change within one run. */
  fingerprints: z.object({ model: z.string(), 'question set': z.string(), configuration: z.string() }),
});

const resultSchema = z.object({
  id: z.string(),
  index: z.number(),
  database: z.string(),
  question: z.string(),
  gold: z.array(z.string()),
  hardness: z.string().optional(),
  verdict: z.enum(Object.keys(VERDICTS) as Verdict[]),
  problem: z.string().optional(),
  /** The time to answer, in which a cached reply counts as taking as long as it first did. */
  ms: z.number(),
  cachedCalls: z.number(),
  prediction: z.looseObject({
    status: z.string(),
    sql: z.string().nullable(),
    usage: z.object({ modelCalls: z.number(), promptTokens: z.number(), completionTokens: z.number() }),
  }),
});

type RunHeader = z.output<typeof headerSchema>;
export type Result = z.output<typeof resultSchema>;
export type Run = ReturnType<typeof readRun>;

/** Reads a run file, which is JSON Lines: a header, then one result on each line. */
export function readRun(path: string) {
  const lines = onFile(path, () => readFileSync(path, 'utf8')).split('\n');
  if (isHalfLine(lines.at(-1) ?? '')) lines.pop();
  try {
    const [header, ...results] = lines.filter((line) => line.trim()).map((line) => JSON.parse(line));
    return { header: headerSchema.parse(header), results: z.array(resultSchema).parse(results) };
  } catch (cause) {
    if (!(cause instanceof SyntaxError || cause instanceof z.ZodError)) throw cause;
    throw new UserError(`${path} is not a file that "askrows eval --out" wrote. Name another.`, { cause });
  }
}

/** The run that `path` holds, unless it is new or empty. */
export function earlierRun(path: string): Run | undefined {
  return existsSync(path) && onFile(path, () => readFileSync(path)).length > 0 ? readRun(path) : undefined;
}

/** Starts the file, or checks that `earlier` is this same run. It returns a function that appends a result. */
export function continueRun(path: string, header: RunHeader, earlier?: Run): (result: Result) => void {
  // Only the owner may read the file, since results hold rows of the database.
  const append = (line: object) =>
    onFile(path, () => appendFileSync(path, `${JSON.stringify(line)}\n`, { mode: 0o600 }));
  if (!earlier) {
    append(header);
    return append;
  }
  const parts = ({ fingerprints, today }: RunHeader): Record<string, string> => ({ ...fingerprints, date: today });
  const changed = Object.keys(parts(header)).find((part) => parts(header)[part] !== parts(earlier.header)[part]);
  if (changed) {
    throw new UserError(`${path} holds a run with another ${changed}. Name another file with --out, or delete it.`);
  }
  onFile(path, () => {
    const bytes = readFileSync(path);
    const lastLineAt = bytes.lastIndexOf('\n') + 1;
    if (isHalfLine(bytes.subarray(lastLineAt).toString())) truncateSync(path, lastLineAt);
    else appendFileSync(path, '\n');
  });
  return append;
}

/** What follows the last line break is a whole result, unless it is empty or an interruption cut it short. */
function isHalfLine(text: string): boolean {
  return parseJson(text) === undefined;
}

function onFile<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Error && 'code' in error)) throw error;
    throw new UserError(`Cannot use ${path}: ${error.message}`);
  }
}
