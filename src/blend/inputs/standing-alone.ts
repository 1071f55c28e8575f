import { withCtes } from '../../sql/select-clauses.ts';
import { Statement } from '../../sql/statement.ts';
import { blendError } from '../ingredient.ts';
import { type Call, findCalls, isCall, splitColumn } from '../parse/calls.ts';
import type { Run } from '../run.ts';

/** Puts before a call's argument the CTEs that it uses, and those that the ingredients nested in it use. */
export function standingAlone(run: Run, { statement, from, ingredient }: Call, query: string): string {
  const select = isCall(new Statement(query, statement.dialect), 0) ? `SELECT ${query}` : query;
  // A nested ingredient's placeholder hides what it reads.
  const nested = nestedQueries(run, select);
  if (callsIn(run, withCtes(statement, from, 'SELECT 1', nested)).some((call) => call.ingredient === ingredient)) {
    throw blendError('An ingredient cannot read the CTE that it is part of.');
  }
  return withCtes(statement, from, select, nested);
}

/** What the ingredients in a query read as contexts or options, at any depth. */
function nestedQueries(run: Run, sql: string): string[] {
  return callsIn(run, sql).flatMap(({ statement, ingredient: { contexts, options } }) =>
    [...contexts, options].flatMap((source) => {
      if (!source || 'values' in source) return [];
      if ('column' in source) return `SELECT 1 FROM ${splitColumn(source.column, statement).path}`;
      return [source.query, ...nestedQueries(run, source.query)];
    }),
  );
}

function callsIn(run: Run, sql: string): Call[] {
  return findCalls(new Statement(sql, run.schema.dialect), run.ingredients);
}
