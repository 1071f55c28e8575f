import { mayMatchValues } from '../../../catalog/profile-table.ts';
import { isSensitiveValue } from '../../../database/sensitive/values.ts';
import { literalOf, textOf } from '../../../sql/query/expression.ts';
import { requiredOf } from '../../../sql/query/grain.ts';
import { operandSql, type Replacement, sqlOf } from '../../../sql/query/write-sql.ts';
import type { Table } from '../../../sql/schema.ts';
import { columnLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { rowsWith } from '../effect.ts';
import { spelled } from '../probe-sql.ts';
import {
  countryOf,
  likePattern,
  spellingKey,
  textsOf,
  type ValueTest,
  valuesTestedIn,
  valueTestsIn,
} from './stored-texts.ts';

const MAX_QUOTED = 3;
/** Matching a pattern takes time that grows steeply with its wildcards. */
const SIMPLE_PATTERN = /^%?[^%]*%?[^%]*%?$/;

/** Finds a filter that takes some spellings of a value and misses others, as `= 'paid'` misses `'Paid '`. */
export async function* otherSpellings(subject: Subject): AsyncIterable<Finding> {
  const { view, query } = subject;
  const tests = valueTestsIn(subject).filter(({ isList, comparison }) => !isList && !comparison.impliedSql);
  for (const test of tests) {
    const { comparison, origin } = test;
    const wanted = test.literals.flatMap((literal) => textOf(literal) ?? []).filter((text) => /\p{L}/u.test(text));
    if (wanted.length === 0 || origin.column.choices || /^(is|ilike)$/.test(comparison.operator)) continue;
    // The query may deal with the other spellings elsewhere.
    const named = valuesTestedIn(subject, origin.column);
    const missed = (await spellingsOf(subject, test, wanted)).filter((text) => !named.includes(text));
    if (missed.length === 0) continue;

    const isMissed = `${operandSql(innermost(test))} IN (${missed.map(query.dialect.quoteText).join(', ')})`;
    const onlyMissed: Replacement = [
      comparison.span,
      `(${isMissed} AND ${comparison.isNegated ? '' : 'NOT '}(${sqlOf(comparison)}))`,
    ];
    const isRequired = requiredOf(comparison.scope).includes(comparison);
    const rows = isRequired ? await rowsWith(subject, comparison.scope, [onlyMissed], async () => true) : 'rows';
    if (!rows) continue;

    // A query goes into later prompts, so it may only hold values that the model may see.
    const mayQuote = mayMatchValues(view, origin.table, origin.column) && !missed.some(isSensitiveValue);
    const covers = mayQuote && comparison.operator !== 'like' ? isMissed : withoutCase(subject, test, wanted, missed);
    const quoted = missed.slice(0, MAX_QUOTED).map((text) => `"${text}"`);
    const [verb, label, joiner] = comparison.isNegated
      ? ['keeps', 'Leave out', 'AND NOT']
      : ['misses', 'Include', 'OR'];
    const widened: Replacement = [comparison.span, `(${sqlOf(comparison)} ${joiner} ${covers})`];
    yield {
      kind: 'other-spellings',
      warning: `This ${verb} ${rows} where the ${columnLabel(origin)} is spelt another way: ${quoted.join(', ')}${missed.length > MAX_QUOTED ? ' and more' : ''}.`,
      other: covers ? { label: `${label} all spellings`, replacements: [widened] } : undefined,
    };
  }
}

/** The same test without regard to case or padding, if that takes all the missed spellings. */
function withoutCase(
  { query }: Subject,
  { comparison, side }: ValueTest,
  wanted: string[],
  missed: string[],
): string | undefined {
  const folded = wanted.map((text) => text.toLowerCase());
  const list = folded.map(query.dialect.quoteText).join(', ');
  if (comparison.operator === 'like') return `lower(${sqlOf(side)}) LIKE ${list}`;
  return missed.every((text) => folded.includes(text.trim().toLowerCase()))
    ? `lower(trim(${sqlOf(side)})) IN (${list})`
    : undefined;
}

/** The column inside any `lower` or `trim`. */
function innermost({ side }: ValueTest) {
  let value = side;
  while (value.kind === 'call' && value.args[0] && !literalOf(value.args[0])) value = value.args[0];
  return value;
}

/** The stored texts that are other spellings of the wanted ones. A value with no exact match is for `missingValue`. */
async function spellingsOf(subject: Subject, test: ValueTest, wanted: string[]): Promise<string[]> {
  const { comparison, origin, isPrepared } = test;
  const known = await textsOf(subject, origin);
  if (comparison.operator === 'like') return isPrepared ? [] : missedForCase(known.texts, wanted);
  const texts = [...new Set([...known.texts, ...(known.isPart ? await searchFor(subject, test, wanted) : [])])];
  const present = wanted.filter((text) => isPrepared || texts.some((stored) => stored.trimEnd() === text));
  const isCountry = /countr|nation/i.test(origin.column.name);
  const keyOf = (text: string) => looseKey((isCountry && countryOf(text)) || text);
  const keys = new Set(present.map(keyOf));
  return texts.filter((text) => keys.has(keyOf(text)));
}

/** The texts that a LIKE pattern would match if it ignored case. */
function missedForCase(texts: string[], patterns: string[]): string[] {
  const simple = patterns.filter((pattern) => SIMPLE_PATTERN.test(pattern));
  const [loose = [], exact = []] = ['i', ''].map((flags) => simple.map((pattern) => likePattern(pattern, flags)));
  return texts.filter((text) => loose.some((one) => one.test(text)) && !exact.some((one) => one.test(text)));
}

/** Looks in the table itself for the wanted texts in another case or with padding, if that is cheap. */
async function searchFor(subject: Subject, { origin }: ValueTest, wanted: string[]): Promise<string[]> {
  const { query, data } = subject;
  if (!data.isQuick || origin.field.type !== 'text' || (await isLarge(subject, origin.table))) return [];
  const { table, column } = spelled(query.schema, origin);
  const folded = wanted.map((text) => query.dialect.quoteText(text.trim().toLowerCase()));
  const found = await data.want(
    `SELECT DISTINCT ${query.dialect.exactText(column)} FROM ${table} WHERE lower(trim(${column})) IN (${folded.join(', ')})`,
  );
  return found?.rows.flatMap(([cell]) => (cell?.type === 'text' ? cell.text : [])) ?? [];
}

/** British and American spellings are also the same here. That is too bold for a fix, and enough for a warning. */
function looseKey(text: string): string {
  return spellingKey(text)
    .replace(/(?<=..e)que$/, 'ck')
    .replace(/(?<=...)our/, 'or')
    .replace(/(?<=...i)s(?=e|ation)/, 'z')
    .replace(/(?<=...)tre$/, 'ter');
}

/** Folding the case of more rows than this would take longer than a quick query did. */
async function isLarge({ data }: Subject, table: Table): Promise<boolean> {
  return ((await data.rowCount(table)) ?? 0) > 500_000;
}
