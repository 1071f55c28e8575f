import { hash } from 'node:crypto';
import type { Column, ForeignKey, Schema, Table, TableName } from '../../sql/schema.ts';
import type { Session } from './connection.ts';
import { definitionOf, type StoredObject, withBareNames } from './definitions.ts';
import { type Server, serverDialect } from './dialect.ts';

interface TableRow extends TableName {
  type: string;
  engine: string | null;
  comment: string | null;
}

interface ColumnRow extends TableName {
  column: string;
  type: string;
  nullable: string;
  comment: string;
  expression: string | null;
}

interface KeyPart extends TableName {
  key: string;
  /** Null for an expression. */
  column: string | null;
}

interface KeyRow extends KeyPart {
  targetSchema: string | null;
  targetName: string | null;
  targetColumn: string | null;
}

type Catalog = Awaited<ReturnType<typeof readCatalog>>;

const SYSTEM_SCHEMAS = ['information_schema', 'mysql', 'performance_schema', 'sys'];
const NAME = 'TABLE_SCHEMA AS `schema`, TABLE_NAME AS name';

/** Neither server has a schema version, but both count the statements that could change a schema or a grant. */
export async function readChangeCounts(session: Session): Promise<string> {
  const counters = "'^Com_(alter|create|drop|flush|grant|rename|revoke)'";
  return JSON.stringify(await session.select(`SHOW GLOBAL STATUS WHERE Variable_name REGEXP ${counters}`));
}

export async function readCatalog(session: Session) {
  // The URL's database. Without one, every schema is listed.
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
  // KEY_COLUMN_USAGE lists these too, but may leave out a part that is an expression or that the login may not read.
  // An index on the first characters of a column counts, since values that start differently are different.
  const uniqueParts = await session.select<KeyPart>(`
    SELECT ${NAME}, INDEX_NAME AS \`key\`, COLUMN_NAME AS \`column\` FROM information_schema.STATISTICS
    WHERE ${listed} AND NON_UNIQUE = 0 AND INDEX_NAME <> 'PRIMARY' ORDER BY INDEX_NAME, SEQ_IN_INDEX`);

  // These come from every schema, since a view may reach a listed table through another schema's view or function.
  const objects = await session.select<StoredObject>(`
    SELECT ROUTINE_SCHEMA AS \`schema\`, ROUTINE_NAME AS name, 'routine' AS kind, ROUTINE_DEFINITION AS source
    FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA ${notSystem}`);
  if (tables.every(({ type }) => type !== 'VIEW')) return { home, tables, columns, keys, uniqueParts, objects };
  const views = await session.select<StoredObject>(`
    SELECT ${NAME}, 'view' AS kind, VIEW_DEFINITION AS source FROM information_schema.VIEWS
    WHERE TABLE_SCHEMA ${notSystem}`);
  const stored = await session.select<StoredObject>(`
    SELECT ${NAME}, 'table' AS kind, NULL AS source FROM information_schema.TABLES
    WHERE TABLE_SCHEMA ${notSystem} AND TABLE_TYPE <> 'VIEW'`);
  return { home, tables, columns, keys, uniqueParts, objects: [...objects, ...views, ...stored] };
}

const UNESCAPED: Record<string, string> = { "''": "'", '\\\\': '\\', '\\0': '\0', '\\n': '\n', '\\r': '\r' };

/** The fault that is given for every broken view, since the server does not say which of these causes it has. */
const BROKEN_VIEW = 'it uses a table, column or function that is gone, or that its definer or this login may not use';

const id = ({ schema, name }: TableName) => `${schema}\0${name}`;

/** The fingerprint is equal for equal schemas. */
export function buildSchema(catalog: Catalog, server: Server): { schema: Schema; fingerprint: string } {
  const columns = Map.groupBy(catalog.columns, id);
  const keys = Map.groupBy(catalog.keys, id);
  const uniqueParts = Map.groupBy(catalog.uniqueParts, id);
  const views = new Map(catalog.objects.filter(({ kind }) => kind === 'view').map((view) => [id(view), view]));
  const byName = Map.groupBy(catalog.objects, ({ name }) => name.toLowerCase());
  const isListed = (table: TableName) => columns.has(id(table));

  /** One side of a key, as its table spells the columns. Empty unless the login can read them all. */
  function readable(table: TableName, parts: Partial<KeyRow>[], side: 'column' | 'targetColumn'): string[] {
    const find = (part: Partial<KeyRow>) =>
      columns.get(id(table))?.find(({ column }) => column.toLowerCase() === part[side]?.toLowerCase())?.column ?? [];
    const found = parts.flatMap(find);
    return found.length === parts.length ? found : [];
  }

  function foreignKey(table: TableName, parts: KeyRow[]): ForeignKey | [] {
    const target = { schema: parts[0]?.targetSchema ?? '', name: parts[0]?.targetName ?? '' };
    const columns = readable(table, parts, 'column');
    const targetColumns = readable(target, parts, 'targetColumn');
    return columns.length > 0 && targetColumns.length > 0 ? { columns, target, targetColumns } : [];
  }

  const listed = catalog.tables.filter(isListed).sort((a, b) => (id(a) < id(b) ? -1 : 1));
  const tables = listed.map((row) => {
    const own = keys.get(id(row)) ?? [];
    const primary = own.filter(({ key }) => key === 'PRIMARY');
    const foreign = own.filter(({ targetName }) => targetName !== null);
    const table: Table = {
      schema: row.schema,
      name: row.name,
      kind: row.type === 'VIEW' ? 'view' : 'table',
      columns: (columns.get(id(row)) ?? []).map(toColumn),
      primaryKey: readable(row, primary, 'column'),
      foreignKeys: [...Map.groupBy(foreign, ({ key }) => key).values()].flatMap((parts) => foreignKey(row, parts)),
    };
    const view = views.get(id(row));
    if (table.kind === 'view') table.definition = view ? definitionOf(view, byName, isListed) : null;
    // A view's comment is always the word VIEW.
    else if (row.comment) table.comment = row.comment;
    const uniqueKeys = [...Map.groupBy(uniqueParts.get(id(row)) ?? [], ({ key }) => key).values()]
      .map((parts) => readable(row, parts, 'column'))
      .filter((key) => key.length > 0);
    // A MERGE table shows the rows of other tables, which the catalog does not name. Its keys hold only within each.
    if (row.engine?.toLowerCase() === 'mrg_myisam') table.definition = null;
    else if (uniqueKeys.length > 0) table.uniqueKeys = uniqueKeys;
    return table;
  });

  const names = tables.flatMap(({ schema, name }) => [schema, name]);
  // A query could call these stored functions by a bare name.
  const routines = catalog.objects.filter(({ kind, schema }) => kind === 'routine' && schema === catalog.home);
  const dialect = serverDialect(server, names, new Set(routines.map(({ name }) => name.toLowerCase())));
  const brokenViews = catalog.tables
    .filter((row) => row.type === 'VIEW' && !isListed(row))
    .map(({ schema, name }) => ({ schema, name, fault: BROKEN_VIEW }));
  const fingerprint = hash('sha256', JSON.stringify([server, tables, brokenViews, routines]));
  return { fingerprint, schema: { dialect, defaultSchema: catalog.home ?? '', tables, brokenViews } };
}

function toColumn({ column: name, type, nullable, comment, expression }: ColumnRow): Column {
  const column: Column = { name, type, notNull: nullable === 'NO' };
  if (comment) column.comment = comment;
  if (expression) column.definition = withBareNames([expression]);
  // Only an enum gets choices. A SET keeps its members in its type, since its values are combinations of them.
  if (type.startsWith('enum(')) {
    const quoted = [...type.matchAll(/'((?:[^']|'')*)'/g)].map(([, text = '']) => text);
    column.type = 'enum';
    column.choices = quoted.map((text) => text.replace(/''|\\[\\0nr]/g, (pair) => UNESCAPED[pair] ?? pair));
  }
  return column;
}
