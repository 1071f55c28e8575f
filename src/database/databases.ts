import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UserError } from '../core/errors.ts';
import type { QueryLimits } from '../engines/engine.ts';
import { isUrl, openEngine } from '../engines/registry.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Store } from '../store/store.ts';
import { Aliases, absolute, address, identity } from './aliases.ts';
import { Database } from './database.ts';

interface DatabasesOptions {
  /** Each registered database's name, and where it is. */
  locations: Map<string, string>;
  store: Store;
  dataDir: string;
  limits: QueryLimits;
  queriesAtOnce: number;
  memoryMb: number;
}

// A query waits for a slot at least this long, which is longer than a dead worker's lease on one lasts.
const LEAST_WAIT_MS = 20_000;

/** The databases that the operator registered, each opened when it is first used. */
export class Databases {
  readonly #options: DatabasesOptions;
  readonly #open = new Map<string, Database>();

  constructor(options: DatabasesOptions) {
    this.#options = options;
  }

  names(): string[] {
    return [...this.#options.locations.keys()];
  }

  get(name: string): Database {
    const location = this.#options.locations.get(name);
    if (location) return this.#at(name, location);
    throw new UserError(`No database is registered as ${name}. ${this.#choices()}`);
  }

  /** For the command line, which also takes a path or a URL. A registered database keeps its rules however named. */
  find(nameOrLocation: string): Database {
    const { locations } = this.#options;
    if (locations.has(nameOrLocation.toLowerCase())) return this.get(nameOrLocation.toLowerCase());
    const wanted = identity(nameOrLocation);
    const [registered] = [...locations].find(([, location]) => identity(location) === wanted) ?? [];
    if (!registered && !isUrl(nameOrLocation) && !(nameOrLocation && existsSync(wanted))) {
      throw new UserError(`--db names no registered database and no file. ${this.#choices()}`);
    }
    return this.#at(registered ?? unregisteredName(nameOrLocation), nameOrLocation);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map((database) => database.close()));
  }

  #at(name: string, location: string): Database {
    const known = this.#open.get(name);
    if (known) return known;
    const { store, locations, dataDir, limits, queriesAtOnce, memoryMb } = this.#options;
    const places = new Map(Array.from(locations, ([other, where]) => [other, unregisteredName(where)]));
    const aliases = new Aliases(store, name, unregisteredName(location), places, hashedName(address(location)));
    const others = () => this.names().flatMap((other) => (other === name ? [] : this.get(other)));
    async function open() {
      if (identity(location) === identity(join(dataDir, 'store.sqlite'))) {
        throw new QueryError('unavailable', "That file is askrows' own store, which questions may not read.");
      }
      const cacheDir = join(absolute(dataDir), 'cache', unregisteredName(location));
      return openEngine(absolute(location), { memoryMb, cacheDir });
    }
    const slots = { atOnce: queriesAtOnce, waitMs: Math.max(2 * limits.timeoutMs, LEAST_WAIT_MS) };
    const database = new Database({ name, store, limits, slots, aliases, others, openEngine: open });
    this.#open.set(name, database);
    return database;
  }

  #choices(): string {
    const names = this.names();
    return names.length > 0 ? `Registered: ${names.join(', ')}.` : 'Register one with ASKROWS_DB_<NAME>=<path or URL>.';
  }
}

function unregisteredName(location: string): string {
  return hashedName(identity(location));
}

/** A location is hashed because the store must keep no paths or URLs. */
function hashedName(text: string): string {
  return `db-${hash('sha256', text).slice(0, 16)}`;
}
