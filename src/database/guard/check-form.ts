import { type Dialect, wordSet } from '../../sql/dialect.ts';
import type { ParsedQuery } from '../../sql/parse.ts';
import { notReadOnly, QueryError } from '../../sql/query-error.ts';
import { isName, keyword, keywords, type Token, unquoted } from '../../sql/tokens.ts';

/** Words that a bracket may follow without making a call: syntax, and types that take a size. */
const SYNTAX = wordSet(`
  all and any array as between both by case cast cube distinct div else escape except exists filter for from glob group
  groups having ilike in intersect interval is join lateral leading like limit match materialized mod not offset on or
  over placing qualify range regexp rlike rollup row rows select sets some then to trailing union using values when
  where with xor zone asymmetric partition symmetric variadic
  binary bit char character datetime dec decimal double float int integer nchar numeric nvarchar real time timestamp
  timestamptz varbinary varchar varying
`);
/** The same, but only after the word that comes first here. */
const SYNTAX_PHRASES = /^(fetch (first|next)|using key|(use|force|ignore) (index|key))$/;
const LOCKS = /^for (update|share|key share|no key update)\b/;

/** Refuses the clauses that make a SELECT do more than read. */
export function checkClauses(tokens: Token[], dialect: Dialect): void {
  const words = keywords(tokens);
  const hasUnpivot = dialect.allowsTableFirst && (words.includes('unpivot') || words.includes('pivot_longer'));
  words.forEach((word, at) => {
    const namesUnpivoted = () => hasUnpivot && words[at + 1] === 'name' && /^values?$/.test(words[at + 3] ?? '');
    if (word === 'into' && !namesUnpivoted()) throw notReadOnly();
    const [lock] = (word === 'for' && LOCKS.exec(words.slice(at, at + 4).join(' '))) || [];
    if (lock) throw new QueryError('not-allowed', `${lock.toUpperCase()} is not allowed. Use a plain SELECT.`);
  });
}

/**
 * Every name before a bracket must be a known function. This reads tokens, because the parser renames some functions
 * and gives others a node type of their own.
 */
export function checkFunctions({ tokens, dialect, outline }: ParsedQuery): void {
  const words = keywords(tokens);
  tokens.forEach((token, index) => {
    if (!isName(token) || words[index + 1] !== '(' || outline.namesWithColumns.has(index)) return;
    const [before, name] = [words[index - 1], unquoted(token).toLowerCase()];
    // A name after AS is an alias or a type.
    if (before === 'as' || SYNTAX_PHRASES.test(`${before} ${keyword(token)}`)) return;
    // One after a dot may be some schema's own function.
    const isAllowed =
      before === '.'
        ? dialect.functions.has(name) && dialect.isBuiltInCall?.(tokens[index - 2], name)
        : dialect.functions.has(name) || SYNTAX.has(keyword(token));
    if (isAllowed) return;
    throw new QueryError('not-allowed', `The function ${unquoted(token)} is not available in ${dialect.label} here.`);
  });
}
