import { parseQuery } from './parse.ts';
import { QueryError } from './query-error.ts';
import { resolveReferences } from './references.ts';
import { type Schema, tableId } from './schema.ts';
import { isName, keyword, type Token, tokenize, unquoted } from './tokens.ts';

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
  const names = new Set(tokens.map(nameOf));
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

/** As `SELECT *`, `to_json(t)` and `FROM t AS u (a, b)` do. BlendSQL and faulty SQL cannot be parsed, so they may. */
function mayTakeWholeRows(sql: string, schema: Schema): boolean {
  try {
    const query = parseQuery(sql, schema.dialect);
    if (query.outline.hasImpliedStar) return true;
    const relations = resolveReferences(query, schema).relations.filter(({ table }) => table);
    const inFrom = new Set(relations.flatMap(({ name, alias }) => [name, alias]));
    const rowNames = new Set(relations.map(({ name, alias }) => nameOf(alias ?? name)));
    return query.tokens.some((token, at, tokens) => {
      const next = keyword(tokens[at + 1]);
      if (inFrom.has(token)) return next === '(';
      if (keyword(token) === '*') return BEFORE_STAR.has(keyword(tokens[at - 1])) && !isOperand(tokens[at + 1]);
      // In DuckDB, `t.to_json()` is a call with the whole row.
      const isQualifier = next === '.' && keyword(tokens[at + 3]) !== '(';
      return WHOLE_ROW_WORDS.has(keyword(token)) || (isName(token) && rowNames.has(nameOf(token)) && !isQualifier);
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

function nameOf(token: Token): string {
  return unquoted(token).toLowerCase();
}
