import type { DatabaseView } from '../database/database-view.ts';
import { type SchemaUsage, schemaUsage } from '../sql/query/usage.ts';
import { QueryError } from '../sql/query-error.ts';
import type { QueryResult } from '../sql/result.ts';
import { clauseOrder, outerSelect, withCtes } from '../sql/select-clauses.ts';
import { contains, Statement } from '../sql/statement.ts';
import type { Blender } from './ask/blender.ts';
import { evaluateJoin } from './evaluate/join.ts';
import { evaluateMap, reserveCallsForMaps, runWithLateMaps } from './evaluate/map.ts';
import { evaluateQa } from './evaluate/qa.ts';
import { blendError } from './ingredient.ts';
import { rowSourceAt } from './inputs/find-inputs.ts';
import { type Call, findCalls, holdsCall, isVolatile } from './parse/calls.ts';
import { inferTypes } from './parse/infer-type.ts';
import { normalize } from './parse/normalize.ts';
import { isBlendSql, readIngredients } from './parse/read-ingredients.ts';
import { describeRun, type Run } from './run.ts';

const EVALUATORS = { map: evaluateMap, qa: evaluateQa, join: evaluateJoin };
const MAX_REPEATS = 3;
/** The SQL that a run generates lists every input, so it may be far longer than a written query. */
const MAX_CHARACTERS = 20_000_000;
const MAX_INPUT_BYTES = 8_000_000;

/**
 * Runs a BlendSQL query: SQL in which each `{{Name(…)}}`, an ingredient, gets its value from a model. It rejects with a
 * `QueryError`, a `ModelError` or `NeedsApproval`.
 *
 * The queries of a run share no snapshot, so the last one may meet a value that arrived after the model was asked, and
 * treat its answer as NULL. If the data may have changed, this repeats the run with the answers known so far. A repeat
 * that meets no new value shows that the run before it missed none.
 */
export async function runBlend(view: DatabaseView, sql: string, blender: Blender, signal?: AbortSignal) {
  const uses = await checkBlend(view, sql);
  let version = await view.dataVersion();
  let blended = { ...(await runOnce(view, sql, blender, signal)), uses };
  // Rows chosen at random would differ each time, and the model is only ever asked about those that were returned.
  if (isVolatile(new Statement(sql, view.schema.dialect))) return blended;
  for (let repeats = 0; repeats < MAX_REPEATS; repeats += 1) {
    const [earlier, known] = [version, blender.answersKnown];
    version = await view.dataVersion();
    if (version !== null && version === earlier && !/now|current_/i.test(sql)) return blended;
    const repeated = await runOnce(view, sql, blender, signal);
    if (blender.answersKnown === known) return blended;
    blended = { ...repeated, uses };
  }
  blended.warnings.push({ kind: 'rows-arriving' });
  return blended;
}

/** One pass over the query: read its ingredients, evaluate them, and describe what the model did. */
async function runOnce(view: DatabaseView, sql: string, blender?: Blender, signal?: AbortSignal) {
  try {
    const { ingredients, sqlWithCalls } = readIngredients(sql, view.schema);
    const run: Run = {
      schema: view.schema,
      ingredients,
      blender,
      inferred: new Map(),
      judged: new Map(),
      query(text, { maxRows, dryRun } = {}) {
        const limits = maxRows ? { maxRows, maxBytes: MAX_INPUT_BYTES } : {};
        return view.run(text, { signal, dryRun, limits, maxCharacters: MAX_CHARACTERS });
      },
      evaluate: (text) => evaluate(run, text),
    };
    return { result: await run.evaluate(sqlWithCalls), ...describeRun(run) };
  } catch (error) {
    if (!(error instanceof QueryError)) throw error;
    // The database's message may quote our placeholders, which the query's writer has never seen.
    throw error.reworded((text) => text.replace(/askrows_\w*/g, '{{…}}'));
  }
}

/**
 * Replaces one call at a time with SQL that holds the model's answers, then runs the plain SQL that is left. A
 * condition whose calls have been replaced narrows the inputs of later calls.
 *
 *     WHERE {{LLMMap('Is it a fruit?', name)}}                                as written
 *     WHERE askrows_ingredient_0(name)                                        as this function gets it
 *     WHERE (CASE WHEN name IN ('apple', 'cherry') THEN TRUE END)             as it runs
 */
async function evaluate(run: Run, sql: string): Promise<QueryResult> {
  let statement = normalize(new Statement(sql, run.schema.dialect), run.ingredients);
  let calls = findCalls(statement, run.ingredients);
  inferTypes(run, statement, calls);

  let isFirstMap = true;
  while (calls.length > 0) {
    const result = await runWithLateMaps(run, statement, calls);
    if (result) return result;

    const ready = inEvaluationOrder(calls).filter(isReady);
    const [call] = ready;
    if (!call) throw blendError('An ingredient cannot read the CTE that it is part of.');
    if (call.ingredient.kind === 'map' && isFirstMap) {
      await reserveCallsForMaps(run, ready);
      isFirstMap = false;
    }
    statement = await EVALUATORS[call.ingredient.kind](run, call);
    calls = findCalls(statement, run.ingredients);
  }
  return run.query(statement.sql);
}

/** QAs go first, since each costs one model call and may narrow every map. The rest follow SQL's order of clauses. */
function inEvaluationOrder(calls: Call[]): Call[] {
  const rank = ({ ingredient, clause }: Call) => (ingredient.kind === 'qa' ? -1 : clauseOrder(clause));
  return calls.toSorted((a, b) => rank(a) - rank(b));
}

/** A call is ready when the rows that it reads do not depend on another call that is still unanswered. */
function isReady(call: Call): boolean {
  const { statement } = call;
  const { contexts, options, kind } = call.ingredient;
  const froms: string[] = [];
  for (let select = call.select, at = call.from; select && kind !== 'qa'; select = outerSelect(statement, select)) {
    // A subquery in FROM does not read the rows of the query around it.
    if (select === call.select || !contains(select.from, at)) froms.push(rowSourceAt(statement, select, at).from);
    at = select.whole.from;
  }
  const rows = `SELECT ${call.inputs.join(', ')} FROM ${froms.join(', ')}`;
  // A query given as an argument evaluates its own calls, but not those of the CTEs that it uses.
  const ctesOf = (query: string) => withCtes(statement, call.from, query).replace(query, '');
  const queries = [...contexts, options].flatMap((source) => (source && 'query' in source ? ctesOf(source.query) : []));
  return [withCtes(statement, call.from, rows), ...queries]
    .map((sql) => new Statement(sql, statement.dialect))
    .every((query) => !holdsCall(query, query.all));
}

/** Checks the names in SQL or BlendSQL without reading a row, and returns the tables and columns that it uses. */
export async function checkSql(view: DatabaseView, sql: string): Promise<SchemaUsage> {
  if (isBlendSql(sql, view.schema.dialect)) return checkBlend(view, sql);
  await view.run(sql, { dryRun: true });
  return schemaUsage(sql, view.schema);
}

/** A dry run of a BlendSQL query: it reads no row and calls no model. It rejects with a `QueryError`. */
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
