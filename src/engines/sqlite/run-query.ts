import type Sqlite from 'better-sqlite3';
import { QueryError } from '../../sql/query-error.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import { keyword, QUERY_STARTS, tokenize } from '../../sql/tokens.ts';
import { type EngineQuery, notAQueryError, withPlaceholders } from '../engine.ts';
import { binaryCell, RowCollector } from '../row-collector.ts';
import { provideZones } from './connection.ts';
import { sqliteDialect } from './dialect.ts';
import { isQueryFault } from './errors.ts';
import { prepareWithViews } from './mend-views.ts';

export function runQuery(db: Sqlite.Database, query: EngineQuery): QueryResult {
  const { limits, dryRun } = query;
  const { sql, values } = withPlaceholders(query, sqliteDialect, () => '?');
  provideZones(db, sql);
  const statement = prepare(db, sql);
  const rows = new RowCollector(limits);
  try {
    for (const row of dryRun ? [] : statement.raw().safeIntegers().iterate(values.map(typed))) {
      if (!rows.add((row as unknown[]).map(toCell))) break;
    }
  } catch (error) {
    if (!isQueryFault(error)) throw error;
    throw new QueryError('invalid', error.message, 'The query failed on one of the values that it read.');
  }
  // A column that has no alias is named after its SQL, which must read as the caller wrote it.
  const asWritten = (name: string) => (statement.source === sql ? name : name.replaceAll('"temp".', '"main".'));
  return rows.result(statement.columns().map(({ name }) => asWritten(name)));
}

function prepare(db: Sqlite.Database, sql: string): Sqlite.Statement {
  // Some pragmas act when they are prepared, and ATTACH and VACUUM INTO work on a read-only connection.
  if (!QUERY_STARTS.has(keyword(tokenize(sql, sqliteDialect)[0]))) throw notAQueryError();
  try {
    const statement = prepareWithViews(db, sql);
    if (!statement.readonly || !statement.reader) throw notAQueryError();
    return statement;
  } catch (error) {
    throw isQueryFault(error) ? new QueryError('invalid', error.message) : error;
  }
}

/** SQLite takes any text for greater than any number, so a number must be bound as one. A text column converts it back. */
function typed(value: string | null): string | number | bigint | null {
  if (value === null || String(Number(value)) !== value || !Number.isFinite(Number(value))) return value;
  return Number.isSafeInteger(Number(value)) ? BigInt(value) : Number(value);
}

function toCell(value: unknown): Cell {
  if (value === null) return null;
  if (typeof value === 'string') return { type: 'text', text: value };
  return value instanceof Uint8Array ? binaryCell(value) : { type: 'number', text: String(value) };
}
