import { isoDate, later } from '../../core/calendar.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { QueryError } from '../../sql/query-error.ts';
import { applyEdits } from '../../sql/statement.ts';
import { isName, keyword, type Token, tokenize } from '../../sql/tokens.ts';
import type { MetricQuery } from '../definitions.ts';
import { argumentsOf, type Call, isChain, metricError, readBraces, type Value } from './calls.ts';
import { type Comparison, readComparison } from './comparison.ts';
import { nameIn } from './references.ts';

/** A call of `semantic_layer.query` or `semantic_layer.why` in a query's text. */
export interface Macro {
  token: Token;
  query: MetricQuery;
  /** The name of a saved query, which gives the metrics and groups. */
  savedQuery?: string;
  /** Set for `why`, whose `query` is its metric over both of these periods. */
  comparison?: Comparison;
  /** Whether an alias follows it. */
  hasAlias: boolean;
}

const CALL = 'semantic_layer.query';
const WHY = 'semantic_layer.why';
const PARAMETERS = [
  'metrics',
  'group_by',
  'where',
  'start_time',
  'end_time',
  'order_by',
  'limit',
  'saved_query',
] as const;

export function hasMacro(sql: string, dialect: Dialect): boolean {
  return sql.includes('{{') && tokenize(sql, dialect).some(({ kind }) => kind === 'macro');
}

/** Throws a `QueryError` for a macro that cannot be read. */
export function findMacros(sql: string, dialect: Dialect): Macro[] {
  if (!sql.includes('{{')) return [];
  return tokenize(sql, dialect).flatMap((token, at, tokens) => {
    if (token.kind !== 'macro') return [];
    const next = tokens[at + 1];
    const hasAlias = keyword(next) === 'as' || (isName(next) && !dialect.reservedWords.has(keyword(next)));
    return { token, hasAlias, ...readMacro(token.text) };
  });
}

/** The query with other text in the place of each macro. */
export function replaceMacros<Found extends Macro>(
  sql: string,
  macros: Found[],
  textOf: (macro: Found, index: number) => string,
): string {
  const edits = macros.map((macro, at) => ({
    start: macro.token.start,
    end: macro.token.end,
    text: textOf(macro, at),
  }));
  return applyEdits(sql, edits);
}

export function macroText({ metrics, groupBy, where, start, end, orderBy, limit }: MetricQuery): string {
  const given = { metrics, group_by: groupBy, where, start_time: start, end_time: end, order_by: orderBy, limit };
  const parts = Object.entries(given).flatMap(([name, value]) =>
    value === undefined || String(value) === '' ? [] : `${name}=${JSON.stringify(value)}`,
  );
  return `{{ ${CALL}(${parts.join(', ')}) }}`;
}

/** The query that asks what drove a metric's change between two periods. */
export function whyQuery(metric: string, before: string, after: string): string {
  const parts = Object.entries({ metric, before, after }).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return `SELECT * FROM {{ ${WHY}(${parts.join(', ')}) }}`;
}

/**
 * The query with the dates and conditions of each macro as plain SQL, for code that looks at the values in a query. It
 * needs no definitions, and cannot be run.
 */
export function withMacroValues(sql: string, dialect: Dialect): string {
  if (!sql.includes('{{')) return sql;
  const edits = tokenize(sql, dialect).flatMap(({ kind, text, start, end }) => {
    const query = kind === 'macro' ? unlessUnreadable(text) : undefined;
    if (!query) return [];
    const times = [query.start, query.end].flatMap((time) => (time ? `metric_time >= ${dialect.quoteText(time)}` : []));
    const conditions = query.where.map((template) =>
      template.replace(/\{\{.*?\}\}/gs, (call) => call.replace(/\W+/g, '_')),
    );
    return { start, end, text: `(SELECT 1 WHERE ${[...times, ...conditions].join(' AND ')})` };
  });
  return applyEdits(sql, edits);
}

function unlessUnreadable(text: string): MetricQuery | undefined {
  try {
    return readMacro(text).query;
  } catch (error) {
    if (error instanceof QueryError) return undefined;
    throw error;
  }
}

function readMacro(text: string): Pick<Macro, 'query' | 'savedQuery' | 'comparison'> {
  const { first, rest } = readBraces(text, 0).chain;
  if (first.name === WHY && rest.length === 0) return readWhy(first);
  if (first.name !== CALL || rest.length > 0)
    throw metricError(`The only macros are {{ ${CALL}(…) }} and {{ ${WHY}(…) }}.`);
  const given = argumentsOf(first, PARAMETERS);
  const names = (parameter: (typeof PARAMETERS)[number]) =>
    given.list(parameter).map((value) => asName(value, parameter));
  const limit = given.value('limit');
  if (limit !== undefined && (typeof limit !== 'number' || !Number.isSafeInteger(limit) || limit < 0)) {
    throw metricError('limit must be a whole number.');
  }
  return {
    savedQuery: given.text('saved_query')?.toLowerCase(),
    query: {
      metrics: names('metrics'),
      groupBy: names('group_by'),
      where: given.texts('where'),
      start: given.text('start_time'),
      end: given.text('end_time'),
      orderBy: names('order_by'),
      limit,
    },
  };
}

function readWhy(call: Call): Pick<Macro, 'query' | 'comparison'> {
  const given = argumentsOf(call, ['metric', 'before', 'after', 'where']);
  const [metric, before, after] = [given.text('metric'), given.text('before'), given.text('after')];
  if (!metric || !before || !after)
    throw metricError("why needs a metric and two periods, as in metric='revenue', before='2026-02', after='2026-03'.");
  const comparison = readComparison(before, after);
  const [start, end] = [comparison[0].from, later(comparison[1].until, -1, 'day')].map(isoDate);
  const metrics = [asName(metric, 'metric')];
  return { comparison, query: { metrics, groupBy: [], where: given.texts('where'), start, end, orderBy: [] } };
}

function asName(value: Value, parameter: string): string {
  const name = isChain(value) ? nameIn(value) : value;
  if (typeof name !== 'string') throw metricError(`${parameter} must be a list of names in quotes.`);
  return name.trim().toLowerCase();
}
