import { QueryError } from '../../sql/query-error.ts';
import { clauseAt, outerSelect, type Select, selectAt, withCtes } from '../../sql/select-clauses.ts';
import { indexesOf, type Span, Statement } from '../../sql/statement.ts';
import { holdsCall } from '../parse/calls.ts';
import type { Run } from '../run.ts';

/** Only `rows` rows were read. `total` is how many there are, if they could be counted. */
interface Cut {
  rows: number;
  total?: number;
}

/** A ranked search for up to this many passages looks something up, and is not meant to cover every row. */
const FEW_PASSAGES = 10;
const SEARCH_WORD = /^(match|bm25|ts_rank\w*|\w*similarity)$/;

/** Finds each LIMIT in a context's query that kept rows from the model. `found` is how many rows the query gave. */
export async function cutsIn(run: Run, sql: string, found: number): Promise<Cut[]> {
  const statement = new Statement(sql, run.schema.dialect);
  const cuts: Cut[] = [];
  for (const at of indexesOf(statement.all)) {
    const select = /^(limit|offset|fetch)$/.test(statement.word(at)) ? selectAt(statement, at) : undefined;
    if (select?.limit?.from !== at || !suppliesRows(statement, select)) continue;
    const level = statement.levelOf(at);
    const limit = rowsAllowed(statement, select.limit) ?? found;
    if (picksBest(statement, select, limit)) continue;
    const rows = level.from === 0 ? found : limit;
    const total = await countRows(run, withCtes(statement, level.from - 1, statement.text({ ...level, to: at })));
    if (total === undefined ? found >= limit : total > rows) cuts.push({ rows, total });
  }
  return cuts;
}

/** False for a subquery in a condition or a value, such as `IN (SELECT … LIMIT 5)`, which says what rows are meant. */
function suppliesRows(statement: Statement, select: Select): boolean {
  const outer = outerSelect(statement, select);
  return !outer || (clauseAt(outer, select.whole.from) === 'from' && suppliesRows(statement, outer));
}

/** The n of `LIMIT n`, `LIMIT offset, n` or `FETCH FIRST n ROWS`. */
function rowsAllowed(statement: Statement, limit: Span): number | undefined {
  const at = indexesOf(limit).findLast((index) => /^(limit|,|first|next)$/.test(statement.word(index - 1)));
  const token = at === undefined ? undefined : statement.tokens[at];
  return token?.kind === 'number' ? Number(token.text) : undefined;
}

/** Whether the query sorts in order to take its one first row, or the few best passages of a search. */
function picksBest(statement: Statement, select: Select, limit: number): boolean {
  const isSearch = statement.some(select.whole, (at) => SEARCH_WORD.test(statement.word(at)));
  return select.order !== undefined && limit <= (isSearch ? FEW_PASSAGES : 1);
}

/** Undefined if counting fails, or would take model calls. */
async function countRows(run: Run, sql: string): Promise<number | undefined> {
  const statement = new Statement(sql, run.schema.dialect);
  if (holdsCall(statement, statement.all)) return undefined;
  try {
    const { rows } = await run.query(`SELECT COUNT(*) FROM (${sql}) AS counted`);
    return Number(rows[0]?.[0]?.text);
  } catch (error) {
    if (!(error instanceof QueryError)) throw error;
    return undefined;
  }
}
