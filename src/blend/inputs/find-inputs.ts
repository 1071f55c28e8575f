import { QueryError, unlessInvalid } from '../../sql/query-error.ts';
import type { QueryResult } from '../../sql/result.ts';
import { clauseOrder, joinsIn, outerSelect, type Select, withCtes } from '../../sql/select-clauses.ts';
import { contains, type Span, Statement } from '../../sql/statement.ts';
import { TooManyValues } from '../ask/blender.ts';
import { InputKey } from '../evaluate/answer-sql.ts';
import { blendError, distinctTuples, type Tuple } from '../ingredient.ts';
import { blankCalls, type Call, holdsCall, isVolatile, usesPendingColumn } from '../parse/calls.ts';
import type { Run } from '../run.ts';

/** Inputs that are already answered cost no call, so a query may have more of them than the limit on calls. */
const LEAST_INPUT_LIMIT = 10_000;

/** A FROM clause and conditions that may narrow it. They keep every row on which an expression is evaluated. */
interface RowSource {
  from: string;
  conditions: string[];
}

/** Finds every distinct input that can affect the result. An extra one costs a call, but a missing one loses rows. */
export async function findInputs(run: Run, call: Call): Promise<Tuple[]> {
  const { statement, select, clause } = call;
  const own = rowSourceAt(statement, select, call.from);
  // A subtotal's row has NULLs that no stored row has.
  const hasTotals = statement.some(select?.group, (at) => /^(rollup|cube|sets)$/.test(statement.word(at)));
  const totals = hasTotals && clauseOrder(clause) > clauseOrder('group') ? await groupedInputs(run, call) : [];
  const found =
    (await inputsFrom(run, call, own)) ??
    (await groupedInputs(run, call)) ??
    (await inputsFrom(run, call, withOuterRows(call, own)));
  if (found) return distinctTuples([...found, ...(totals ?? [])]);
  throw blendError(
    `The inputs of “${call.ingredient.question || 'LLMJoin'}” cannot be read apart from the query. Use columns of its FROM clause.`,
  );
}

/**
 * Finds inputs only to count the calls ahead. It returns undefined if the query fails, as it may for too many inputs,
 * since the evaluation itself may need far fewer, and reports any real fault.
 */
export function estimateInputs(run: Run, call: Call): Promise<Tuple[] | undefined> {
  return findInputs(run, call).catch((error: unknown) => {
    if (error instanceof QueryError) return undefined;
    throw error;
  });
}

/** Reads the inputs with `SELECT DISTINCT … FROM source`. It returns undefined if the source does not have them. */
export async function inputsFrom(run: Run, call: Call, source: RowSource): Promise<Tuple[] | undefined> {
  const { statement, inputs } = call;
  const key = new InputKey(inputs, statement.dialect);
  // Naming the inputs in WHERE also makes an aggregate fail. In the select list alone, it would give the wrong inputs.
  const present = `(${inputs.map((input) => `(${input}) IS NOT NULL`).join(' OR ')})`;
  const rows = `SELECT DISTINCT ${key.columns.join(', ')} ${source.from && `FROM ${source.from}`}`;
  const sqlFor = (kept: string[]) => withCtes(statement, call.from, `${rows} WHERE ${allOf([...kept, present])}`);
  const isValid = (conditions: string[]) => unlessInvalid(run.query(sqlFor(conditions), { dryRun: true }));

  let { conditions } = source;
  let tuples = await unlessInvalid(readTuples(run, call, sqlFor(conditions)));
  if (!tuples) {
    if (!(await isValid([]))) return undefined;
    // A condition that uses an outer query's row or an alias cannot run here, so only the others are kept.
    conditions = [];
    for (const condition of source.conditions) if (await isValid([condition])) conditions.push(condition);
    tuples = await readTuples(run, call, sqlFor(conditions));
  }
  // Bytes that are not valid text come back altered, and their rows would silently miss their answers.
  const isAltered = tuples.some((tuple) => tuple.some((value) => value?.includes('\uFFFD')));
  if (isAltered && (await run.query(sqlFor([...conditions, `NOT ${key.isAmong(tuples)}`]))).rows.length > 0) {
    throw new QueryError('unavailable', 'One of the values that the model should read is not valid text.');
  }
  return tuples;
}

/** Reads an input such as `max(name)` by running the SELECT itself, with the inputs as extra columns. */
async function groupedInputs(run: Run, call: Call): Promise<Tuple[] | undefined> {
  const { statement, select, clause, inputs } = call;
  if (!select || !['list', 'having', 'order', 'qualify'].includes(clause ?? '')) return undefined;
  const afterGrouping = clause === 'having' ? undefined : (select.window ?? select.having);
  const last = afterGrouping ?? select.group ?? select.where ?? select.from ?? select.list;
  const rest = { from: select.list.to, to: last.to };
  if (holdsCall(statement, rest) || usesPendingColumn(statement, select, rest)) return undefined;
  const list = statement.text(select.list, blankCalls(statement, select.list));
  const { columns } = new InputKey(inputs, statement.dialect);
  const sql = withCtes(statement, call.from, `SELECT ${list}, ${columns.join(', ')} ${statement.text(rest)}`);
  return (await unlessInvalid(run.query(sql, { dryRun: true }))) && readTuples(run, call, sql);
}

/** For a correlated subquery, adds the FROM clause of every query around it, so that outer columns can be read. */
function withOuterRows({ statement, select }: Call, own: RowSource): RowSource {
  const froms = [own.from];
  for (let inner = select; inner; inner = outerSelect(statement, inner)) {
    const outer = outerSelect(statement, inner);
    if (outer) froms.unshift(rowSourceAt(statement, outer, inner.whole.from).from);
  }
  return { from: froms.filter(Boolean).join(', '), conditions: own.conditions };
}

async function readTuples(run: Run, { statement, inputs }: Call, sql: string): Promise<Tuple[]> {
  if (isVolatile(new Statement(sql, statement.dialect)))
    throw blendError('An ingredient cannot read rows that are chosen at random, except in the final select list.');
  const maxCalls = run.blender?.settings.maxCalls ?? 0;
  const result = await run.query(sql, { maxRows: Math.max(maxCalls, LEAST_INPUT_LIMIT) });
  if (result.truncated) throw new TooManyValues(maxCalls);
  return distinctTuples(lastColumns(result, inputs.length));
}

export function lastColumns({ rows }: QueryResult, width: number): Tuple[] {
  return rows.map((row) => row.slice(-width).map((cell) => cell?.text ?? null));
}

/**
 * The parts of a condition that can filter inputs already: of `a = 1 AND (b = 2 OR {{…}})`, only `a = 1`. Each conjunct
 * is kept or dropped whole, which is sound whatever NOT, OR or CASE it holds.
 */
export function settledConjuncts(statement: Statement, condition: Span | undefined): string[] {
  return statement
    .conjuncts(condition)
    .filter((conjunct) => !holdsCall(statement, conjunct) && !isVolatile(statement, conjunct))
    .map((conjunct) => `(${statement.text(conjunct)})`);
}

export function rowSourceAt(statement: Statement, select: Select | undefined, index: number): RowSource {
  const conditions = settledConjuncts(statement, select?.where);
  if (!select?.from || !contains(select.from, index)) return { from: statement.text(select?.from), conditions };

  const joins = joinsIn(statement, select.from);
  const isSettled = joins.every(({ isInner, source }) => isInner && !holdsCall(statement, source));
  if (!isSettled) return { from: pairsAt(statement, select.from, index), conditions: [] };
  const ons = joins.flatMap(({ on }): [Span, string][] => (on ? [[on, allOf(settledConjuncts(statement, on))]] : []));
  return { from: statement.text(select.from, ons), conditions };
}

/** The pairs of rows on which an outer join's ON is tried. Later joins and WHERE depend on the call's answers. */
function pairsAt(statement: Statement, from: Span, index: number): string {
  const own = joinsIn(statement, from).find(({ whole }) => contains(whole, index));
  if (!own) return '';
  const earlier = statement.text({ from: from.from, to: own.whole.from });
  if (contains(own.on, index)) {
    return `${earlier} JOIN ${statement.text(own.source)} ON ${allOf(settledConjuncts(statement, own.on))}`;
  }
  const isBracketedJoin = statement.word(own.source.from) === '(';
  return isBracketedJoin ? pairsAt(statement, statement.levelOf(own.source.from + 1), index) : earlier;
}

export function allOf(conditions: string[]): string {
  return conditions.join(' AND ') || '1 = 1';
}
