import { hash } from 'node:crypto';
import { remembered } from '../../core/remembered.ts';
import { type Parameters, parametersIn, replaceParameters } from '../../sql/parameters.ts';
import { QueryError } from '../../sql/query-error.ts';
import { type Schema, type TableName, tableId } from '../../sql/schema.ts';
import { type Access, type AccessFilter, knowsPeople, type Lack } from '../../store/settings/access.ts';
import { linkedSchema, type Taught } from '../binding-definitions.ts';
import type { Reader } from '../grant.ts';
import type { Link } from '../rules/links.ts';
import { Attributes, misfits, type RunLookup } from './attributes.ts';
import { ownRowsSql } from './own-rows.ts';
import { type Limit, type Reach, reachOf } from './reach.ts';

/** A filter is tried with each combination of a person's values, so there is a limit to their number. */
export const MAX_COMBINATIONS = 200;
const NO_ROWS = '1 = 0';

/** A filter with one person's values. `sql` has parameters of its own, which no query can name. */
type Applied = { sql: string; parameters: Parameters; lack?: Lack };

/** The reach of a database's filters, which is worked out once for each state of its schema and its definitions. */
export const reachIn = remembered(
  (full: Schema) => remembered((taught: Taught) => reachOf(taught.access, linkedSchema(full, taught)), new WeakMap()),
  new WeakMap(),
);

/** What one reader may see of a database's rows, and the values that their queries' parameters stand for. */
export class RowAccess {
  /** Equal for two readers only if they see the same rows. Undefined for one whom nothing limits. */
  readonly key: string | undefined;
  readonly settings: Access;
  readonly attributes: Attributes;
  /** The names that a query may use as parameters. */
  readonly parameterNames: string[];
  readonly #reader: Reader | 'operator';
  readonly #full: Schema;
  readonly #reach: Reach | undefined;
  readonly #applied: Map<AccessFilter, Applied>;

  static async open(taught: Taught, reader: Reader | 'operator', full: Schema, run: RunLookup): Promise<RowAccess> {
    const { access } = taught;
    const attributes = new Attributes(access, reader === 'operator' ? {} : reader, full, run);
    const filters = reader === 'operator' || attributes.isExempt ? [] : access.filters;
    const applied = new Map<AccessFilter, Applied>();
    for (const filter of filters) applied.set(filter, await apply(filter, applied.size, attributes, full));
    return new RowAccess(taught, reader, full, attributes, applied);
  }

  private constructor(
    taught: Taught,
    reader: Reader | 'operator',
    full: Schema,
    attributes: Attributes,
    applied: Map<AccessFilter, Applied>,
  ) {
    const { access } = taught;
    this.settings = access;
    this.attributes = attributes;
    this.#reader = reader;
    this.#full = full;
    this.#applied = applied;
    this.#reach = applied.size > 0 ? reachIn(full)(taught) : undefined;
    this.key = this.#reach && digest([access.shared, [...applied].map(([{ table }, one]) => [table, one])]);
    const conditions = [...access.filters, access.identity ?? []].flat().map(({ condition }) => condition);
    const named = conditions.flatMap((condition) => parametersIn(condition, full.dialect));
    const given = access.attributes.map(({ name }) => name);
    this.parameterNames = knowsPeople(access) ? [...new Set(['email', 'user', ...named, ...given])] : [];
  }

  hides(table: TableName): boolean {
    return this.#reach?.hidden.has(tableId(table, this.#full)) ?? false;
  }

  limits(table: TableName): boolean {
    return this.#limitsOn(table) !== undefined;
  }

  /** The condition that a table's rows must meet, if any. `isJoined` names the links that the query itself follows. */
  conditionOf(table: TableName, isJoined?: (link: Link) => boolean): string | undefined {
    if (this.lackOf(table)) return NO_ROWS;
    const tests = this.#limitsOn(table)?.map(({ filter, chains }) => {
      // In a cycle of links, the joined table has chains besides these, and may show a row by one of those.
      const standsIn = (link: Link, onward: Link[][]) =>
        Boolean(isJoined?.(link)) &&
        this.#limitsOn(link.to)?.find((one) => one.filter === filter)?.chains.length === onward.length;
      return ownRowsSql(chains, this.#applied.get(filter)?.sql ?? NO_ROWS, this.#full, standsIn);
    });
    return tests?.filter(Boolean).join(' AND ') || undefined;
  }

  /** Equal for two readers only if they see the same rows of this table. Empty if it is not limited. */
  keyOf(table: TableName): string {
    return this.limits(table) ? digest([this.conditionOf(table), this.key]) : '';
  }

  /** Why the reader gets no rows at all of a table, if that is so whatever it holds. */
  lackOf(table: TableName): Lack | undefined {
    const limits = this.#limitsOn(table);
    if (limits && this.#reach?.broken.length) return { cause: 'broken-filter' };
    return limits?.map(({ filter }) => this.#applied.get(filter)?.lack).find(Boolean);
  }

  /** The values of the parameters in `conditionOf`. */
  get filterValues(): Parameters {
    return Object.assign({}, ...Array.from(this.#applied.values(), ({ parameters }) => parameters));
  }

  /** The values of a query's own parameters. Rejects with a `QueryError` if they would not mean its asker. */
  async valuesFor(sql: string): Promise<Parameters> {
    const names = this.parameterNames.length > 0 ? parametersIn(sql, this.#full.dialect) : [];
    if (names.length === 0) return {};
    const fail = (why: string) => new QueryError('no-asker', `This depends on who is asking, and ${why}`);
    if (this.#reader === 'operator')
      throw fail('nobody is named. Add --as with a Slack member id or an email address.');
    if (!this.#reader.userId && !this.#reader.email) throw fail('a channel is for everyone. Ask it by direct message.');
    const values: Parameters = {};
    for (const name of names) {
      const [value, another] = await this.attributes.valuesOf(name);
      if (value === undefined) throw fail(`I do not know your ${name}. An admin can set it.`);
      if (another !== undefined) throw fail(`you have more than one ${name}. Say which you mean.`);
      values[name] = value;
    }
    const { identity } = this.settings;
    const seeksAsker = parametersIn(identity?.condition ?? '', this.#full.dialect).some((name) => name in values);
    // A total of no rows would look like an answer.
    if (identity && seeksAsker && !(await this.#isFound(identity)))
      throw fail('I cannot find you in the data. Ask an admin.');
    return values;
  }

  /** Whom a query was run for, and with which values, for the audit trail. Undefined where that makes no difference. */
  describeReader(): string | undefined {
    const who = this.#reader === 'operator' ? undefined : (this.#reader.userId ?? this.#reader.email);
    if (!knowsPeople(this.settings) || (!who && !this.key)) return undefined;
    const values = Object.entries(this.filterValues).map(([name, value]) => `${name.replace(OWN_PREFIX, '')}=${value}`);
    const rows = this.key ? `limited by ${[...new Set(values)].join(', ') || 'filters'}` : 'with all rows';
    return `as ${who ?? 'nobody'}, ${rows}`;
  }

  readonly #isFound = remembered((identity: NonNullable<Access['identity']>) => this.attributes.isFoundIn(identity));

  #limitsOn(table: TableName): Limit[] | undefined {
    return this.#reach?.limited.get(tableId(table, this.#full));
  }
}

const OWN_PREFIX = /^askrows_\d+_\d+_/;

/** A person with several values for an attribute sees the rows that any one of them gives. */
async function apply(filter: AccessFilter, place: number, of: Attributes, full: Schema): Promise<Applied> {
  const [{ condition }, { dialect }] = [filter, full];
  let combinations: Parameters[] = [{}];
  for (const attribute of parametersIn(condition, dialect)) {
    const values = await of.valuesOf(attribute);
    if (misfits(filter, attribute, values, full))
      return { sql: NO_ROWS, parameters: {}, lack: { cause: 'not-a-number', attribute } };
    const count = combinations.length * values.length;
    if (count === 0 || count > MAX_COMBINATIONS) {
      return { sql: NO_ROWS, parameters: {}, lack: { cause: count === 0 ? 'no-value' : 'too-many-values', attribute } };
    }
    combinations = combinations.flatMap((others) => values.map((value) => ({ ...others, [attribute]: value })));
  }
  const ownName = (at: number, name: string) => `askrows_${place}_${at}_${name}`;
  const choices = combinations.map((_, at) => replaceParameters(condition, dialect, (name) => `:${ownName(at, name)}`));
  const values = combinations.flatMap((one, at) =>
    Object.entries(one).map(([name, value]) => [ownName(at, name), value]),
  );
  return { sql: choices.map((choice) => `(${choice})`).join(' OR '), parameters: Object.fromEntries(values) };
}

function digest(value: unknown): string {
  return hash('sha256', JSON.stringify(value), 'base64url').slice(0, 22);
}
