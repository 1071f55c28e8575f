import { RE2JS } from 're2js';
import { z } from 'zod';
import type { Value } from '../catalog/profile-table.ts';
import { blendError } from './blend-error.ts';

export type Scalar = 'text' | 'integer' | 'number' | 'boolean' | 'date' | 'substring' | 'json';

/** What counts as an answer. It survives JSON, and is part of the cache's key. */
export interface AnswerType {
  scalar: Scalar;
  /** How many values, where the answer is a list. */
  list?: { min: number; max?: number };
  /** The only answers allowed, exactly as stored. */
  options?: Value[];
  /** Texts that the query compares the answer with. The model may say others. */
  hints?: string[];
  pattern?: string;
  jsonSchema?: object;
  isLong?: boolean;
}

export type Answer = Value | Value[] | null;

const SCALARS = new Map<string, Scalar>(
  Object.entries({
    text: ['str', 'string'],
    integer: ['int', 'integer'],
    number: ['float', 'numeric'],
    boolean: ['bool', 'boolean'],
    date: ['date'],
    substring: ['substring'],
  }).flatMap(([scalar, names]) => names.map((name) => [name, scalar as Scalar])),
);

export function statedType(returnType: string): Partial<AnswerType> {
  if (returnType.trim().startsWith('{')) return { scalar: 'json', jsonSchema: readJsonSchema(returnType) };
  const name = returnType.trim().toLowerCase();
  const element = /^list(?:\[(.*)\])?$/.exec(name);
  const scalar = SCALARS.get(element ? (element[1]?.trim() ?? 'str') : name);
  if (scalar) return element ? { scalar, list: { min: 0 } } : { scalar };
  throw blendError(
    `return_type ${returnType} is not str, int, float, bool, date, substring, list[…] or a JSON Schema.`,
  );
}

export function statedQuantifier(quantifier: string): AnswerType['list'] {
  const text = quantifier.replaceAll(' ', '');
  if (text === '*' || text === '+') return { min: Number(text === '+') };
  const [, min, comma, max] = /^\{(\d{1,4})(,?)(\d{0,4})\}$/.exec(text) ?? [];
  if (!min || (max && Number(max) < Number(min)))
    throw blendError(`quantifier ${quantifier} is not *, +, {n} or {n,m}.`);
  return { min: Number(min), max: comma && !max ? undefined : Number(max || min) };
}

/** RE2 runs in linear time, so no pattern can stall the bot. */
export function compilePattern(pattern: string): RE2JS {
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    throw blendError(`regex cannot be used: ${(error as Error).message}`);
  }
}

function readJsonSchema(text: string): object {
  if (/"pattern(Properties)?"\s*:/.test(text)) throw blendError('A JSON Schema may not have patterns. Use regex.');
  try {
    const schema = JSON.parse(text);
    z.fromJSONSchema(schema);
    return schema;
  } catch (error) {
    throw blendError(`return_type is not a JSON Schema: ${(error as Error).message}`);
  }
}
