import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';

/** Builds the example company in a folder, runs `more` on it, and gives its path. dbt's manifests expect this file name. */
export async function buildCompany(source, folder, more = '') {
  const location = join(folder, 'company.duckdb');
  const instance = await DuckDBInstance.create(location);
  const connection = await instance.connect();
  await connection.run(`SET TimeZone = 'UTC'; ${readFileSync(join(source, 'company.sql'), 'utf8')}; ${more}`);
  connection.closeSync();
  instance.closeSync();
  return location;
}
