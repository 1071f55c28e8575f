import { z } from 'zod';
import type { Value } from '../../catalog/profile-table.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { checkLength } from '../../sql/parse.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Schema } from '../../sql/schema.ts';
import { Statement } from '../../sql/statement.ts';
import { keyword, nextToken, type Token, tokenize, unquoted } from '../../sql/tokens.ts';
import type { AnswerType } from '../../store/evidence.ts';
import { blendError, compilePattern, type Ingredient, type Source } from '../ingredient.ts';
import { CALL_PREFIX, callSql, spellReference, splitColumn } from './calls.ts';

interface Argument {
  keyword?: string;
  /** The argument as it was written, with any ingredients inside it already replaced. */
  sql: string;
  /** The unquoted text, if the argument is one string in either kind of quotes. */
  text?: string;
}

const MAX_INGREDIENTS = 100;
const MAX_DEPTH = 20;
/** A string argument is first read by SQL's rules. Only if that fails does a backslash count as escaping a quote. */
const STRING_ARGUMENTS = [/'(?:[^']|'')*'|"(?:[^"]|"")*"/y, /'(?:[^'\\]|''|\\.)*'|"(?:[^"\\]|""|\\.)*"/sy];

const COMMON_KEYWORDS = 'options return_type output_type quantifier regex value_limit context question'.split(' ');
/** The keyword arguments that each ingredient accepts. */
const KEYWORDS = new Map([
  ['llmmap', [...COMMON_KEYWORDS, 'values', 'example_outputs']],
  ['llmqa', [...COMMON_KEYWORDS, 'long_answer']],
  ['llmvalidate', ['question', 'context', 'value_limit']],
  ['llmjoin', ['question', 'join_criteria', 'left_on', 'right_on', 'options']],
]);

/** The names that `return_type` may give. */
const SCALARS: [name: RegExp, AnswerType['scalar']][] = [
  [/^str(ing)?$/, 'text'],
  [/^int(eger)?$/, 'integer'],
  [/^(float|numeric)$/, 'number'],
  [/^bool(ean)?$/, 'boolean'],
  [/^date$/, 'date'],
  [/^substring$/, 'substring'],
];

export function isBlendSql(sql: string, dialect: Dialect): boolean {
  const opens = (token: Token) => token.text === '{' && sql[token.end] === '{';
  return sql.includes('{{') && tokenize(sql, dialect).some(opens);
}

/** Reads a query's ingredients, and puts a placeholder call in place of each, so that the rest is plain SQL. */
export function readIngredients(sql: string, schema: Schema): { ingredients: Ingredient[]; sqlWithCalls: string } {
  checkLength(sql);
  if (sql.toLowerCase().includes(CALL_PREFIX))
    throw blendError("The query uses a name that is kept for askrows' own use.");
  const { ingredients, sqlWithCalls } = replaceIngredients(sql, schema);
  const statement = new Statement(sqlWithCalls, schema.dialect);
  if (statement.some(statement.all, (at) => /^[()]$/.test(statement.word(at)) && statement.partner(at) === at)) {
    throw blendError('The query has a bracket that is not closed, or not opened.');
  }
  return { ingredients, sqlWithCalls };
}

function readIngredient(written: string, args: Argument[], schema: Schema): Omit<Ingredient, 'written'> {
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
  if (name === 'llmjoin') return readJoin(positional, named, schema);

  const question = (named.get('question') ?? positional.shift())?.text;
  if (!question?.trim()) throw blendError(`${written} needs a question in quotes as its first argument.`);
  const returnType = name === 'llmvalidate' ? 'bool' : (text('return_type') ?? text('output_type'));
  const quantifier = text('quantifier');
  const pattern = text('regex');
  if (pattern !== undefined) compilePattern(pattern);
  const valueLimit = text('value_limit');
  if (valueLimit !== undefined && !/^\d+$/.test(valueLimit)) throw blendError('value_limit must be a whole number.');
  const stated = {
    ...(returnType !== undefined && statedType(returnType)),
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
  const expressions = inputs.map((argument) => spellReference(argument.text, schema) ?? argument.sql);
  return { ...common, kind: 'map', inputs: expressions, contexts: sources };
}

/** Reads `LLMJoin(a.x, b.y)` and its keyword forms. Of three arguments, the first is the criterion for a match. */
function readJoin(positional: Argument[], named: Map<string, Argument>, schema: Schema): Omit<Ingredient, 'written'> {
  const sides = positional.length + ['left_on', 'right_on', 'options'].filter((name) => named.has(name)).length;
  const criterion = named.get('join_criteria') ?? named.get('question') ?? (sides > 2 ? positional.shift() : undefined);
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
  if (splitColumn(sql, statement).column) return { column: sql };
  throw blendError(`${role} must be a column, a query in brackets, or fixed values. It is: ${sql.slice(0, 60)}`);
}

function statedType(returnType: string): Partial<AnswerType> {
  if (returnType.trim().startsWith('{')) return { scalar: 'json', jsonSchema: readJsonSchema(returnType) };
  const name = returnType.trim().toLowerCase();
  const element = /^list(?:\[(.*)\])?$/.exec(name);
  const scalarName = element ? (element[1]?.trim() ?? 'str') : name;
  const scalar = SCALARS.find(([pattern]) => pattern.test(scalarName))?.[1];
  if (scalar) return element ? { scalar, list: { min: 0 } } : { scalar };
  throw blendError(
    `return_type ${returnType} is not str, int, float, bool, date, substring, list[…] or a JSON Schema.`,
  );
}

function statedQuantifier(quantifier: string): AnswerType['list'] {
  const text = quantifier.replaceAll(' ', '');
  if (text === '*' || text === '+') return { min: Number(text === '+') };
  const [, min, comma, max] = /^\{(\d{1,4})(,?)(\d{0,4})\}$/.exec(text) ?? [];
  if (!min || (max && Number(max) < Number(min)))
    throw blendError(`quantifier ${quantifier} is not *, +, {n} or {n,m}.`);
  return { min: Number(min), max: comma && !max ? undefined : Number(max || min) };
}

function readJsonSchema(text: string): AnswerType['jsonSchema'] {
  if (/"pattern(Properties)?"\s*:/.test(text)) throw blendError('A JSON Schema may not have patterns. Use regex.');
  try {
    const schema = JSON.parse(text);
    z.fromJSONSchema(schema);
    return schema;
  } catch (error) {
    // For a schema that it cannot use, zod throws a plain Error.
    if (!(error instanceof Error)) throw error;
    throw blendError(`return_type is not a JSON Schema: ${error.message}`);
  }
}

/** Replaces each `{{Name(…)}}` that is outside strings, quoted names and comments. Nested ones are replaced first. */
function replaceIngredients(sql: string, schema: Schema) {
  const ingredients: Ingredient[] = [];
  let position = 0;
  const peek = (from = position) => nextToken(sql, from, schema.dialect);

  function expect(text: string): void {
    const token = peek();
    const found = token ? sql.slice(token.start, token.start + 30) : 'the end of the query';
    if (token?.text !== text) throw blendError(`An ingredient is written {{Name(…)}}. Expected ${text} at: ${found}`);
    position = token.end;
  }

  /** Reads to the end of the text, or within an ingredient to the end of an argument. */
  function readSql(depth: number): string {
    let text = '';
    let brackets = 0;
    for (let token = peek(); token; token = peek()) {
      if (depth > 0 && brackets === 0 && /^[,)}]$/.test(token.text)) break;
      text += sql.slice(position, token.start);
      position = token.end;
      if (token.text === '{' && sql[position] === '{') text += readBraces(depth + 1);
      else {
        text += token.text;
        brackets += Number(/^[([{]$/.test(token.text)) - Number(/^[)\]}]$/.test(token.text));
      }
    }
    return text.trim();
  }

  function readBraces(depth: number): string {
    if (depth > MAX_DEPTH) throw blendError(`Ingredients may be nested at most ${MAX_DEPTH} deep.`);
    const start = position - 1;
    expect('{');
    const name = peek();
    if (name?.kind !== 'word') throw blendError("An ingredient's name must follow {{.");
    position = name.end;
    expect('(');
    const args: Argument[] = [];
    while (peek() && peek()?.text !== ')') {
      args.push(readArgument(depth));
      if (peek()?.text !== ')') expect(',');
    }
    for (const text of ')}}') expect(text);
    const ingredient = { ...readIngredient(name.text, args, schema), written: sql.slice(start, position) };
    if (ingredients.push(ingredient) > MAX_INGREDIENTS) {
      throw new QueryError('not-allowed', `A query may have at most ${MAX_INGREDIENTS} ingredients.`);
    }
    return ` ${callSql(ingredients.length - 1, ingredient.inputs)} `;
  }

  function readArgument(depth: number): Argument {
    const first = peek();
    const equals = first?.kind === 'word' ? peek(first.end) : undefined;
    const named = equals?.text === '=' ? keyword(first) : undefined;
    if (equals && named) position = equals.end;
    const argument = readString() ?? { sql: readSql(depth) };
    if (!argument.sql) throw blendError('An ingredient has an empty argument.');
    return { ...argument, keyword: named };
  }

  function readString(): Argument | undefined {
    for (const pattern of STRING_ARGUMENTS) {
      pattern.lastIndex = peek()?.start ?? sql.length;
      const written = pattern.exec(sql)?.[0];
      if (!written || !/^[,)]$/.test(peek(pattern.lastIndex)?.text ?? '')) continue;
      position = pattern.lastIndex;
      const quote = written.slice(0, 1);
      return { sql: written, text: written.slice(1, -1).replace(new RegExp(`[\\\\${quote}]${quote}`, 'g'), quote) };
    }
    return undefined;
  }

  return { ingredients, sqlWithCalls: readSql(0) };
}
