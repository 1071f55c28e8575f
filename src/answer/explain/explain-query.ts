import { type Block, Query } from '../../sql/query.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Schema } from '../../sql/schema.ts';
import type { Span } from '../../sql/statement.ts';
import { aggregatesOf, groupsOf, limitOf, sortKeysOf } from '../checks/clauses.ts';
import { allWords } from './condition-words.ts';
import { rowWords } from './row-words.ts';
import { giveUp, TooComplex } from './too-complex.ts';
import { listed, type Place, valueWords } from './value-words.ts';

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
