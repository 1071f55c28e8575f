import type { ParsedQuery } from '../../sql/parse.ts';
import { QueryError } from '../../sql/query-error.ts';
import { asList, unwrap, walk } from '../../sql/syntax-tree.ts';
import { keyword, type Token } from '../../sql/tokens.ts';

const QUERY_STARTS = new Set(['select', 'with', 'values']);
const WRITE_NODES = new Set(['insert', 'update', 'delete', 'merge']);
/** Text that the parser kept without reading it, and statements that some engines take as subqueries. */
const UNCHECKABLE_NODES = new Set(['raw', 'command', 'summarize', 'describe', 'show']);

/** Needs no parse, so that a write is called a write even in a syntax that the parser does not know. */
export function checkStart(tokens: Token[]): void {
  const first = tokens.find((token) => keyword(token) !== '(');
  if (!QUERY_STARTS.has(keyword(first)) || count(tokens, 'into') > 0) throw notReadOnly();
}

/** Refuses all but a query that only reads, and that the parser has read to its last corner. */
export function checkForm({ tokens, tree }: ParsedQuery): void {
  let selects = 0;
  walk(tree, (node) => {
    const [kind, fields] = unwrap(node);
    if (WRITE_NODES.has(kind) || node.into || asList(node.locks).length > 0) throw notReadOnly();
    if (UNCHECKABLE_NODES.has(kind)) throw uncheckable();
    if (kind === 'in' && fields.is_field) {
      throw new QueryError('not-allowed', 'IN must be followed by a list or a query, in brackets.');
    }
    if (kind === 'select') selects += 1;
  });
  // The parser drops some clauses without a word, and takes the query `TABLE t` for a name.
  if (count(tokens, 'select') > selects || count(tokens, 'table') > 0) throw uncheckable();
}

export function uncheckable(): QueryError {
  return new QueryError('not-allowed', 'Part of the query is in a form that cannot be checked. Use a plain SELECT.');
}

function notReadOnly(): QueryError {
  return new QueryError('not-read-only', 'Only a query that reads data can be run. askrows never changes a database.');
}

/** After a dot, a keyword is a column's name. */
function count(tokens: Token[], word: string): number {
  return tokens.filter((token, index) => keyword(token) === word && keyword(tokens[index - 1]) !== '.').length;
}
