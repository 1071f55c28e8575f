import { unwrap, walk } from '../../sql/parse.ts';
import { type Block, type Field, Query, type Source } from '../../sql/query.ts';
import type { Column, Schema } from '../../sql/schema.ts';
import { clauseAt } from '../../sql/select-clauses.ts';
import { applyEdits, contains, type Span } from '../../sql/statement.ts';
import { foldedName } from '../../sql/tokens.ts';
import { asProjections } from '../guard/rewrite.ts';

/** A query with each place where it names a column, whether of a table or of a subquery. */
export class ColumnQuery extends Query {
  /** The span of each use, with its qualifiers, as in `orders.t`. */
  readonly columnUses: Span[];

  constructor(sql: string, schema: Schema) {
    super(sql, schema);
    const starts = new Set<number | undefined>();
    walk(this.parsed.tree, (node) => {
      const [kind, fields] = unwrap(node);
      if (kind === 'column') starts.add(this.parsed.tokenOf(fields.name)?.start);
    });
    this.columnUses = this.names(this.all).filter(({ to }) => starts.has(this.tokens[to - 1]?.start));
  }

  /** The innermost SELECT that holds a token. */
  blockAt(index: number): Block | undefined {
    return this.blocks.findLast(({ whole }) => contains(whole, index));
  }

  /** The tables and subqueries that a name may belong to, innermost first. */
  sourcesFor({ from, to }: Span): Source[] {
    const qualifier = to - from > 1 ? foldedName(this.tokens[from]) : undefined;
    return this.blocks
      .filter(({ whole }) => contains(whole, from))
      .reverse()
      .flatMap(({ sources }) => sources.filter(({ name }) => !qualifier || foldedName(name) === qualifier));
  }

  /** A column's name with its table's, which can mean nothing else. */
  qualified({ source, column }: Field): string {
    return `${source.name?.text}.${this.dialect.quoteName(column.name)}`;
  }

  /** Whether a token takes columns without naming them, as a star does. */
  takesAllColumns(at: number): boolean {
    const word = this.word(at);
    if (word === '*') return /^(select|distinct|all|,|\.)$/.test(this.word(at - 1)) || this.word(at + 1) === 'from';
    return /^(natural|pivot|unpivot)$/.test(word) || (word === 'columns' && this.word(at + 1) === '(');
  }

  /** The tables that the query reads in a way that does not name their columns, such as `row_to_json(t)`. */
  readWhole(): Set<Source> {
    const wholeRows = this.columnUses.filter((span) => span.to - span.from === 1 && !this.field(span));
    const isReadWhole = (block: Block, { name, source }: Source) => {
      const isNamed = (at: number) => foldedName(this.tokens[at]) === foldedName(name);
      const renamesColumns = this.some(source, (at) => this.tokens[at] === name && this.word(at + 1) === '(');
      return (
        renamesColumns ||
        block.list.from === block.list.to ||
        this.own(block).some((at) => this.takesAllColumns(at) && (this.word(at - 1) !== '.' || isNamed(at - 2))) ||
        wholeRows.some(({ from }) => contains(block.whole, from) && isNamed(from))
      );
    };
    return new Set(this.blocks.flatMap((block) => block.sources.filter((source) => isReadWhole(block, source))));
  }
}

/**
 * Rewrites a query so that each use of these columns names it beyond doubt, and so can be converted where it stands. A
 * star becomes a list. In any harder case the table becomes a projection, inside which the column is named.
 *
 *     SELECT * FROM orders                 ->  SELECT orders."id", orders."t" FROM orders
 *     SELECT row_to_json(o) FROM orders o  ->  SELECT row_to_json(o) FROM (SELECT "id", "t" FROM "public"."orders") o
 */
export function withPlainUses(written: ColumnQuery, columns: ReadonlySet<Column>): ColumnQuery {
  const holdsAny = ({ stored }: Source) => stored?.columns.some((column) => columns.has(column)) === true;
  const stars = written.blocks.flatMap((block) => starLists(written, block, holdsAny));
  const query = stars.length > 0 ? new ColumnQuery(written.text(written.all, stars), written.schema) : written;

  const unclear = query.readWhole();
  const names = new Set([...columns].map(({ name }) => name.toLowerCase()));
  const known = new Set(query.columnUses.filter((span) => query.field(span)).map(({ to }) => to - 1));
  query.tokens.forEach((token, at) => {
    if (!names.has(foldedName(token)) || (known.has(at) && !mayMeanOutput(query, at))) return;
    const isOwnAlias = query.word(at - 1) === 'as' && foldedName(query.tokens[at - 2]) === foldedName(token);
    if (isOwnAlias || query.word(at + 1) === '(') return;
    for (const source of query.sourcesFor({ from: query.word(at - 1) === '.' ? at - 2 : at, to: at + 1 })) {
      if (source.stored?.columns.some(({ name }) => name.toLowerCase() === foldedName(token))) unclear.add(source);
    }
  });

  const clear = query.blocks.flatMap(({ sources }) => sources.filter((source) => !unclear.has(source)));
  const projected = query.relations.filter(
    ({ name, table }) =>
      table?.columns.some((column) => columns.has(column)) &&
      !clear.some((source) => source.table?.start === name.start),
  );
  if (projected.length === 0) return query;
  return new ColumnQuery(applyEdits(query.sql, asProjections(query.parsed, projected)), query.schema);
}

/** In HAVING and QUALIFY, a name outside an aggregate may mean the output of that name. */
function mayMeanOutput(query: ColumnQuery, at: number): boolean {
  const clause = clauseAt(query.blockAt(at), at);
  const isAggregated = /^(min|max|count)$/.test(query.word(query.levelOf(at).from - 2));
  return (clause === 'having' || clause === 'qualify') && !isAggregated;
}

/** The lists that a SELECT's stars stand for. USING and NATURAL merge columns, so a bare star over them stays. */
function starLists(query: ColumnQuery, block: Block, isWanted: (source: Source) => boolean): [Span, string][] {
  const { quoteName } = query.dialect;
  const isSimple = ({ whole, name, source }: Source) =>
    name !== undefined &&
    !query.some(whole, (at) => /^(using|natural|semi|anti|pivot|unpivot)$/.test(query.word(at))) &&
    !query.some(source, (at) => query.tokens[at] === name && query.word(at + 1) === '(');
  return query.items(block.list).flatMap((item): [Span, string][] => {
    const qualifier = item.to - item.from === 3 ? foldedName(query.tokens[item.from]) : undefined;
    if (query.word(item.to - 1) !== '*' || !(qualifier || query.only(item))) return [];
    const sources = block.sources.filter(({ name }) => !qualifier || foldedName(name) === qualifier);
    if (!sources.some(isWanted) || !sources.every(isSimple)) return [];
    const lists = sources.flatMap(({ name, stored }) =>
      (stored?.columns.map((column) => quoteName(column.name)) ?? ['*']).map((column) => `${name?.text}.${column}`),
    );
    return [[item, lists.join(', ')]];
  });
}
