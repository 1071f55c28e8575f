import { type Clause, clauseAt, type Select, selectAt, splitAlias } from '../sql/select-clauses.ts';
import { contains, type Span, type Statement } from '../sql/statement.ts';
import { blendError } from './blend-error.ts';
import { sameName } from './column-reference.ts';
import type { Ingredient } from './ingredient.ts';

/** Until it is evaluated, an ingredient stands in the SQL as a call to a function of this name, on its inputs. */
export const CALL_PREFIX = 'askrows_ingredient_';

export interface Call extends Span {
  ingredient: Ingredient;
  /** The SQL of each input. */
  inputs: string[];
  select?: Select;
  clause?: Clause;
}

export function callSql(id: number, inputs: string[]): string {
  return `${CALL_PREFIX}${id}(${inputs.join(', ')})`;
}

export function findCalls(statement: Statement, ingredients: Ingredient[]): Call[] {
  return statement.tokens.flatMap((_, from) => {
    const ingredient = isCall(statement, from) && ingredients[Number(statement.word(from).slice(CALL_PREFIX.length))];
    if (!ingredient) return [];
    const to = statement.partner(from + 1) + 1;
    const inputs = statement.items({ from: from + 2, to: to - 1 }).map((input) => statement.text(input));
    const select = selectAt(statement, from);
    if (select?.isTableFirst) throw blendError('A query that calls a model must start with SELECT.');
    return { from, to, ingredient, inputs, select, clause: clauseAt(select, from) };
  });
}

export function isCall(statement: Statement, index: number): boolean {
  return statement.word(index).startsWith(CALL_PREFIX) && statement.word(index + 1) === '(';
}

export function holdsCall(statement: Statement, span: Span | undefined): boolean {
  return statement.some(span, (index) => isCall(statement, index));
}

/** Replacements that turn every call in the span into NULL. */
export function blankCalls(statement: Statement, span: Span): [Span, string][] {
  const blanks: [Span, string][] = [];
  for (let from = span.from; from < span.to; from += 1) {
    if (!isCall(statement, from)) continue;
    const to = statement.partner(from + 1) + 1;
    blanks.push([{ from, to }, '(NULL)']);
    from = to - 1;
  }
  return blanks;
}

/** Whether the span names, by its alias or its position, a select-list item that still holds a call. */
export function usesPendingColumn(statement: Statement, select: Select, span: Span): boolean {
  const items = statement.items(select.list);
  const pending = items.filter((item) => holdsCall(statement, item));
  if (pending.length === 0) return false;
  const aliases = pending.map((item) => splitAlias(statement, item).alias);
  const isNamed = (at: number) =>
    statement.word(at - 1) !== '.' && aliases.some((alias) => sameName(alias, statement.tokens[at]));
  const hasStar = items.some(({ to }) => statement.word(to - 1) === '*');
  const sorts = [select.group, select.order]
    .flatMap((clause) => statement.items(clause))
    .filter(({ from }) => contains(span, from));
  const isCounted = ({ from }: Span) => {
    const text =
      statement.tokens
        .slice(from)
        .find((token) => token.text !== '(')
        ?.text.toLowerCase() ?? '';
    return (
      text === 'all' || (/^\d+$/.test(text) && (hasStar || pending.some((item) => item === items[Number(text) - 1])))
    );
  };
  return statement.some(span, isNamed) || sorts.some(isCounted);
}

const VOLATILE = /^(rand|random\w*|uuid\w*|gen_random_uuid|tablesample|sample)$/;

/** True where running the SQL twice may give other rows. */
export function isVolatile(statement: Statement, span: Span | undefined): boolean {
  const takesArgument = (at: number) =>
    statement.word(at + 1) === '(' ||
    /^(using|tablesample)$/.test(statement.word(at - 1)) ||
    statement.word(at) === 'tablesample';
  return statement.some(span, (at) => VOLATILE.test(statement.word(at)) && takesArgument(at));
}
