import type { Edit } from '../../sql/edit.ts';
import type { ParsedQuery } from '../../sql/parse.ts';
import type { Relation } from '../../sql/references.ts';
import { asList, asNode, type Node, unwrap, walk } from '../../sql/syntax-tree.ts';
import { keyword, type Token, tokenKey } from '../../sql/tokens.ts';

/** Types that have no equality, and so cannot be grouped by. */
const UNGROUPABLE = /^(json|xml|point|polygon|line|lseg|box|path|circle)(\[\])?$/i;

/**
 * PostgreSQL lets a query that groups by a table's primary key use the table's other columns. A projection has no
 * key, so those columns are added to the GROUP BY, which cannot change the groups.
 */
export function groupByKey(query: ParsedQuery, projected: Relation[]): Edit[] {
  if (query.dialect.grammar !== 'postgresql' || projected.length === 0) return [];
  const edits: Edit[] = [];
  walk(query.tree, (node) => {
    const [kind, select] = unwrap(node);
    if (kind !== 'select' || !select.group_by) return;
    const own = ownTables(query, select);
    for (const relation of projected.filter(({ name }) => own.has(name))) {
      const text = dependentColumns(query, select, relation);
      const by = text && byAfter(query.tokens, relation.name);
      if (by) edits.push({ start: by.end, end: by.end, text });
    }
  });
  return edits;
}

/** The tables in this SELECT's own FROM clause, and not in its subqueries. */
function ownTables({ tokenOf }: ParsedQuery, select: Node): Set<Token | undefined> {
  const names = new Set<Token | undefined>();
  const visit = (value: unknown): void => {
    const [kind, fields] = unwrap(value);
    if (kind === 'table') names.add(tokenOf(fields.name));
    else if (kind !== 'select' && typeof value === 'object' && value) Object.values(value).forEach(visit);
  };
  visit([select.from, select.joins]);
  return names;
}

function dependentColumns({ dialect, tokenOf }: ParsedQuery, select: Node, { table, alias, name }: Relation): string {
  const isOwn = (qualifier?: Token) => !qualifier || tokenKey(qualifier, dialect) === tokenKey(alias ?? name, dialect);
  const columnOf = (expression: unknown): string | undefined => {
    const [kind, fields] = unwrap(expression);
    if (kind === 'alias' || kind === 'paren') return columnOf(fields.this);
    const token = tokenOf(fields.name);
    return kind === 'column' && token && isOwn(tokenOf(fields.table)) ? tokenKey(token, dialect) : undefined;
  };
  const outputs = asList(select.expressions);
  const outputFor = (item: unknown) => {
    const [kind, fields] = unwrap(item);
    if (kind === 'literal') return outputs[Number(fields.value) - 1];
    return outputs.find((output) => fields.name && asNode(unwrap(output)[1].alias)?.name === asNode(fields.name)?.name);
  };
  const grouped = asList(asNode(select.group_by)?.expressions).flatMap((item) => [item, outputFor(item)].map(columnOf));
  if (!table?.primaryKey.length || !table.primaryKey.every((column) => grouped.includes(column))) return '';

  const used = new Set<string | undefined>();
  walk([outputs, select.having, select.order_by], (node) => {
    const [kind, fields] = unwrap(node);
    used.add(kind === 'star' && isOwn(tokenOf(fields.table)) ? '*' : columnOf(node));
  });
  return table.columns
    .filter((column) => (used.has(column.name) || used.has('*')) && !UNGROUPABLE.test(column.type))
    .map((column) => ` ${(alias ?? name).text}.${dialect.quoteName(column.name)},`)
    .join('');
}

/** The BY of the first GROUP BY that follows a table and is not in brackets of its own. */
function byAfter(tokens: Token[], table: Token): Token | undefined {
  let depth = 0;
  for (let index = tokens.indexOf(table); index < tokens.length; index += 1) {
    const word = keyword(tokens[index]);
    depth = Math.max(0, depth + Number(word === '(') - Number(word === ')'));
    if (depth === 0 && word === 'by' && keyword(tokens[index - 1]) === 'group') {
      return tokens[index + Number(/^(all|distinct)$/.test(keyword(tokens[index + 1])))];
    }
  }
  return undefined;
}
