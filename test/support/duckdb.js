import { rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { scratchDir } from './scratch.js';

/** Runs SQL with full rights on a DuckDB file, as the database's owner would. */
export async function alterDuckDb(path, sql) {
  const instance = await DuckDBInstance.create(path, { threads: '1', autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  try {
    await connection.run(sql);
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

export const duckdbFixture = {
  name: 'DuckDB',
  available: true,
  async create(sql) {
    const location = join(scratchDir(), 'data.duckdb');
    await alterDuckDb(location, sql);
    return {
      location,
      alter: (change) => alterDuckDb(location, change),
      runningQueries: async () => 0,
      drop: () => rm(dirname(location), { recursive: true, force: true }),
    };
  },
};

/** A new folder that holds `files`, given as contents by name. */
export async function dataFolder(files) {
  const folder = scratchDir();
  for (const [name, contents] of Object.entries(files)) await writeFile(join(folder, name), contents);
  return folder;
}
