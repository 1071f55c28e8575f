import { wordSet } from '../../sql/dialect.ts';
import type { ParsedQuery } from '../../sql/parse.ts';
import { QueryError } from '../../sql/query-error.ts';
import { asList, walk } from '../../sql/syntax-tree.ts';
import { isName, keyword, type Token, unquoted } from '../../sql/tokens.ts';

/** Words that a bracket may follow without making a call: syntax, and types that take a size. */
const SYNTAX = wordSet(`
  all and any array as between both by case cast cube distinct div else escape except exists filter for from glob group
  groups having ilike in intersect interval is join lateral leading like limit match materialized mod not offset on or
  over placing qualify range regexp rlike rollup row rows select sets some then to trailing union using values when
  where with xor zone
  binary bit char character datetime dec decimal double float int integer nchar numeric nvarchar real time timestamp
  timestamptz varbinary varchar varying
`);

/**
 * Every name before a bracket must be a known function. This reads tokens, because the parser renames some functions
 * and gives others a node type of their own.
 */
export function checkFunctions(query: ParsedQuery): void {
  const { tokens, dialect } = query;
  const aliases = aliasesWithColumns(query);
  tokens.forEach((token, index) => {
    if (!isName(token) || keyword(tokens[index + 1]) !== '(' || aliases.has(token)) return;
    const before = keyword(tokens[index - 1]);
    const known = SYNTAX.has(keyword(token)) || dialect.functions.has(unquoted(token).toLowerCase());
    // A name after AS is an alias or a type. One after a dot is some schema's own function.
    if (before === 'as' || (before === 'fetch' && /^(first|next)$/.test(keyword(token))) || (known && before !== '.'))
      return;
    throw new QueryError('not-allowed', `The function ${unquoted(token)} is not available in ${dialect.label} here.`);
  });
}

/** The `t` of `… t(a, b)` and of `WITH t(a, b) AS`. */
function aliasesWithColumns({ tree, tokenOf }: ParsedQuery): Set<Token | undefined> {
  const aliases = new Set<Token | undefined>();
  walk(tree, (node) => {
    if (asList(node.column_aliases).length + asList(node.columns).length > 0) aliases.add(tokenOf(node.alias));
  });
  return aliases;
}
