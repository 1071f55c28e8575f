import { hash } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { engineForScheme, isUrl } from '../engines/registry.ts';
import { parseServerUrl, type ServerUrl } from '../network/server-url.ts';
import { ASKROWS, actAs } from '../store/audit.ts';
import type { Pair } from '../store/examples/pairs.ts';
import type { VisibilityRule } from '../store/settings/databases.ts';
import { contentOf } from '../store/settings/notes.ts';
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
export function aliasesOf(store: Store, name: string, location: string, registered: Map<string, string>) {
  const { visibility, options, notes, definitions, examples, bases } = store;
  const place = placeOf(location);
  const registeredPlaces = Array.from(registered, ([other, where]) => [other, placeOf(where)] as const);
  // Earlier versions kept the rules under this name. Other databases may have shared it, so only hiding is copied.
  const formerPlace = hashedName(address(location));
  const isRegistered = (other: string) => registered.has(other);
  let adopted: Promise<void> | undefined;

  /** The other names of the database, whether or not they are still registered. */
  async function list(): Promise<string[]> {
    const stored = Array.from(await visibility.places(), ([other, [latest]]) => [other, latest] as const);
    const places = new Map([...stored, ...registeredPlaces]);
    return [...places.keys()].filter((other) => other !== name && places.get(other) === place);
  }

  /**
   * Copies what was decided about this database under its other names, and records where this name now leads. It does
   * so once in a process, and needs no connection to the database.
   */
  function adopt(): Promise<void> {
    adopted ??= actAs(ASKROWS, adoptAll).catch((error) => {
      adopted = undefined;
      throw error;
    });
    return adopted;
  }

  async function adoptAll(): Promise<void> {
    const places = await visibility.places();
    const own = places.get(name) ?? [];
    const hasArrived = own[0] !== place;
    const wereHere = hasArrived ? [...places].filter(([, all]) => all.includes(place)).map(([other]) => other) : [];
    const aliases = await list();
    const isNew = !places.has(name);
    // If this name led to another database before, what an admin showed there does not apply here.
    const overrides = hasArrived && own.length > 0;

    const others = new Set([...aliases, ...wereHere, place, ...(isNew ? [formerPlace] : [])]).difference(
      new Set([name]),
    );
    for (const other of others) await adoptProtection(other, isNew, overrides);
    const formerNames = isNew && isRegistered(name) ? aliases.filter((other) => !isRegistered(other)) : [];
    for (const other of [...formerNames, place]) if (other !== name) await adoptChoices(other, isNew);
    for (const other of others) await adoptAccess(other);
    if (hasArrived) await visibility.setPlaces(name, [...new Set([place, ...own])]);
  }

  async function adoptProtection(from: string, isNew: boolean, overrides: boolean): Promise<void> {
    const inForce = (await visibility.list(name)).filter(({ visible }) => !(visible && overrides));
    const missing = rulesBeyond(await visibility.list(from), inForce).filter(({ visible }) => !visible);
    // The list of tables that was recorded under the other name reveals what has been renamed since.
    const known = (await visibility.knownTables(name)) ?? (await visibility.knownTables(from));
    if (missing.length > 0 || (isNew && known)) await visibility.set(name, missing, known);

    const { sharing } = await options.get(name);
    const mayLower = sharing === undefined || (overrides && sharing !== 'schema');
    if (mayLower && (await options.get(from)).sharing === 'schema') await options.set(name, { sharing: 'schema' });
  }

  /** A name without access filters would be a way round those of another. */
  async function adoptAccess(from: string): Promise<void> {
    const access = await definitions.access(from);
    if (access.filters.length > 0 && (await definitions.access(name)).filters.length === 0) {
      await definitions.change(name, { access });
    }
  }

  /** Copies the other rules, options, notes and definitions from the path or a former name, where this name has none of its own. */
  async function adoptChoices(from: string, isNew: boolean): Promise<void> {
    const missing = rulesBeyond(await visibility.list(from), await visibility.list(name));
    if (missing.length > 0) await visibility.set(name, missing);

    const [chosen, ownChoices] = [await options.get(from), await options.get(name)];
    if (Object.keys(chosen).some((key) => !(key in ownChoices))) await options.set(name, { ...chosen, ...ownChoices });
    if (!(await notes.revision(name))) {
      const { admin = [], dbt } = Object.groupBy(await notes.list(from), ({ source }) => source);
      for (const note of admin) await notes.add(name, contentOf(note));
      if (dbt) await notes.replaceImported(name, dbt.map(contentOf));
      if (await notes.revision(from)) await definitions.change(name, await definitions.get(from));
    }
    // A registered name's examples may come from private conversations, which an import would make public.
    if (isNew && from === place) await adoptExamples(from);
  }

  /** Copies the examples. Each stays verified on the bases that it was verified on. */
  async function adoptExamples(from: string): Promise<void> {
    const pairs: Pair[] = [];
    for (const example of await examples.list(from)) {
      const basisIds = await examples.verifiedOn(from, example);
      pairs.push(example, ...basisIds.map((basisId) => ({ ...example, basisId })));
    }
    if (pairs.length === 0) return;
    await bases.handOverEmpty(from, name);
    await examples.import(name, pairs);
  }

  return { list, isRegistered, adopt };
}

/** Those of `rules` whose table or column has no rule in `own`. */
export function rulesBeyond(rules: VisibilityRule[], own: VisibilityRule[]): VisibilityRule[] {
  const byTarget = new Map(rules.map((rule) => [JSON.stringify([rule.table, rule.column]), rule]));
  for (const { table, column } of own) byTarget.delete(JSON.stringify([table, column]));
  return [...byTarget.values()];
}

export function placeOf(location: string): string {
  return hashedName(identity(location));
}

/** A location is hashed because the store must keep no paths or URLs. */
function hashedName(text: string): string {
  return `db-${hash('sha256', text).slice(0, 16)}`;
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
function address(location: string): string {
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
  return new URLSearchParams([...details].filter((detail): detail is [string, string] => Boolean(detail[1])));
}
