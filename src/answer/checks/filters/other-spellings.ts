import { mayMatchValues } from '../../../catalog/profile-table.ts';
import { isSensitiveValue } from '../../../database/sensitive/values.ts';
import { literalOf } from '../../../sql/query/expression.ts';
import { requiredOf } from '../../../sql/query/grain.ts';
import { operandSql, sqlOf } from '../../../sql/query/write-sql.ts';
import type { Table } from '../../../sql/schema.ts';
import { columnLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { rowsWith } from '../effect.ts';
import { spelled } from '../probe-sql.ts';
import { countryOf, likePattern, spellingKey, textsOf, type ValueTest, valueTestsIn } from './stored-texts.ts';

const MAX_QUOTED = 3;
/** Matching a pattern takes time that grows steeply with its wildcards. */
const SIMPLE_PATTERN = /^%?[^%]*%?[^%]*%?$/;

/** Finds a filter that takes some spellings of a value and misses others, as `= 'paid'` misses `'Paid '`. */
export async function* otherSpellings(subject: Subject): AsyncIterable<Finding> {
  const { view, query } = subject;
  const tests = valueTestsIn(subject).filter(({ isList, comparison }) => !isList && !comparison.impliedSql);
  for (const test of tests) {
    const { comparison, origin, side } = test;
    const wanted = test.literals.flatMap(({ type, value }) =>
      type === 'text' && /\p{L}/u.test(value ?? '') ? (value ?? []) : [],
    );
    if (wanted.length === 0 || origin.column.choices || /^(is|ilike)$/.test(comparison.operator)) continue;
    // The query may deal with the other spellings elsewhere.
    const named = tests
      .filter((one) => one.origin.column === origin.column)
      .flatMap(({ literals }) => literals.map(({ value }) => value));
    const missed = (await spellingsOf(subject, test, wanted)).filter((text) => !named.includes(text));
    if (missed.length === 0) continue;

    const { quoteText } = query.dialect;
    const stored = operandSql(innermost(test));
    const written = sqlOf(comparison);
    const isMissed = `${stored} IN (${missed.map(quoteText).join(', ')})`;
    const others = `(${isMissed} AND ${comparison.isNegated ? '' : 'NOT '}(${written}))`;
    const isRequired = requiredOf(comparison.scope).includes(comparison);
    const rows = isRequired
      ? await rowsWith(subject, comparison.scope, [[comparison.span, others]], async () => true)
      : 'rows';
    if (!rows) continue;

    // A query goes into later prompts, so it may only hold values that the model may see.
    const mayQuote = mayMatchValues(view, origin.table, origin.column) && !missed.some(isSensitiveValue);
    const isPattern = comparison.operator === 'like';
    const folded = wanted.map((text) => quoteText(text.toLowerCase())).join(', ');
    const covers =
      mayQuote && !isPattern
        ? isMissed
        : `lower(trim(${operandSql(side)})) ${isPattern ? `LIKE ${folded}` : `IN (${folded})`}`;
    const widened = comparison.isNegated ? `(${written} AND NOT ${covers})` : `(${written} OR ${covers})`;
    const quoted =
      missed
        .slice(0, MAX_QUOTED)
        .map((text) => `"${text}"`)
        .join(', ') + (missed.length > MAX_QUOTED ? ' and more' : '');
    yield {
      kind: 'other-spellings',
      warning: `This ${comparison.isNegated ? 'keeps' : 'misses'} ${rows} where the ${columnLabel(origin)} is spelt another way: ${quoted}.`,
      other: {
        label: comparison.isNegated ? 'Leave out all spellings' : 'Include all spellings',
        replacements: [[comparison.span, widened]],
      },
    };
  }
}

/** The column inside any `lower` or `trim`. */
function innermost({ side }: ValueTest) {
  let value = side;
  while (value.kind === 'call' && value.args[0] && !literalOf(value.args[0])) value = value.args[0];
  return value;
}

/** The stored texts that are other spellings of the wanted ones. A value with no exact match is for `missingValue`. */
async function spellingsOf(
  subject: Subject,
  { comparison, origin, isPrepared }: ValueTest,
  wanted: string[],
): Promise<string[]> {
  const { query, data } = subject;
  const known = await textsOf(subject, origin);
  if (comparison.operator === 'like') {
    const patterns = wanted.filter((text) => SIMPLE_PATTERN.test(text) && !isPrepared);
    const [loose, exact] = ['i', ''].map((flags) => patterns.map((text) => likePattern(text, flags)));
    return known.texts.filter((text) => loose?.some((one) => one.test(text)) && !exact?.some((one) => one.test(text)));
  }
  const { table, column } = spelled(query.schema, origin);
  const folded = wanted.map((text) => query.dialect.quoteText(text.trim().toLowerCase()));
  const search = `SELECT DISTINCT ${query.dialect.exactText(column)} FROM ${table} WHERE lower(trim(${column})) IN (${folded.join(', ')})`;
  const isWorthSearching =
    known.isPart && data.isQuick && origin.field.type === 'text' && !(await isLarge(subject, origin.table));
  const found = isWorthSearching ? await data.want(search) : undefined;
  const texts = [
    ...new Set([...known.texts, ...(found?.rows.flatMap(([cell]) => (cell?.type === 'text' ? cell.text : [])) ?? [])]),
  ];
  const present = wanted.filter((text) => isPrepared || texts.some((stored) => stored.trimEnd() === text));
  const keys = new Set(present.map(spellingKey));
  const countries = new Set(
    /countr|nation/i.test(origin.column.name) ? present.flatMap((text) => countryOf(text) ?? []) : [],
  );
  return texts.filter(
    (text) => keys.has(spellingKey(text)) || (countries.size > 0 && countries.has(countryOf(text) ?? '')),
  );
}

/** Folding the case of more rows than this would take longer than a quick query did. */
async function isLarge({ data }: Subject, table: Table): Promise<boolean> {
  return ((await data.statistics(table))?.rows ?? 0) > 500_000;
}
