import { wordSet } from '../../sql/dialect.ts';
import { type Block, type Field, Query, type Source } from '../../sql/query.ts';
import type { Column, Schema } from '../../sql/schema.ts';
import { contains, operandAt, type Span } from '../../sql/statement.ts';

const AGGREGATES = wordSet(`
  count sum avg total min max group_concat string_agg array_agg json_agg json_group_array median mode any_value
  stddev stddev_pop stddev_samp variance var_pop var_samp bool_and bool_or percentile_cont percentile_disc`);

/** A SELECT's own aggregates. Window functions are left out. */
export function aggregatesOf(query: Query, block: Block) {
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

export function sortKeysOf(query: Query, block: Block) {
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

export interface Comparison {
  whole: Span;
  left: Span;
  /** `=`, `<>`, `<`, `<=`, `>`, `>=`, or `in`, `between`, `like`, `ilike` or `is`, each perhaps after `not `. */
  operator: string;
  /** Two for BETWEEN, any number for IN with a list, and otherwise one. */
  right: Span[];
}

const SIGN = /^[=<>!]$/;
const SPELLINGS: Record<string, string> = { '==': '=', '!=': '<>' };
const MIRRORS: Record<string, string> = { '=': '=', '<>': '<>', '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

/** The comparison whose operator starts at a token. */
function comparisonAt(query: Query, at: number): Comparison | undefined {
  const [operator, next] = operatorAt(query, at) ?? [];
  if (!operator || !next) return undefined;
  const left = operandAt(query, at - 1, -1);
  const first = operandAt(query, next, 1);
  let right = [first];
  if (operator.endsWith('between')) right.push(operandAt(query, first.to + 1, 1));
  const whole = { from: left.from, to: right.at(-1)?.to ?? next };
  if ([left, ...right].some(({ from, to }) => from >= to)) return undefined;
  if (/\bin$/.test(operator) && !query.isSubquery(first)) {
    if (!query.isBracketed(first)) return undefined;
    right = query.items(query.inside(first.from));
  }
  const mirror = MIRRORS[operator];
  const isBackwards = mirror && query.fields(left).length === 0 && query.field(first);
  return isBackwards ? { whole, left: first, operator: mirror, right: [left] } : { whole, left, operator, right };
}

function operatorAt(query: Query, at: number): [operator: string, next: number] | undefined {
  const [before, word, after] = [query.word(at - 1), query.word(at), query.word(at + 1)];
  if (SIGN.test(word) && !SIGN.test(before) && !/^[-@#]$/.test(before)) {
    const sign = SIGN.test(after) ? word + after : word;
    const operator = SPELLINGS[sign] ?? sign;
    return operator in MIRRORS ? [operator, at + sign.length] : undefined;
  }
  if (word === 'is') return after === 'not' ? ['not is', at + 2] : ['is', at + 1];
  const isNamed = (name: string) => /^(in|between|like|ilike)$/.test(name);
  if (word === 'not' && isNamed(after)) return [`not ${after}`, at + 2];
  return isNamed(word) && before !== 'not' ? [word, at + 1] : undefined;
}

/** A SELECT's own comparisons, without those of its subqueries. */
export function comparisonsIn(query: Query, block: Block): Comparison[] {
  return query.own(block).flatMap((at) => comparisonAt(query, at) ?? []);
}

/** The comparison that is the whole of a condition. */
export function asComparison(query: Query, condition: Span): Comparison | undefined {
  const found = query.topLevel(condition).flatMap((at) => comparisonAt(query, at) ?? []);
  return found.find(({ whole }) => whole.from === condition.from && whole.to === condition.to);
}

/** The pairs of columns that a SELECT requires to be equal. */
export function linksOf(query: Query, block: Block): [Field, Field][] {
  return conditionsOf(query, block).flatMap((condition): [Field, Field][] => {
    const comparison = asComparison(query, condition);
    if (comparison?.operator !== '=') return [];
    const [a, b] = [comparison.left, ...comparison.right].map((side) => query.field(side));
    return a && b && a.source !== b.source ? [[a, b]] : [];
  });
}

/** What has one value once some columns or rows are fixed, going by primary keys and joins alone. */
export function determinedBy(query: Query, block: Block, fields: Field[], sources: Source[] = []) {
  const known = [...fields];
  const rows = new Set(sources);
  const hasColumn = (source: Source, name: string) =>
    rows.has(source) || known.some((field) => field.source === source && field.column.name === name);
  const has = (field: Field) => hasColumn(field.source, field.column.name);
  const links = linksOf(query, block);
  for (let before = -1; before < known.length + rows.size; ) {
    before = known.length + rows.size;
    for (const [a, b] of links) if (has(a) !== has(b)) known.push(has(a) ? b : a);
    for (const source of block.sources) {
      const key = source.stored?.primaryKey ?? [];
      if (key.length > 0 && key.every((name) => hasColumn(source, name))) rows.add(source);
    }
  }
  return { has, isOneRow: block.sources.every((source) => rows.has(source)) };
}

/**
 * False only where a query plainly takes a column as it is: it lists it, groups by it, counts it or tests it for
 * equality. What becomes of a column that passes through a subquery is not followed.
 */
export function computesOn(sql: string, schema: Schema, column: Column): boolean {
  const query = new Query(sql, schema);
  const { main, all } = query;
  if (!main || query.blocks.length > 1 || query.find(all, 'columns', 'pivot', 'unpivot').length > 0) return true;
  const outputs = query.outputs(main);
  const isColumn = (span: Span) => query.field(span)?.column === column;
  const isSorted = sortKeysOf(query, main).some(({ value }) => {
    const isPosition = query.only(value)?.kind === 'number' || query.key(value) === 'all';
    return isPosition || isColumn(value);
  });
  // DuckDB lets the rest of a query use an output's alias.
  const isUsedAgain = outputs.some(({ value, alias }) => {
    const mentions = query.tokens.filter(({ text }) => text.toLowerCase() === alias?.text.toLowerCase());
    return isColumn(value) && mentions.length > 1;
  });
  const plain = [
    ...outputs.map(({ value }) => value),
    ...query.items(main.group),
    ...aggregatesOf(query, main).flatMap(({ name, argument }) => (name === 'count' ? argument : [])),
    ...comparisonsIn(query, main).flatMap(({ operator, left }) => (/^(=|<>|(not )?i[ns])$/.test(operator) ? left : [])),
  ].filter(isColumn);
  const mentions = query
    .names(all)
    .filter((span) => query.key({ from: span.to - 1, to: span.to }) === column.name.toLowerCase());
  return isSorted || isUsedAgain || mentions.some(({ to }) => !plain.some((span) => query.bare(span).to === to));
}
