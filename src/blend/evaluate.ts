import { withCtes } from '../sql/cte-scope.ts';
import type { QueryResult } from '../sql/result.ts';
import { clauseOrder, outerSelect } from '../sql/select-clauses.ts';
import { Statement } from '../sql/statement.ts';
import { InputKey } from './answer-sql.ts';
import type { Answer } from './answer-type.ts';
import { mapAsker } from './ask-about.ts';
import { blendError } from './blend-error.ts';
import { type Call, findCalls, holdsCall } from './calls.ts';
import { withEarlyExit } from './early-exit.ts';
import { evaluateJoin } from './evaluate-join.ts';
import { evaluateQa } from './evaluate-qa.ts';
import { findInputs } from './find-inputs.ts';
import { inferType } from './infer-type.ts';
import { areLate, runWithLateMaps } from './late-maps.ts';
import { prepare } from './prepare.ts';
import { rowSourceAt } from './row-source.ts';
import { judgedBy, type Run } from './run.ts';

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

/** Stops before the first call if several maps may together need more than the asker has agreed to. */
async function countCalls(run: Run, statement: Statement, ready: Call[]): Promise<void> {
  const maps = ready.filter(
    ({ ingredient, select }) => ingredient.kind === 'map' && !select?.limit && ingredient.contexts.length === 0,
  );
  if (!run.blender || maps.length < 2) return;
  const counts: number[] = [];
  const requests = [];
  for (const call of maps) {
    const inputs = await findInputs(run, statement, call).catch(() => []);
    requests.push(...(await mapAsker(run, statement, call)).requests(inputs.slice(0, call.ingredient.valueLimit)));
    counts.push((await run.blender.unanswered(requests)).size);
  }
  // Only the first count is sure. Its answers may leave the later maps less to do.
  const { maxCalls } = run.blender.settings;
  await run.blender.reserve(Math.max(counts[0] ?? 0, Math.min(counts.at(-1) ?? 0, maxCalls - run.blender.callsMade)));
}

async function evaluateMap(run: Run, statement: Statement, call: Call): Promise<Statement> {
  const asker = await mapAsker(run, statement, call);
  const { valueLimit, question } = call.ingredient;
  const limited = run.blender && valueLimit === undefined && (await withEarlyExit(run, statement, call, asker));
  if (limited) return limited;

  const inputs = run.blender ? await findInputs(run, statement, call) : [];
  if (valueLimit !== undefined && inputs.length > valueLimit) {
    const warning = `“${question}” was asked of only ${valueLimit} of ${inputs.length} values, so the result is partial.`;
    judgedBy(run, call.ingredient).warnings.add(warning);
  }
  const answers = await asker.answer(inputs.slice(0, valueLimit));
  // Where false drops a row just as NULL does, leaving those answers out saves each row a second search.
  const isFalse = (answer: Answer) => !Array.isArray(answer) && answer?.type === 'boolean' && answer.text === 'false';
  const needed = isWholeFilter(statement, call) ? answers.filter(([, answer]) => !isFalse(answer)) : answers;
  return statement.with([call, new InputKey(call.inputs, statement.dialect).lookUp(needed, asker.type)]);
}

function isWholeFilter(statement: Statement, call: Call): boolean {
  const conjunct = statement.conjuncts(call.select?.where).find(({ from }) => from === call.from);
  return conjunct !== undefined && /^(=\s*true)?$/i.test(statement.text({ from: call.to, to: conjunct.to }));
}
