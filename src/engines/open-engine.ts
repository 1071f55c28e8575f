import type { Engine } from './engine.ts';
import { SqliteEngine } from './sqlite/engine.ts';

export interface EngineOptions {
  /** For each process of an embedded engine. */
  memoryMb: number;
}

/** Connects to nothing yet: a database that is down must not stop the others from being served. */
export async function openEngine(location: string, options: EngineOptions): Promise<Engine> {
  return new SqliteEngine(location, options.memoryMb);
}
