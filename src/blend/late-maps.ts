import { unlessInvalid } from '../sql/query-error.ts';
import type { Cell, QueryResult } from '../sql/result.ts';
import { splitAlias } from '../sql/select-clauses.ts';
import type { Span, Statement } from '../sql/statement.ts';
import { unquoted } from '../sql/tokens.ts';
import { InputKey, listJson } from './answer-sql.ts';
import type { Answer } from './answer-type.ts';
import { distinctTuples, mapAsker } from './ask-about.ts';
import { type Call, usesPendingColumn } from './calls.ts';
import type { Run } from './run.ts';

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
