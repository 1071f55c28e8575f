import { bindQuery } from '../../sql/bind/bind-query.ts';
import { wordSet } from '../../sql/dialect.ts';
import type { Scope, Source } from '../../sql/query/tree.ts';
import { type Schema, sameTable, type Table } from '../../sql/schema.ts';
import { foldedName, isName } from '../../sql/tokens.ts';
import type { Link } from '../rules/links.ts';

// In `orders o JOIN accounts a ON a.id = o.account_id`, the filter on accounts already keeps other people's orders out.
// Filtering orders too would do the work twice. A mistake here would show those orders, so only this plainest form of a
// join counts, and it is confirmed token by token.

const AFTER_A_JOIN = wordSet(') join inner left where group having order limit union except intersect');

/** A column of a table in a query, and the column of another table that it is joined to. */
interface Join {
  column: string;
  to: Table;
  toColumn: string;
}

/** Tells whether the table whose name starts at a place in `sql` is inner-joined along a link. */
export function joinedLinksIn(sql: string, schema: Schema): (start: number, link: Link) => boolean {
  const joins = new Map<number, Join[]>();
  for (const scope of /\bjoin\b/i.test(sql) ? bindQuery(sql, schema).scopes : []) {
    for (const [start, join] of joinsOf(scope)) joins.set(start, [...(joins.get(start) ?? []), join]);
  }
  return (start, { to, columns: [pair, another] }) =>
    !another &&
    (joins.get(start) ?? []).some(
      (join) => sameTable(join.to, to) && join.column === pair?.[0] && join.toColumn === pair[1],
    );
}

function joinsOf({ sources, statement, clauses }: Scope): [start: number, Join][] {
  const mayBeCte = ({ name }: Table) =>
    statement.some(
      statement.all,
      (at) =>
        foldedName(statement.tokens[at]) === name.toLowerCase() &&
        /^(with|recursive|,)$/.test(statement.word(at - 1)) &&
        /^(as|\(|using)$/.test(statement.word(at + 1)),
    );
  const isPlain = ({ table, join, modifier, columnList, spans }: Source, at: number) =>
    table &&
    !mayBeCte(table) &&
    join === 'inner' &&
    !modifier &&
    !columnList &&
    (at === 0 ? spans.source.from === clauses.from?.from : /^(inner )?join$/i.test(statement.text(spans.words))) &&
    isName(statement.tokens[spans.source.from]);
  const end = sources.findIndex((source, at) => !isPlain(source, at));
  const leading = end === -1 ? sources : sources.slice(0, end);
  const hasTwins = new Set(sources.map(({ name }) => foldedName(name))).size < sources.length;
  if (hasTwins || sources.some(({ join }) => join !== 'inner' && join !== 'left')) return [];

  return leading.flatMap(({ spans: { on } }, at): [number, Join][] => {
    if (!on || on.to - on.from !== 7) return [];
    const isWhole = on.to === statement.tokens.length || AFTER_A_JOIN.has(statement.word(on.to));
    if (!isWhole || [1, 3, 5].map((offset) => statement.word(on.from + offset)).join('') !== '.=.') return [];
    const [left, right] = [on.from, on.from + 4].map((first) => {
      const [qualifier, , name] = statement.tokens.slice(first, first + 3);
      const source = leading.slice(0, at + 1).find((one) => one.name?.text === qualifier?.text);
      const [column, twin] = source?.table?.columns.filter((one) => one.name.toLowerCase() === foldedName(name)) ?? [];
      return (
        source?.table &&
        source.tableName &&
        column &&
        !twin && { table: source.table, start: source.tableName.start, column }
      );
    });
    // Values of two types may be equal in a join, and not in the filter.
    if (!left || !right || left.start === right.start || left.column.type !== right.column.type) return [];
    return [
      [left.start, { column: left.column.name, to: right.table, toColumn: right.column.name }],
      [right.start, { column: right.column.name, to: left.table, toColumn: left.column.name }],
    ];
  });
}
