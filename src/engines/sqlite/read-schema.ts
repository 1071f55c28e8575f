import { hash } from 'node:crypto';
import type Sqlite from 'better-sqlite3';
import { asciiLowerCase } from '../../sql/dialect.ts';
import type { BrokenView, ForeignKey, Table } from '../../sql/schema.ts';
import { keyword, tokenize, unquoted } from '../../sql/tokens.ts';
import { sqliteDialect } from './dialect.ts';
import { isSqlError } from './errors.ts';
import { mendViews } from './mend-views.ts';

interface Listed {
  name: string;
  type: string;
  /** 1 for a table WITHOUT ROWID. */
  wr: number;
  sql: string;
}

interface ColumnRow {
  name: string;
  type: string;
  notnull: number;
  pk: number;
  /** 1 marks a virtual table's internal column, and 2 or 3 a generated column. */
  hidden: number;
}

interface KeyRow {
  id: number;
  table: string;
  from: string;
  to: string | null;
}

interface UniquePart {
  table: string;
  key: string;
  /** Null for an expression. */
  column: string | null;
  collation: string;
}

const ROW_ID_NAMES = ['rowid', 'oid', '_rowid_'];

// Shadow tables are left out, since they hold a full-text table's contents in raw form, which hiding would miss.
const LIST = `
  SELECT list.name, list.type, list.wr, entry.sql FROM sqlite_schema entry JOIN pragma_table_list list USING (name)
  WHERE entry.type IN ('table', 'view') AND list.schema = 'main'
    AND list.type <> 'shadow' AND list.name NOT LIKE 'sqlite\\_%' ESCAPE '\\'
  ORDER BY entry.rowid`;

const UNIQUE_PARTS = `
  SELECT owner.tbl_name AS "table", list.name AS key, part.name AS "column", part.coll AS collation
  FROM (SELECT DISTINCT tbl_name FROM sqlite_schema WHERE type = 'index') owner,
    pragma_index_list(owner.tbl_name) list, pragma_index_xinfo(list.name) part
  WHERE list."unique" AND NOT list.partial AND list.origin <> 'pk' AND part.key
  ORDER BY list.name, part.seqno`;

export type SchemaReply = { fingerprint: string } & Partial<ReturnType<typeof readTables>>;

/** The tables are left out when the fingerprint is the one that the parent already knows. */
export function readSchema(db: Sqlite.Database, knownFingerprint: string | null): SchemaReply {
  const statements = db.prepare('SELECT sql FROM sqlite_schema').pluck().all();
  const fingerprint = hash('sha256', JSON.stringify(statements));
  return fingerprint === knownFingerprint ? { fingerprint } : { fingerprint, ...readTables(db) };
}

export function readTables(db: Sqlite.Database): { tables: Table[]; brokenViews: BrokenView[] } {
  const { mended, broken } = mendViews(db);
  const triggers = db.prepare<[], string>("SELECT sql FROM sqlite_schema WHERE type = 'trigger'").pluck().all();
  const listed = db.prepare<[], Listed>(LIST).all();
  const uniqueParts = Map.groupBy(db.prepare<[], UniquePart>(UNIQUE_PARTS).all(), ({ table }) => table);
  const tables = listed.flatMap((row) => {
    try {
      const table = readTable(db, { ...row, sql: mended.get(asciiLowerCase(row.name)) ?? row.sql }, triggers);
      const uniqueKeys = toUniqueKeys(uniqueParts.get(row.name) ?? [], row.sql);
      if (table && uniqueKeys.length > 0) table.uniqueKeys = uniqueKeys;
      return table ?? [];
    } catch (error) {
      // A view over a dropped table, or a virtual table whose extension we lack, must not spoil the rest.
      if (isSqlError(error)) return [];
      throw error;
    }
  });
  const byName = new Map(tables.map((table) => [asciiLowerCase(table.name), table]));
  return {
    tables: tables.map((table) => ({ ...table, foreignKeys: readForeignKeys(db, table, byName) })),
    brokenViews: Array.from(broken, ([name, fault]) => ({ schema: 'main', name, fault })),
  };
}

function readTable(db: Sqlite.Database, { name, type, wr, sql }: Listed, triggers: string[]): Table | undefined {
  const module = type === 'virtual' ? virtualModule(sql) : '';
  const fullText = /^fts[345]$/.test(module);
  // Virtual tables of other kinds are left out, since they can read files or the pages of other tables.
  if (type === 'virtual' && !fullText && module !== 'rtree') return undefined;

  const rows = db.prepare<[string], ColumnRow>('SELECT * FROM pragma_table_xinfo(?) WHERE hidden <> 1').all(name);
  const keyParts = rows.filter((row) => row.pk > 0).sort((a, b) => a.pk - b.pk);
  const table: Table = {
    schema: 'main',
    name,
    kind: fullText ? 'fulltext' : type === 'view' ? 'view' : 'table',
    columns: rows.map((row) => ({
      name: row.name,
      type: row.type,
      notNull: row.notnull === 1,
      definition: row.hidden ? columnDefinition(sql, row.name) : undefined,
    })),
    primaryKey: keyParts.map((row) => row.name),
    foreignKeys: [],
  };
  if (type === 'view') table.definition = sql;
  else if (!wr) table.rowIdNames = ROW_ID_NAMES.filter((id) => !rows.some((row) => asciiLowerCase(row.name) === id));
  // A full-text table names its source in `content=`, or is filled by triggers.
  if (fullText) table.definition = [sql, ...triggers.filter((trigger) => mentions(trigger, name))].join(';\n');
  return table;
}

/** An index under another collation than its column's may allow values that `=` takes for equal, such as `a` and `A`. */
function toUniqueKeys(parts: UniquePart[], sql: string): string[][] {
  const comparesAlike = (column: string, collation: string) => {
    const definition = /collate/i.test(sql) ? columnDefinition(sql, column) : '';
    return !mentions(definition, 'collate') || mentions(definition, collation);
  };
  return [...Map.groupBy(parts, ({ key }) => key).values()].flatMap((own) => {
    const columns = own.flatMap(({ column, collation }) =>
      column !== null && comparesAlike(column, collation) ? column : [],
    );
    return columns.length === own.length ? [columns] : [];
  });
}

function virtualModule(sql: string): string {
  const tokens = tokenize(sql, sqliteDialect);
  const module = tokens[tokens.findIndex((token) => keyword(token) === 'using') + 1];
  return module ? asciiLowerCase(unquoted(module)) : '';
}

function mentions(sql: string, name: string): boolean {
  return tokenize(sql, sqliteDialect).some((token) => asciiLowerCase(unquoted(token)) === asciiLowerCase(name));
}

/** One column's part of a CREATE TABLE statement, since no pragma gives its collation or its expression. */
function columnDefinition(sql: string, name: string): string {
  let depth = 0;
  let start: number | undefined;
  let startsColumn = false;
  for (const token of tokenize(sql, sqliteDialect)) {
    const word = keyword(token);
    if (start !== undefined && depth === 1 && (word === ',' || word === ')')) return sql.slice(start, token.start);
    if (startsColumn && unquoted(token) === name) start = token.end;
    depth += Number(word === '(') - Number(word === ')');
    startsColumn = depth === 1 && (word === '(' || word === ',');
  }
  return sql;
}

/** A foreign key may spell its target in any letter case, leave out the target's columns, or point at nothing. */
function readForeignKeys(db: Sqlite.Database, table: Table, byName: Map<string, Table>): ForeignKey[] {
  const list = db.prepare<[string], KeyRow>('SELECT * FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq');
  return [...Map.groupBy(list.all(table.name), (row) => row.id).values()].flatMap((parts) => {
    const target = byName.get(asciiLowerCase(parts[0]?.table ?? ''));
    const targetColumns = parts.flatMap((part, index) => {
      const wanted = asciiLowerCase(part.to ?? target?.primaryKey[index] ?? '');
      return target?.columns.find((column) => asciiLowerCase(column.name) === wanted)?.name ?? [];
    });
    if (!target || targetColumns.length !== parts.length) return [];
    return { columns: parts.map((part) => part.from), target: { schema: 'main', name: target.name }, targetColumns };
  });
}
