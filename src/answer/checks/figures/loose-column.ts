import { isCall, partsOf } from '../../../sql/query/expression.ts';
import { knownFrom } from '../../../sql/query/grain.ts';
import { hasAggregate, keyOf, originsOf } from '../../../sql/query/lineage.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import { after, sqlOf } from '../../../sql/query/write-sql.ts';
import { columnLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { nameOf, selectWhole, tiesOf } from '../probe-sql.ts';

/** Finds a selected column that is neither grouped nor aggregated, in an engine that then takes it from any row. */
export async function* looseColumn({ query, data }: Subject): AsyncIterable<Finding> {
  const { ungroupedColumns } = query.dialect;
  if (ungroupedColumns !== 'any-row' && ungroupedColumns !== 'extreme-row') return;
  for (const scope of query.scopes.filter(({ isGrouped }) => isGrouped)) {
    const extremes = new Set(scope.aggregates.filter((call) => isCall(call, 'min', 'max')).map(keyOf));
    if (ungroupedColumns === 'extreme-row' && extremes.size === 1) continue;
    const fixed = knownFrom(scope, { values: scope.groups, presumed: data.isQuick ? undefined : new Set() });
    /** The largest parts of a value that are taken from a single row, and may differ between the rows of a group. */
    const looseIn = (value: Expression): Expression[] => {
      if (
        fixed.has(value) ||
        value.kind === 'alias' ||
        'query' in value ||
        (value.kind === 'call' && (value.isAggregate || value.window))
      )
        return [];
      const isMixed =
        hasAggregate(value) || partsOf(value).some((part) => 'query' in part || (part.kind === 'call' && part.window));
      return isMixed ? value.operands.flatMap(looseIn) : [value];
    };
    const loose = scope.outputs.flatMap(({ expression }) => looseIn(expression));
    if (loose.length === 0 || !scope.clauses.list) continue;

    // The query keeps its HAVING and LIMIT, so that only the groups it gives are judged.
    const counts = loose.map((value) => `, count(DISTINCT ${sqlOf(value)})`).join('');
    const seen =
      tiesOf(scope).length > 0 ? undefined : await data.need(selectWhole(scope, [[after(scope.clauses.list), counts]]));
    const varying = loose.find((_, place) => seen?.rows.some((row) => Number(row.at(place - loose.length)?.text) > 1));
    const [origin] = varying ? originsOf(varying) : [];
    if (!varying) continue;
    yield {
      kind: 'loose-column',
      warning: `Rows that differ in ${origin ? `their ${columnLabel(origin)}` : 'a value'} were combined, and the one shown is from just one of them.`,
      advice: `${origin ? nameOf(origin) : sqlOf(varying)} is selected but neither grouped nor aggregated, and it varies within a group. Group by it, aggregate it or leave it out; for the row with the highest or lowest value, use ORDER BY with LIMIT.`,
    };
  }
}
