import { parseQuery, unwrap, walk } from '../../sql/parse.ts';
import { findTables } from '../../sql/references.ts';
import type { Column, Schema, Table } from '../../sql/schema.ts';
import { type Joined, joinsIn, outerSelect, type Select, selectAt, splitAlias } from '../../sql/select-clauses.ts';
import type { Span, Statement } from '../../sql/statement.ts';
import { type Token, tokenKey, unquoted } from '../../sql/tokens.ts';

export interface Source extends Joined {
  /** The stored table. It is undefined for a CTE, a subquery or an unknown name. */
  stored?: Table;
}

/** A column as a query names it, with the sources that it may come from. */
export interface ColumnUse extends Span {
  name: Token;
  qualifier?: Token;
  select: Select;
  /** The sources of the SELECT that it stands in, without those of outer queries. */
  sources: Source[];
  /** The source that its qualifier names. */
  named?: Source;
  resolution: 'sound' | 'missing' | 'ambiguous';
}

export function columnOf(table: Table | undefined, name: Token): Column | undefined {
  return table?.columns.find((column) => column.name.toLowerCase() === unquoted(name).toLowerCase());
}

/**
 * Finds each use of a column, and whether its name resolves. One that cannot be judged, such as a column of a subquery,
 * counts as sound. Throws if the query cannot be parsed.
 */
export function columnUses(statement: Statement, schema: Schema): ColumnUse[] {
  const { tree, tokenOf } = parseQuery(statement.sql, schema.dialect);
  const places = new Map(statement.tokens.map((token, index) => [token.start, index]));
  const same = (a: Token | undefined, b: Token) =>
    a !== undefined && tokenKey(a, schema.dialect) === tokenKey(b, schema.dialect);
  const isCte = (name: Token) =>
    statement.tokens.some(
      (token, at) =>
        same(token, name) &&
        /^(with|recursive|,)$/.test(statement.word(at - 1)) &&
        /^(as \(|\( )/.test(`${statement.word(at + 1)} ${statement.word(at + 2)}`),
    );
  const sourcesOf = (select: Select): Source[] =>
    joinsIn(statement, select.from).map((joined) => ({
      ...joined,
      stored: joined.table && !isCte(joined.table) ? only(findTables(schema, joined.table)) : undefined,
    }));

  const uses = new Map<number, ColumnUse>();
  walk(tree, (node) => {
    const [kind, fields] = unwrap(node);
    const [name, qualifier] = [tokenOf(fields.name), tokenOf(fields.table)];
    const at = places.get(name?.start ?? -1);
    const select = kind === 'column' && at !== undefined ? selectAt(statement, at) : undefined;
    if (!name || at === undefined || !select) return;
    const levels = [sourcesOf(select)];
    for (let outer = outerSelect(statement, select); outer; outer = outerSelect(statement, outer))
      levels.push(sourcesOf(outer));
    const named = qualifier && levels.flat().find((source) => same(source.name, qualifier));
    const mayHave = ({ stored }: Source) => !stored || columnOf(stored, name) !== undefined;
    const isAlias = statement.items(select.list).some((item) => same(splitAlias(statement, item).alias, name));
    const owners = levels[0]?.filter(({ stored }) => columnOf(stored, name)) ?? [];
    const isShared = statement.some(select.from, (index) => /^(using|natural)$/.test(statement.word(index)));
    const isFound = qualifier ? named && mayHave(named) : isAlias || levels.flat().some(mayHave);
    const resolution = !isFound
      ? 'missing'
      : !qualifier && !isAlias && !isShared && owners.length > 1
        ? 'ambiguous'
        : 'sound';
    uses.set(at, {
      from: qualifier ? at - 2 : at,
      to: at + 1,
      name,
      qualifier,
      select,
      sources: levels[0] ?? [],
      named,
      resolution,
    });
  });
  return [...uses.values()].sort((a, b) => a.from - b.from);
}

export function only<T>(candidates: T[]): T | undefined {
  return candidates.length === 1 ? candidates[0] : undefined;
}
