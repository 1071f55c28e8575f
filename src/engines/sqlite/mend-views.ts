import Sqlite from 'better-sqlite3';
import { asciiLowerCase, doubleQuoted, singleQuoted } from '../../sql/dialect.ts';
import { applyEdits } from '../../sql/statement.ts';
import { isName, keyword, type Token, tokenize, unquoted } from '../../sql/tokens.ts';
import { sqliteDialect } from './dialect.ts';
import { isSqlError } from './errors.ts';

// Most builds of SQLite read `status = "paid"` as a comparison with a string when no column is called paid, and many
// views rely on that. Our build does not, so that a model's misspelt column is an error. Such a view is copied into the
// connection's temporary schema with its strings in single quotes, and queries read the copy. The file is not changed.

const UNKNOWN_QUOTED_NAME = /^no such column: "(.*)" - should this be a string literal/s;

/** The views that do not work as they are stored, each under its name in lower case. */
interface FaultyViews {
  /** The definitions of those that have a working copy. */
  mended: Map<string, string>;
  /** SQLite's error for each of the others. */
  broken: Map<string, string>;
}

const known = new WeakMap<Sqlite.Database, FaultyViews & { schemaVersion: unknown }>();

/** Makes a working copy of each faulty view that can have one, unless that was done for the present schema. */
export function mendViews(db: Sqlite.Database): FaultyViews {
  const schemaVersion = db.pragma('schema_version', { simple: true });
  const earlier = known.get(db);
  if (earlier && earlier.schemaVersion === schemaVersion) return earlier;
  const list = (schema: string) => `SELECT name, sql FROM ${schema}.sqlite_schema WHERE type = 'view'`;
  const stored = (schema: string) => db.prepare<[], { name: string; sql: string }>(list(schema)).all();
  for (const { name } of stored('temp')) changeCopies(db, `DROP VIEW temp.${doubleQuoted(name)}`);

  const views: FaultyViews = { mended: new Map(), broken: new Map() };
  const faulty = stored('main').filter(({ name }) => faultIn(db, `SELECT * FROM main.${doubleQuoted(name)}`));
  // A view over another faulty view can be mended only after that one.
  for (let count = -1; count < views.mended.size; ) {
    count = views.mended.size;
    for (const { name, sql } of faulty) {
      if (!views.mended.has(asciiLowerCase(name))) mendView(db, name, sql, views);
    }
  }
  known.set(db, { ...views, schemaVersion });
  return views;
}

/** Prepares a query, with the copies in place of the views that need them. */
export function prepareWithViews(db: Sqlite.Database, sql: string): Sqlite.Statement {
  try {
    return db.prepare(sql);
  } catch (error) {
    if (!(error instanceof Sqlite.SqliteError && UNKNOWN_QUOTED_NAME.test(error.message))) throw error;
    return db.prepare(readingCopies(sql, mendViews(db)));
  }
}

function mendView(db: Sqlite.Database, name: string, sql: string, views: FaultyViews): void {
  const key = asciiLowerCase(name);
  const bodyAt = tokenize(sql, sqliteDialect).find((token) => keyword(token) === 'as')?.end;
  const faultOf = (query: string) => faultIn(db, readingCopies(query, views));
  const body = withSingleQuotes(sql.slice(bodyAt), faultOf);
  const definition = sql.slice(0, bodyAt) + body;
  let fault = faultOf(body);
  if (!fault) {
    changeCopies(db, readingCopies(definition, views).replace(/^CREATE/i, 'CREATE TEMP'));
    fault = faultIn(db, `SELECT * FROM temp.${doubleQuoted(name)}`);
    if (fault) changeCopies(db, `DROP VIEW temp.${doubleQuoted(name)}`);
  }
  if (fault) views.broken.set(key, fault);
  else {
    views.broken.delete(key);
    views.mended.set(key, definition);
  }
}

/**
 * Rewrites `status = "paid"` as `status = 'paid'`. SQLite's own errors tell which double-quoted words name nothing, so
 * its rules for scopes and aliases hold.
 */
function withSingleQuotes(sql: string, faultOf: (sql: string) => string | undefined): string {
  const quoted = tokenize(sql, sqliteDialect).filter(({ text }) => text.startsWith('"'));
  const strings = new Set<Token>();
  const asString = (token: Token) => ({ ...token, text: singleQuoted(unquoted(token)) });
  const written = (except?: Token) => applyEdits(sql, [...strings].filter((token) => token !== except).map(asString));
  for (let fault = faultOf(sql); fault; fault = faultOf(written())) {
    const word = UNKNOWN_QUOTED_NAME.exec(fault)?.[1];
    const blamed = quoted.filter((token) => unquoted(token) === word && !strings.has(token));
    if (blamed.length === 0) return written();
    for (const token of blamed) strings.add(token);
  }
  // The same word may be a string in one place and a column in another. Wherever it can be a name, it is one.
  for (let count = Infinity; strings.size < count; ) {
    count = strings.size;
    for (const token of strings) if (!faultOf(written(token))) strings.delete(token);
  }
  return written();
}

/** Rewrites `main.v` as `"temp".v` for each view that has a copy. A bare `v` finds the copy by itself. */
function readingCopies(sql: string, { mended }: FaultyViews): string {
  if (!/main/i.test(sql)) return sql;
  const tokens = tokenize(sql, sqliteDialect);
  const names = tokens.map((token) => (isName(token) ? asciiLowerCase(unquoted(token)) : ''));
  const edits = tokens
    .filter((_, at) => names[at] === 'main' && keyword(tokens[at + 1]) === '.' && mended.has(names[at + 2] ?? ''))
    .map((token) => ({ ...token, text: '"temp"' }));
  return applyEdits(sql, edits);
}

/** SQLite's error for a query that it cannot prepare. */
function faultIn(db: Sqlite.Database, sql: string): string | undefined {
  try {
    db.prepare(sql);
    return undefined;
  } catch (error) {
    if (isSqlError(error)) return error.message;
    throw error;
  }
}

/** `query_only` covers the temporary schema too. The file stays safe meanwhile, because it was opened read-only. */
function changeCopies(db: Sqlite.Database, sql: string): void {
  db.pragma('query_only = OFF');
  try {
    db.prepare(sql).run();
  } finally {
    db.pragma('query_only = ON');
  }
}
