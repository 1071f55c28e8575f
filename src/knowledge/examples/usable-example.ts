import { isBlendSql } from '../../blend/parse/read-ingredients.ts';
import { checkSql } from '../../blend/run-blend.ts';
import { fold } from '../../core/text.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { isSensitiveValue } from '../../database/sensitive/values.ts';
import { withMacroValues } from '../../metrics/language/macro.ts';
import type { PromptExample } from '../../prompt/build-prompt.ts';
import { type Dialect, wordSet } from '../../sql/dialect.ts';
import { queriesIn } from '../../sql/parts.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Table } from '../../sql/schema.ts';
import { type Span, Statement } from '../../sql/statement.ts';
import { foldedName, isName, keyword, type Token, tokenize, unquoted } from '../../sql/tokens.ts';
import type { Pair } from '../../store/examples/pairs.ts';
import { asksRelativeTime, DATE_WORDS, datesIn } from './dates.ts';

const CONDITION_ENDS = wordSet('select from join on where and or then else group having order limit');
const LIST_ENDS = wordSet('from where union except intersect');

/** The pair as a prompt shows it, or why it cannot be used now: its table is gone, say, or its column was hidden. */
export async function usableExample(view: DatabaseView, pair: Pair): Promise<PromptExample | { problem: string }> {
  const { question, sql, askedOn, timeZone = null } = pair;
  const day = askedOn && dependsOnDate(pair, view.schema.dialect) ? { date: askedOn, timeZone } : undefined;
  try {
    return { question, sql, usage: await checkSql(view, sql), day };
  } catch (error) {
    if (!(error instanceof QueryError) || error.code === 'unavailable') throw error;
    return { problem: error.message };
  }
}

/**
 * Whether a model may see the pair when answering someone else. Not if it has an email address or the like, and not,
 * at sharing level `schema`, if its SQL has text that its question lacks, which may be a stored value. BlendSQL is
 * shown only at level `rows`.
 */
export function mayBeShared(view: DatabaseView, { question, sql }: Pair): boolean {
  const { sharing, schema } = view;
  const tokens = tokenize(withMacroValues(sql, schema.dialect), schema.dialect);
  const texts = tokens.filter(({ kind }) => kind === 'string').map(unquoted);
  if (texts.some(isSensitiveValue) || (sharing !== 'rows' && isBlendSql(sql, schema.dialect))) return false;

  if (personalConditions(view, sql).some((condition) => valuesLookedFor(condition).length > 0)) return false;
  if (sharing !== 'schema') return true;

  // A text with no word is a date, a format or a separator, and a single digit is a flag. Neither gives data away.
  const words = texts.flatMap((text) => fold(text).match(/\p{L}[\p{L}\p{N}]+/gu) ?? []);
  const numbers = valuesLookedFor(tokens)
    .map(unquoted)
    .filter((text) => /^\d{2,}$/.test(text));
  return [...words, ...numbers].every((word) => fold(question).includes(word) || DATE_WORDS.has(word));
}

/** The literals on either side of `=`, `IN` and `LIKE`. The bound of a range, as after `>=`, is not one. */
function valuesLookedFor(tokens: Token[]): Token[] {
  return tokens.flatMap((token, at) => {
    if (!/^(=|in|i?like)$/.test(keyword(token)) || /^[<>]$/.test(keyword(tokens[at - 1]))) return [];
    const isCall = (one: Token) => keyword(tokens[tokens.indexOf(one, at) + 1]) === '(';
    const after = tokens.slice(at + 1, at + 6).find((one) => one.kind !== 'symbol' && !isCall(one));
    return [tokens[at - 1], after].flatMap((one) => (one?.kind === 'string' || one?.kind === 'number' ? one : []));
  });
}

/** True when the SQL has a date that its question does not state, as "last month" gives. */
export function dependsOnDate(pair: Pair, dialect: Dialect): boolean {
  return asksRelativeTime(pair.question) || datesIn(pair, dialect).some(({ isStated }) => !isStated);
}

/**
 * The tokens of each of a query's conditions and outputs that uses a personal column, or an alias that is computed from
 * one. A saved example with a value in such a place would tell the model about a person.
 */
export function personalConditions({ schema, personal, metrics }: DatabaseView, written: string): Token[][] {
  const sql = queriesIn(written, schema.dialect)
    .map((query) => metrics.expandIfValid(query))
    .join('\n;');
  const statement = new Statement(sql, schema.dialect);
  const names = statement.tokens.map(foldedName);
  // BlendSQL may name a column in a string, as `'users::name'`.
  const tables = schema.tables.filter(({ name }) => names.includes(name.toLowerCase()) || sql.includes(`${name}::`));
  const tablesCalled = (qualifier: string) =>
    tables.filter((table) =>
      names.some((name, at) => {
        const alias = names[statement.word(at + 1) === 'as' ? at + 2 : at + 1];
        return name === table.name.toLowerCase() && [name, alias].includes(qualifier);
      }),
    );
  const hasPersonal = (among: Table[], name: string) =>
    among.some(({ columns }) => columns.some((column) => personal.has(column) && column.name.toLowerCase() === name));

  const aliases = new Set<string>();
  const isPersonal = (at: number) => {
    const name = names[at] ?? '';
    const qualified = statement.word(at - 1) === '.' ? tablesCalled(names[at - 2] ?? '') : [];
    if (qualified.length > 0) return hasPersonal(qualified, name);
    return aliases.has(name) || hasPersonal(tables, name);
  };
  const definitions = aliasDefinitions(statement);
  for (let size = -1; size !== aliases.size; ) {
    size = aliases.size;
    for (const { at, value } of definitions) if (names[at] && statement.some(value, isPersonal)) aliases.add(names[at]);
  }
  return conditionsIn(statement)
    .filter((condition) => condition.some(isPersonal))
    .map((condition) => condition.flatMap((at) => statement.tokens[at] ?? []));
}

/** Each name that a query gives to a column, with the text from which that column may be computed. */
function aliasDefinitions(statement: Statement): { at: number; value: Span }[] {
  return statement.tokens.flatMap((token, at) => {
    if (statement.word(at) === 'select') {
      const level = { from: at + 1, to: statement.levelOf(at).to };
      const end = statement.topLevel(level).find((index) => LIST_ENDS.has(statement.word(index))) ?? level.to;
      const named = statement.items({ ...level, to: end }).filter(({ to }) => statement.word(to - 2) !== '.');
      return named.map(({ from, to }) => ({ at: to - 1, value: { from, to: to - 1 } }));
    }
    // A list of column names, as in `WITH x(a, b) AS (…)` and `(…) AS x(a, b)`.
    if (!isName(token) || statement.word(at + 1) !== '(') return [];
    const end = statement.partner(at + 1);
    const before = statement.word(at - 1) === 'as' ? at - 2 : at - 1;
    const isCte = statement.word(end + 1) === 'as' && statement.word(end + 2) === '(';
    const isDerived = statement.word(before) === ')' && statement.word(statement.partner(before) + 1) === 'select';
    if (!isCte && !isDerived) return [];
    const value = statement.levelOf((isCte ? end + 2 : statement.partner(before)) + 1);
    const items = statement.items({ from: at + 2, to: end }).filter(({ from, to }) => to - from === 1);
    return items.map(({ from }) => ({ at: from, value }));
  });
}

/** The positions of the tokens in each condition. The operand of a `CASE` is part of each of its `WHEN`s. */
function conditionsIn(statement: Statement): number[][] {
  const conditions: number[][] = [[]];
  const operands: number[][] = [];
  for (const at of statement.tokens.keys()) {
    const word = statement.word(at);
    const { from } = statement.levelOf(at);
    // A comma between outputs ends a condition. A comma between arguments, or in a list of values, does not.
    const endsOutput = word === ',' && (from === 0 || statement.word(from) === 'select');
    if (word === 'case') {
      const operand: number[] = [];
      operands.push(operand);
      conditions.push(operand);
    } else if (word === 'when') conditions.push([...(operands.at(-1) ?? [])]);
    else if (endsOutput || CONDITION_ENDS.has(word)) conditions.push([]);
    else if (word === 'end') operands.pop();
    else conditions.at(-1)?.push(at);
  }
  return conditions;
}
