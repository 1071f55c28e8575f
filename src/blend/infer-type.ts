import { wordSet } from '../sql/dialect.ts';
import { caseAround, isBoundary, operandAt } from '../sql/operands.ts';
import type { Schema } from '../sql/schema.ts';
import { clauseAt, selectAt } from '../sql/select-clauses.ts';
import type { Span, Statement } from '../sql/statement.ts';
import { isName } from '../sql/tokens.ts';
import { furtherUses } from './answer-uses.ts';
import type { Call } from './calls.ts';
import { comparedWith, type Inferred, NUMERIC_FUNCTIONS, TEXT_FUNCTIONS, typeNamed } from './operand-type.ts';

/** One use of an answer. `shown` and `grouped` suit any type; `unknown` may not suit text. */
type Use = Inferred | 'shown' | 'grouped' | 'sorted' | 'unknown';

const BEFORE_CONDITION = wordSet('where and or not on having when qualify');
/** Functions whose value is one of their arguments. */
const CHOOSING = wordSet('coalesce ifnull nullif if iif greatest least');
const COMPARISON = /^[=<>!]$/;
const ARITHMETIC = /^[-+*/%]$/;

/**
 * What the query does with an answer tells its type. Calls that are written alike get the same one. Undefined where
 * text would be a guess: SQLite compares text with a number without complaint, and wrongly.
 */
export function inferType(statement: Statement, alike: Call[], schema: Schema): Inferred | undefined {
  const seen = new Set<string>();
  const follow = (span: Span): Use[] => {
    if (seen.has(`${span.from} ${span.to}`)) return [];
    seen.add(`${span.from} ${span.to}`);
    const further = furtherUses(statement, span);
    if (further) return [selectAt(statement, span.from)?.isDistinct ? 'grouped' : 'shown', ...further.flatMap(follow)];
    const wider = widen(statement, span);
    if (!wider) return [useOf(statement, span, schema)];
    const uses = follow(wider.whole);
    const sibling = comparedWith(statement, wider.siblings, true, schema)?.scalar;
    if (!sibling || uses.some((use) => typeof use === 'object')) return uses;
    return [{ scalar: sibling === 'integer' ? 'number' : sibling }];
  };

  const uses = alike.flatMap(follow);
  const typed = uses.filter((use) => typeof use === 'object');
  const hints = [...new Set(typed.flatMap((use) => use.hints ?? []))];
  if (typed[0]) return { ...typed[0], ...(hints.length > 0 && { hints }) };
  if (uses.includes('unknown')) return undefined;
  // Groups and options are usually labels, and are sorted as such.
  const isLabel = uses.includes('grouped') || alike[0]?.ingredient.options;
  return { scalar: uses.includes('sorted') && !isLabel ? 'number' : 'text' };
}

/** The expression that passes this one's value on, with the other values that it may give instead. */
function widen(statement: Statement, { from, to }: Span): { whole: Span; siblings: Span[] } | undefined {
  const word = (at: number) => statement.word(at);
  if (word(to) === 'collate') return { whole: { from, to: to + 2 }, siblings: [] };
  const around =
    /^(then|else)$/.test(word(from - 1)) && /^(when|else|end)$/.test(word(to)) && caseAround(statement, from);
  if (around) {
    const results = statement
      .topLevel({ from: around.from + 1, to: around.to })
      .filter((at) => /^(then|else)$/.test(word(at)));
    return { whole: around, siblings: results.map((at) => operandAt(statement, at + 1, 1)) };
  }
  const level = statement.levelOf(from);
  const items = statement.items(level);
  const place = items.findIndex((item) => item.from === from && item.to === to);
  const name = word(level.from - 2);
  if (place < 0 || level.from === 0) return undefined;
  const values = /^ii?f$/.test(name) ? items.slice(1) : items;
  if (CHOOSING.has(name) && values.some((item) => item.from === from)) {
    return { whole: { from: level.from - 2, to: level.to + 1 }, siblings: values };
  }
  const isCall = isName(statement.tokens[level.from - 2]) && !isBoundary(statement, level.from - 2) && name !== 'case';
  return items.length === 1 && !isCall ? { whole: { from: from - 1, to: to + 1 }, siblings: [] } : undefined;
}

function useOf(statement: Statement, span: Span, schema: Schema): Use {
  const { from, to } = span;
  const word = (at: number) => statement.word(at);
  const [before, after] = [word(from - 1), word(to)];
  const level = statement.levelOf(from);
  const caller = /^(\(|,|distinct)$/.test(before) && /^[,)]$|^order$/.test(after) ? word(level.from - 2) : '';
  const compare = (others: Span[], isEquality: boolean) =>
    comparedWith(statement, others, isEquality, schema) ?? 'unknown';

  const listAt = /^(in|values)$/.test(before) ? from - 1 : /^(in|unnest|values)$/.test(caller) ? level.from - 2 : -1;
  if (listAt >= 0) {
    const left =
      word(listAt) === 'in'
        ? compare([operandAt(statement, listAt - (word(listAt - 1) === 'not' ? 2 : 1), -1)], true)
        : {};
    return left === 'unknown' ? { list: { min: 0 } } : { ...left, list: { min: 0 } };
  }
  if (after === ':') return { scalar: typeNamed(word(to + 2)) };
  if (ARITHMETIC.test(after) || (ARITHMETIC.test(before) && word(from - 2) !== 'select')) return { scalar: 'number' };
  if (after === '|' || before === '|') return { scalar: 'text' };

  for (const [start, step] of [
    [to, 1],
    [from - 1, -1],
  ] as const) {
    let at = start;
    let operator = '';
    for (; COMPARISON.test(word(at)); at += step) operator += word(at);
    if (operator) return compare([operandAt(statement, at, step)], !/^(=?[<>]|[<>]=)$/.test(operator));
  }
  const next = to + Number(after === 'not');
  if (word(next) === 'in') return compare(statement.items({ from: next + 2, to: statement.partner(next + 1) }), true);
  if (word(next) === 'between') return compare([operandAt(statement, next + 1, 1)], false);
  const between = before === 'and' ? operandAt(statement, from - 2, -1).from - 1 : from - 1;
  if (word(between) === 'between')
    return compare([operandAt(statement, between - (word(between - 1) === 'not' ? 2 : 1), -1)], false);
  if (after === 'is') {
    const tested = word(to + (word(to + 1) === 'not' ? 2 : 1));
    return tested === 'null' ? 'shown' : /^(true|false)$/.test(tested) ? { scalar: 'boolean' } : 'unknown';
  }
  if ([before, word(next)].some((operator) => /^(i?like|glob|regexp|match)$/.test(operator))) return { scalar: 'text' };
  if (after === 'as' && word(level.from - 2) === 'cast') return { scalar: typeNamed(word(to + 1)) };

  const simpleCase = /^(case|when)$/.test(before) ? caseAround(statement, from) : undefined;
  if (simpleCase && word(simpleCase.from + 1) !== 'when') {
    const starts = statement
      .topLevel({ from: simpleCase.from + 1, to: simpleCase.to })
      .filter((at) => word(at) === 'when');
    return compare(
      [simpleCase.from, ...starts].map((at) => operandAt(statement, at + 1, 1)),
      true,
    );
  }
  if (BEFORE_CONDITION.has(before) || after === 'and' || after === 'or') return { scalar: 'boolean' };
  if (/^(ii?f|bool_and|bool_or|count_if)$/.test(caller)) return { scalar: 'boolean' };
  if (NUMERIC_FUNCTIONS.has(caller) || caller === 'min' || caller === 'max') return { scalar: 'number' };
  if (
    caller === 'count' ||
    (before === '(' && /length$/.test(caller)) ||
    (TEXT_FUNCTIONS.has(caller) && (before !== ',' || /concat/.test(caller)))
  )
    return 'shown';
  if (!/^(by|,)$/.test(before) || caller) return 'unknown';
  const clause = clauseAt(selectAt(statement, from), from);
  return clause === 'group' || word(from - 2) === 'partition'
    ? 'grouped'
    : clause === 'order' || word(from - 2) === 'order'
      ? 'sorted'
      : 'unknown';
}
