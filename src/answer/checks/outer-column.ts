import { type Block, type Field, type Query, type Source, sameField } from '../../sql/query.ts';
import { foldedName, isName, unquoted } from '../../sql/tokens.ts';
import { type Finding, nameOf, type Subject } from './check.ts';
import { type Comparison, comparisonsIn } from './clauses.ts';

/** In `a IN (SELECT a FROM t)`, a `t` without that column is no error: `a` is the outer one, and equals itself. */
export function* outerColumn({ query }: Subject): Iterable<Finding> {
  for (const block of query.blocks) {
    for (const comparison of comparisonsIn(query, block)) {
      const { field, inner } = selectedFromOutside(query, comparison) ?? equalToItself(query, block, comparison) ?? {};
      const table = inner?.sources[0]?.table;
      if (!field || !table) continue;
      const searched = inner.sources[0]?.stored?.name ?? unquoted(table);
      yield {
        kind: 'outer-column',
        warning: `This looks for ${field.column.name} in ${searched}, which has no such column, so the condition does not do what it seems to.`,
        advice: `${searched} has no column ${field.column.name}, so the subquery selects the outer ${nameOf(field)}. Follow the foreign keys instead.`,
      };
    }
  }
}

type Borrowed = { field: Field; inner: Block } | undefined;

function selectedFromOutside(query: Query, { left, right: [list] }: Comparison): Borrowed {
  const inner = list && query.isSubquery(list) && query.blocks.find(({ whole }) => whole.from === list.from + 1);
  const [output] = inner ? query.outputs(inner) : [];
  if (!inner || !output) return undefined;
  const field = query.field(output.value);
  if (field) return inner.sources.includes(field.source) ? undefined : { field, inner };

  const compared = query.field(left);
  const name = compared?.column.name.toLowerCase();
  const isNamesake = compared && query.only(output.value) && query.key(output.value) === name;
  const lacksIt = (source: Source) => cteColumns(query, source)?.includes(name ?? '') === false;
  return isNamesake && inner.sources.every(lacksIt) ? { field: compared, inner } : undefined;
}

/** As in `EXISTS (SELECT 1 FROM t WHERE a = outer.a)`. */
function equalToItself(query: Query, inner: Block, { left, operator, right: [other] }: Comparison): Borrowed {
  const field = query.field(left);
  const isSame = operator === '=' && field && other && sameField(field, query.field(other));
  return isSame && !inner.sources.includes(field.source) ? { field, inner } : undefined;
}

/** In lower case. Undefined unless the source is a CTE whose SELECT plainly names each. */
function cteColumns(query: Query, { table, stored }: Source): string[] | undefined {
  const isDefinition = ({ whole: { from } }: Block) =>
    query.key({ from: from - 3, to: from }) === `${foldedName(table)} as (`;
  const [cte, another] =
    table && !stored ? query.blocks.filter(({ whole }) => whole.from > 3).filter(isDefinition) : [];
  if (!cte || another) return undefined;
  const names = query.outputs(cte).map(({ value, alias }) => alias ?? query.tokens[value.to - 1]);
  return names.every(isName) ? names.map(foldedName) : undefined;
}
