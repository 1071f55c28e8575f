import { existsSync, realpathSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { engineForScheme, isUrl } from '../engines/registry.ts';
import { parseServerUrl, type ServerUrl } from '../network/server-url.ts';
import { ASKROWS, actAs } from '../store/audit.ts';
import type { Pair } from '../store/examples/pairs.ts';
import type { VisibilityRule } from '../store/settings/databases.ts';
import type { Note, NoteContent } from '../store/settings/notes.ts';
import type { Store } from '../store/store.ts';

/** Hosts that serve many customers, each with the part of a user's name that says which one is meant. */
const SHARED_HOSTS: [host: RegExp, tenant: RegExp][] = [
  // `role.project`, which PlanetScale may follow with `|replica`. Its MySQL gives each user one branch.
  [/\.(pooler\.supabase\.com|psdb\.cloud)$/i, /[^.|]+(?=\||$)/],
  [/\.tidbcloud\.com$/i, /^[^.]+(?=\.)/],
  [/(^|\.)db\.prisma\.io$/i, /.+/],
  // Supabase's pooler, wherever else it runs.
  [/./, /(?<=^postgres\.).+/],
];
/** How Supabase, Neon and CockroachDB name a customer in PostgreSQL's `options`. */
const TENANT_OPTION = /(?<=\b(?:reference|endpoint|project|cluster)=)\S+/;
/** These options overrule the URL's own host, port or database. */
const ADDRESS_OPTIONS = ['host', 'port', 'dbname', 'socketpath', 'socket', 'unixsocket'];

/**
 * The names of one database. It may be registered twice, be renamed, or be used by its path at the terminal.
 *
 * Names are matched by their place, which is a hash of the database's location. A database that is used by its path has
 * its place as its name. A rule that hides data under one name holds under all of them. A rule that shows data holds
 * only under the name for which it was made.
 */
export class Aliases {
  readonly #store: Store;
  readonly #name: string;
  readonly #place: string;
  readonly #registered: Map<string, string>;
  readonly #formerPlace: string;
  #adopted?: Promise<void>;

  /**
   * `registered` gives the place of each registered name. `formerPlace` is the name under which earlier versions kept
   * this database's rules. Other databases may have shared it, so only rules that hide are copied from there.
   */
  constructor(store: Store, name: string, place: string, registered: Map<string, string>, formerPlace: string) {
    this.#store = store;
    this.#name = name;
    this.#place = place;
    this.#registered = registered;
    this.#formerPlace = formerPlace;
  }

  /** The other names of the database, whether or not they are still registered. */
  async list(): Promise<string[]> {
    const places = new Map(Array.from(await this.#store.visibility.places(), ([name, [place]]) => [name, place]));
    const names = [...new Map([...places, ...this.#registered])].filter(([, place]) => place === this.#place);
    return names.map(([name]) => name).filter((name) => name !== this.#name);
  }

  isRegistered(name: string): boolean {
    return this.#registered.has(name);
  }

  /**
   * Copies what was decided about this database under its other names, and records where this name now leads. It does
   * so once in a process, and needs no connection to the database.
   */
  adopt(): Promise<void> {
    this.#adopted ??= actAs(ASKROWS, () => this.#adopt()).catch((error) => {
      this.#adopted = undefined;
      throw error;
    });
    return this.#adopted;
  }

  async #adopt(): Promise<void> {
    const { visibility } = this.#store;
    const places = await visibility.places();
    const own = places.get(this.#name) ?? [];
    const hasArrived = own[0] !== this.#place;
    const wereHere = hasArrived ? [...places].filter(([, all]) => all.includes(this.#place)).map(([name]) => name) : [];
    const aliases = await this.list();
    const isNew = !places.has(this.#name);

    for (const other of new Set([...aliases, ...wereHere, this.#place, ...(isNew ? [this.#formerPlace] : [])])) {
      if (other === this.#name) continue;
      // If this name led to another database before, what an admin showed there does not apply here.
      await this.#adoptProtection(other, { overrides: hasArrived && own.length > 0, isNew });
    }
    const formerNames =
      isNew && this.isRegistered(this.#name) ? aliases.filter((name) => !this.isRegistered(name)) : [];
    for (const other of [...formerNames, this.#place]) if (other !== this.#name) await this.#adoptChoices(other, isNew);
    if (hasArrived) await visibility.setPlaces(this.#name, [...new Set([this.#place, ...own])]);
  }

  async #adoptProtection(from: string, { overrides, isNew }: { overrides: boolean; isNew: boolean }): Promise<void> {
    const { visibility, options } = this.#store;
    const inForce = (await visibility.list(this.#name)).filter(({ visible }) => !(visible && overrides));
    const missing = rulesBeyond(await visibility.list(from), inForce).filter(({ visible }) => !visible);
    // The list of tables that was recorded under the other name reveals what has been renamed since.
    const known = (await visibility.knownTables(this.#name)) ?? (await visibility.knownTables(from));
    if (missing.length > 0 || (isNew && known)) await visibility.set(this.#name, missing, known);

    const { sharing } = await options.get(this.#name);
    const mayLower = sharing === undefined || (overrides && sharing !== 'schema');
    if (mayLower && (await options.get(from)).sharing === 'schema')
      await options.set(this.#name, { sharing: 'schema' });
  }

  /**
   * Copies the remaining rules, options and notes from the path or a former name, where this name has none of its own.
   */
  async #adoptChoices(from: string, isNew: boolean): Promise<void> {
    const { visibility, options, notes } = this.#store;
    const to = this.#name;
    const missing = rulesBeyond(await visibility.list(from), await visibility.list(to));
    if (missing.length > 0) await visibility.set(to, missing);

    const [chosen, ownChoices] = [await options.get(from), await options.get(to)];
    if (Object.keys(chosen).some((name) => !(name in ownChoices))) await options.set(to, { ...chosen, ...ownChoices });
    if (!(await notes.revision(to))) {
      const { admin = [], dbt } = Object.groupBy(await notes.list(from), ({ source }) => source);
      for (const note of admin) await notes.add(to, contentOf(note));
      if (dbt) await notes.replaceImported(to, dbt.map(contentOf));
    }
    // A registered name's examples may come from private conversations, which an import would make public.
    if (isNew && from === this.#place) await this.#adoptExamples(from);
  }

  /** Copies the examples. Each stays verified on the bases that it was verified on. */
  async #adoptExamples(from: string): Promise<void> {
    const { examples, bases } = this.#store;
    const pairs: Pair[] = [];
    for (const example of await examples.list(from)) {
      const basisIds = await examples.verifiedOn(from, example);
      pairs.push(example, ...basisIds.map((basisId) => ({ ...example, basisId })));
    }
    if (pairs.length === 0) return;
    await bases.handOverEmpty(from, this.#name);
    await examples.import(this.#name, pairs);
  }
}

/** Those of `rules` whose table or column has no rule in `own`. */
export function rulesBeyond(rules: VisibilityRule[], own: VisibilityRule[]): VisibilityRule[] {
  const byTarget = new Map(rules.map((rule) => [JSON.stringify([rule.table, rule.column]), rule]));
  for (const { table, column } of own) byTarget.delete(JSON.stringify([table, column]));
  return [...byTarget.values()];
}

function contentOf({ id: _id, source: _source, ...content }: Note): NoteContent {
  return content;
}

/** A URL as it is, or a path that no longer depends on the working folder. */
export function absolute(location: string): string {
  return isUrl(location) ? location : resolve(location.replace(/^~(?=[\\/])/, homedir));
}

/** The same for two spellings of one database, and different for two databases. It holds no password. */
export function identity(location: string): string {
  const url = parseServerUrl(location);
  const details = url ? detailsBeyondAddress(url).toString() : '';
  return details ? `${address(location)}?${details}` : address(location);
}

/** A file's real path, or a URL's engine, host, port and path. Several databases may share one. */
export function address(location: string): string {
  const path = absolute(location);
  if (!isUrl(location)) return existsSync(path) ? realpathSync(path) : path;
  const url = parseServerUrl(location);
  if (!url) return location.replace(/:\/\/.*@/s, '://');
  const host = (isIPv6(url.host) ? `[${url.host}]` : encodeURIComponent(url.host)).toLowerCase();
  const port = url.port === undefined || url.port === 5432 || url.port === 3306 ? '' : `:${url.port}`;
  const engine = engineForScheme(url.scheme)?.schemes?.[0] ?? url.scheme;
  return `${engine}://${host.replace('localhost', '127.0.0.1')}${port}/${url.path}`;
}

function detailsBeyondAddress({ scheme, host, user, database, options }: ServerUrl): URLSearchParams {
  const details = new Map(ADDRESS_OPTIONS.map((name) => [name, options.get(name)]));
  if (engineForScheme(scheme)?.databaseDefaultsToUser && !database && !options.has('dbname'))
    details.set('dbname', user);
  const tenantInUser = SHARED_HOSTS.find(([pattern]) => pattern.test(host))?.[1];
  details.set('tenant', TENANT_OPTION.exec(options.get('options') ?? '')?.[0] ?? tenantInUser?.exec(user)?.[0]);
  return new URLSearchParams(
    [...details].flatMap(([name, value]): [string, string][] => (value ? [[name, value]] : [])),
  );
}
