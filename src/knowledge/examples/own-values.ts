import { LRUCache } from 'lru-cache';
import { isBlendSql } from '../../blend/parse/read-ingredients.ts';
import { readWallTime } from '../../core/calendar.ts';
import { remembered } from '../../core/remembered.ts';
import { MONTHS, WEEKDAYS } from '../../core/time.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { withMacroValues } from '../../metrics/language/macro.ts';
import { bindQuery } from '../../sql/bind/bind-query.ts';
import { queriesIn } from '../../sql/parts.ts';
import { ancestorsOf } from '../../sql/query/expression.ts';
import { inputsOf, originsOf } from '../../sql/query/lineage.ts';
import { looksLikeTime } from '../../sql/query/times.ts';
import type { Expression, Literal } from '../../sql/query/tree.ts';
import { QueryError } from '../../sql/query-error.ts';
import { qualifiedName, type Schema } from '../../sql/schema.ts';
import { commentsIn, foldedText, tokenize } from '../../sql/tokens.ts';
import type { Pair } from '../../store/examples/pairs.ts';
import { isDateArgument } from './own-question.ts';

const LOOKUP_MS = 1000;
/** A word with a capital, other than the first of a sentence. */
const NAME = /(?<=[^\s.?!]\s+["'“‘(]?)\p{Lu}[\p{L}\p{N}_]+/gu;
const COMMON_NAME = new RegExp(`^(${[...MONTHS, ...WEEKDAYS].join('|')}|[QH]\\d|FY\\d*|[MQY]TD|ID|USD|EUR|GBP)$`);

/** A visible schema belongs to one set of rows. */
const verdictsIn = remembered(
  (_: Schema) => new LRUCache<string, boolean>({ max: 1000, ttl: 10 * 60_000 }),
  new WeakMap(),
);

/**
 * Whether a saved question and its SQL tell a limited reader nothing of other people's rows. Each value that the query
 * looks for in a limited table must be in the reader's own rows, and the words around it must name nothing else.
 */
export async function holdsOnlyOwnValues(view: DatabaseView, pair: Pair): Promise<boolean> {
  const { access, grant, schema } = view;
  if (!access.key || (pair.askerId && grant.reader !== 'operator' && pair.askerId === grant.reader.userId)) return true;
  const key = `${pair.question}\n${pair.sql}`;
  const verdict = verdictsIn(schema).get(key) ?? (await judge(view, pair));
  verdictsIn(schema).set(key, verdict);
  return verdict;
}

async function judge(view: DatabaseView, { question, sql }: Pair): Promise<boolean> {
  const { schema, metrics } = view;
  const { dialect } = schema;
  // The questions that BlendSQL puts to a model are free text.
  if (isBlendSql(sql, dialect)) return false;
  const tokens = tokenize(withMacroValues(sql, dialect), dialect);
  // The values in a metric's own definition are an admin's.
  const written = new Set(tokens.map((token) => foldedText(token)));
  const literals = queriesIn(sql, dialect)
    .flatMap((query) => bindQuery(metrics.expandIfValid(query), schema).expressions)
    .filter((part) => part.kind === 'literal')
    .filter(({ value }) => value !== null && written.has(value.toLowerCase()));
  const [compared, others] = [literals.filter(useOf), literals.filter((one) => !useOf(one))];

  const named = [...schema.tables.flatMap((table) => [table, ...table.columns]), ...metrics.offered];
  const known = [...named.map(({ name }) => name), ...compared.map(({ value }) => value)].join(' ').toLowerCase();
  const placed = new Set(literals.map(({ value }) => value?.toLowerCase()));
  const unplaced = tokens.filter((token) => token.kind === 'string' && !placed.has(foldedText(token)));
  const freeTexts = [...others.map(({ value }) => value), ...unplaced.map(({ text }) => text.slice(1))];
  const words = [question, commentsIn(sql, dialect), ...freeTexts.map((text) => `as ${text}`)].join('\n.');
  const isKnown = (name: string) => COMMON_NAME.test(name) || known.includes(name.toLowerCase());
  if (!(words.match(NAME) ?? []).every(isKnown)) return false;

  for (const lookUps of compared.map((literal) => lookUpsFor(view, literal))) {
    if (lookUps.length > 0 && !(await findsAny(view, lookUps))) return false;
  }
  return true;
}

/** The comparison or the call in which a value meets a column. A result of CASE is only a label, and has none. */
function useOf(literal: Literal): Expression | undefined {
  if (literal.parent?.kind === 'case') return undefined;
  return ancestorsOf(literal).find((one) => originsOf(one).length > 0);
}

/** A query for each limited column that a value is compared with. There are none for a value that names nothing. */
function lookUpsFor({ access, schema: { dialect } }: DatabaseView, literal: Literal): string[] {
  const use = useOf(literal);
  const value = literal.value ?? '';
  const isText = literal.type === 'text';
  const isCode = use?.kind === 'comparison' && /^(=|in)$/.test(use.operator) && !/^([01]|true|false)$/.test(value);
  const namesSomething = isText ? /[\p{L}\p{N}]/u.test(value) && !isDateArgument(value) : isCode;
  if (!use || !namesSomething) return [];
  const isTime = inputsOf(use).some(looksLikeTime) && (!isText || readWallTime(value) !== undefined);
  return originsOf(use).flatMap(({ table, column, field }) => {
    if (!access.limits(table) || isTime || field.type === 'date' || field.type === 'timestamp') return [];
    const name = dialect.quoteName(column.name);
    const test = isText
      ? `lower(${dialect.exactText(name)}) LIKE lower(${dialect.quoteText(`%${value}%`)})`
      : `${name} = ${value}`;
    return `SELECT 1 FROM ${qualifiedName(table, dialect)} WHERE ${test} LIMIT 1`;
  });
}

async function findsAny(view: DatabaseView, lookUps: string[]): Promise<boolean> {
  try {
    for (const sql of lookUps) {
      if ((await view.run(sql, { lifted: 'all', limits: { timeoutMs: LOOKUP_MS } })).rows.length > 0) return true;
    }
  } catch (error) {
    if (!(error instanceof QueryError) || error.code === 'unavailable') throw error;
  }
  return false;
}
