import type { EventEmitter } from 'node:events';
import mysql, { type Connection, type FieldPacket, type PrepareStatementInfo } from 'mysql2';
import { QueryError } from '../../sql/query-error.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import { firstWord, foldedName, QUERY_STARTS, tokenize } from '../../sql/tokens.ts';
import { type EngineQuery, notAQueryError, withPlaceholders } from '../engine.ts';
import { binaryCell, RowCollector, shortestFloat } from '../row-collector.ts';
import type { Session } from './connection.ts';
import { UNKNOWN_ZONE_MARK, withoutZoneTables } from './convert-tz.ts';
import { baseDialect, hasEffect, isExecutableComment, type Server } from './dialect.ts';
import { queryError } from './errors.ts';

type Prepared = PrepareStatementInfo & { columns: FieldPacket[] };

/** Warnings that mean that the server gave a wrong value in place of an error. */
const SPOILED_BY = new Map([
  [1260, 'A list made by GROUP_CONCAT or JSON_ARRAYAGG was too long, and the server cut it. Aggregate fewer values.'],
  [1264, 'A number does not fit the type that it was cast to. Use a wider type.'],
  [1301, "A value was larger than the server's max_allowed_packet, and was lost. Ask for shorter values."],
  [1916, 'A number does not fit the type that it was converted to. Use a wider type.'],
  [1931, 'The server ended the query early, so its result is incomplete.'],
]);

/** Warnings about text that was read as a number or a date, and is not one: `'1,200'` is summed as 1. */
const MISREADINGS = new Set([1292, 1366, 1411, 1918]);
const MISREAD = 'The database took some text for a number or a date that it is not, so the result may be wrong.';
/** The server keeps only this many warnings, and one of those that it drops might have been about a spoiled value. */
const KEPT_WARNINGS = { MySQL: 1024, MariaDB: 65_535 };
const TOO_MANY_WARNINGS =
  'The database gave more warnings about values than it could list, so the result may be wrong.';
const UNKNOWN_ZONE =
  "CONVERT_TZ was given a time zone that the server does not know. Write the zone's IANA name in the query, such as " +
  "'Europe/Berlin'. A name that comes from a column needs the server's time zone tables, which an admin can load.";

/**
 * Runs a prepared statement. That takes one statement only, resolves names before any row is read, and sends a FLOAT
 * whole, where the text protocol rounds it to six digits.
 */
export async function runQuery(session: Session, server: Server, query: EngineQuery): Promise<QueryResult> {
  const { limits, dryRun } = query;
  const bind = (written: string) => withPlaceholders({ ...query, sql: written }, baseDialect, () => '?');
  const { sql } = bind(query.sql);
  checkOnlyReads(sql);
  const rows = new RowCollector(limits);
  let stage: 'prepare' | 'read' = 'prepare';
  try {
    // The server can then stop by itself, unless the query has a LIMIT of its own.
    await session.select('SET sql_select_limit = ?', [Math.min(limits.maxRows + 1, Number.MAX_SAFE_INTEGER)]);
    // MySQL 9.6 rejects JSON_TABLE over a subquery that it has merged, which a table with hidden columns becomes.
    if (server.label === 'MySQL' && /json_table/i.test(sql)) {
      await session.select("SET optimizer_switch = 'derived_merge=off'");
    }
    const statement = await prepare(session.connection, sql);
    if (statement.columns.length === 0) throw notAQueryError();
    // The statement as it was written gives the columns their names.
    const { sql: converted, values } = bind(dryRun ? query.sql : withoutZoneTables(query.sql));
    const toRun = converted === sql ? statement : await prepare(session.connection, converted);
    stage = 'read';
    const doubt = dryRun ? undefined : await read(session, server, toRun, values, rows);
    return { ...rows.result(statement.columns.map((column) => column.name)), doubt };
  } catch (error) {
    throw error instanceof QueryError ? error : queryError(error, stage, limits.timeoutMs);
  }
}

/** Refuses what a read-only session still lets a privileged login do: change settings, take locks, and use files. */
function checkOnlyReads(sql: string): void {
  const tokens = tokenize(sql, baseDialect);
  const readsFile = tokens.some((token) => foldedName(token) === 'load_file');
  // The server reads `\Ninto` as NULL INTO.
  const unclear = tokens.some((token) => isExecutableComment(token) || token.text === '\\');
  if (!QUERY_STARTS.has(firstWord(tokens)) || hasEffect(tokens) || readsFile || unclear) throw notAQueryError();
}

function prepare(connection: Connection, sql: string): Promise<Prepared> {
  return new Promise((resolve, reject) => {
    connection.prepare(sql, (error, statement) => (error ? reject(error) : resolve(statement as Prepared)));
  });
}

/** Streams the result into `rows`, and returns any doubt that the server's warnings cast on it. */
async function read(
  session: Session,
  server: Server,
  statement: Prepared,
  parameters: (string | null)[],
  rows: RowCollector,
) {
  const { connection } = session;
  const full = Promise.withResolvers<void>();
  const ended = Promise.withResolvers<void>();
  let wanted = true;
  // Types can differ from those that were given when the statement was prepared.
  let fields = statement.columns;
  function onRow(values: unknown[]): void {
    if (!wanted) return;
    try {
      wanted = rows.add(fields.map((field, index) => toCell(values[index], field, server)));
      if (!wanted) full.resolve();
    } catch (error) {
      wanted = false;
      full.reject(error);
    }
  }
  connection.on('error', ended.reject);
  const execution: EventEmitter = statement.execute(parameters);
  execution.on('fields', (sent: FieldPacket[]) => (fields = sent)).on('result', onRow);
  execution.on('error', ended.reject).on('end', ended.resolve);
  const streaming = ended.promise.finally(() => connection.off('error', ended.reject));
  let stopped = true;
  try {
    await Promise.race([full.promise, streaming]);
  } finally {
    if (!wanted) stopped = await session.interrupt(streaming);
  }
  // After a KILL the connection may be gone, and the rows that were kept are still good.
  const asking = stopped ? session.select<{ Code: number; Message: string }>('SHOW WARNINGS') : Promise.resolve([]);
  const warnings = await (wanted ? asking : asking.catch(() => []));
  if (warnings.some(({ Message }) => Message.includes(UNKNOWN_ZONE_MARK)))
    throw new QueryError('invalid', UNKNOWN_ZONE);
  const reason = warnings.flatMap(({ Code }) => SPOILED_BY.get(Code) ?? [])[0];
  if (reason) throw new QueryError('invalid', reason);
  if (warnings.some(({ Code }) => MISREADINGS.has(Code))) return MISREAD;
  return warnings.length >= KEPT_WARNINGS[server.label] ? TOO_MANY_WARNINGS : undefined;
}

const { BIT, DATE, DATETIME, DECIMAL, DOUBLE, FLOAT, LONGLONG, NEWDECIMAL, STRING, TIMESTAMP, YEAR } = mysql.Types;
const NUMBER_TYPES = new Set([DECIMAL, NEWDECIMAL, LONGLONG]);
const DATE_TYPES = new Set([DATE, DATETIME, TIMESTAMP]);
/** What the protocol gives as `decimals` for a number with no fixed scale. */
const NOT_FIXED = 31;
const ZEROFILL_FLAG = 64;
const BINARY_FLAG = 128;

function toCell(value: unknown, field: FieldPacket, server: Server): Cell {
  if (value === null) return null;
  const type = field.columnType ?? -1;
  if (Buffer.isBuffer(value)) return type === BIT ? bitCell(value, field, server) : binaryCell(value, type === STRING);
  // The driver turns a geometry into its points, and a vector into its numbers.
  if (typeof value === 'object') return { type: 'text', text: JSON.stringify(value) };
  if (typeof value !== 'number' && !NUMBER_TYPES.has(type)) {
    return { type: DATE_TYPES.has(type) ? 'date' : 'text', text: String(value) };
  }
  const text = type === FLOAT || type === DOUBLE ? floatText(Number(value), field) : String(value);
  const padded = Number(field.flags) & ZEROFILL_FLAG && type !== YEAR;
  return { type: 'number', text: padded ? text.padStart(field.columnLength ?? 0, '0') : text };
}

/** Both servers send some computed BITs, such as `COALESCE(b)`, as decimal digits in place of bytes, and do not say so. */
function bitCell(bytes: Buffer, { columnLength: bits = 0, flags, name }: FieldPacket, server: Server): Cell {
  const fits = (number: bigint) => number < 1n << BigInt(bits);
  const raw = BigInt(`0x0${bytes.toString('hex')}`);
  const text = bytes.toString('latin1');
  const isStored = server.label === 'MariaDB' && !(Number(flags) & BINARY_FLAG);
  const isDigits = !isStored && /^(0|[1-9]\d*)$/.test(text) && fits(BigInt(text));
  if (isDigits && bytes.length === Math.ceil(bits / 8) && fits(raw)) {
    throw new QueryError('invalid', `The BIT column ${name} cannot be read exactly. Add + 0 to make it a number.`);
  }
  const number = isDigits ? BigInt(text) : raw;
  return bits === 1 ? { type: 'boolean', text: String(number !== 0n) } : { type: 'number', text: String(number) };
}

/** A FLOAT or DOUBLE with its declared decimals, or else with the fewest digits that give the stored value back. */
function floatText(value: number, { columnType, decimals }: FieldPacket): string {
  if (decimals < NOT_FIXED) return value.toFixed(decimals);
  return columnType === DOUBLE ? String(value) : shortestFloat(value);
}
