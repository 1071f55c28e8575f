import { LRUCache } from 'lru-cache';
import { MAX_TYPED_CHARS } from '../../../catalog/profile-table.ts';
import type { ValueIndex } from '../../../catalog/value-index.ts';
import { fold } from '../../../core/text.ts';
import type { DatabaseView } from '../../../database/database-view.ts';
import { typeNamed } from '../../../sql/bind/value-type.ts';
import { spellName } from '../../../sql/dialect.ts';
import type { TableColumn } from '../../../sql/keys.ts';
import { isCall, literalOf, textOf } from '../../../sql/query/expression.ts';
import { type Origin, originOf, resolved } from '../../../sql/query/lineage.ts';
import type { Comparison, Expression, Literal } from '../../../sql/query/tree.ts';
import { type Column, spellTable, type Table } from '../../../sql/schema.ts';
import type { Subject } from '../check.ts';
import type { Prober } from '../prober.ts';

// The texts that a column holds, and the places where a query compares the column with a text of its own.

const MAX_CODE_LENGTH = 6;
const SAMPLE_ROWS = 1000;
/** A sample is kept as long as the catalog keeps an index, and only in memory. */
const samples = new LRUCache<Table, ValueIndex>({ max: 200, ttl: 10 * 60_000 });

/** The catalog has no index where no values may be shared with a model. The checks are no model, so they take a sample. */
export function textsReader(view: DatabaseView, data: Prober, indexes?: Map<Table, ValueIndex>): Subject['textsIn'] {
  async function sample(table: Table): Promise<ValueIndex> {
    const names = table.columns
      .filter(({ type, choices }) => choices || typeNamed(type) === 'text')
      .map(({ name }) => name);
    const list = names.map(
      (name) =>
        `substr(${view.schema.dialect.exactText(spellName(name, view.schema.dialect))}, 1, ${MAX_TYPED_CHARS + 1})`,
    );
    const sql = `SELECT ${list.join(', ')} FROM ${spellTable(table, view.schema)} LIMIT ${SAMPLE_ROWS}`;
    const result = names.length > 0 ? await data.want(sql) : undefined;
    const rows = result?.rows ?? [];
    const textsAt = (at: number) => rows.flatMap((row) => (row[at]?.type === 'text' ? row[at].text : []));
    const columns = names.map((name, at) => ({
      name,
      texts: [...new Set(textsAt(at))].filter(({ length }) => length <= MAX_TYPED_CHARS),
      isPersonal: true,
    }));
    const index = { columns, isLarge: !result || rows.length === SAMPLE_ROWS };
    if (result) samples.set(table, index);
    return index;
  }
  return async (tables) => {
    const found = new Map<Table, ValueIndex>();
    for (const table of tables) found.set(table, indexes?.get(table) ?? samples.get(table) ?? (await sample(table)));
    return found;
  };
}

/** The known texts of a column. `isPart` says that it may have others. */
export async function textsOf({ textsIn }: Subject, { table, column }: TableColumn) {
  const index = (await textsIn([table])).get(table);
  const texts = index?.columns.find(({ name }) => name === column.name)?.texts;
  return { texts: texts ?? [], isPart: !texts || index?.isLarge === true };
}

/** A comparison of a stored column with constants, as in `lower(city) IN ('oslo', 'paris')`. */
export interface ValueTest {
  comparison: Comparison;
  origin: Origin;
  /** The side of the comparison that reads the column. */
  side: Expression;
  literals: Literal[];
  /** Applies to SQL for the stored column what the query applies to it before comparing. */
  prepare(column: string): string;
  isPrepared: boolean;
  /** The column is a list, and the constant is looked for among its items. */
  isList: boolean;
}

export function valueTestsIn({ query }: Subject): ValueTest[] {
  return query.expressions.flatMap((part) => (part.kind === 'comparison' ? (valueTestOf(part) ?? []) : []));
}

function valueTestOf(comparison: Comparison): ValueTest | undefined {
  const { operator, left, right } = comparison;
  if (!/^(=|in|like|ilike|is)$/.test(operator)) return undefined;
  // A pattern with an escape does not match what it seems to.
  const isEscaped = comparison.escape || (operator.endsWith('like') && textOf(right[0])?.includes('\\'));
  if (isEscaped) return undefined;
  const [first] = right;
  const isList = operator === 'in' && first?.type === 'list' && literalOf(left) !== undefined;
  const [side, constants] = isList ? [first, [left]] : [left, right];
  const { value, functions } = unprepared(side);
  const origin = originOf(isCall(value, 'coalesce', 'ifnull') ? value.args[0] : value);
  // The 'none' of `coalesce(a, 'none') = 'none'` need not be stored.
  const defaults = value.operands.map((operand) => literalOf(operand)?.value);
  const literals = constants
    .flatMap((constant) => literalOf(resolved(constant)) ?? [])
    .filter((literal) => literal.value !== null && !defaults.includes(literal.value));
  if (!origin || literals.length === 0) return undefined;
  const prepare = (column: string) => functions.reduce((sql, name) => `${name}(${sql})`, column);
  return { comparison, origin, side, literals, prepare, isPrepared: functions.length > 0, isList };
}

/** The value inside any `lower`, `upper` and `trim`, with those functions from the innermost out. */
function unprepared(written: Expression): { value: Expression; functions: string[] } {
  const value = resolved(written);
  const [argument, another] = value.operands;
  if (!isCall(value, 'lower', 'upper', 'trim') || !argument || another) return { value, functions: [] };
  const inner = unprepared(argument);
  return { value: inner.value, functions: [...inner.functions, value.name] };
}

/** The constants with which a query compares a stored column, in any of its conditions. */
export function valuesTestedIn(subject: Subject, column: Column): string[] {
  const tests = valueTestsIn(subject).filter(({ origin }) => origin.column === column);
  return tests.flatMap(({ literals }) => literals.flatMap(({ value }) => value ?? []));
}

/**
 * A text that is equal for two spellings of one value. It ignores case, accents, padding, what stands between two words
 * (`mid-market`, `mid_market`, `U.S.A.`), and the doubled letter of "cancelled".
 */
export function spellingKey(text: string): string {
  return fold(text)
    .trim()
    .replace(/(?<=\p{L})([\s_\-/.]+(?=\p{L})|\.$)/gu, '')
    .replace(/(?<=\p{L}{3}[ae])ll(?=(ed|ing)$)/u, 'l');
}

/**
 * Whether two texts with one `spellingKey` are surely one value. Short ones that are split differently may be two codes
 * or two names, as "N/A" and "NA" are, and "Li Na" and "Lina".
 */
export function isSurelySame(a: string, b: string): boolean {
  const wordCount = (text: string) => text.replaceAll('.', '').match(/[\p{L}\p{N}]+/gu)?.length;
  return wordCount(a) === wordCount(b) || spellingKey(a).length > MAX_CODE_LENGTH;
}

let regions: Map<string, string> | undefined;

/** The country that a text names, by its English name or by its code in capitals. */
export function countryOf(text: string): string | undefined {
  if (!regions) {
    const styles = (['long', 'short'] as const).map(
      (style) => new Intl.DisplayNames('en', { type: 'region', style, fallback: 'none' }),
    );
    const letters = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ'];
    regions = new Map([
      ['usa', 'United States'],
      ['unitedstatesofamerica', 'United States'],
      ['greatbritain', 'United Kingdom'],
    ]);
    for (const code of letters.flatMap((first) => letters.map((second) => first + second))) {
      const [name, short] = styles.map((names) => names.of(code));
      for (const spelling of name ? [code, name, short ?? name] : []) regions.set(spellingKey(spelling), name ?? '');
    }
  }
  const key = spellingKey(text);
  return key.length > 2 || /^[A-Z. ]+$/.test(text) ? regions.get(key) : undefined;
}

/** What a LIKE pattern matches. */
export function likePattern(pattern: string, flags = ''): RegExp {
  const parts = pattern.split(/%+/).map((part) => part.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replaceAll('_', '.'));
  return new RegExp(`^${parts.join('.*')}$`, `s${flags}`);
}
