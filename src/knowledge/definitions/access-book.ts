import { UserError } from '../../core/errors.ts';
import { type Reach, reachOf } from '../../database/access/reach.ts';
import { reachIn } from '../../database/access/row-access.ts';
import { linkedSchema } from '../../database/binding-definitions.ts';
import { wholeDatabase } from '../../database/grant.ts';
import { findTarget } from '../../database/hiding/rules.ts';
import { parametersIn } from '../../sql/parameters.ts';
import { QueryError } from '../../sql/query-error.ts';
import { spellTable, tableId } from '../../sql/schema.ts';
import type { Access, Rows } from '../../store/settings/access.ts';
import { ruleId, ruleName } from '../../store/settings/definitions.ts';
import type { DefinitionEditor } from './editor.ts';
import { readRule } from './rule-book.ts';

const MAX_NAMES = 30;
const MAX_VALUE_CHARS = 500;
const WHO = /^[\w.+'@-]{1,254}$/;
const HIDDEN_BECAUSE = {
  unreached: 'Hidden from limited people, since no filter reaches them',
  'made-from-limited': 'Hidden from limited people, since they are made from all the rows of a limited table',
  'link-lost': 'Hidden from limited people, since a filter reached them and no longer does',
};

/** What admins do with one database's row access. Each method resolves to the lines of its reply. */
export class AccessBook {
  readonly #editor: DefinitionEditor;

  constructor(editor: DefinitionEditor) {
    this.#editor = editor;
  }

  async add(table: string, condition: string): Promise<string[]> {
    const rows = await this.#readRows(table, condition);
    const [taught, full] = [await this.#editor.taught(), await this.#editor.database.admin.fullSchema()];
    const alone = reachOf({ ...taught.access, filters: [{ ...rows, reaches: [] }] }, linkedSchema(full, taught));
    if (alone.broken.length > 0)
      throw new UserError(`Too many chains of links lead to ${rows.table} to follow them all.`);
    const filter = { ...rows, reaches: [...alone.limited.keys()] };
    await this.#change(({ filters }) => ({ filters: [...without(filters, ruleId(filter)), filter] }));
    const isView = full.tables.some((one) => tableId(one, full) === rows.table && one.definition !== undefined);
    const needed = parametersIn(rows.condition, full.dialect).filter((name) => name !== 'user' && name !== 'email');
    return [
      `Saved filter ${ruleId(filter)}. Each person now sees only these rows of ${ruleName(filter)}`,
      ...(await this.#reachLines()),
      ...(isView ? [viewLine(rows.table)] : []),
      ...needed.map((name) => `A person with no ${name} gets no rows. Give it with: access set USER ${name}=VALUE`),
      'Answers now come by direct message. To let someone see every row: access exempt USER',
    ];
  }

  /** Gives a person or a group attributes. A name that is repeated has all its values, and `name=` takes it away. */
  async set(typedWho: string, pairs: string[]): Promise<string[]> {
    const who = readWho(typedWho);
    const given = Array.from(
      Map.groupBy(pairs.map(readPair), ([name]) => name),
      ([name, all]) => {
        return { who, name, values: [...new Set(all.flatMap(([, value]) => value || []))] };
      },
    );
    if (given.length === 0) throw new UserError('Give at least one attribute, as in region=EMEA.');
    const isReplaced = (one: Access['attributes'][number]) =>
      isSame(one.who, who) && given.some(({ name }) => name === one.name);
    const { attributes } = await this.#change((now) => ({
      attributes: [
        ...now.attributes.filter((one) => !isReplaced(one)),
        ...given.filter(({ values }) => values.length > 0),
      ],
    }));
    return [attributeLine(who, attributes), ...unknownLines([who]), ...(await this.#emptyLines(who))];
  }

  async share(names: string[]): Promise<string[]> {
    const { schema } = await this.#editor.view();
    const { limited, hidden } = await this.#reach();
    const ids = names.map((name) => {
      const { table, column } = findTarget(name, schema);
      const id = tableId(table, schema);
      if (column) throw new UserError(`${name} is a column. Give the names of tables.`);
      if (limited.has(id) || hidden.get(id) === 'link-lost')
        throw new UserError(`A filter is for ${id}, so it cannot be shared whole. Nothing was changed.`);
      if (hidden.get(id) === 'made-from-limited')
        throw new UserError(
          `${id} is made from all the rows of a limited table. If each of its rows tells of one person's data alone, give it a filter of its own. Nothing was changed.`,
        );
      return id;
    });
    await this.#change(({ shared }) => ({ shared: [...new Set([...shared, ...ids])] }));
    return [`Everyone who can ask may now read all of ${ids.join(', ')}.`];
  }

  async exempt(typed: string[]): Promise<string[]> {
    const whom = typed.map(readWho);
    await this.#change(({ exempt }) => ({ exempt: [...new Set([...exempt, ...whom])] }));
    return [`No filter limits ${whom.join(', ')} now.`, ...unknownLines(whom)];
  }

  /** Says how the asker's own row is found. A bare `table.column` is one that holds email addresses. */
  async identify(target: string, condition: string): Promise<string[]> {
    const { schema } = await this.#editor.view();
    const { table, column } = findTarget(target, schema);
    const byEmail = column && !condition && `lower(${schema.dialect.quoteName(column.name)}) = :email`;
    const identity = await this.#readAskersRows(byEmail ? tableId(table, schema) : target, byEmail || condition);
    await this.#change(() => ({ identity }));
    return [
      `Saved as ${ruleId(identity)}. "My" and "our team" now start from the asker's row of ${ruleName(identity)}`,
      ...(await this.#identityLines()),
    ];
  }

  async lookUp(table: string, condition: string): Promise<string[]> {
    const rows = await this.#readAskersRows(table, condition);
    await this.#change(({ lookups }) => ({ lookups: [...without(lookups, ruleId(rows)), rows] }));
    return [
      `Saved lookup ${ruleId(rows)}. A filter may now use any column as an attribute, from the asker's rows of ${ruleName(rows)}`,
    ];
  }

  async list(): Promise<string[]> {
    const { filters, identity, lookups, exempt, attributes } = (await this.#editor.taught()).access;
    const line = (kind: string) => (rows: Rows) => `${ruleId(rows)}  ${kind} ${ruleName(rows)}`;
    return [
      ...filters.map(line('Filter on')),
      ...[identity ?? []].flat().map(line('The asker is in')),
      ...lookups.map(line('Attributes are in')),
      ...(filters.length > 0 ? await this.#reachLines() : []),
      ...listing('Exempt', exempt),
      ...[...new Set(attributes.map(({ who }) => who))].map((who) => attributeLine(who, attributes)),
    ];
  }

  /** Removes what `list` shows under this id, a table from those that are shared, or all that a person or group was given. */
  async remove(typed: string): Promise<string[]> {
    const name = typed.trim().replace(/^@/, '');
    const { filters } = await this.#change((now) => {
      const left = {
        filters: without(now.filters, name),
        lookups: without(now.lookups, name),
        identity: without([now.identity ?? []].flat(), name)[0],
        shared: now.shared.filter((table) => !isSame(table, name)),
        exempt: now.exempt.filter((who) => !isSame(who, name)),
        attributes: now.attributes.filter(({ who }) => !isSame(who, name)),
      };
      if (JSON.stringify({ ...now, ...left }) === JSON.stringify(now))
        throw new UserError(`The list has no id, shared table, person or group called ${name}.`);
      return left;
    });
    return [`Removed ${name}.`, ...(filters.length > 0 ? [] : ['There are no filters, so everyone sees every row.'])];
  }

  async #readRows(table: string, condition: string): Promise<Rows> {
    const view = await this.#editor.view();
    const quoted = /':\w+'/.exec(condition)?.[0];
    if (quoted) throw new UserError(`Write ${quoted} without its quotes. With them, it is the same text for everyone.`);
    const read = await readRule(view, { table, condition, passesOn: true, mayHaveParameters: true });
    return { table: read.table, condition: read.condition, columns: read.columns };
  }

  async #readAskersRows(table: string, condition: string): Promise<Rows> {
    const { dialect } = await this.#editor.database.admin.fullSchema();
    if (parametersIn(condition, dialect).length === 0)
      throw new UserError('Give a table and a condition that finds the asker, as in: people email = :email');
    return this.#readRows(table, condition);
  }

  async #reach(): Promise<Reach> {
    return reachIn(await this.#editor.database.admin.fullSchema())(await this.#editor.taught());
  }

  /** What the filters do to each table that is not hidden from everyone. */
  async #reachLines(): Promise<string[]> {
    const [{ schema }, { limited, hidden, broken }] = [await this.#editor.view(), await this.#reach()];
    const ids = schema.tables.map((table) => tableId(table, schema)).sort();
    const through = (id: string) => {
      const keys = limited
        .get(id)
        ?.flatMap(({ chains }) => chains)
        .flatMap(([link]) => link?.columns.map(([own]) => own).join('+') ?? []);
      return keys?.length ? `${id} (by ${[...new Set(keys)].join(' and ')})` : id;
    };
    const isUnreached = ids.some((id) => hidden.get(id) === 'unreached');
    return [
      ...broken.map(
        (one) =>
          `BROKEN: ${ruleId(one)} names something that is gone, or has too many links. Limited people get no rows until it is removed.`,
      ),
      ...listing('Limited', ids.filter((id) => limited.has(id)).map(through)),
      ...listing(
        'Shared with everyone',
        ids.filter((id) => !limited.has(id) && !hidden.has(id)),
      ),
      ...Object.entries(HIDDEN_BECAUSE).flatMap(([why, lead]) =>
        listing(
          lead,
          ids.filter((id) => hidden.get(id) === why),
        ),
      ),
      ...(await this.#identityLines()),
      ...(isUnreached
        ? ['Let everyone read a table that no filter reaches with "access share", or state its link with "rules link".']
        : []),
    ];
  }

  async #identityLines(): Promise<string[]> {
    const { identity, filters } = (await this.#editor.taught()).access;
    const isHidden = identity && filters.length > 0 && (await this.#reach()).hidden.has(identity.table);
    return isHidden
      ? [`"My" has no meaning for limited people until they can read ${identity.table}. Share it, or give it a filter.`]
      : [];
  }

  /** A value that is spelled otherwise than it is stored would give answers of nothing, with no sign of a fault. */
  async #emptyLines(who: string): Promise<string[]> {
    const reader = who.includes('@') ? { email: who } : { userId: who };
    const { access, schema, run } = await this.#editor.view(
      undefined,
      wholeDatabase(this.#editor.database).for(reader),
    );
    const lines: string[] = [];
    for (const table of schema.tables.filter((one) => access.limits(one))) {
      const [id, lack] = [tableId(table, schema), access.lackOf(table)];
      if (!access.settings.filters.some((filter) => filter.table === id) || lack?.cause === 'no-value') continue;
      const found = await run(`SELECT 1 FROM ${spellTable(table, schema)} LIMIT 1`, { lifted: 'all' }).catch(
        (error) => {
          if (!(error instanceof QueryError)) throw error;
          lines.push(`Their rows of ${id} could not be read. ${error.message}`);
        },
      );
      if (!found || found.rows.length > 0) continue;
      lines.push(`That gives no row of ${id}. Spell each value as it is stored, and repeat the name for several.`);
    }
    return lines;
  }

  /** Access is the same under all of the database's names, as one without it would be a way round. */
  async #change(change: (now: Access) => Partial<Access>): Promise<Access> {
    const { store, database } = this.#editor;
    const otherNames = await database.admin.otherNames();
    await this.#editor.change(({ access }) => ({ access: { ...access, ...change(access) } }));
    const access = await store.definitions.access(database.name);
    for (const name of otherNames) await store.definitions.change(name, { access });
    return access;
  }
}

function viewLine(view: string): string {
  return `${view} is worked out from all the rows of its sources, whatever their own filters. If its rows hold totals or ranks over other people's rows, remove this filter.`;
}

function unknownLines(whom: string[]): string[] {
  const unknown = whom.filter((who) => !/@|^[UWS][A-Z0-9]+$/i.test(who) || !/[@\d]/.test(who));
  return unknown.map((who) => `${who} is neither a Slack id nor an email address, so it matches nobody in Slack.`);
}

export function readWho(typed: string): string {
  const who = typed.trim().replace(/^@/, '');
  if (WHO.test(who)) return who;
  throw new UserError(`${typed} is not a Slack member id, a user group's id or an email address.`);
}

function readPair(typed: string): [name: string, value: string] {
  const [, name, value = ''] = /^\s*:?([a-z_]\w*)\s*=(.*)$/is.exec(typed) ?? [];
  if (!name)
    throw new UserError(`${typed} is not an attribute. Write one as region=EMEA, or as region="North America".`);
  if (/^(user|askrows_.*)$/i.test(name)) throw new UserError(`askrows itself sets ${name}. Choose another name.`);
  if (value.length > MAX_VALUE_CHARS)
    throw new UserError(`The value of ${name} is longer than ${MAX_VALUE_CHARS} characters.`);
  return [name.toLowerCase(), value.trim().replace(/^(["'])(.*)\1$/s, '$2')];
}

function attributeLine(who: string, all: Access['attributes']): string {
  const pairs = all.flatMap((one) => (isSame(one.who, who) ? one.values.map((value) => `${one.name}=${value}`) : []));
  return `${who} has ${pairs.join(' ') || 'no attributes'}`;
}

function without<Saved extends Rows>(all: Saved[], id: string): Saved[] {
  return all.filter((one) => !isSame(ruleId(one), id));
}

function isSame(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

function listing(lead: string, names: string[]): string[] {
  const rest = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : '';
  return names.length > 0 ? [`${lead}: ${names.slice(0, MAX_NAMES).join(', ')}${rest}.`] : [];
}
