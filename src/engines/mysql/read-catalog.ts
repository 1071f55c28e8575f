import type { TableName } from '../../sql/schema.ts';
import type { StoredObject } from './definitions.ts';
import type { Session } from './session.ts';

export interface TableRow extends TableName {
  type: string;
  engine: string | null;
  comment: string | null;
}

export interface ColumnRow extends TableName {
  column: string;
  type: string;
  nullable: string;
  comment: string;
  expression: string | null;
}

export interface KeyRow extends TableName {
  key: string;
  column: string;
  targetSchema: string | null;
  targetName: string | null;
  targetColumn: string | null;
}

export interface Catalog {
  /** The URL's database. Without one, every schema is listed. */
  home: string | null;
  tables: TableRow[];
  columns: ColumnRow[];
  keys: KeyRow[];
  objects: StoredObject[];
}

const SYSTEM_SCHEMAS = ['information_schema', 'mysql', 'performance_schema', 'sys'];
const NAME = 'TABLE_SCHEMA AS `schema`, TABLE_NAME AS name';

/** Neither server has a schema version, but both count the statements that could change a schema or a grant. */
export async function readChangeCounts(session: Session): Promise<string> {
  const counters = "'^Com_(alter|create|drop|flush|grant|rename|revoke)'";
  return JSON.stringify(await session.select(`SHOW GLOBAL STATUS WHERE Variable_name REGEXP ${counters}`));
}

export async function readCatalog(session: Session): Promise<Catalog> {
  const home = (await session.select<{ home: string | null }>('SELECT DATABASE() AS home'))[0]?.home ?? null;
  const notSystem = `NOT IN (${session.connection.escape(SYSTEM_SCHEMAS)})`;
  const listed = `TABLE_SCHEMA ${notSystem}${home ? ` AND TABLE_SCHEMA = ${session.connection.escape(home)}` : ''}`;

  const tables = await session.select<TableRow>(`
    SELECT ${NAME}, TABLE_TYPE AS type, ENGINE AS engine, TABLE_COMMENT AS comment FROM information_schema.TABLES
    WHERE ${listed} AND TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED', 'VIEW')`);
  // A broken view has no rows here.
  const columns = await session.select<ColumnRow>(`
    SELECT ${NAME}, COLUMN_NAME AS \`column\`, COLUMN_TYPE AS type, IS_NULLABLE AS nullable, COLUMN_COMMENT AS comment,
      GENERATION_EXPRESSION AS expression
    FROM information_schema.COLUMNS WHERE ${listed} AND FIND_IN_SET('select', PRIVILEGES) ORDER BY ORDINAL_POSITION`);
  const keys = await session.select<KeyRow>(`
    SELECT ${NAME}, CONSTRAINT_NAME AS \`key\`, COLUMN_NAME AS \`column\`, REFERENCED_TABLE_SCHEMA AS targetSchema,
      REFERENCED_TABLE_NAME AS targetName, REFERENCED_COLUMN_NAME AS targetColumn
    FROM information_schema.KEY_COLUMN_USAGE WHERE ${listed} ORDER BY CONSTRAINT_NAME, ORDINAL_POSITION`);

  // From every schema, since a view may reach a listed table by way of another schema's view or function.
  const objects = await session.select<StoredObject>(`
    SELECT ROUTINE_SCHEMA AS \`schema\`, ROUTINE_NAME AS name, 'routine' AS kind, ROUTINE_DEFINITION AS source
    FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA ${notSystem}`);
  if (tables.every(({ type }) => type !== 'VIEW')) return { home, tables, columns, keys, objects };
  const views = await session.select<StoredObject>(`
    SELECT ${NAME}, 'view' AS kind, VIEW_DEFINITION AS source FROM information_schema.VIEWS
    WHERE TABLE_SCHEMA ${notSystem}`);
  const stored = await session.select<StoredObject>(`
    SELECT ${NAME}, 'table' AS kind, NULL AS source FROM information_schema.TABLES
    WHERE TABLE_SCHEMA ${notSystem} AND TABLE_TYPE <> 'VIEW'`);
  return { home, tables, columns, keys, objects: [...objects, ...views, ...stored] };
}
