import { wordSet } from '../sql/dialect.ts';
import type { Schema } from '../sql/schema.ts';
import type { Span, Statement } from '../sql/statement.ts';
import { unquoted } from '../sql/tokens.ts';
import type { AnswerType, Scalar } from './answer-type.ts';
import { splitColumn, storedColumn } from './column-reference.ts';

export interface Inferred extends Partial<Pick<AnswerType, 'scalar' | 'list' | 'hints'>> {
  /** The column that the answer is compared with, whose values are then its options. */
  column?: string;
}

export const NUMERIC_FUNCTIONS = wordSet('sum avg total median stddev variance round abs ceil floor');
export const TEXT_FUNCTIONS = wordSet(
  'lower upper trim ltrim rtrim concat concat_ws replace substr substring left right group_concat string_agg',
);
const COUNTING_FUNCTIONS = wordSet('count length char_length instr extract year month day');
const DATE_WORDS = wordSet('date current_date current_timestamp now curdate date_trunc datetime');
const TYPE_NAMES: [RegExp, Scalar][] = [
  [/^bool|^tinyint\(1\)/i, 'boolean'],
  [/int(eger|\d)?\b|signed|serial/i, 'integer'],
  [/real|floa|doub|dec|numeric/i, 'number'],
  [/^date|^timestamp/i, 'date'],
];

export function typeNamed(name: string): Scalar {
  return TYPE_NAMES.find(([pattern]) => pattern.test(name))?.[1] ?? 'text';
}

/** The type that an answer needs to be compared with these operands. Undefined where they do not tell. */
export function comparedWith(
  statement: Statement,
  others: Span[],
  isEquality: boolean,
  schema: Schema,
): Inferred | undefined {
  const types = others.map((other) => operandType(statement, other, schema)).filter((type) => type !== undefined);
  const [first] = types;
  if (!isEquality) return { scalar: first?.scalar && first.scalar !== 'integer' ? first.scalar : 'number' };
  const scalars = new Set(types.map(({ scalar }) => scalar));
  if (scalars.size > 1)
    return { scalar: scalars.size === 2 && scalars.has('integer') && scalars.has('number') ? 'number' : 'text' };
  // A day is never equal to a moment, but one of the column's own values can be.
  if (first?.column && (first.scalar === 'text' || first.isMoment) && others.length === 1)
    return { scalar: 'text', column: first.column };
  const hints = types.flatMap((type) => type.hints ?? []);
  return first && { scalar: first.scalar, ...(hints.length > 0 && { hints }) };
}

function operandType(
  statement: Statement,
  span: Span,
  schema: Schema,
): (Inferred & { isMoment?: boolean }) | undefined {
  const sql = statement.text(span);
  const first = statement.word(span.from);
  const token = span.to - span.from === 1 ? statement.tokens[span.from] : undefined;
  if (/^(true|false)$/i.test(sql)) return { scalar: 'boolean' };
  if (/^-?\s*\d+$/.test(sql)) return { scalar: 'integer' };
  if (token?.kind === 'string')
    return /^'\d{4}-\d\d-\d\d/.test(sql) ? { scalar: 'date' } : { scalar: 'text', hints: [unquoted(token)] };
  const stored = storedColumn(sql, statement, span.from, schema);
  if (stored?.type) return { scalar: typeNamed(stored.type), column: sql, isMoment: /time/i.test(stored.type) };
  if (!stored && DATE_WORDS.has(first)) return { scalar: 'date' };
  // Its type is unknown, as in a CTE, but its values as options carry their own.
  if (first !== 'null' && splitColumn(sql, statement).column) return { column: sql, isMoment: true };

  const words = statement.topLevel(span).map((at) => statement.word(at));
  if (words.includes('|') || TEXT_FUNCTIONS.has(first)) return { scalar: 'text' };
  const isNumeric =
    words.some((word) => /^[-+*/%]$/.test(word)) || NUMERIC_FUNCTIONS.has(first) || COUNTING_FUNCTIONS.has(first);
  return isNumeric || token?.kind === 'number' ? { scalar: 'number' } : undefined;
}
