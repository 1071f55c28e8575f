import { asList, asNode, children, type Node, type ParsedQuery, parseQuery, unwrap } from './parse.ts';
import { QueryError } from './query-error.ts';
import { type Column, type Schema, type Table, tableId } from './schema.ts';
import { foldedText, isName, keyword, type Token, tokenize, tokenKey, unquoted } from './tokens.ts';

/** A name in a FROM clause. It means a CTE, a table, or nothing that we know. */
export interface Relation {
  name: Token;
  schema?: Token;
  alias?: Token;
  /** The name in the CTE's definition. */
  cte?: Token;
  table?: Table;
}

export interface ColumnUse {
  table: Table;
  /** The column, or null for `*`. */
  column: Column | null;
}

export interface References {
  relations: Relation[];
  /** The name in every CTE definition. */
  ctes: Token[];
  columns: ColumnUse[];
  /** How many tables and CTEs the parser found in a form that we cannot place in the text. */
  unplaced: number;
}

interface Scope {
  ctes: Token[];
  /** Each enclosing SELECT's relations, innermost first. */
  levels: Relation[][];
}

/** The tables that a written name may mean: the default schema's if there is one, otherwise any schema's. */
export function findTables(schema: Schema, name: Token, qualifier?: Token): Table[] {
  const { dialect } = schema;
  const named = (stored: string, token: Token) => dialect.nameKey(stored, true) === tokenKey(token, dialect);
  const matches = schema.tables.filter((t) => named(t.name, name) && (!qualifier || named(t.schema, qualifier)));
  const near = matches.filter((table) => table.schema === schema.defaultSchema);
  return near.length > 0 ? near : matches;
}

/** Works out which table, CTE or column each name in a query means. */
export function resolveReferences(query: ParsedQuery, schema: Schema): References {
  const { dialect, tokenOf } = query;
  const found: References = { relations: [], ctes: [], columns: [], unplaced: 0 };
  const same = (a: Token, b: Token) => tokenKey(a, dialect) === tokenKey(b, dialect);

  function addRelation(node: Node, scope: Scope): void {
    const name = tokenOf(node.name);
    const qualifier = tokenOf(node.schema);
    if (!name || node.catalog || (node.schema && !qualifier)) {
      found.unplaced += 1;
      return;
    }
    const cte = qualifier ? undefined : scope.ctes.findLast((defined) => same(defined, name));
    const tables = cte ? [] : findTables(schema, name, qualifier);
    const table = tables.length === 1 ? tables[0] : undefined;
    const relation = { name, schema: qualifier, alias: tokenOf(node.alias), cte, table };
    found.relations.push(relation);
    scope.levels[0]?.push(relation);
  }

  function addColumn(name: Token, qualifier: Token | undefined, scope: Scope): void {
    const wanted = unquoted(name).toLowerCase();
    for (const level of scope.levels) {
      const relations = level.filter((relation) => !qualifier || same(relation.alias ?? relation.name, qualifier));
      const uses = relations.flatMap(({ table }) => {
        const column = table?.columns.find((candidate) => candidate.name.toLowerCase() === wanted);
        return table && column ? [{ table, column }] : [];
      });
      found.columns.push(...uses);
      if (uses.length > 0 || (qualifier && relations.length > 0)) return;
    }
  }

  function addStar(qualifier: Token | undefined, scope: Scope): void {
    for (const { table, alias, name } of scope.levels[0] ?? []) {
      if (table && (!qualifier || same(alias ?? name, qualifier))) found.columns.push({ table, column: null });
    }
  }

  function enterWith(clause: Node, outer: Scope): Scope {
    const definitions = asList(clause.ctes).map((cte) => ({ name: tokenOf(asNode(cte)?.alias), body: cte }));
    const names = definitions.flatMap(({ name }) => name ?? []);
    found.ctes.push(...names);
    found.unplaced += definitions.length - names.length;
    definitions.forEach(({ body }, index) => {
      const inScope = dialect.ctesInScope(names, index, clause.recursive === true);
      visit(body, { ...outer, ctes: [...outer.ctes, ...inScope] });
    });
    return { ...outer, ctes: [...outer.ctes, ...names] };
  }

  function visitFields({ with: clause, ...fields }: Node, outer: Scope, isSelect: boolean): void {
    const withClause = asNode(clause);
    let scope = withClause ? enterWith(withClause, outer) : outer;
    if (isSelect) scope = { ...scope, levels: [[], ...scope.levels] };
    // FROM comes first, since every other clause uses its names.
    const { from, joins, using, ...rest } = fields;
    const ordered = isSelect ? [from, joins, using, ...children(rest)] : children(fields);
    for (const child of ordered) visit(child, scope);
    for (const name of asList(using).flatMap((identifier) => tokenOf(identifier) ?? [])) {
      addColumn(name, undefined, scope);
    }
  }

  function visit(value: unknown, scope: Scope): void {
    if (typeof value !== 'object' || value === null) return;
    const [kind, fields] = unwrap(value);
    const name = tokenOf(fields.name);
    if (kind === 'table') addRelation(fields, scope);
    if (kind === 'column' && name) addColumn(name, tokenOf(fields.table), scope);
    if (kind === 'star') addStar(tokenOf(fields.table), scope);

    const node = asNode(value);
    if (kind === 'select' || kind === 'table' || kind === 'star') visitFields(fields, scope, kind === 'select');
    else if (node?.with || node?.using) visitFields(node, scope, false);
    else for (const child of children(value)) visit(child, scope);
  }

  visit(query.tree, { ctes: [], levels: [] });
  return found;
}

export interface SchemaUsage {
  tables: Table[];
  columns: ColumnUse[];
}

/** The tables and columns that queries read, each once. Throws a `QueryError` if one cannot be parsed. */
export function schemaUsage(sql: string | string[], schema: Schema): SchemaUsage {
  const all = [sql].flat().map((one) => resolveReferences(parseQuery(one, schema.dialect), schema));
  const inTextOrder = all.flatMap(({ relations }) => relations.toSorted((a, b) => a.name.start - b.name.start));
  const tables = [...new Set(inTextOrder.flatMap(({ table }) => table ?? []))];
  const columns = all.flatMap((references) => references.columns);
  const distinct = new Map(columns.map((use) => [use.column ?? use.table, use]));
  return {
    tables,
    columns: [...distinct.values()].sort((a, b) => tables.indexOf(a.table) - tables.indexOf(b.table)),
  };
}

/** Each table's `tableId`, with the names of some of its columns. */
export type ColumnsByTable = [table: string, columns: string[]][];

const WHOLE_ROW_WORDS = new Set(['natural', 'columns', 'pivot', 'unpivot', 'table']);
const BEFORE_STAR = new Set(['select', 'distinct', 'all', ',', '.', ')']);

/**
 * Every column whose values could show in a query's result or in its error. It errs towards too many: a name counts
 * for each table in the query that has it, and a query that may take whole rows counts for all their columns.
 */
export function columnsShown(sql: string, schema: Schema): ColumnsByTable {
  const tokens = tokenize(sql, schema.dialect);
  const names = new Set(tokens.map(foldedText));
  const takesAll = mayTakeWholeRows(sql, schema);
  return schema.tables
    .filter(({ name }) => names.has(name.toLowerCase()))
    .map((table) => [
      tableId(table, schema),
      table.columns.map(({ name }) => name).filter((name) => takesAll || names.has(name.toLowerCase())),
    ]);
}

export function hasColumns(schema: Schema, wanted: ColumnsByTable): boolean {
  return wanted.every(([id, names]) => {
    const table = schema.tables.find((one) => tableId(one, schema) === id);
    return table && names.every((name) => table.columns.some((column) => column.name === name));
  });
}

/**
 * Whether a query may take columns without naming them, as `SELECT *`, `to_json(t)` and `FROM t AS u (a, b)` do.
 * BlendSQL and faulty SQL cannot be parsed, so they count too.
 */
function mayTakeWholeRows(sql: string, schema: Schema): boolean {
  try {
    const query = parseQuery(sql, schema.dialect);
    if (query.outline.hasImpliedStar) return true;
    const relations = resolveReferences(query, schema).relations.filter(({ table }) => table);
    const inFrom = new Set(relations.flatMap(({ name, alias }) => [name, alias]));
    const rowNames = new Set(relations.map(({ name, alias }) => foldedText(alias ?? name)));
    return query.tokens.some((token, at, tokens) => {
      const next = keyword(tokens[at + 1]);
      if (inFrom.has(token)) return next === '(';
      if (keyword(token) === '*') return BEFORE_STAR.has(keyword(tokens[at - 1])) && !isOperand(tokens[at + 1]);
      // In DuckDB, `t.to_json()` is a call with the whole row.
      const isQualifier = next === '.' && keyword(tokens[at + 3]) !== '(';
      return WHOLE_ROW_WORDS.has(keyword(token)) || (isName(token) && rowNames.has(foldedText(token)) && !isQualifier);
    });
  } catch (error) {
    if (error instanceof QueryError) return true;
    throw error;
  }
}

/** Tells the `*` in `sum(price) * 100` from the one in `DISTINCT ON (id) *`. */
function isOperand(token: Token | undefined): boolean {
  return token?.kind === 'number' || keyword(token) === '(';
}
