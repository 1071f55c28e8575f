import { spellName } from '../../sql/dialect.ts';
import type { Column, Schema } from '../../sql/schema.ts';
import {
  type Clause,
  clauseAt,
  type Joined,
  joinsIn,
  outerSelect,
  type Select,
  selectAt,
  splitAlias,
} from '../../sql/select-clauses.ts';
import { contains, type Span, Statement } from '../../sql/statement.ts';
import { isName, type Token, unquoted } from '../../sql/tokens.ts';
import { blendError, type Ingredient } from '../ingredient.ts';

/** Until it is evaluated, an ingredient is a placeholder call on its inputs, such as `askrows_ingredient_0(t.name)`. */
export const CALL_PREFIX = 'askrows_ingredient_';

/** One placeholder call, with its place in a statement. */
export interface Call extends Span {
  statement: Statement;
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
    return { statement, from, to, ingredient, inputs, select, clause: clauseAt(select, from) };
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

/** The index of the select-list item whose whole value is this span, or -1. */
export function placeInList(statement: Statement, select: Select | undefined, { from, to }: Span): number {
  const items = statement.items(select?.list);
  return items.findIndex((item) => item.from === from && splitAlias(statement, item).value.to === to);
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
  const namesByPosition = ({ from }: Span) => {
    const first = statement.tokens.slice(from).find((token) => token.text !== '(');
    const text = first?.text.toLowerCase() ?? '';
    const isPending = hasStar || holdsCall(statement, items[Number(text) - 1]);
    return text === 'all' || (/^\d+$/.test(text) && isPending);
  };
  return statement.some(span, isNamed) || sorts.some(namesByPosition);
}

const VOLATILE = /^(rand|random\w*|uuid\w*|gen_random_uuid|tablesample|sample)$/;

/** Whether running the SQL twice may give other rows. */
export function isVolatile(statement: Statement, span = statement.all): boolean {
  const takesArgument = (at: number) =>
    statement.word(at + 1) === '(' ||
    /^(using|tablesample)$/.test(statement.word(at - 1)) ||
    statement.word(at) === 'tablesample';
  return statement.some(span, (at) => VOLATILE.test(statement.word(at)) && takesArgument(at));
}

/** Turns the older form of a column, `'table::column'`, into SQL. It returns undefined for any other text. */
export function spellReference(text: string | undefined, { dialect, tables }: Schema): string | undefined {
  const parts = text?.split('::').map((part) => part.trim().replace(/^"(.*)"$/s, '$1')) ?? [];
  const [path, column] = parts;
  if (parts.length !== 2 || !path || !column) return undefined;
  const table = findByName(tables, path) ?? findByName(tables, path.split('.').at(-1) ?? '');
  const names = table?.name.toLowerCase() === path.toLowerCase() ? [table.name] : path.split('.');
  const columns = table?.columns ?? tables.flatMap((other) => other.columns);
  // A name that is not stored is an alias or a CTE, which was probably written without quotes.
  const spell = (name: string, isStored: boolean) =>
    spellName(isStored || !/^\w+$/.test(name) ? name : dialect.nameKey(name, false), dialect);
  const known = findByName(columns, column);
  return [...names.map((name) => spell(name, Boolean(table))), spell(known?.name ?? column, Boolean(known))].join('.');
}

function findByName<T extends { name: string }>(candidates: T[], name: string): T | undefined {
  return (
    candidates.find((one) => one.name === name) ??
    candidates.find((one) => one.name.toLowerCase() === name.toLowerCase())
  );
}

export function sameName(a: Token | undefined, b: Token | undefined): boolean {
  return a !== undefined && b !== undefined && unquoted(a).toLowerCase() === unquoted(b).toLowerCase();
}

/** The parts of `[schema.][table.]column`. `path` is the SQL of all but the column. */
export function splitColumn(sql: string, { dialect }: Statement): { path: string; table?: Token; column?: Token } {
  const reference = new Statement(sql, dialect);
  const { tokens } = reference;
  if (!tokens.every((token, index) => (index % 2 ? token.text === '.' : isName(token)))) return { path: '' };
  return { path: reference.text({ from: 0, to: tokens.length - 2 }), table: tokens.at(-3), column: tokens.at(-1) };
}

/** The tables and subqueries that a token can refer to: those of its own SELECT first, then those of outer ones. */
export function sourcesAt(statement: Statement, index: number): Joined[] {
  const sources: Joined[] = [];
  for (let select: Select | undefined = selectAt(statement, index); select; select = outerSelect(statement, select)) {
    sources.push(...joinsIn(statement, select.from));
  }
  return sources;
}

/** Finds a source by its alias, or else by its table's name if only one source reads that table. */
export function sourceNamed(sources: Joined[], name: Token | undefined): Joined | undefined {
  const aliased = sources.filter(({ table }) => sameName(table, name));
  return sources.find((source) => sameName(source.name, name)) ?? (aliased.length === 1 ? aliased[0] : undefined);
}

/** The schema's column that a reference names directly. A column of a CTE or a subquery is not traced further. */
export function storedColumn(sql: string, statement: Statement, index: number, schema: Schema): Column | undefined {
  const { table, column } = splitColumn(sql, statement);
  const sources = sourcesAt(statement, index);
  const tables = (table ? [sourceNamed(sources, table)] : sources).flatMap((source) =>
    source?.table ? (findByName(schema.tables, unquoted(source.table)) ?? []) : [],
  );
  const columns = tables.flatMap((one) => one.columns);
  return column && findByName(columns, unquoted(column));
}
