import type { Field, Query, Source } from '../../sql/query.ts';
import { sameTable } from '../../sql/schema.ts';
import type { Span } from '../../sql/statement.ts';
import { asComparison } from '../checks/comparisons.ts';
import { allWords } from './condition-words.ts';
import { giveUp } from './too-complex.ts';
import type { Place } from './value-words.ts';

/** The tables that a SELECT reads, how they are joined, and its WHERE. */
export function rowWords(place: Place): string {
  const { query, block } = place;
  const tables = new Set(block.sources.map(({ stored }) => stored?.name));
  if (tables.size === 0 || tables.size < block.sources.length) giveUp();
  const sources = block.sources.map((source, index) => sourceWords(place, source, index === 0));
  const where = block.where ? ` where ${allWords(place, query.conjuncts(block.where))}` : '';
  return sources.join(sources.length > 2 ? ', ' : ' ') + where;
}

function sourceWords(place: Place, source: Source, isFirst: boolean): string {
  const { query } = place;
  const name = source.stored?.name ?? giveUp();
  const after = query.tokens
    .slice(source.source.from, source.source.to)
    .filter(({ start }) => start > (source.table?.start ?? 0));
  const extra = after.filter((token) => token !== source.name && token.text.toLowerCase() !== 'as');
  if (extra.length > 0) giveUp();
  if (isFirst) return name;

  const words = query.key(source.words);
  if (!source.on) {
    const isProduct = /^(,|(cross |inner )?join)$/.test(words) && source.whole.to === source.source.to;
    return isProduct ? `paired with every row of ${name}` : giveUp();
  }
  const conditions = query.conjuncts(source.on);
  const [only] = conditions;
  const isPlain = only && conditions.length === 1 && followsTheKey(query, source, only);
  const how = isPlain ? '' : ` (where ${allWords(place, conditions)})`;
  if (/^(inner )?join$/.test(words)) return `matched with ${name}${how}`;
  return /^left (outer )?join$/.test(words) ? `with or without matching ${name}${how}` : giveUp();
}

/** A join on the one foreign key between two tables goes without saying. */
function followsTheKey(query: Query, source: Source, condition: Span): boolean {
  const comparison = asComparison(query, condition);
  const [a, b] =
    comparison?.operator === '=' ? [comparison.left, ...comparison.right].map((side) => query.field(side)) : [];
  if (!a || !b || (a.source !== source && b.source !== source)) return false;
  const keys = (from: Field, to: Field) =>
    from.table.foreignKeys
      .filter(({ target }) => sameTable(target, to.table))
      .map(
        ({ columns, targetColumns }) => columns.join() === from.column.name && targetColumns.join() === to.column.name,
      );
  const matches = [...keys(a, b), ...keys(b, a)];
  return matches.length === 1 && matches[0] === true;
}
