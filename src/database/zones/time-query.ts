import { BoundQuery } from '../../sql/bind/bind-query.ts';
import { isVisible } from '../../sql/bind/resolve-name.ts';
import { parseQuery, statementTokens } from '../../sql/parse.ts';
import { isCall } from '../../sql/query/expression.ts';
import { clauseOf, expressionsOf, readerOf } from '../../sql/query/scope.ts';
import type { ColumnReference, Expression, Field, OutputReference, Scope, Source } from '../../sql/query/tree.ts';
import type { Replacement } from '../../sql/query/write-sql.ts';
import { resolveReferences } from '../../sql/references.ts';
import type { Column } from '../../sql/schema.ts';
import { applyEdits, contains, covers, indexesOf, type Span } from '../../sql/statement.ts';
import { foldedName } from '../../sql/tokens.ts';
import { asProjections } from '../guard/rewrite.ts';

/** A place where a query names a column or an output, with its qualifiers, as in `orders.t`. */
export interface ColumnUse extends Span {
  expression: ColumnReference | OutputReference;
  field?: Field;
  /** Set where it is a table's own column. */
  column?: Column;
  /** What it stands for, where it comes from a subquery or a CTE: `DATE(t)` for `d` in `(SELECT DATE(t) AS d …)`. */
  output?: Span;
}

/** A bound query with its columns by their places in the text, where times are converted. */
export class TimeQuery extends BoundQuery {
  readonly columnUses = this.names.map((expression): ColumnUse => {
    // `ORDER BY t` names the output `t`, which may be just the column.
    const meant = expression.kind === 'alias' ? expression.output.expression : expression;
    const isColumn =
      meant.kind === 'column' && foldedName(this.tokens[expression.span.to - 1]) === meant.name.toLowerCase();
    const field = isColumn ? meant.field : undefined;
    return { ...expression.span, expression, field, column: field?.column, output: field && outputBehind(field) };
  });
  readonly #selects = this.selects;

  /** The innermost SELECT that holds a token. */
  selectAt(index: number): Scope | undefined {
    return this.#selects.findLast(({ span }) => contains(span, index));
  }

  /** Where any of the words occurs in a span, at any depth. */
  find(span: Span, ...words: string[]): number[] {
    return indexesOf(span).filter((index) => words.includes(this.word(index)));
  }

  /** The span without any brackets round it, except those of a subquery. */
  bare(span: Span): Span {
    return this.isBracketed(span) && !this.startsQuery(span.from + 1) ? this.bare(this.inside(span.from)) : span;
  }

  /** A column's name with its table's, which can mean nothing else. */
  qualified({ source, name }: Field): string {
    return `${source.name?.text}.${this.dialect.quoteName(name)}`;
  }

  /** The fields that the query may read without naming them, as `*`, USING and `row_to_json(t)` do. */
  unnamedFields(): Field[] {
    return this.#selects.flatMap((scope) => {
      const own = expressionsOf(scope).flatMap((part) => {
        if (part.kind === 'column') return part.impliedSql && part.field ? part.field : [];
        if (part.kind === 'row' && part.source) return part.source.fields;
        const takesAll = isCall(part, 'columns') || (part.kind === 'row' && !isCall(part.parent, 'count'));
        return takesAll ? scope.sources.flatMap(({ fields }) => fields) : [];
      });
      const renamed = scope.sources.filter(
        ({ columnList, hasUnknownFields, table }) => columnList || (hasUnknownFields && table?.kind !== 'fulltext'),
      );
      return [...own, ...renamed.flatMap(({ fields }) => fields)];
    });
  }
}

/** The item of a select list that gives a field, through any stars. For a union, it is that of the first arm. */
function outputBehind({ source, output, name }: Field): Span | undefined {
  let expression: Expression | undefined = output?.expression;
  // Where a CTE reads itself, its fields are those that its own reader gets.
  for (let scope: Scope | undefined = source.scope; scope && source.cte && !expression; scope = readerOf(scope)) {
    const reader = scope.reader && 'source' in scope.reader ? scope.reader.source : undefined;
    if (reader?.cte === source.cte) expression = reader.fields.find((one) => one.name === name)?.output?.expression;
  }
  while (expression?.kind === 'combined') expression = expression.parts[0];
  if (expression?.kind !== 'column' || !expression.impliedSql) return expression?.outerSpan;
  return expression.field && outputBehind(expression.field);
}

/**
 * Rewrites a query so that each use of these columns names it beyond doubt, and so can be converted where it stands. A
 * star becomes a list. In any harder case the table becomes a projection, inside which the column is named.
 *
 *     SELECT * FROM orders                 ->  SELECT orders."id", orders."t" FROM orders
 *     SELECT row_to_json(o) FROM orders o  ->  SELECT row_to_json(o) FROM (SELECT "id", "t" FROM "public"."orders") o
 */
export function withPlainUses(written: TimeQuery, columns: ReadonlySet<Column>): TimeQuery {
  const { schema, dialect } = written;
  const isWanted = ({ column }: Field) => column !== undefined && columns.has(column);
  const stars = written.selects.flatMap((scope) => starLists(written, scope, isWanted));
  const query = stars.length > 0 ? new TimeQuery(written.text(written.all, stars), schema) : written;

  const { sources } = query;
  const wanted = Map.groupBy(sources.flatMap(({ fields }) => fields).filter(isWanted), ({ name }) =>
    name.toLowerCase(),
  );
  const known = new Set(query.columnUses.filter((use) => use.field && !mayMeanOutput(use)).map(({ to }) => to - 1));
  const inDoubt = query.tokens.flatMap((token, at) => {
    const isOwnAlias = query.word(at - 1) === 'as' && foldedName(query.tokens[at - 2]) === foldedName(token);
    if (known.has(at) || isOwnAlias || query.word(at + 1) === '(') return [];
    return (wanted.get(foldedName(token)) ?? []).filter(({ source }) => contains(source.scope.span, at));
  });
  const startOf = ({ tableName }: Source) => tableName?.start;
  const unclear = new Set([...query.unnamedFields().filter(isWanted), ...inDoubt].map(({ source }) => startOf(source)));
  const clear = new Set(sources.map(startOf)).difference(unclear);

  // The guard's list also has any table that is read in a part that the binder left unread.
  const parsed = parseQuery(query.sql, dialect, statementTokens(query.sql, dialect, Number.POSITIVE_INFINITY));
  const projected = resolveReferences(parsed, schema).relations.filter(
    ({ name, table }) => table?.columns.some((column) => columns.has(column)) && !clear.has(name.start),
  );
  return projected.length > 0 ? new TimeQuery(applyEdits(query.sql, asProjections(parsed, projected)), schema) : query;
}

/** In HAVING and QUALIFY, a name outside an aggregate may mean the output of that name. */
function mayMeanOutput({ expression, column }: ColumnUse): boolean {
  const isLate = /^(having|qualify)$/.test(clauseOf(expression) ?? '');
  return column !== undefined && isLate && !isCall(expression.parent, 'min', 'max', 'count');
}

/** The lists that a SELECT's stars stand for. USING and NATURAL merge columns, so a star over them stays. */
function starLists(query: TimeQuery, scope: Scope, isWanted: (field: Field) => boolean): Replacement[] {
  const { quoteName } = query.dialect;
  const isSimple = (source: Source) => {
    const { name, table, call, columnList, conditions, spans } = source;
    const isInBrackets = !covers(query.levelOf(spans.source.from), scope.span);
    const isMerged = conditions.some(({ impliedSql }) => impliedSql);
    return name && isVisible(source) && !(table && call) && !columnList && !isMerged && !isInBrackets;
  };
  return query.items(scope.clauses.list).flatMap((item): Replacement[] => {
    const qualifier = item.to - item.from === 3 ? foldedName(query.tokens[item.from]) : undefined;
    if (query.word(item.to - 1) !== '*' || !(qualifier || query.only(item))) return [];
    const sources = scope.sources.filter(({ name }) => !qualifier || foldedName(name) === qualifier);
    if (!sources.some(({ fields }) => fields.some(isWanted)) || !sources.every(isSimple)) return [];
    const lists = sources.flatMap(({ name, table }) =>
      (table?.columns.map((column) => quoteName(column.name)) ?? ['*']).map((column) => `${name?.text}.${column}`),
    );
    return [[item, lists.join(', ')]];
  });
}
