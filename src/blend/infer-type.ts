import { wordSet } from '../sql/dialect.ts';
import type { Schema } from '../sql/schema.ts';
import { clauseAt, selectAt, splitAlias } from '../sql/select-clauses.ts';
import type { Span, Statement } from '../sql/statement.ts';
import { isName, unquoted } from '../sql/tokens.ts';
import type { AnswerType, Scalar } from './answer-type.ts';
import type { Call } from './calls.ts';
import { sameName, storedColumn } from './column-reference.ts';

export interface Inferred extends Partial<Pick<AnswerType, 'scalar' | 'list' | 'hints'>> {
  /** The column that the answer is compared with, whose values are then its options. */
  column?: string;
}

const BEFORE_CONDITION = wordSet('where and or not on having when filter qualify');
const NUMERIC_FUNCTIONS = wordSet('sum avg total min max median stddev variance round abs ceil floor');
const COMPARISON = /^[=<>!]$/;
const ARITHMETIC = /^[-+*/%]$/;
const TYPE_NAMES: [RegExp, Scalar][] = [
  [/^bool|^tinyint\(1\)/i, 'boolean'],
  [/int(eger|\d)?\b|signed|serial/i, 'integer'],
  [/real|floa|doub|dec|numeric/i, 'number'],
  [/^date|^timestamp/i, 'date'],
];

/** What the query does with an answer tells its type. Calls that are written alike get the same one. */
export function inferType(statement: Statement, alike: Call[], schema: Schema): Inferred {
  const uses: Span[] = alike.flatMap((call) => [call, ...aliasUses(statement, call)]);
  const found = uses.map((use) => fromSurroundings(statement, use, schema)).filter((one) => one !== undefined);
  const hints = [...new Set(found.flatMap((one) => one.hints ?? []))];
  if (found[0]) return { ...found[0], ...(hints.length > 0 && { hints }) };
  const clauses = uses.map(({ from }) => clauseAt(selectAt(statement, from), from));
  const isSorted = uses.some((use, at) => clauses[at] === 'order' && /^(by|,)$/.test(statement.word(use.from - 1)));
  // Groups are usually labels, and are sorted as such.
  return isSorted && !clauses.includes('group') ? { scalar: 'number' } : {};
}

/** Where a select-list call is named by its alias or its position. */
function aliasUses(statement: Statement, call: Call): Span[] {
  const items = statement.items(call.select?.list);
  const place = items.findIndex((item) => splitAlias(statement, item).value.to === call.to && item.from === call.from);
  const alias = items[place] && splitAlias(statement, items[place]).alias;
  if (!alias) return [];
  const ordinals = [call.select?.group, call.select?.order].flatMap((clause) => statement.items(clause));
  const byName = statement.tokens.flatMap((token, at) => {
    const isUse = token !== alias && isName(token) && sameName(token, alias) && !/^[.(]$/.test(statement.word(at + 1));
    const inCall = call.from <= at && at < call.to;
    return isUse && !inCall ? { from: statement.word(at - 1) === '.' ? at - 2 : at, to: at + 1 } : [];
  });
  return [...byName, ...ordinals.filter(({ from }) => statement.tokens[from]?.text === String(place + 1))];
}

function fromSurroundings(statement: Statement, use: Span, schema: Schema): Inferred | undefined {
  const word = (at: number) => statement.word(at);
  let { from, to } = use;
  const isCall = (at: number) => isName(statement.tokens[at]) && !statement.dialect.reservedWords.has(word(at));
  while (word(from - 1) === '(' && word(to) === ')' && !isCall(from - 2)) [from, to] = [from - 1, to + 1];
  const [before, after] = [word(from - 1), word(to)];
  const opener = statement.levelOf(from).from - 1;

  const listAt =
    before === 'in' || before === 'values'
      ? from - 1
      : /^[(,]$/.test(before) && word(opener - 1) === 'in'
        ? opener - 1
        : -1;
  if (listAt >= 0 && (listAt === from - 1 || selectAt(statement, from)?.whole.from !== opener + 1)) {
    const left = operand(statement, listAt - (word(listAt - 1) === 'not' ? 2 : 1), -1);
    return { ...(word(listAt) === 'in' && compared(statement, [left], true, schema)), list: { min: 0 } };
  }
  if (ARITHMETIC.test(after) || (ARITHMETIC.test(before) && word(from - 2) !== 'select')) return { scalar: 'number' };
  if (after === '|' || before === '|') return undefined;

  for (const [start, step] of [
    [to, 1],
    [from - 1, -1],
  ] as const) {
    let at = start;
    let operator = '';
    for (; COMPARISON.test(word(at)); at += step) operator += word(at);
    if (operator)
      return compared(statement, [operand(statement, at, step)], !/^(=?[<>]|[<>]=)$/.test(operator), schema);
  }
  const next = to + Number(after === 'not');
  if (word(next) === 'in')
    return compared(statement, statement.items({ from: next + 2, to: statement.partner(next + 1) }), true, schema);
  if (word(next) === 'between') return compared(statement, [operand(statement, next + 1, 1)], false, schema);
  const between = before === 'between' ? from - 1 : before === 'and' && word(from - 3) === 'between' ? from - 3 : -1;
  if (between >= 0) return compared(statement, [operand(statement, between - 1, -1)], false, schema);
  if (after === 'is')
    return /^(true|false)$/.test(word(to + (word(to + 1) === 'not' ? 2 : 1))) ? { scalar: 'boolean' } : undefined;
  if (/^(i?like|glob|regexp)$/.test(word(next))) return undefined;

  const cast = after === 'as' && word(opener - 1) === 'cast' ? word(to + 1) : after === ':' ? word(to + 2) : '';
  if (cast) return { scalar: typeNamed(cast) };
  if (before === 'case') return { scalar: 'text' };
  if (BEFORE_CONDITION.has(before) || after === 'and' || after === 'or') return { scalar: 'boolean' };
  if (from === opener + 1 && /^(if|iif|bool_and|bool_or|count_if)$/.test(word(opener - 1)))
    return { scalar: 'boolean' };
  if (from === opener + 1 && word(opener - 1) === 'coalesce')
    return compared(statement, [operand(statement, to + 1, 1)], true, schema);
  return /^(\(|distinct)$/.test(before) && NUMERIC_FUNCTIONS.has(word(opener - 1)) ? { scalar: 'number' } : undefined;
}

/** The literal or the column that starts at `at`, going forwards or backwards. */
function operand(statement: Statement, at: number, step: 1 | -1): Span {
  const start =
    step === 1 &&
    /^(-|date)$/.test(statement.word(at)) &&
    !isName(statement.tokens[at + 1]) &&
    statement.tokens[at + 1]?.kind !== 'symbol'
      ? at + 1
      : at;
  let end = start;
  while (statement.word(end + step) === '.') end += 2 * step;
  return { from: Math.min(start, end), to: Math.max(start, end) + 1 };
}

function compared(statement: Statement, others: Span[], isEquality: boolean, schema: Schema): Inferred {
  const tokens = others.flatMap(({ to }) => statement.tokens[to - 1] ?? []);
  const all = (test: (text: string) => boolean) => tokens.length > 0 && tokens.every(({ text }) => test(text));
  if (all((text) => /^(true|false)$/i.test(text))) return { scalar: 'boolean' };
  if (all((text) => /^'\d{4}-\d\d-\d\d/.test(text))) return { scalar: 'date' };
  if (all((text) => text.startsWith("'")))
    return { scalar: 'text', hints: isEquality ? tokens.map(unquoted) : undefined };
  if (all((text) => /^[\d.]/.test(text)))
    return { scalar: isEquality && all((text) => /^\d+$/.test(text)) ? 'integer' : 'number' };

  const [other] = others;
  const sql = others.length === 1 && other && statement.word(other.to) !== '(' ? statement.text(other) : '';
  const column = other && storedColumn(sql, statement, other.from, schema);
  const scalar = column && typeNamed(column.type);
  if (!isEquality) return { scalar: scalar === 'integer' ? 'number' : (scalar ?? 'number') };
  return scalar === 'text' ? { scalar, column: sql } : { scalar };
}

function typeNamed(name: string): Scalar {
  return TYPE_NAMES.find(([pattern]) => pattern.test(name))?.[1] ?? 'text';
}
