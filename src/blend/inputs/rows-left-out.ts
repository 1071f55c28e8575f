import { bindQuery } from '../../sql/bind/bind-query.ts';
import type { Scope } from '../../sql/query/tree.ts';
import { QueryError } from '../../sql/query-error.ts';
import { withCtes } from '../../sql/select-clauses.ts';
import { Statement } from '../../sql/statement.ts';
import { holdsCall } from '../parse/calls.ts';
import type { Run } from '../run.ts';

/** Only `rows` rows were read. `total` is how many there are, if they could be counted. */
export interface Cut {
  rows: number;
  total?: number;
}

/** A ranked search for up to this many passages looks something up, and is not meant to cover every row. */
const FEW_PASSAGES = 10;
const SEARCH_WORD = /^(match|bm25|ts_rank\w*|\w*similarity)$/;

/** Finds each LIMIT in a context's query that kept rows from the model. `found` is how many rows the query gave. */
export async function cutsIn(run: Run, sql: string, found: number): Promise<Cut[]> {
  const query = bindQuery(sql, run.schema);
  const cuts: Cut[] = [];
  for (const scope of suppliersOf(query.root)) {
    const { limit, span, clauses } = scope;
    if (!limit || !clauses.limit) continue;
    const allowed = Number.isFinite(limit.count) ? Number(limit.count) : found;
    const rows = scope === query.root ? found : allowed;
    const isUnreached = rows < allowed && !limit.offset;
    if (isUnreached || picksBest(scope, allowed)) continue;
    const unlimited = query.text({ from: span.from, to: clauses.limit.from });
    const total = await countRows(run, withCtes(query, span.from, unlimited));
    if (total === undefined ? found >= allowed : total > rows) cuts.push({ rows, total });
  }
  return cuts;
}

/** A scope and those that its rows come from. A subquery in a condition only says which rows are meant. */
function suppliersOf(scope: Scope): Scope[] {
  const inner = [...scope.arms, ...scope.sources.flatMap(({ query }) => query ?? [])];
  return [...inner.flatMap(suppliersOf), scope];
}

/** Whether the query sorts in order to take its one first row, or the few best passages of a search. */
function picksBest({ statement, span, order }: Scope, limit: number): boolean {
  const isSearch = statement.some(span, (at) => SEARCH_WORD.test(statement.word(at)));
  return order.length > 0 && limit <= (isSearch ? FEW_PASSAGES : 1);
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
