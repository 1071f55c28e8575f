import { wordSet } from '../../sql/dialect.ts';
import { unlessInvalid } from '../../sql/query-error.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import { type Select, splitAlias, withCtes } from '../../sql/select-clauses.ts';
import { contains, type Span, type Statement } from '../../sql/statement.ts';
import { isName, unquoted } from '../../sql/tokens.ts';
import { fillBlanks, type Request } from '../ask/messages.ts';
import { type Answer, type AnswerType, distinctTuples, type Tuple } from '../ingredient.ts';
import { optionsFit, readContexts, readType } from '../inputs/context-and-options.ts';
import { findInputs, lastColumns } from '../inputs/find-inputs.ts';
import {
  blankCalls,
  type Call,
  holdsCall,
  isCall,
  isVolatile,
  splitColumn,
  usesPendingColumn,
} from '../parse/calls.ts';
import { judgedBy, type Run } from '../run.ts';
import { InputKey, listJson } from './answer-sql.ts';

/** A map, ready to be asked about any inputs. */
export interface Asker {
  type: AnswerType;
  requests(tuples: Tuple[]): Request[];
  answer(tuples: Tuple[], atMost?: () => Promise<number>): Promise<[Tuple, Answer][]>;
}

/** Stops before the first call if several maps may together need more than the asker has agreed to. */
export async function countCalls(run: Run, statement: Statement, ready: Call[]): Promise<void> {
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

export async function evaluateMap(run: Run, statement: Statement, call: Call): Promise<Statement> {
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

export async function mapAsker(run: Run, statement: Statement, call: Call): Promise<Asker> {
  const { ingredient } = call;
  const type = await readType(run, statement, call);
  const contexts = await readContexts(run, statement, call);
  const shortlist = optionsFit(run, type) ? undefined : [];
  const names = call.inputs
    .map((input) => splitColumn(input, statement).column)
    .map((column) => (column ? unquoted(column) : 'value'));
  const needsCall = (tuple: Tuple) => tuple.some((value) => value !== null) && type.options?.length !== 0;
  const requests = (tuples: Tuple[]) =>
    tuples.filter(needsCall).map((tuple): Request => {
      const inputs = tuple.map((value, at): [string, string | null] => [names[at] ?? '', value]);
      return { question: fillBlanks(ingredient.question, tuple), type, inputs, contexts, shortlist };
    });

  async function answer(tuples: Tuple[], atMost?: () => Promise<number>): Promise<[Tuple, Answer][]> {
    const asked = tuples.filter(needsCall);
    const answers = (await run.blender?.answer(requests(asked), atMost)) ?? [];
    const { inputs } = judgedBy(run, ingredient);
    asked.forEach((tuple, at) => void inputs.set(JSON.stringify(tuple), Boolean(answers[at])));
    return [
      ...asked.map((tuple, at): [Tuple, Answer] => [tuple, answers[at] ?? null]),
      ...tuples.filter((t) => !needsCall(t)).map((t): [Tuple, Answer] => [t, null]),
    ];
  }
  return { type, requests, answer };
}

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

/** True when all that is left are maps that each make a whole column of the result, and decide nothing about its rows. */
export function areLate(statement: Statement, calls: Call[]): boolean {
  return calls.every((call) => {
    const { select, ingredient } = call;
    if (!select || ingredient.kind !== 'map' || ingredient.valueLimit !== undefined) return false;
    if (statement.levelOf(select.whole.from).from > 0 || select.isArm || select.isDistinct) return false;
    const items = statement.items(select.list);
    const isWhole = items.some((item) => item.from === call.from && splitAlias(statement, item).value.to === call.to);
    const others = { from: select.list.to, to: select.whole.to };
    // DuckDB lets one item use another's alias.
    const later =
      statement.dialect.grammar === 'duckdb'
        ? items.filter(({ from }) => from > call.from).map((item) => splitAlias(statement, item).value)
        : [];
    return isWhole && ![others, ...later].some((span) => usesPendingColumn(statement, select, span));
  });
}

/** Runs the query first, and asks only about the rows that it returns. Undefined where it groups by the answers. */
export async function runWithLateMaps(run: Run, statement: Statement, calls: Call[]): Promise<QueryResult | undefined> {
  const { dialect } = statement;
  const end = calls[0]?.select?.list.to ?? 0;
  const inputs = calls.flatMap((call) => new InputKey(call.inputs, dialect).columns);
  const marks = calls.map((call, at): [Span, string] => {
    const item = statement.items(call.select?.list).find(({ from }) => from === call.from) ?? call;
    return [item, `NULL AS askrows_late_${at}`];
  });
  const { sql } = statement.with(...marks, [{ from: end, to: end }, `, ${inputs.join(', ')}`]);
  if (calls[0]?.select?.group && !(await unlessInvalid(run.query(sql, { dryRun: true })))) return undefined;
  const result = await run.query(sql);
  const width = result.columns.length - inputs.length;
  const columns = result.columns.slice(0, width);

  let next = width;
  const maps = [];
  for (const call of calls) {
    const start = next;
    next += call.inputs.length;
    const tuples = result.rows.map((row) => row.slice(start, next).map((cell) => cell?.text ?? null));
    maps.push({ tuples, asker: await mapAsker(run, statement, call) });
  }
  await run.blender?.reserve(
    (await run.blender.unanswered(maps.flatMap(({ asker, tuples }) => asker.requests(distinctTuples(tuples))))).size,
  );

  const rows = result.rows.map((row) => row.slice(0, width));
  for (const [at, { asker, tuples }] of maps.entries()) {
    const answers = new Map(
      (await asker.answer(distinctTuples(tuples))).map(([tuple, answer]) => [JSON.stringify(tuple), answer]),
    );
    const column = columns.indexOf(`askrows_late_${at}`);
    const alias = marks[at] && splitAlias(statement, marks[at][0]).alias;
    columns[column] = alias ? unquoted(alias) : '';
    for (const [index, row] of rows.entries())
      row[column] = asCell(answers.get(JSON.stringify(tuples[index])) ?? null, statement);
  }
  return { columns, rows, truncated: result.truncated };
}

/** As the engine itself would have returned it. */
function asCell(answer: Answer, { dialect }: Statement): Cell {
  if (Array.isArray(answer)) return { type: 'text', text: listJson(answer) };
  const hasNoBooleans = dialect.grammar === 'sqlite' || dialect.grammar === 'mysql';
  return answer?.type === 'boolean' && hasNoBooleans
    ? { type: 'number', text: answer.text === 'true' ? '1' : '0' }
    : answer;
}
