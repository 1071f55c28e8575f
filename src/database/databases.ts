import { existsSync } from 'node:fs';
import { UserError } from '../core/errors.ts';
import { isUrl } from '../engines/registry.ts';
import { identity, placeOf } from './aliases.ts';
import { type ConnectionOptions, createConnection } from './connection.ts';
import { Database } from './database.ts';

/** The databases that the operator registered, each opened when it is first used. */
export class Databases {
  readonly #options: ConnectionOptions;
  readonly #open = new Map<string, Database>();

  constructor(options: ConnectionOptions) {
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
    return this.#at(registered ?? placeOf(nameOrLocation), nameOrLocation);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map((database) => database.close()));
  }

  #at(name: string, location: string): Database {
    const others = () => this.names().flatMap((other) => (other === name ? [] : this.get(other).admin));
    const database = this.#open.get(name) ?? new Database(createConnection(name, location, this.#options), others);
    this.#open.set(name, database);
    return database;
  }

  #choices(): string {
    const names = this.names();
    return names.length > 0 ? `Registered: ${names.join(', ')}.` : 'Register one with ASKROWS_DB_<NAME>=<path or URL>.';
  }
}
