import { hash } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { QueryLimits } from '../engines/engine.ts';
import { openEngine } from '../engines/open-engine.ts';
import type { Store } from '../store/store.ts';
import { UserError } from '../user-error.ts';
import { Database } from './database.ts';

export interface DatabasesOptions {
  /** Each registered database's name, and where it is. */
  locations: Map<string, string>;
  store: Store;
  limits: QueryLimits;
  memoryMb: number;
}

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
    if (location) return this.at(name, location);
    throw new UserError(`No database is registered as ${name}. ${this.#choices()}`);
  }

  /** For the command line, which also takes a path. A registered database keeps its rules however it is named. */
  find(nameOrPath: string): Database {
    const { locations } = this.#options;
    if (locations.has(nameOrPath.toLowerCase())) return this.get(nameOrPath.toLowerCase());
    const path = canonical(nameOrPath);
    const registered = [...locations].find(([, location]) => canonical(location) === path);
    if (registered) return this.get(registered[0]);
    if (!existsSync(path)) throw new UserError(`--db names no registered database and no file. ${this.#choices()}`);
    // The store keeps no paths.
    return this.at(`file-${hash('sha256', path).slice(0, 16)}`, path);
  }

  /** The database at `location`, whose rules and examples are kept under `name`. */
  at(name: string, location: string): Database {
    const { store, limits, memoryMb } = this.#options;
    const database =
      this.#open.get(name) ??
      new Database({ name, store, limits, openEngine: () => openEngine(absolute(location), { memoryMb }) });
    this.#open.set(name, database);
    return database;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map((database) => database.close()));
  }

  #choices(): string {
    const names = this.names();
    return names.length > 0 ? `Registered: ${names.join(', ')}.` : 'Register one with ASKROWS_DB_<NAME>=<path>.';
  }
}

function absolute(location: string): string {
  return resolve(location.replace(/^~(?=[\\/])/, homedir));
}

function canonical(location: string): string {
  const path = absolute(location);
  return existsSync(path) ? realpathSync(path) : path;
}
