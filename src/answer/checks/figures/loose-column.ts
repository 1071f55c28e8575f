import { isCall, partsOf } from '../../../sql/query/expression.ts';
import { type Known, knownFrom, outerFieldsOf } from '../../../sql/query/grain.ts';
import { hasAggregate, keyOf, originsOf } from '../../../sql/query/lineage.ts';
import type { Expression, Scope } from '../../../sql/query/tree.ts';
import { addToList, type Replacement, sqlOf } from '../../../sql/query/write-sql.ts';
import { columnLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { nameOf, resultsDiffer, selectWhole } from '../probe-sql.ts';
import { expressionsUsedBy } from '../query-uses.ts';

/** Finds a selected column that is neither grouped nor aggregated, in an engine that then takes it from any row. */
export async function* looseColumn(subject: Subject): AsyncIterable<Finding> {
  const { query, data } = subject;
  for (const scope of query.scopes.filter(takesAnyRow)) {
    const fixed = knownFrom(scope, { values: scope.groups, presumed: data.isQuick ? undefined : new Set() });
    const loose = scope.outputs
      .filter(({ expression }) => expressionsUsedBy(query).includes(expression))
      .flatMap(({ expression }) => loosePartsOf(expression, fixed));
    const varying = loose.length > 0 ? await firstVarying(subject, scope, loose) : undefined;
    if (!varying) continue;
    const [origin] = originsOf(varying);
    yield {
      kind: 'loose-column',
      warning: `Rows that differ in ${origin ? `their ${columnLabel(origin)}` : 'a value'} were combined, and the one shown is from just one of them.`,
      advice: `${origin ? nameOf(origin) : sqlOf(varying)} is selected but neither grouped nor aggregated, and it varies within a group. Group by it, aggregate it or leave it out; for the row with the highest or lowest value, use ORDER BY with LIMIT.`,
    };
  }
}

/** Some engines take such a column from the row with the minimum or maximum, if the scope asks for just one. */
function takesAnyRow({ isGrouped, aggregates, statement }: Scope): boolean {
  const { ungroupedColumns } = statement.dialect;
  const extremes = new Set(aggregates.filter((call) => isCall(call, 'min', 'max')).map(keyOf));
  return isGrouped && (ungroupedColumns === 'any-row' || (ungroupedColumns === 'extreme-row' && extremes.size !== 1));
}

/** The largest parts of a value that are taken from a single row, and may differ between the rows of a group. */
function loosePartsOf(value: Expression, fixed: Known): Expression[] {
  if (fixed.has(value) || value.kind === 'alias' || readsManyRows(value)) return [];
  const isMixed = hasAggregate(value) || partsOf(value).some(readsManyRows);
  return isMixed ? value.operands.flatMap((operand) => loosePartsOf(operand, fixed)) : [value];
}

function readsManyRows(value: Expression): boolean {
  return 'query' in value || (value.kind === 'call' && (value.isAggregate || value.window !== undefined));
}

async function firstVarying(subject: Subject, scope: Scope, loose: Expression[]): Promise<Expression | undefined> {
  // A correlated subquery cannot run by itself, so the whole query is run with the lowest value and with the highest.
  if (outerFieldsOf(scope).length > 0) {
    for (const value of loose.filter(({ impliedSql }) => !impliedSql)) {
      const taking = (extreme: string): Replacement[] => [[value.span, `${extreme}(${sqlOf(value)})`]];
      if (await resultsDiffer(subject, taking('min'), taking('max'))) return value;
    }
    return undefined;
  }
  // The query keeps its HAVING and LIMIT, so that only the groups it gives are judged.
  const counts = loose.map((value) => `count(DISTINCT ${sqlOf(value)})`);
  const seen = await subject.data.need(selectWhole(scope, addToList(scope, counts)));
  return loose.find((_, place) => seen?.rows.some((row) => Number(row.at(place - loose.length)?.text) > 1));
}
