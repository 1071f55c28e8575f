import {
  DuckDBBlobValue,
  type DuckDBConnection,
  DuckDBDateValue,
  type DuckDBPreparedStatement,
  DuckDBTypeId,
  type DuckDBValue,
  StatementType,
} from '@duckdb/node-api';
import { convertTimestamp } from '../../core/zone-shift.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import { keyword, QUERY_STARTS, tokenize } from '../../sql/tokens.ts';
import { type EngineQuery, withPlaceholders } from '../engine.ts';
import { binaryCell, RowCollector, shortestFloat } from '../row-collector.ts';
import { duckdbDialect } from './dialect.ts';
import { queryError } from './errors.ts';

const PIVOTS = ['pivot', 'pivot_wider'];
const FIRST_WORDS = new Set([...QUERY_STARTS, 'from', 'unpivot', 'pivot_longer', ...PIVOTS]);
const NUMBER_TYPE = /INT$|^U?INTEGER$|^(FLOAT|DOUBLE|DECIMAL|BIGNUM)$/;
const DATE_TYPE = /^(DATE|TIME)/;

export async function runQuery(connection: DuckDBConnection, query: EngineQuery): Promise<QueryResult> {
  const { sql, values } = withPlaceholders(query, duckdbDialect, (number) => `$${number}`);
  const statement = await prepare(connection, sql).catch((error) => {
    throw queryError(error, 'prepare');
  });
  const rows = new RowCollector(query.limits);
  if (query.dryRun) {
    // A PIVOT's columns may depend on the data.
    const length = statement.statementType === StatementType.SELECT ? statement.columnCount : 0;
    return rows.result(Array.from({ length }, (_, index) => statement.columnName(index)));
  }
  try {
    if (values.length > 0) statement.bind(values);
    return rows.result(await collect(statement, rows, query.timeZone));
  } catch (error) {
    throw queryError(error, 'read');
  }
}

async function prepare(connection: DuckDBConnection, sql: string): Promise<DuckDBPreparedStatement> {
  const notReadOnly = new QueryError('not-read-only', 'Only one query that reads data can be run.');
  // Some pragmas act when they are parsed, and others pass for a SELECT.
  const tokens = tokenize(sql, duckdbDialect).map(keyword);
  const stacked = tokens.some((word, index) => word !== ';' && tokens[index - 1] === ';');
  if (stacked || sql.includes('\0') || !FIRST_WORDS.has(tokens.find((word) => word !== '(') ?? '')) throw notReadOnly;
  const statements = await connection.extractStatements(sql);
  if (statements.count !== 1) throw notReadOnly;
  const statement = await statements.prepare(0);
  // A PIVOT that does not list its values first collects them in a temporary type, and so is several statements.
  const isPivot = statement.statementType === StatementType.MULTI && tokens.some((word) => PIVOTS.includes(word));
  if (statement.statementType !== StatementType.SELECT && !isPivot) throw notReadOnly;
  return statement;
}

/** Streams the result into `rows` until it is full, and returns the columns' names. */
async function collect(statement: DuckDBPreparedStatement, rows: RowCollector, timeZone = 'UTC'): Promise<string[]> {
  const result = await statement.stream();
  try {
    const columns = result.columnNames();
    const types = columns.map((_, index) => DuckDBTypeId[result.columnTypeId(index)]);
    for await (const chunk of result) {
      for (let row = 0; row < chunk.rowCount; row++) {
        const cells = chunk.getRowValues(row).map((value, index) => toCell(value, types[index] ?? ''));
        if (!rows.add(timeZone === 'UTC' ? cells : cells.map((cell) => shownIn(timeZone, cell)))) return columns;
      }
    }
    return columns;
  } finally {
    result.closeSync();
  }
}

function toCell(value: DuckDBValue, type: string): Cell {
  if (value === null) return null;
  if (value instanceof DuckDBBlobValue) return binaryCell(value.bytes);
  if (value instanceof DuckDBDateValue && !value.isFinite) {
    return { type: 'date', text: value.days > 0 ? 'infinity' : '-infinity' };
  }
  if (type === 'FLOAT') return { type: 'number', text: shortestFloat(Number(value)) };
  const text = String(value);
  if (NUMBER_TYPE.test(type)) return { type: 'number', text };
  return { type: type === 'BOOLEAN' ? 'boolean' : DATE_TYPE.test(type) ? 'date' : 'text', text };
}

/** Shows a `timestamptz` in the query's zone. The driver writes it in UTC, whatever the session's zone. */
function shownIn(timeZone: string, cell: Cell): Cell {
  if (cell?.type !== 'date' || !cell.text.endsWith('+00')) return cell;
  const local = convertTimestamp(cell.text, 'UTC', timeZone);
  if (!local) return cell;
  const [here, inUtc] = [local, cell.text].map((text) => Date.parse(`${text.slice(0, 19)}Z`));
  const ahead = Number(here) - Number(inUtc);
  const offset = new Date(Math.abs(ahead)).toISOString().slice(11, 19);
  return { type: 'date', text: `${local}${ahead < 0 ? '-' : '+'}${offset.replace(/(:00)+$/, '')}` };
}
