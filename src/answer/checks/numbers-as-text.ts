import { type Block, type Field, type Query, sameField } from '../../sql/query.ts';
import type { QueryResult } from '../../sql/result.ts';
import type { Span } from '../../sql/statement.ts';
import { unquoted } from '../../sql/tokens.ts';
import { type Finding, nameOf, type Subject } from './check.ts';
import { aggregatesOf, sortKeysOf } from './clauses.ts';
import { comparisonsIn } from './comparisons.ts';
import { spelled } from './missing-value.ts';
import { holdsText } from './stored-elsewhere.ts';

/** Digits after a leading zero make a code, not a number. */
const NUMBER = /^\s*-?(0|[1-9]\d*)(\.\d+)?\s*$/;
const BLANK = /^\s*(null|n\/?a|none|[-?])?\s*$/i;
const SAMPLE_ROWS = 200;

const isWord = (text: string) => !NUMBER.test(text) && !BLANK.test(text);

export async function* numbersAsText(subject: Subject): AsyncIterable<Finding> {
  const { query, result, probe } = subject;
  const type = query.dialect.grammar === 'sqlite' ? 'NUMERIC' : 'DECIMAL(38, 10)';
  const uses = query.blocks
    .flatMap((block) => orderedUses(query, block))
    .filter(({ field }) => holdsText(field.column));
  for (const places of Map.groupBy(uses, ({ field }) => field.column).values()) {
    const field = places[0]?.field;
    if (!field || showsWords(subject, field)) continue;
    const { table, column } = spelled(subject, field);
    const sample = await probe(`SELECT ${column} FROM ${table} WHERE ${column} IS NOT NULL LIMIT ${SAMPLE_ROWS}`);
    const values = sample?.rows.map(([cell]) => cell?.text ?? '') ?? [];
    if (values.some(isWord) || !values.some((value) => NUMBER.test(value))) continue;

    const casts = places.map(({ span, field }): [Span, string] => [span, `CAST(${query.text(field.span)} AS ${type})`]);
    const numeric = await probe(query.text(query.all, casts));
    if (!numeric || isSame(result, numeric)) continue;
    yield {
      kind: 'numbers-as-text',
      warning: `${nameOf(field)} holds numbers as text, and was compared like words, where 9 comes after 10. Comparing them as numbers gives a different result.`,
      advice: `${nameOf(field)} holds numbers as text. Sort and compare CAST(${column} AS ${type}).`,
    };
  }
}

/** Where a column is sorted, compared for size, or has its least or greatest value taken. */
function orderedUses(query: Query, block: Block): { span: Span; field: Field }[] {
  const isNumeric = (side: Span) => {
    const token = query.only(side);
    return token?.kind !== 'string' || NUMBER.test(unquoted(token));
  };
  const compared = comparisonsIn(query, query.own(block))
    .filter(({ operator, right }) => /^([<>]=?|(not )?between)$/.test(operator) && right.every(isNumeric))
    .flatMap(({ left, right }) => [left, ...right]);
  const extremes = aggregatesOf(query, block).flatMap(({ name, argument }) =>
    /^(min|max)$/.test(name) ? argument : [],
  );
  return [
    ...[...compared, ...extremes].map((span) => ({ written: span, value: span })),
    ...sortKeysOf(query, block),
  ].flatMap(({ written, value }) => {
    const field = query.field(value);
    return field ? [{ span: written, field }] : [];
  });
}

/** Whether the result itself shows that a column is not all numbers. */
function showsWords({ query, result }: Subject, field: Field): boolean {
  const outputs = query.main ? query.outputs(query.main) : [];
  const place =
    outputs.length === result.columns.length
      ? outputs.findIndex(({ value }) => sameField(query.field(value), field))
      : result.columns.indexOf(field.column.name);
  return result.rows.some((row) => isWord(row[place]?.text ?? ''));
}

/** A cast changes how a number is written, and a result that was cut short can only be compared as far as it goes. */
function isSame(a: QueryResult, b: QueryResult): boolean {
  const length = a.truncated || b.truncated ? Math.min(a.rows.length, b.rows.length) : undefined;
  const plain = ({ rows }: QueryResult) =>
    JSON.stringify(
      rows
        .slice(0, length)
        .map((row) => row.map((cell) => (cell && NUMBER.test(cell.text) ? Number(cell.text) : cell?.text))),
    );
  return plain(a) === plain(b);
}
