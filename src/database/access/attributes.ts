import { remembered } from '../../core/remembered.ts';
import { columnNamed } from '../../metrics/read/measures.ts';
import { bindQuery } from '../../sql/bind/bind-query.ts';
import { type Parameters, parametersIn } from '../../sql/parameters.ts';
import { isNumeric } from '../../sql/query/expression.ts';
import type { Cell } from '../../sql/result.ts';
import { parseTableId, qualifiedName, type Schema } from '../../sql/schema.ts';
import type { Access, Rows } from '../../store/settings/access.ts';
import type { Reader } from '../grant.ts';
import { tableIfIntact } from '../rules/standing-rules.ts';

/** Runs SQL that is made from an admin's condition. It goes past the guard, so that a lookup may read a hidden table. */
export type RunLookup = (sql: string, parameters: Parameters) => Promise<Cell[][]>;

/** Whether the `who` of a setting means this reader, or one of their groups. */
function isAmong({ userId, email, groups = [] }: Reader, who: string): boolean {
  return [userId, email, ...groups].some((one) => one?.toLowerCase() === who.toLowerCase());
}

/** Whether a condition would compare a number with a value that is none. MySQL would take that for 0, and match rows. */
export function misfits({ table, condition }: Rows, name: string, values: string[], full: Schema): boolean {
  if (values.every((value) => /^-?\d+(\.\d+)?$/.test(value))) return false;
  const from = qualifiedName(parseTableId(table, full.defaultSchema), full.dialect);
  const { expressions, root } = bindQuery(`SELECT 1 FROM ${from} WHERE ${condition}`, full);
  return expressions.some(
    ({ kind, operands }) =>
      kind === 'comparison' &&
      operands.some(({ type }) => isNumeric(type)) &&
      operands.some(({ span }) => root.statement.text(span).toLowerCase() === `:${name}`),
  );
}

/** What is known of one reader: their id and email, what admins have given them, and what lookup tables say. */
export class Attributes {
  readonly #access: Access;
  readonly #reader: Reader;
  readonly #full: Schema;
  readonly #run: RunLookup;

  constructor(access: Access, reader: Reader, full: Schema, run: RunLookup) {
    this.#access = access;
    this.#full = full;
    this.#run = run;
    this.#reader = reader;
    // An address that an admin gave a person also brings what was given to that address.
    this.#reader = { ...reader, email: this.#given('email')[0]?.toLowerCase() };
  }

  get isExempt(): boolean {
    return this.#access.exempt.some((who) => isAmong(this.#reader, who));
  }

  /** An attribute's values, from the first of these that has any: the person's own, their groups', and the lookups'. */
  readonly valuesOf = remembered(async (name: string): Promise<string[]> => {
    const given = this.#given(name);
    if (given.length > 0 || name === 'email' || name === 'user') return given;
    const { identity, lookups } = this.#access;
    const found: string[] = [];
    for (const rows of [identity ?? [], lookups].flat()) found.push(...(await this.#lookUp(rows, name)));
    return [...new Set(found)].sort();
  });

  /** Whether the reader has a row of their own in the data. */
  async isFoundIn(identity: Rows): Promise<boolean> {
    return (await this.#lookUp(identity)).length > 0;
  }

  #given(name: string): string[] {
    const { userId, email } = this.#reader;
    const settings = this.#access.attributes.filter((one) => one.name === name);
    const givenTo = (reader: Reader) => settings.flatMap(({ who, values }) => (isAmong(reader, who) ? values : []));
    const builtIn = name === 'user' ? userId : name === 'email' ? email?.toLowerCase() : undefined;
    const choices = [givenTo({ userId, email }), builtIn ? [builtIn] : givenTo(this.#reader)];
    return [...new Set(choices.find(({ length }) => length > 0))].sort();
  }

  /** The values of a column in the reader's rows, or with no column, one value if there are such rows. */
  async #lookUp(rows: Rows, name?: string): Promise<string[]> {
    const { dialect } = this.#full;
    const table = tableIfIntact(rows, this.#full);
    const column = name === undefined ? undefined : table && columnNamed(table, name);
    const needed = parametersIn(rows.condition, dialect).map((one) => [one, this.#given(one)] as const);
    if (
      !table ||
      (name && !column) ||
      needed.some(([one, values]) => values.length !== 1 || misfits(rows, one, values, this.#full))
    )
      return [];
    const value = column ? dialect.quoteName(column.name) : '1';
    const sql = `SELECT DISTINCT ${value} FROM ${qualifiedName(table, dialect)} WHERE (${rows.condition})`;
    const found = await this.#run(sql, Object.fromEntries(needed.map(([one, [first = '']]) => [one, first])));
    return found.flatMap(([cell]) => cell?.text || []);
  }
}
