import { wordSet } from '../../sql/dialect.ts';
import type { Block, Query } from '../../sql/query.ts';
import { contains, type Span } from '../../sql/statement.ts';

const AGGREGATES = wordSet(`
  count sum avg total min max group_concat string_agg array_agg json_agg json_group_array median mode any_value
  stddev stddev_pop stddev_samp variance var_pop var_samp bool_and bool_or percentile_cont percentile_disc`);

export interface Aggregate {
  name: string;
  whole: Span;
  argument: Span;
  isDistinct: boolean;
}

/** A SELECT's own aggregates. Window functions are left out. */
export function aggregatesOf(query: Query, block: Block): Aggregate[] {
  return query.own(block).flatMap((at) => {
    const name = query.word(at);
    if (!AGGREGATES.has(name) || query.word(at + 1) !== '(') return [];
    const inside = query.inside(at + 1);
    const to = 1 + (query.word(inside.to + 1) === 'filter' ? query.partner(inside.to + 2) : inside.to);
    const isScalar = /^(min|max)$/.test(name) && query.items(inside).length > 1;
    if (isScalar || query.word(to) === 'over') return [];
    const isDistinct = query.word(inside.from) === 'distinct';
    const argument = { from: inside.from + Number(isDistinct), to: inside.to };
    return [{ name, whole: { from: at, to }, argument, isDistinct }];
  });
}

export function groupsOf(query: Query, block: Block): Span[] {
  if (query.word(block.group?.from ?? -1) !== 'all') {
    return query.items(block.group).map(({ from, to }) => {
      // MySQL allows `GROUP BY city DESC WITH ROLLUP`.
      const end = query.word(to - 2) === 'with' && query.word(to - 1) === 'rollup' ? to - 2 : to;
      return query.meaning(block, { from, to: end - Number(/^(asc|desc)$/.test(query.word(end - 1))) });
    });
  }
  const aggregates = aggregatesOf(query, block);
  const values = query.outputs(block).map(({ value }) => value);
  return values.filter((value) => !aggregates.some(({ whole }) => contains(value, whole.from)));
}

export interface SortKey {
  written: Span;
  value: Span;
  isDescending: boolean;
}

export function sortKeysOf(query: Query, block: Block): SortKey[] {
  return query.items(block.order).map((item) => {
    const end = item.to - (query.word(item.to - 2) === 'nulls' ? 2 : 0);
    const direction = query.word(end - 1);
    const written = { from: item.from, to: end - Number(direction === 'asc' || direction === 'desc') };
    return { written, value: query.meaning(block, written), isDescending: direction === 'desc' };
  });
}

/** Undefined unless the limit is in plain numbers. */
export function limitOf(query: Query, { limit }: Block): { count: number; offset: number } | undefined {
  const text = limit ? query.key(limit) : '';
  const forms = [
    /^limit (?<count>\d+)(?: offset (?<offset>\d+))?$/,
    /^limit (?<offset>\d+) , (?<count>\d+)$/,
    /^(?:offset (?<offset>\d+) rows? )?fetch (?:first|next) (?<count>\d+) rows? only$/,
  ];
  const parts = forms.map((form) => form.exec(text)?.groups).find(Boolean);
  return parts && { count: Number(parts.count), offset: Number(parts.offset ?? 0) };
}

/** The conditions of WHERE and of every ON. */
export function conditionsOf(query: Query, block: Block): Span[] {
  return [...block.sources.map(({ on }) => on), block.where].flatMap((span) => query.conjuncts(span));
}

/** The clauses that give a SELECT its rows, before any grouping. */
export function rowClauses(query: Query, block: Block, replacements: [Span, string][] = []): string {
  const from = block.from ? `FROM ${query.text(block.from, replacements)}` : '';
  return block.where ? `${from} WHERE ${query.text(block.where, replacements)}` : from;
}

export function groupClause(query: Query, block: Block): string {
  const groups = groupsOf(query, block).map((group) => query.text(group));
  return groups.length > 0 ? `GROUP BY ${groups.join(', ')}` : '';
}
