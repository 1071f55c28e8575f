import { isDeepStrictEqual } from 'node:util';
import type { Column, Schema, Table } from '../../sql/schema.ts';
import type { Server } from './connection.ts';
import { clickhouseDialect } from './dialect.ts';

/** Reading a table of one of these engines takes its rows out of a queue. */
const QUEUES = 'Kafka|RabbitMQ|NATS|FileLog|S3Queue|AzureQueue';
/** A URL that names a database gives that one alone. Any other gives all that its login can read. */
const IS_OFFERED = `database NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA') AND NOT is_temporary
  AND ({only:String} = '' OR database = {only:String}) AND NOT startsWith(name, '.') AND NOT match(engine, '^(${QUEUES})$')`;

/** A table of any other engine, such as `Merge`, `Dictionary` or `Proxy`, may show the rows of any table. */
const HOLDS_OWN_ROWS =
  /(MergeTree|Log)$|^(Memory|Set|Join|Null|EmbeddedRocksDB|File|S3|Iceberg\w*|DeltaLake\w*|MySQL|PostgreSQL)$/;
/** These functions read tables that the query does not plainly name. */
const READS_UNNAMED = /\b(merge\w*|remote\w*|cluster\w*|dict\w+|joinGet\w*|eval)\s*\(/i;

// The definition of a table of any other engine may hold a password.
const TABLES = `SELECT database, name, engine, comment, as_select, partition_key, sorting_key,
  multiIf(engine IN ('Distributed', 'Buffer'), engine_full, engine = 'MaterializedView', extract(create_table_query, ' TO ([^(]+)'), '')
  FROM system.tables WHERE ${IS_OFFERED} ORDER BY database, name`;
const COLUMNS = `SELECT database, table, name, type, comment, default_kind, default_expression FROM system.columns
  WHERE (database, table) IN (SELECT database, name FROM system.tables WHERE ${IS_OFFERED}) ORDER BY database, table, position`;
/** Times of change are kept to the second, so the last value says whether another change could still go unseen. */
const VERSION = `SELECT currentDatabase(), sum(cityHash64(database, name, uuid, metadata_modification_time)),
  max(metadata_modification_time) < now() - 1 FROM system.tables WHERE ${IS_OFFERED}`;
/** A change of grants shows in no table's version, so the catalog is read again after this long. */
const KEPT_MS = 60_000;

export interface KnownSchema {
  schema: Schema;
  /** It also changes when two tables with the same columns swap their names. */
  version: string;
  keptUntil: number;
}

/** Reads the catalog in bulk, unless no table has changed since `known`. It reads no table's rows. */
export async function readSchema(server: Server, signal: AbortSignal, known?: KnownSchema): Promise<KnownSchema> {
  const select = (sql: string) => server.select(sql, signal, { only: server.database });
  const [[defaultSchema = 'default', version = '', isSettled] = []] = await select(VERSION);
  if (known?.version === version && Date.now() < known.keptUntil) return known;
  const [tableRows, columnRows] = await Promise.all([select(TABLES), select(COLUMNS)]);
  const byTable = Map.groupBy(columnRows, ([database, table]) => JSON.stringify([database, table]));
  const tables = tableRows.flatMap((row) => {
    const columns = byTable.get(JSON.stringify(row.slice(0, 2)))?.flatMap(toColumn) ?? [];
    return columns.length > 0 ? toTable(row, columns) : [];
  });
  // Callers cache by the schema's identity, so an equal one does not replace it.
  const isSame = known && isDeepStrictEqual(known.schema.tables, tables);
  const schema = isSame ? known.schema : { dialect: clickhouseDialect, defaultSchema, tables };
  return { schema, version, keptUntil: isSettled === '1' ? Date.now() + KEPT_MS : 0 };
}

/** A type without the wrappers that say only how it is stored, and whether it may be NULL. */
export function plainType(type: string): string {
  const inner = /^(?:Nullable|LowCardinality|SimpleAggregateFunction)\((?:\w+, )?(.*)\)$/s.exec(type)?.[1];
  return inner ? plainType(inner) : type;
}

function toTable(row: string[], columns: Column[]): Table {
  const [schema = '', name = '', engine = '', comment, select, partitionKey, sortingKey, target] = row;
  const keys = [partitionKey && `Partitioned by ${partitionKey}.`, sortingKey && `Sorted by ${sortingKey}.`];
  const drawsOnUnknown = engine.endsWith('View')
    ? !select || READS_UNNAMED.test(select)
    : !target && !HOLDS_OWN_ROWS.test(engine);
  const sources = [select, target && `SELECT * FROM ${target}`].filter(Boolean).join(' UNION ALL ');
  return {
    schema,
    name,
    kind: engine.endsWith('View') ? 'view' : 'table',
    comment: [comment, ...keys].filter(Boolean).join(' ') || undefined,
    columns,
    // ClickHouse's primary key only sorts the rows, and any number of them may share one.
    primaryKey: [],
    foreignKeys: [],
    definition: drawsOnUnknown ? null : sources || undefined,
  };
}

function toColumn([, , name = '', declared = '', comment, defaultKind, expression]: string[]): Column | [] {
  if (defaultKind === 'EPHEMERAL') return [];
  const type = plainType(declared);
  const labels = type.startsWith('Enum') ? type.matchAll(/'((?:[^'\\]|\\.)*)' = /g) : undefined;
  // A column keeps its own zone, or the server's, when it is cut into days. The session's zone only changes how it is shown.
  const isMoment = type.startsWith('DateTime');
  return {
    name,
    type: labels ? 'Enum' : isMoment ? type.replace(/\('.*|, '.*'/, '') : type,
    notNull: !declared.includes('Nullable('),
    comment: comment || undefined,
    choices: labels && Array.from(labels, ([, label = '']) => label.replace(/\\(.)/g, '$1')),
    definition: expression || undefined,
    readAs: isMoment ? `toTimeZone(${clickhouseDialect.quoteName(name)}, timezone())` : undefined,
  };
}
