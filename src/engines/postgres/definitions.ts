import pg from 'pg';
import { STORE_SCHEMA } from '../../network/postgres-pool.ts';
import { sameTable, type Table } from '../../sql/schema.ts';
import { applyEdits } from '../../sql/statement.ts';
import { isName, keyword, type Token, tokenize, tokenKey } from '../../sql/tokens.ts';
import { baseDialect, COMPUTING_EXTENSIONS, FIRST_ADDED_ID } from './dialect.ts';

/** Something that a view may read or call, and the SQL behind it. A `child` is a partition or an inheriting table. */
interface Source {
  kind: 'view' | 'column' | 'function' | 'operator' | 'child';
  schema: string;
  /** For a generated column, this is its table's name. */
  name: string;
  column: string | null;
  /** For a child, the qualified name of the table at the top of its tree. Null for code that cannot be followed. */
  sql: string | null;
  /** The columns and calls that the server records for it, which casts and aliases may keep out of the text. */
  uses: string | null;
  /** Its id, if the server must print its SQL, which needs a lock on each table that it names. */
  written: number | null;
}

/** For WITH RECURSIVE: each partition or inheriting table, with the table at the top of its tree. */
export const DESCENDANTS = `
  descendants AS (
    SELECT inhrelid AS id, inhparent AS root FROM pg_inherits WHERE inhparent NOT IN (SELECT inhrelid FROM pg_inherits)
    UNION
    SELECT i.inhrelid, d.root FROM descendants d JOIN pg_inherits i ON i.inhparent = d.id)`;

const uses = (catalog: string, id: string) => `(
  SELECT string_agg(DISTINCT coalesce(quote_ident(a.attname), quote_ident(f.proname) || '()'), ', ') FROM pg_depend d
    LEFT JOIN pg_attribute a ON d.refclassid = 'pg_class'::regclass AND a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
    LEFT JOIN pg_proc f ON d.refclassid = 'pg_proc'::regclass AND f.oid = d.refobjid
  WHERE d.classid = '${catalog}'::regclass AND d.objid = ${id} AND d.deptype = 'n')`;

const SOURCES = `
  WITH RECURSIVE ${DESCENDANTS}, sources (kind, namespace, name, "column", sql, written, uses) AS (
    SELECT 'view', c.relnamespace, c.relname, NULL::name, NULL::text, c.oid, ${uses('pg_rewrite', 'r.oid')}
    FROM pg_class c JOIN pg_rewrite r ON r.ev_class = c.oid AND r.ev_type = '1' WHERE c.oid >= ${FIRST_ADDED_ID}
    UNION ALL
    SELECT 'column', c.relnamespace, c.relname, a.attname, NULL, e.oid, NULL
    FROM pg_attrdef e JOIN pg_attribute a ON a.attrelid = e.adrelid AND a.attnum = e.adnum AND a.attgenerated <> ''
      JOIN pg_class c ON c.oid = e.adrelid AND NOT c.relispartition
    UNION ALL
    SELECT 'function', p.pronamespace, p.proname, NULL,
      CASE WHEN p.prokind = 'a' OR owner.objid IS NOT NULL AND (p.provolatile = 'i' OR e.extname = ANY ($1)) THEN ''
        WHEN l.lanname IN ('sql', 'plpgsql') THEN p.prosrc END,
      CASE WHEN p.prosrc = '' AND owner.objid IS NULL THEN p.oid END,
      CASE WHEN owner.objid IS NULL THEN ${uses('pg_proc', 'p.oid')} END
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
      LEFT JOIN pg_depend owner ON owner.classid = 'pg_proc'::regclass AND owner.objid = p.oid AND owner.deptype IN ('e', 'i')
      LEFT JOIN pg_extension e ON e.oid = owner.refobjid
    WHERE p.oid >= ${FIRST_ADDED_ID} AND p.prorettype <> 'trigger'::regtype
    UNION ALL
    SELECT 'operator', o.oprnamespace, o.oprname, NULL, quote_ident(p.proname) || '()', NULL, NULL
    FROM pg_operator o JOIN pg_proc p ON p.oid = o.oprcode
    WHERE o.oid >= ${FIRST_ADDED_ID}
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_operator'::regclass AND objid = o.oid AND deptype = 'e')
    UNION ALL
    SELECT 'child', c.relnamespace, c.relname, NULL, root.relnamespace::regnamespace || '.' || quote_ident(root.relname), NULL, NULL
    FROM descendants d JOIN pg_class c ON c.oid = d.id AND c.relkind IN ('r', 'p', 'f') JOIN pg_class root ON root.oid = d.root)
  SELECT kind, n.nspname AS schema, name, "column", sql, written, uses
  FROM sources JOIN pg_namespace n ON n.oid = namespace WHERE n.nspname !~ '^pg_temp' ORDER BY 1, 2, 3, 4, 5, 6`;

const WRITE_OUT = `
  SELECT CASE kind WHEN 'view' THEN pg_get_viewdef(id) WHEN 'function' THEN pg_get_functiondef(id)
    ELSE (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = id) END AS sql
  FROM unnest($1::text[], $2::oid[]) WITH ORDINALITY item (kind, id, place) ORDER BY place`;
const LOCK_NOT_AVAILABLE = '55P03';

/** `isComplete` is false when a lock, as in a migration or a REFRESH, kept a definition from being read. */
export async function readSources(client: pg.PoolClient): Promise<{ sources: Source[]; isComplete: boolean }> {
  const { rows } = await client.query<Source>(SOURCES, [COMPUTING_EXTENSIONS]);
  await client.query("SET LOCAL lock_timeout = '20ms'; SAVEPOINT unlocked");

  // One locked table fails the whole batch, so a batch that fails is halved until only the locked sources are left.
  async function writeOut(some: Source[]): Promise<boolean> {
    try {
      const values = [some.map(({ kind }) => kind), some.map(({ written }) => written)];
      const texts = (await client.query<{ sql: string | null }>(WRITE_OUT, values)).rows;
      for (const [index, source] of some.entries()) source.sql = texts[index]?.sql ?? null;
      return true;
    } catch (error) {
      if (!(error instanceof pg.DatabaseError && error.code === LOCK_NOT_AVAILABLE)) throw error;
      await client.query('ROLLBACK TO unlocked');
      for (const source of some) source.sql = null;
      const half = Math.floor(some.length / 2);
      if (half === 0) return false;
      return [await writeOut(some.slice(0, half)), await writeOut(some.slice(half))].every(Boolean);
    }
  }

  return { sources: rows, isComplete: await writeOut(rows.filter(({ written }) => written !== null)) };
}

/** Built-ins that run SQL from a string, or that show stored values without naming their table. */
const UNTRACEABLE = /_to_xml|^ts_(stat|rewrite)$|^pg_(stats|statistic|stat_activity|stat_statements|read_)/;

interface Reading {
  /** Null when it cannot be told what the source reads. */
  text: string | null;
  next: Source[];
  readsStore: boolean;
}

/**
 * Gives each view and generated column a text that names all it draws on, also through functions, partitions and
 * views that the login cannot see. A view of the store is left out.
 */
export function addDefinitions(tables: Table[], sources: Source[]): Table[] {
  const byName = Map.groupBy(sources, (source) => source.name);
  const operators = sources.filter(({ kind }) => kind === 'operator');
  const listedViews = new Set(tables.flatMap((table) => own(table, 'view')));
  const readings = new Map<Source, Reading>();

  function own(table: Table, kind: Source['kind']): Source[] {
    return byName.get(table.name)?.filter((source) => source.kind === kind && sameTable(source, table)) ?? [];
  }

  function read(source: Source): Reading {
    const sql = [source.sql, source.uses].filter(Boolean).join('\n, ');
    const tokens = tokenize(sql, baseDialect);
    const named = tokens.map((token) => byName.get(nameOf(token)) ?? []);
    const touchesDot = (index: number) => keyword(tokens[index - 1]) === '.';
    const mayBeCall = (index: number) => touchesDot(index) || keyword(tokens[index + 1]) === '(';
    const next = named.flatMap((found, index) =>
      found.filter((other) => (other.kind === 'function' ? mayBeCall(index) : other.kind === 'view')),
    );
    const isTraceable = (token: Token, index: number) =>
      token.kind !== 'unclosed' &&
      !UNTRACEABLE.test(nameOf(token)) &&
      !(source.kind === 'function' && keyword(token) === 'execute' && !touchesDot(index));
    return {
      text: source.sql !== null && tokens.every(isTraceable) ? withParents(sql, tokens, named) : null,
      next: [...next, ...operators.filter(({ name }) => sql.includes(name))],
      readsStore: tokens.some((token, index) => nameOf(token) === STORE_SCHEMA && touchesDot(index + 2)),
    };
  }

  /**
   * Reads a source and all that it leads to. Hiding follows a listed view by itself, so only the search for the store
   * needs to go on through one.
   */
  function reach(start: Source, isFollowed: (source: Source) => boolean): Reading[] {
    const reached = new Set([start]);
    const found: Reading[] = [];
    for (const source of reached) {
      const reading = readings.get(source) ?? read(source);
      readings.set(source, reading);
      found.push(reading);
      for (const other of reading.next.filter(isFollowed)) reached.add(other);
    }
    return found;
  }

  function define(source: Source): string | null {
    const texts = reach(source, (other) => !listedViews.has(other)).map(({ text }) => text);
    return texts.includes(null) ? null : texts.filter(Boolean).join('\n;\n');
  }

  return tables.flatMap((table) => {
    const [view] = own(table, 'view');
    if (view && reach(view, () => true).some(({ readsStore }) => readsStore)) return [];
    const generated = own(table, 'column');
    const everyColumn = () => table.columns.map(({ name }) => baseDialect.quoteName(name)).join(', ');
    const columns = table.columns.map((column) => {
      const source = generated.find((candidate) => candidate.column === column.name);
      return source ? { ...column, definition: define(source) ?? everyColumn() } : column;
    });
    return { ...table, columns, definition: table.kind === 'view' ? (view ? define(view) : null) : undefined };
  });
}

/** Hiding knows a partition only by its parent's name, so the text is repeated with that in its place. */
function withParents(sql: string, tokens: Token[], named: Source[][]): string {
  const renames = tokens.flatMap(({ start, end }, index) => {
    const parents = named[index]?.filter(({ kind }) => kind === 'child').map((child) => child.sql ?? '');
    return Array.from(new Set(parents), (text) => ({ start, end, text }));
  });
  const copies = Array.from(Map.groupBy(renames, ({ text }) => text).values(), (edits) => applyEdits(sql, edits));
  return [sql, ...copies].join('\n;\n');
}

function nameOf(token: Token): string {
  return isName(token) ? tokenKey(token, baseDialect) : '';
}
