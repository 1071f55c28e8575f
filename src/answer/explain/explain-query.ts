import { type Block, type Field, Query, type Source } from '../../sql/query.ts';
import { QueryError } from '../../sql/query-error.ts';
import { type Schema, sameTable } from '../../sql/schema.ts';
import type { Span } from '../../sql/statement.ts';
import { aggregatesOf, asComparison, groupsOf, limitOf, sortKeysOf } from '../checks/clauses.ts';
import { allWords, giveUp, listed, type Place, TooComplex, valueWords } from './expression-words.ts';

/** Anything longer is no easier to follow than the SQL. */
const MAX_LENGTH = 500;
const COMBINATIONS = new Map([
  ['union', 'together with, and without repeats,'],
  ['union all', 'together with'],
  ['intersect', 'keeping, without repeats, those also among'],
  ['except', 'leaving out repeats and those among'],
]);

/** What a query does, in a sentence or two. Undefined unless every part of it can be put into words. */
export function explainQuery(sql: string, schema: Schema): string | undefined {
  try {
    const text = sentences(new Query(sql, schema));
    return text.length <= MAX_LENGTH ? text : undefined;
  } catch (error) {
    if (error instanceof TooComplex || error instanceof QueryError) return undefined;
    throw error;
  }
}

function sentences(query: Query): string {
  const { main } = query;
  if (query.blocks.some(({ isTableFirst }) => isTableFirst)) giveUp();
  if (main?.whole.from !== 0) return `Lists ${phrase(query, query.all)}.`;
  const place = placeOf(query, main);
  const isSummary = aggregatesOf(query, main).some(({ whole }) => whole.from < main.list.to);
  const first = selection(place);
  const count = 'the number of rows in ';
  const opening = first.startsWith(count)
    ? `Counts the rows of ${first.slice(count.length)}`
    : `${isSummary ? 'Gives' : 'Lists'} ${first}`;
  const rest = arrangement(place);
  return rest ? `${opening}. ${rest.charAt(0).toUpperCase()}${rest.slice(1)}.` : `${opening}.`;
}

/** A noun phrase for the SELECT, or the two combined, that fill a span. */
function phrase(query: Query, span: Span): string {
  const [first, second, third] = query.blocks.filter(({ whole }) => query.levelOf(whole.from).from === span.from);
  if (first?.whole.from !== span.from || third || (second ?? first).whole.to !== span.to) giveUp();
  const place = placeOf(query, first);
  if (!second) return [selection(place), arrangement(place)].filter(Boolean).join('; ');
  if ([first, second].some(({ order, limit }) => order || limit)) giveUp();
  const combination = COMBINATIONS.get(query.key({ from: first.whole.to, to: second.whole.from })) ?? giveUp();
  return `${selection(place)}; ${combination} ${selection(placeOf(query, second))}`;
}

function placeOf(query: Query, block: Block): Place {
  if (block.window || block.qualify) giveUp();
  return { query, block, subquery: (span) => phrase(query, span) };
}

function selection(place: Place): string {
  const { query, block } = place;
  const rows = rowWords(place);
  const outputs = query
    .outputs(block)
    .map(({ value }) => (query.key(value) === '*' ? 'everything' : valueWords(place, value)));
  const groups = groupsOf(query, block).map((group) =>
    query.only(group)?.kind === 'number' ? giveUp() : valueWords(place, group),
  );
  // With every group shown, "for each" names them.
  const others = outputs.filter((output) => !groups.includes(output));
  const shown = others.length > 0 && groups.every((group) => outputs.includes(group)) ? others : outputs;
  return [
    `${listed(shown)} in ${rows}`,
    groups.length > 0 && `for each ${listed(groups.map((group) => group.replace(/^the /, '')))}`,
    block.having && `only where ${allWords(place, query.conjuncts(block.having))}`,
    block.isDistinct && 'without repeats',
  ]
    .filter(Boolean)
    .join(', ');
}

function arrangement(place: Place): string {
  const { query, block } = place;
  const keys = sortKeysOf(query, block).map(({ written, value, isDescending }) => {
    if (query.only(value)?.kind === 'number') giveUp();
    const type = query.field(value)?.column.type;
    const isAmount =
      type === undefined ? /^(count|sum|avg) /.test(query.key(value)) : /int|num|dec|real|float|double/i.test(type);
    const [up, down] = isAmount ? ['lowest first', 'highest first'] : ['ascending', 'descending'];
    const nulls = [written.to, written.to + 1].find((at) => query.word(at) === 'nulls');
    const blanks = nulls === undefined ? '' : `, blanks ${query.word(nulls + 1)}`;
    return `${valueWords(place, value)} (${isDescending ? down : up}${blanks})`;
  });
  const parts = keys.length > 0 ? [`sorts by ${keys.join(', then ')}`] : [];
  if (block.limit) {
    const { count, offset } = limitOf(query, block) ?? giveUp();
    if (offset > 0) parts.push(`skips ${offset}`);
    const which = offset > 0 ? 'the next' : 'the first';
    parts.push(keys.length > 0 ? `keeps ${which}${count === 1 ? '' : ` ${count}`}` : `keeps any ${count}`);
  }
  return listed(parts);
}

/** The tables that a SELECT reads, how they are joined, and its WHERE. */
function rowWords(place: Place): string {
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
