import type { ParsedQuery } from '../../sql/parse.ts';
import { QueryError } from '../../sql/query-error.ts';
import { findTables, type References } from '../../sql/references.ts';
import { describeBrokenView, type Schema, spellTable } from '../../sql/schema.ts';
import { walk } from '../../sql/syntax-tree.ts';
import { isName, keyword, type Token, tokenKey, unquoted } from '../../sql/tokens.ts';
import type { VisibleSchema } from '../hiding/visible-schema.ts';

const BEFORE_A_TABLE = new Set(['from', 'join', 'straight_join', 'only', 'in', ',', '(', '.', ':', 'as']);

/** Every relation must be a CTE in scope or a visible table. A hidden table is refused as if it did not exist. */
export function checkRelations(query: ParsedQuery, references: References, visible: VisibleSchema): void {
  if (references.unplaced > 0) throw uncheckable();
  const unknown = references.relations.find(
    ({ cte, table, name, schema }) =>
      !cte && (!table || (!schema && visible.hiddenBareNames.has(tokenKey(name, query.dialect)))),
  );
  if (unknown) throw noSuchTable(visible.schema, unknown.name, unknown.schema);
  checkUnplacedNames(query, visible);
}

function uncheckable(): QueryError {
  return new QueryError('not-allowed', 'Part of the query is in a form that cannot be checked. Use a plain SELECT.');
}

function noSuchTable(schema: Schema, name: Token, qualifier?: Token): QueryError {
  const choices = findTables(schema, name, qualifier).map((table) => spellTable(table, schema));
  if (choices.length > 1) return new QueryError('not-allowed', `${name.text} may mean ${choices.join(' or ')}.`);
  const broken = schema.brokenViews?.find((view) => view.name.toLowerCase() === unquoted(name).toLowerCase());
  if (broken) return new QueryError('not-allowed', describeBrokenView(broken));
  return new QueryError('not-allowed', `no such table: ${qualifier ? `${qualifier.text}.` : ''}${name.text}`);
}

/** A second line of defence, for a place where the engine reads a table's name and the parser does not. */
function checkUnplacedNames({ tokens, tree, tokenOf, dialect }: ParsedQuery, visible: VisibleSchema): void {
  if (visible.restrictedNames.size === 0) return;
  const placed = new Set<Token | undefined>();
  walk(tree, (node) => placed.add(tokenOf(node)));
  tokens.forEach((token, index) => {
    if (!isName(token) || placed.has(token) || !visible.restrictedNames.has(tokenKey(token, dialect))) return;
    if (keyword(tokens[index - 2]) === 'extract' && keyword(tokens[index + 1]) === 'from') return;
    const word = keyword(token);
    if (dialect.reservedWords.has(word) || dialect.functions.has(word)) return;
    if (BEFORE_A_TABLE.has(keyword(tokens[index - 1]))) throw uncheckable();
  });
}
