import type { Value } from '../catalog/profile-table.ts';
import type { Schema } from '../sql/schema.ts';
import { Statement } from '../sql/statement.ts';
import { isName, unquoted } from '../sql/tokens.ts';
import { type AnswerType, compilePattern, statedQuantifier, statedType } from './answer-type.ts';
import { blendError } from './blend-error.ts';
import { spellReference } from './column-reference.ts';
import type { Argument } from './scan.ts';

/** Where a context or a set of options comes from. */
export type Source = { query: string } | { column: string } | { values: Value[] };

export interface Ingredient {
  kind: 'map' | 'qa' | 'join';
  /** A join's criterion, which may be empty. */
  question: string;
  /** SQL expressions over the enclosing query's rows: a map's inputs, or a join's left and right. */
  inputs: string[];
  contexts: Source[];
  options?: Source;
  /** A join's left side, where it was given as a query. */
  leftQuery?: string;
  stated: Partial<AnswerType>;
  valueLimit?: number;
}

const TYPING = ['options', 'return_type', 'output_type', 'quantifier', 'regex', 'value_limit', 'context', 'question'];
const KEYWORDS = new Map([
  ['llmmap', [...TYPING, 'values', 'example_outputs']],
  ['llmqa', [...TYPING, 'long_answer']],
  ['llmvalidate', ['question', 'context', 'value_limit']],
  ['llmjoin', ['question', 'join_criteria', 'left_on', 'right_on', 'options']],
]);

export function readIngredient(written: string, args: Argument[], schema: Schema): Ingredient {
  const name = written.toLowerCase();
  const keywords = KEYWORDS.get(name);
  if (!keywords) throw blendError(`There is no ingredient ${written}. Use LLMMap, LLMQA, LLMJoin or LLMValidate.`);
  const named = new Map<string, Argument>();
  for (const argument of args) {
    const { keyword } = argument;
    if (!keyword) continue;
    if (!keywords.includes(keyword))
      throw blendError(`${written} has no argument ${keyword}. It has ${keywords.join(', ')}.`);
    if (named.has(keyword)) throw blendError(`${written} is given ${keyword} twice.`);
    named.set(keyword, argument);
  }
  const positional = args.filter(({ keyword }) => !keyword);
  const given = (keyword: string) => [named.get(keyword) ?? []].flat();
  const text = (keyword: string) => given(keyword).map((argument) => argument.text ?? argument.sql)[0];
  const expression = (argument: Argument) => spellReference(argument.text, schema) ?? argument.sql;
  if (name === 'llmjoin') return readJoin(positional, named, schema);

  const question = (named.get('question') ?? positional.shift())?.text;
  if (!question?.trim()) throw blendError(`${written} needs a question in quotes as its first argument.`);
  const [returnType, quantifier, pattern] = [
    text('return_type') ?? text('output_type'),
    text('quantifier'),
    text('regex'),
  ];
  if (pattern !== undefined) compilePattern(pattern);
  const valueLimit = text('value_limit');
  if (valueLimit !== undefined && !/^\d+$/.test(valueLimit)) throw blendError('value_limit must be a whole number.');
  const stated = {
    ...(name === 'llmvalidate' ? statedType('bool') : returnType !== undefined && statedType(returnType)),
    ...(quantifier !== undefined && { list: statedQuantifier(quantifier) }),
    ...(pattern !== undefined && { pattern }),
    ...(/^(true|1)$/i.test(text('long_answer') ?? '') && { isLong: true }),
    ...(named.has('example_outputs') && { hints: text('example_outputs')?.split(';') }),
  };
  const options = given('options').map((argument) => readSource(argument, schema, 'options'))[0];
  const common = { question, stated, options, valueLimit: valueLimit === undefined ? undefined : Number(valueLimit) };

  const inputs = name === 'llmmap' ? [...given('values'), ...positional] : [];
  const contexts = name === 'llmmap' ? given('context') : [...positional, ...given('context')];
  // The older syntax calls a map's input its context.
  if (name === 'llmmap' && inputs.length === 0) inputs.push(...contexts.splice(0));
  const sources = contexts.map((argument) => readSource(argument, schema, 'context'));
  const blanks = question.split('{}').length - 1;
  if (blanks > (name === 'llmmap' ? inputs : sources).length) {
    throw blendError(`The question of ${written} has more {} than there are values to fill them.`);
  }
  if (name !== 'llmmap') {
    if (stated.scalar === 'substring') throw blendError('Only LLMMap can have the return_type substring.');
    return { ...common, kind: 'qa', inputs: [], contexts: sources };
  }
  if (inputs.length === 0) throw blendError('LLMMap needs a column after its question.');
  if (options && pattern !== undefined) throw blendError('LLMMap cannot have both options and regex.');
  return { ...common, kind: 'map', inputs: inputs.map(expression), contexts: sources };
}

function readJoin(positional: Argument[], named: Map<string, Argument>, schema: Schema): Ingredient {
  const [first] = positional;
  const sides = positional.length + ['left_on', 'right_on', 'options'].filter((name) => named.has(name)).length;
  const criterion =
    named.get('join_criteria') ?? named.get('question') ?? (first && sides > 2 ? positional.shift() : undefined);
  const left = named.get('left_on') ?? positional.shift();
  const right = named.get('right_on') ?? named.get('options') ?? positional.shift();
  const [leftSource, rightSource] = [left, right].map((side) => side && readSource(side, schema, 'context'));
  if (!leftSource || 'values' in leftSource || !rightSource || !('column' in rightSource) || positional.length > 0) {
    throw blendError("LLMJoin needs two columns, as in LLMJoin(a.x, b.y) or left_on='a::x', right_on='b::y'.");
  }
  const join = { kind: 'join' as const, question: criterion?.text ?? '', contexts: [], stated: {} };
  if ('query' in leftSource) return { ...join, inputs: [rightSource.column], leftQuery: leftSource.query };
  return { ...join, inputs: [leftSource.column, rightSource.column] };
}

function readSource({ sql, text }: Argument, schema: Schema, role: 'context' | 'options'): Source {
  const column = spellReference(text, schema);
  if (column) return { column };
  const isStored = (name: string) =>
    schema.tables.some(({ columns }) => columns.some((stored) => stored.name.toLowerCase() === name.toLowerCase()));
  if (sql.startsWith('"') && text && isStored(text)) return { column: schema.dialect.quoteName(text) };
  if (text !== undefined)
    return { values: (role === 'options' ? text.split(';') : [text]).map((one) => ({ type: 'text', text: one })) };

  const statement = new Statement(sql, schema.dialect);
  const { tokens } = statement;
  const isWrapped = statement.word(0) === '(' && statement.partner(0) === tokens.length - 1;
  const inner = isWrapped ? { from: 1, to: tokens.length - 1 } : statement.all;
  if (/^(select|with|askrows_ingredient_\d+)$/.test(statement.word(inner.from)))
    return { query: statement.text(inner) };
  const values = statement.items(inner).map((item): Value | undefined => {
    const [token, written] = [tokens[item.from], statement.text(item)];
    if (/^-?\d+(\.\d+)?$/.test(written)) return { type: 'number', text: written };
    if (/^(true|false)$/i.test(written)) return { type: 'boolean', text: written.toLowerCase() };
    return token?.text === written && /^['"]/.test(written) ? { type: 'text', text: unquoted(token) } : undefined;
  });
  if (values.every((value) => value !== undefined)) return { values };
  if (tokens.every((token, index) => (index % 2 ? token.text === '.' : isName(token)))) return { column: sql };
  throw blendError(`${role} must be a column, a query in brackets, or fixed values. It is: ${sql.slice(0, 60)}`);
}
