import type { DatabaseView } from '../database/database-view.ts';
import { checkLength } from '../sql/parse.ts';
import { QueryError } from '../sql/query-error.ts';
import { type SchemaUsage, schemaUsage } from '../sql/references.ts';
import type { QueryResult } from '../sql/result.ts';
import { clauseOrder, outerSelect, withCtes } from '../sql/select-clauses.ts';
import { Statement } from '../sql/statement.ts';
import type { Blender } from './ask/blender.ts';
import { evaluateJoin } from './evaluate/join.ts';
import { areLate, countCalls, evaluateMap, runWithLateMaps } from './evaluate/map.ts';
import { evaluateQa } from './evaluate/qa.ts';
import { blendError, type Ingredient } from './ingredient.ts';
import { rowSourceAt } from './inputs/find-inputs.ts';
import { CALL_PREFIX, type Call, callSql, findCalls, holdsCall, isVolatile } from './parse/calls.ts';
import { inferType } from './parse/infer-type.ts';
import { prepare } from './parse/normalize.ts';
import { isBlendSql, readIngredient, replaceIngredients } from './parse/read-ingredients.ts';
import type { Judged, Run } from './run.ts';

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

/**
 * Replaces one call at a time with SQL that holds its answers, and runs what is left. A condition whose calls are gone
 * is plain SQL, and so narrows the inputs of the calls after it.
 */
export async function evaluate(run: Run, sql: string): Promise<QueryResult> {
  let statement = prepare(new Statement(sql, run.schema.dialect), run.ingredients);
  const written = findCalls(statement, run.ingredients);
  for (const alike of Map.groupBy(written, ({ ingredient, inputs, select }) =>
    JSON.stringify([ingredient, inputs, select?.whole]),
  ).values()) {
    const inferred = inferType(statement, alike, run.schema);
    for (const { ingredient } of alike) if (!run.inferred.has(ingredient)) run.inferred.set(ingredient, inferred);
  }

  let isCounted = false;
  for (let calls = written; calls.length > 0; calls = findCalls(statement, run.ingredients)) {
    const late = run.blender && areLate(statement, calls) && (await runWithLateMaps(run, statement, calls));
    if (late) return late;
    const ready = inOrder(calls).filter((call) => isReady(statement, call));
    const [call] = ready;
    if (!call) throw blendError('An ingredient cannot read the CTE that it is part of.');
    if (call.ingredient.kind === 'qa') statement = await evaluateQa(run, statement, call);
    else if (call.ingredient.kind === 'join') statement = await evaluateJoin(run, statement, call);
    else {
      if (!isCounted) await countCalls(run, statement, ready);
      isCounted = true;
      statement = await evaluateMap(run, statement, call);
    }
  }
  return run.query(statement.sql);
}

/** One call for a QA may narrow every map, so they go first. Then the clauses, in the order that SQL applies them. */
function inOrder(calls: Call[]): Call[] {
  const rank = ({ ingredient, clause }: Call) => (ingredient.kind === 'qa' ? -1 : clauseOrder(clause));
  return calls.toSorted((a, b) => rank(a) - rank(b));
}

/** Whether the rows that a call reads are free of other calls. */
function isReady(statement: Statement, call: Call): boolean {
  const { contexts, options, kind } = call.ingredient;
  const froms: string[] = [];
  for (let select = call.select, at = call.from; select && kind !== 'qa'; select = outerSelect(statement, select)) {
    // A subquery in FROM does not read the rows of the query round it.
    if (select === call.select || at < (select.from?.from ?? 0) || at >= (select.from?.to ?? 0))
      froms.push(rowSourceAt(statement, select, at).from);
    at = select.whole.from;
  }
  const rows = `SELECT ${call.inputs.join(', ')} FROM ${froms.join(', ')}`;
  const holdsCalls = (sql: string) => ((alone) => holdsCall(alone, alone.all))(new Statement(sql, statement.dialect));
  // A query given as an argument evaluates its own calls, but not those of the CTEs that it uses.
  const ctesOf = (query: string) => withCtes(statement, call.from, query).replace(query, '');
  const queries = [...contexts, options].flatMap((source) => (source && 'query' in source ? ctesOf(source.query) : []));
  return ![withCtes(statement, call.from, rows), ...queries].some(holdsCalls);
}
