import { unwrap, walk } from '../../sql/parse.ts';
import type { Query, Source } from '../../sql/query.ts';
import type { Column, Table } from '../../sql/schema.ts';
import { outerSelect, type Select, selectAt, splitAlias } from '../../sql/select-clauses.ts';
import type { Span } from '../../sql/statement.ts';
import { foldedText, type Token, tokenKey } from '../../sql/tokens.ts';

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
  return table?.columns.find((column) => column.name.toLowerCase() === foldedText(name));
}

/** Finds each use of a column, and whether it resolves. One that cannot be judged, as a subquery's, counts as sound. */
export function columnUses(query: Query): ColumnUse[] {
  const { tree, tokenOf } = query.parsed;
  const places = new Map(query.tokens.map((token, index) => [token.start, index]));
  const same = (a: Token | undefined, b: Token) => a && tokenKey(a, query.dialect) === tokenKey(b, query.dialect);
  /** The sources of a SELECT, and then those of each SELECT around it. */
  const scopesOf = (select: Select | undefined): Source[][] => {
    if (!select) return [];
    const block = query.blocks.find(({ whole }) => whole.from === select.whole.from);
    return [block?.sources ?? [], ...scopesOf(outerSelect(query, select))];
  };

  const uses = new Map<number, ColumnUse>();
  walk(tree, (node) => {
    const [kind, fields] = unwrap(node);
    const [name, qualifier] = [tokenOf(fields.name), tokenOf(fields.table)];
    const at = places.get(name?.start ?? -1);
    const select = kind === 'column' && at !== undefined ? selectAt(query, at) : undefined;
    if (!name || at === undefined || !select) return;
    const [sources = [], ...outer] = scopesOf(select);
    const inScope = [...sources, ...outer.flat()];
    const named = qualifier && inScope.find((source) => same(source.name, qualifier));
    const mayHave = ({ stored }: Source) => !stored || columnOf(stored, name) !== undefined;
    const isAlias = query.items(select.list).some((item) => same(splitAlias(query, item).alias, name));
    const owners = sources.filter(({ stored }) => columnOf(stored, name));
    const isShared = query.some(select.from, (index) => /^(using|natural)$/.test(query.word(index)));
    const isFound = qualifier ? named && mayHave(named) : isAlias || inScope.some(mayHave);
    const isAmbiguous = !qualifier && !isAlias && !isShared && owners.length > 1;
    const resolution = isAmbiguous ? 'ambiguous' : 'sound';
    const span = { from: qualifier ? at - 2 : at, to: at + 1 };
    uses.set(at, { ...span, name, qualifier, select, sources, named, resolution: isFound ? resolution : 'missing' });
  });
  return [...uses.values()].sort((a, b) => a.from - b.from);
}

export function only<T>(candidates: T[]): T | undefined {
  return candidates.length === 1 ? candidates[0] : undefined;
}
