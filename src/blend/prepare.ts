import { joinsIn, selectAt, splitAlias } from '../sql/select-clauses.ts';
import { type Span, Statement } from '../sql/statement.ts';
import { blendError } from './blend-error.ts';
import { blankCalls, findCalls, holdsCall, isCall } from './calls.ts';
import { sameName, sourceNamed, sourcesAt } from './column-reference.ts';
import { expandJoins } from './expand-joins.ts';
import type { Ingredient } from './ingredient.ts';

/** PostgreSQL cuts a longer name, and MySQL refuses one. */
const MAX_NAME_BYTES = 63;

/** Brings the forms that BlendSQL allows down to one: plain SQL, with each ingredient as a call in an expression. */
export function prepare(written: Statement, ingredients: Ingredient[]): Statement {
  const first = written.tokens.findIndex((_, index) => written.word(index) !== '(');
  const whole = isCall(written, first) ? new Statement(`SELECT ${written.sql}`, written.dialect) : written;
  if (!holdsCall(whole, whole.all)) return whole;
  const joined = expandJoins(whole, ingredients);
  const aliased = joined.with(...useAliases(joined, ingredients));
  const named = aliased.with(...nameColumns(aliased, ingredients));
  return named.with(...keepLimitedRows(named));
}

/** `'orders::note'` means `o.note` where the query has `orders AS o`. */
function useAliases(statement: Statement, ingredients: Ingredient[]): [Span, string][] {
  return findCalls(statement, ingredients).flatMap((call) => {
    if (call.ingredient.kind === 'join' && call.inputs.length !== 2)
      throw blendError('LLMJoin with a query must follow JOIN.');
    return statement.items({ from: call.from + 2, to: call.to - 1 }).flatMap(({ from, to }): [Span, string][] => {
      const table = to - from === 3 && statement.word(from + 1) === '.' ? statement.tokens[from] : undefined;
      const name = sourceNamed(sourcesAt(statement, from), table)?.name;
      return name && !sameName(name, table) ? [[{ from, to: from + 1 }, name.text]] : [];
    });
  });
}

/** A column is named after its question, and not after the SQL that replaces the ingredient. */
function nameColumns(statement: Statement, ingredients: Ingredient[]): [Span, string][] {
  const names = new Map<number, [Span, string]>();
  for (const call of findCalls(statement, ingredients)) {
    const item = statement.items(call.select?.list).find(({ from, to }) => from <= call.from && call.to <= to);
    if (!item || names.has(item.to) || splitAlias(statement, item).alias) continue;
    if (statement.word(item.to - 2) === 'end' && statement.tokens[item.to - 1]?.kind !== 'symbol') continue;
    const questions = blankCalls(statement, item).map(([span]): [Span, string] => [
      span,
      call.ingredient.question || 'match',
    ]);
    const characters = [
      ...statement
        .text(item, questions)
        .replace(/\s+/g, ' ')
        .replace(/(?<=\() | (?=[),])/g, '')
        .trim(),
    ];
    while (Buffer.byteLength(characters.join('')) > MAX_NAME_BYTES) characters.pop();
    names.set(item.to, [
      { from: item.to, to: item.to },
      `AS ${statement.dialect.quoteName(characters.join('').trim())}`,
    ]);
  }
  return [...names.values()];
}

/**
 * Which rows a LIMIT keeps can depend on the query round it, and a limited source is read once for the inputs and once
 * for the result. Materialising it makes the two agree. MySQL does that unasked.
 */
function keepLimitedRows(statement: Statement): [Span, string][] {
  if (statement.dialect.grammar === 'mysql') return [];
  return statement.tokens.flatMap((_, index): [Span, string][] => {
    const { from, to } = statement.levelOf(index);
    if (statement.word(index) !== 'limit' || from === 0) return [];
    const opening = { from: from - 1, to: from };
    if (statement.word(from - 2) === 'as') return [[opening, 'MATERIALIZED (']];
    const isSource = joinsIn(statement, selectAt(statement, from - 1)?.from).some(
      ({ source }) => source.from === from - 1,
    );
    return isSource
      ? [
          [opening, '(WITH kept AS MATERIALIZED ('],
          [{ from: to, to: to + 1 }, ') SELECT * FROM kept)'],
        ]
      : [];
  });
}
