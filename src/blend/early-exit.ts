import { withCtes } from '../sql/cte-scope.ts';
import { wordSet } from '../sql/dialect.ts';
import { unlessInvalid } from '../sql/query-error.ts';
import type { Select } from '../sql/select-clauses.ts';
import { contains, type Span, type Statement } from '../sql/statement.ts';
import { isName } from '../sql/tokens.ts';
import { InputKey, type Tuple } from './answer-sql.ts';
import type { Answer } from './answer-type.ts';
import { type Asker, distinctTuples } from './ask-about.ts';
import { blankCalls, type Call, holdsCall, isCall, isVolatile, usesPendingColumn } from './calls.ts';
import { findInputs, lastColumns } from './find-inputs.ts';
import type { Run } from './run.ts';

/** Any other function might be an aggregate, and then every row counts. */
const ROW_FUNCTIONS = wordSet(
  'abs cast coalesce concat date in length lower nullif round strftime substr substring trim upper',
);
const MAX_ROWS = 5000;

/**
 * Evaluates the last map in the WHERE of a query with a LIMIT, on only as many inputs as fill the limit. Each round
 * reads the first rows that may still qualify, and asks about them. Undefined where that would not be sound.
 */
export async function withEarlyExit(
  run: Run,
  statement: Statement,
  call: Call,
  asker: Asker,
): Promise<Statement | undefined> {
  const { select } = call;
  const conjunct = statement.conjuncts(select?.where).find((span) => contains(span, call.from));
  const wanted = select && conjunct && rowsWanted(statement, select, call);
  if (!select || !conjunct || wanted === undefined || !select.limit) return undefined;

  const key = new InputKey(call.inputs, statement.dialect);
  const answers = new Map<string, [Tuple, Answer]>();
  const known = () => key.isAmong([...answers.values()].map(([tuple]) => tuple));
  const condition = () => statement.text(conjunct, [[call, key.lookUp([...answers.values()], asker.type)]]);
  const list = statement.text(select.list, blankCalls(statement, select.list));
  const rest = { from: select.list.to, to: select.limit.from };
  const mostCalls = async () => {
    const inputs = await findInputs(run, statement, call).catch(() => undefined);
    return inputs ? ((await run.blender?.unanswered(asker.requests(inputs)))?.size ?? 0) : Number.POSITIVE_INFINITY;
  };

  for (;;) {
    // Looking further ahead each time keeps the rounds few, and at most doubles the calls.
    const maxRows = Math.min(wanted + answers.size, MAX_ROWS);
    const clauses = statement.text(rest, [[conjunct, `(NOT ${known()} OR (${condition()}))`]]);
    const sql = `SELECT ${list}, ${key.columns.join(', ')} ${clauses} LIMIT ${maxRows}`;
    const result = await unlessInvalid(run.query(withCtes(statement, call.from, sql), { maxRows }));
    if (!result || result.truncated) return undefined;
    const tuples = lastColumns(result, call.inputs.length);
    if (tuples.some((tuple) => tuple.some((value) => value?.includes('\uFFFD')))) return undefined;
    const isNew = (tuple: Tuple) => !answers.has(JSON.stringify(tuple));
    if (!tuples.slice(0, wanted).some(isNew)) return statement.with([conjunct, `(${known()} AND (${condition()}))`]);
    for (const pair of await asker.answer(distinctTuples(tuples.filter(isNew)), mostCalls))
      answers.set(JSON.stringify(pair[0]), pair);
  }
}

/** LIMIT plus OFFSET, where each row of the result comes from one row that passed WHERE. */
function rowsWanted(statement: Statement, select: Select, call: Call): number | undefined {
  const { where, order, list, whole } = select;
  if (select.isDistinct || select.isArm || select.group || select.having || select.window || select.qualify)
    return undefined;
  const mayAggregate = (span?: Span) =>
    statement.some(
      span,
      (at) =>
        isName(statement.tokens[at]) &&
        statement.word(at + 1) === '(' &&
        !ROW_FUNCTIONS.has(statement.word(at)) &&
        !isCall(statement, at),
    );
  const otherCalls =
    statement.some(where, (at) => at !== call.from && isCall(statement, at)) || holdsCall(statement, order);
  if (mayAggregate(list) || mayAggregate(order) || otherCalls || isVolatile(statement, statement.all)) return undefined;
  if (usesPendingColumn(statement, select, { from: list.to, to: whole.to })) return undefined;
  const [, first, second = 0] = /^limit\s+(\d+)(?:\s*(?:,|offset)\s*(\d+))?$/i.exec(statement.text(select.limit)) ?? [];
  const wanted = Number(first) + Number(second);
  return wanted <= MAX_ROWS ? wanted : undefined;
}
