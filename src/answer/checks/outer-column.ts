import { type Finding, nameOf, type Subject } from './check.ts';
import { comparisonsIn } from './comparisons.ts';

/** In `a IN (SELECT a FROM t)`, a `t` without that column is no error: `a` is the outer one, and equals itself. */
export function* outerColumn({ query }: Subject): Iterable<Finding> {
  for (const block of query.blocks) {
    for (const { operator, right } of comparisonsIn(query, query.own(block))) {
      const [list] = right;
      if (!/\bin$/.test(operator) || !list || !query.isSubquery(list)) continue;
      const inner = query.blocks.find(({ whole }) => whole.from === list.from + 1);
      const [output] = inner ? query.outputs(inner) : [];
      const field = output && query.field(output.value);
      const searched = inner?.sources[0]?.stored;
      if (!field || !searched || inner.sources.includes(field.source)) continue;
      yield {
        kind: 'outer-column',
        warning: `This looks for ${field.column.name} in ${searched.name}, which has no such column, so the condition does not do what it seems to.`,
        advice: `${searched.name} has no column ${field.column.name}, so the subquery selects the outer ${nameOf(field)}. Follow the foreign keys instead.`,
      };
    }
  }
}
