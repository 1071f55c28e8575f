import { isSameValue } from '../../../sql/query/lineage.ts';
import { isWithin } from '../../../sql/query/scope.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import { plainName, rowsLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { leavesOf } from './sources.ts';

/**
 * In `a IN (SELECT a FROM t)`, a `t` without that column is no error: `a` is the outer one, and equals itself. The same
 * happens in `EXISTS (SELECT 1 FROM t WHERE a = outer.a)`.
 */
export function* outerColumn({ query }: Subject): Iterable<Finding> {
  for (const comparison of query.expressions.filter((part) => part.kind === 'comparison')) {
    const {
      left,
      operator,
      right: [other],
    } = comparison;
    const selected = other?.kind === 'subquery' ? other.query.outputs[0]?.expression : undefined;
    const borrowed = selected ?? (operator === '=' && other && isSameValue(left, other) ? left : undefined);
    const [source] = borrowed?.scope.sources ?? [];
    if (borrowed?.kind !== 'column' || !isFromOutside(borrowed) || !source) continue;
    const table = leavesOf(source)[0]?.table;
    yield {
      kind: 'outer-column',
      warning: `This looks for the ${plainName(borrowed.name)} among ${table ? rowsLabel(table) : 'rows'}, which have none, so the condition does not do what it seems to.`,
      advice: `${source.tableName?.text ?? source.name?.text} has no column ${borrowed.name}, so the subquery takes that of the outer query. Follow the foreign keys instead.`,
    };
  }
}

function isFromOutside(column: Expression & { kind: 'column' }): boolean {
  return column.field !== undefined && !isWithin(column.field.source.scope, column.scope);
}
