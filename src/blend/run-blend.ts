import type { DatabaseView } from '../database/database-view.ts';
import { checkLength } from '../sql/parse.ts';
import { QueryError } from '../sql/query-error.ts';
import type { QueryResult } from '../sql/result.ts';
import { Statement } from '../sql/statement.ts';
import { type SchemaUsage, schemaUsage } from '../sql/usage.ts';
import { blendError } from './blend-error.ts';
import type { Blender } from './blender.ts';
import { CALL_PREFIX, callSql, isVolatile } from './calls.ts';
import { evaluate } from './evaluate.ts';
import { type Ingredient, readIngredient } from './ingredient.ts';
import type { Judged, Run } from './run.ts';
import { isBlendSql, replaceIngredients } from './scan.ts';

export interface Blended {
  result: QueryResult;
  /** A sentence for each part that a model judged. */
  judged: string[];
  warnings: string[];
}

const MAX_INGREDIENTS = 100;
/** The SQL that we make holds every input. */
const MAX_CHARACTERS = 20_000_000;
const MAX_INPUT_BYTES = 8_000_000;
const MAX_REPEATS = 3;
const STILL_ARRIVING =
  'New rows kept arriving while the model read them. The very newest may be unread, and so missing from the result.';

/** Checks a BlendSQL query without reading a row or calling a model, and gives the tables and columns that it uses. */
export async function checkBlend(view: DatabaseView, sql: string): Promise<SchemaUsage> {
  const queries: string[] = [];
  const dry: DatabaseView = {
    ...view,
    async run(text, options) {
      const result = await view.run(text, { ...options, dryRun: true });
      queries.push(text);
      return result;
    },
  };
  await runOnce(dry, sql);
  return schemaUsage(queries, view.schema);
}

/** Also gives what the query uses. Rejects with a `QueryError`, a `ModelError` or `NeedsApproval`. */
export async function runBlend(
  view: DatabaseView,
  sql: string,
  blender: Blender,
  signal?: AbortSignal,
): Promise<Blended & { uses: SchemaUsage }> {
  const uses = await checkBlend(view, sql);
  return { ...(await runUntilSettled(view, sql, blender, signal)), uses };
}

/**
 * The steps of a run share no snapshot, so its last query may meet a value that arrived after the model was asked, and
 * take its answer for NULL. Where the data may have changed, the run is repeated from the remembered answers. If that
 * meets no new value, the run before it missed none.
 */
async function runUntilSettled(
  view: DatabaseView,
  sql: string,
  blender: Blender,
  signal?: AbortSignal,
): Promise<Blended> {
  const statement = new Statement(sql, view.schema.dialect);
  let version = await view.dataVersion();
  let blended = await runOnce(view, sql, blender, signal);
  // Rows chosen at random would differ each time, and the model is only ever asked about those that were returned.
  if (isVolatile(statement, statement.all)) return blended;
  for (let repeats = 0; repeats < MAX_REPEATS; repeats += 1) {
    const [earlier, known] = [version, blender.answersKnown];
    version = await view.dataVersion();
    if (version !== null && version === earlier && !/now|current_/i.test(sql)) return blended;
    const repeated = await runOnce(view, sql, blender, signal);
    if (blender.answersKnown === known) return blended;
    blended = repeated;
  }
  return { ...blended, warnings: [...blended.warnings, STILL_ARRIVING] };
}

async function runOnce(view: DatabaseView, sql: string, blender?: Blender, signal?: AbortSignal): Promise<Blended> {
  try {
    const { run, planned } = start(view, sql, blender, signal);
    return { result: await run.evaluate(planned), ...describe(run.judged) };
  } catch (error) {
    if (!(error instanceof QueryError)) throw error;
    // Our names for parts of the query are in lower case, unlike the settings that a message may name.
    const asWritten = (text: string) => text.replace(/askrows_\w*/g, '{{…}}');
    throw error.reworded(asWritten);
  }
}

function start(view: DatabaseView, sql: string, blender?: Blender, signal?: AbortSignal) {
  const { schema } = view;
  checkLength(sql);
  if (sql.toLowerCase().includes(CALL_PREFIX))
    throw blendError("The query uses a name that is kept for askrows' own use.");
  const ingredients: Ingredient[] = [];
  const planned = replaceIngredients(sql, schema.dialect, (name, args) => {
    const ingredient = readIngredient(name, args, schema);
    if (ingredients.push(ingredient) > MAX_INGREDIENTS) {
      throw new QueryError('not-allowed', `A query may have at most ${MAX_INGREDIENTS} ingredients.`);
    }
    return callSql(ingredients.length - 1, ingredient.inputs);
  });
  checkBrackets(new Statement(planned, schema.dialect));
  const run: Run = {
    schema,
    ingredients,
    inferred: new Map(),
    judged: new Map(),
    blender,
    query: (text, { maxRows, dryRun } = {}) =>
      view.run(text, {
        signal,
        dryRun,
        maxCharacters: MAX_CHARACTERS,
        limits: maxRows ? { maxRows, maxBytes: MAX_INPUT_BYTES } : {},
      }),
    evaluate: (text) => evaluate(run, text),
  };
  return { run, planned };
}

function checkBrackets(statement: Statement): void {
  if (statement.some(statement.all, (at) => /^[()]$/.test(statement.word(at)) && statement.partner(at) === at)) {
    throw blendError('The query has a bracket that is not closed, or not opened.');
  }
}

function describe(parts: Map<Ingredient, Judged>): Omit<Blended, 'result'> {
  const judged = new Set<string>();
  const warnings = new Set<string>();
  for (const [{ kind, question }, part] of parts) {
    const count = (n: number) => `${n} ${n === 1 ? 'value' : 'values'}`;
    const { size } = part.inputs;
    const missed = [...part.inputs.values()].filter((isAnswered) => !isAnswered).length;
    for (const warning of part.warnings) warnings.add(warning);
    if (size === 0) continue;
    if (kind === 'join') judged.add(`A model looked for a match for ${count(size)}, and found ${size - missed}.`);
    else judged.add(`A model answered “${question}”${kind === 'map' ? ` for ${count(size)}` : ''}.`);
    if (kind === 'join' || missed === 0) continue;
    const which = kind === 'map' ? ` for ${missed} of ${count(size)}` : '';
    warnings.add(
      `The model gave no usable answer to “${question}”${which}. That counts as unknown (NULL), so the result may be incomplete.`,
    );
  }
  return { judged: [...judged], warnings: [...warnings] };
}

/** Resolves the names in SQL or BlendSQL, reading no row, and gives what it uses. Rejects with a `QueryError`. */
export async function checkSql(view: DatabaseView, sql: string): Promise<SchemaUsage> {
  if (isBlendSql(sql, view.schema.dialect)) return checkBlend(view, sql);
  await view.run(sql, { dryRun: true });
  return schemaUsage(sql, view.schema);
}
