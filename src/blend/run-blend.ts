import type { DatabaseView } from '../database/database-view.ts';
import { bindQuery } from '../sql/bind/bind-query.ts';
import { queriesIn } from '../sql/parts.ts';
import { joinUsages, type SchemaUsage, schemaUsage } from '../sql/query/usage.ts';
import { QueryError } from '../sql/query-error.ts';
import type { QueryResult } from '../sql/result.ts';
import { clauseOrder, outerSelect, withCtes } from '../sql/select-clauses.ts';
import { contains, Statement } from '../sql/statement.ts';
import { Blender, type BlenderParts, NeedsApproval, TooManyValues } from './ask/blender.ts';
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
import { drawSample } from './sample/draw-sample.ts';
import { estimateResult } from './sample/estimate-result.ts';
import { planSample } from './sample/plan-sample.ts';

const EVALUATORS = { map: evaluateMap, qa: evaluateQa, join: evaluateJoin };
const MAX_REPEATS = 3;
/** The SQL that a run generates lists every input, so it may be far longer than a written query. */
const MAX_CHARACTERS = 20_000_000;
const MAX_INPUT_BYTES = 8_000_000;
/** A smaller sample would say too little. */
const MIN_SAMPLE_ROWS = 100;
const UNASKED_SHARE_OF_SAMPLE = 0.1;

/**
 * Runs a BlendSQL query: SQL in which each `{{Name(…)}}`, an ingredient, gets its value from a model. One that needs
 * too many values is estimated from a sample, if it can be. It rejects with a `QueryError`, a `ModelError` or
 * `NeedsApproval`.
 */
export async function runBlend(view: DatabaseView, sql: string, parts: BlenderParts) {
  const uses = await checkBlend(view, sql);
  const query = { view, sql, signal: parts.signal, overrulings: await parts.overrulings.of(view.name) };
  return { ...(await inWritersTerms(() => runWithinLimit(query, parts))), uses };
}

async function runWithinLimit(query: BlendQuery, parts: BlenderParts) {
  const sampled = parts.isSampleApproved ? await runOnSample(query, parts) : undefined;
  try {
    return sampled ?? (await runOnAllRows(query, new Blender(parts)));
  } catch (error) {
    if (!(error instanceof TooManyValues)) throw error;
    // A sample needs an approval of its own, unless nearly all of it was read for an earlier one.
    const confirmCalls = Math.min(parts.settings.confirmCalls, parts.settings.maxCalls * UNASKED_SHARE_OF_SAMPLE);
    const unapproved = { ...parts, approvedCalls: 0, settings: { ...parts.settings, confirmCalls } };
    const estimated = await runOnSample(query, unapproved);
    if (!estimated) throw error;
    return estimated;
  }
}

/** An error's message may quote our placeholders, which the query's writer has never seen. */
async function inWritersTerms<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof QueryError ? error.reworded((text) => text.replace(/askrows_\w*/g, '{{…}}')) : error;
  }
}

/** What each pass over a query starts from. */
interface BlendQuery extends Pick<Run, 'overrulings'> {
  view: DatabaseView;
  sql: string;
  signal?: AbortSignal;
}

/**
 * The queries of a run share no snapshot, so the last one may meet a value that arrived after the model was asked, and
 * treat its answer as NULL. If the data may have changed, this repeats the run with the answers known so far. A repeat
 * that meets no new value shows that the run before it missed none.
 */
async function runOnAllRows(query: BlendQuery, blender: Blender) {
  const { view, sql } = query;
  const runOnce = async () => {
    const { run, sqlWithCalls } = startRun(query, blender);
    return { result: await run.evaluate(sqlWithCalls), ...describeRun(run) };
  };
  let version = await view.dataVersion();
  let blended = await runOnce();
  // Rows chosen at random would differ each time, and the model is only ever asked about those that were returned.
  if (isVolatile(new Statement(sql, view.schema.dialect))) return blended;
  for (let repeats = 0; repeats < MAX_REPEATS; repeats += 1) {
    const [earlier, known] = [version, blender.answersKnown];
    version = await view.dataVersion();
    if (version !== null && version === earlier && !/now|current_/i.test(sql)) return blended;
    const repeated = await runOnce();
    if (blender.answersKnown === known) return blended;
    blended = repeated;
  }
  blended.warnings.push({ kind: 'rows-arriving' });
  return blended;
}

/** Resolves to undefined if no sample can answer the query. */
async function runOnSample(query: BlendQuery, parts: BlenderParts) {
  const { run, sqlWithCalls } = startRun(query, new Blender(parts));
  const { schema, ingredients } = run;
  const bound = bindQuery(normalize(new Statement(sqlWithCalls, schema.dialect), ingredients).sql, schema);
  const plan = planSample(bound, findCalls(bound, ingredients));
  const rows = plan ? Math.floor(parts.settings.maxCalls / plan.valuesPerRow) : 0;
  const sample = plan && rows >= MIN_SAMPLE_ROWS ? await drawSample(run, plan, rows) : undefined;
  if (!plan || !sample) return undefined;

  const size = { table: plan.table, rows, total: sample.allRows };
  const result = await estimateResult(run, bound, plan, sample).catch((error: unknown) => {
    throw error instanceof NeedsApproval ? new NeedsApproval(error.calls, error.expected, size) : error;
  });
  const described = describeRun(run);
  described.warnings.unshift({ kind: 'sampled', ...size, addsAmounts: plan.addsAmounts });
  return { result, ...described };
}

/** Reads a query's ingredients, for one pass over it. */
function startRun({ view, sql, signal, overrulings }: BlendQuery, blender?: Blender) {
  const { ingredients, sqlWithCalls } = readIngredients(sql, view.schema);
  const run: Run = {
    schema: view.schema,
    ingredients,
    blender,
    overrulings,
    inferred: new Map(),
    judged: new Map(),
    query(text, { maxRows, dryRun } = {}) {
      const limits = maxRows ? { maxRows, maxBytes: MAX_INPUT_BYTES } : {};
      return view.run(text, { signal, dryRun, limits, maxCharacters: MAX_CHARACTERS });
    },
    evaluate: (text) => evaluate(run, text),
  };
  return { run, sqlWithCalls };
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
  const queries = [...contexts, options].flatMap((source) => (source && 'query' in source ? source.query : []));
  const needed = new Statement(withCtes(statement, call.from, rows, queries), statement.dialect);
  return !holdsCall(needed, needed.all);
}

/** Checks the names in SQL or BlendSQL without reading a row, and returns the tables and columns that it uses. */
export async function checkSql(view: DatabaseView, sql: string): Promise<SchemaUsage> {
  const queries = queriesIn(sql, view.schema.dialect);
  if (queries[0] !== sql) return joinUsages(await Promise.all(queries.map((query) => checkSql(view, query))));
  if (isBlendSql(sql, view.schema.dialect)) return checkBlend(view, view.metrics.expand(sql));
  await view.run(sql, { dryRun: true });
  return schemaUsage(view.metrics.expand(sql), view.schema);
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
  await inWritersTerms(() => {
    const { run, sqlWithCalls } = startRun({ view: dry, sql, overrulings: new Map() });
    return run.evaluate(sqlWithCalls);
  });
  return schemaUsage(queries, view.schema);
}
