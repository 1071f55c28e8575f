import { type DatabaseConnection, Kysely, PostgresDialect, PostgresQueryCompiler, sql } from 'kysely';
import pg from 'pg';
import { UserError } from '../../core/errors.ts';
import { isServerAway, PostgresPool, STORE_SCHEMA, serverFault } from '../../network/postgres-pool.ts';
import { schemeOf } from '../../network/server-url.ts';
import { migrate } from '../migrate.ts';
import type { StoreDb } from '../tables.ts';
import { throwStoreAway } from './store-away.ts';

// PostgreSQL's text cannot hold NUL, so it is stored as this noncharacter and a zero. The mark itself is doubled.
const MARK = '\uffff';
// This bounds the wait on a server that has gone silent.
const PATIENCE_MS = 60_000;

/** Opens the shared store: one schema of a PostgreSQL database, created or migrated as needed. */
export async function openPostgresStore(url: string): Promise<StoreDb> {
  if (!/^postgres(ql)?$/.test(schemeOf(url) ?? ''))
    throw new UserError('ASKROWS_STORE_URL must start with postgres://.');
  let db: StoreDb | undefined;
  try {
    db = connect(url);
    const home = db.withSchema(STORE_SCHEMA);
    await home.transaction().execute(prepare);
    return home;
  } catch (error) {
    await db?.destroy();
    throw error instanceof UserError ? error : cannotOpen(serverFault(error));
  }
}

function connect(url: string): StoreDb {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  types.setTypeParser(pg.types.builtins.TEXT, restoreNul);
  const pool = new PostgresPool(url, { types, application_name: 'askrows store', query_timeout: PATIENCE_MS });
  const dialect = new NulSafeDialect({
    pool: { connect: () => pool.connect().catch(markIfAway), end: () => pool.end(), options: {} },
    onCreateConnection: markOutages,
  });
  return new Kysely({ dialect });
}

/** Checks the database and migrates it. It takes a transaction, so that its lock also holds behind a pooler. */
async function prepare(trx: StoreDb): Promise<void> {
  await sql`select pg_advisory_xact_lock(hashtext(${STORE_SCHEMA}::text))`.execute(trx);
  // Kysely would report a missing right as an aborted transaction.
  const { rows } = await sql<{ encoding: string; writable: boolean }>`
    select current_setting('server_encoding') as encoding,
      current_setting('transaction_read_only') = 'off' and coalesce(
        has_schema_privilege(to_regnamespace(${STORE_SCHEMA})::oid, 'CREATE'),
        has_database_privilege(current_database(), 'CREATE')) as writable`.execute(trx);
  if (rows[0]?.encoding !== 'UTF8') throw cannotOpen('Its database cannot hold all text. Use one encoded in UTF8.');
  if (!rows[0].writable) {
    throw cannotOpen(`Its login must be able to write, and to create the schema ${STORE_SCHEMA} or else own it.`);
  }
  await migrate(trx, STORE_SCHEMA);
}

async function markOutages(connection: DatabaseConnection): Promise<void> {
  const execute = connection.executeQuery.bind(connection);
  connection.executeQuery = <Row>(...args: Parameters<typeof execute>) => execute<Row>(...args).catch(markIfAway);
}

function markIfAway(error: Error): never {
  if (isServerAway(error)) throwStoreAway(error);
  throw error;
}

function cannotOpen(reason: string): UserError {
  return new UserError(`Cannot open the store at ASKROWS_STORE_URL. ${reason}`);
}

function restoreNul(text: string): string {
  return text.replace(/\uffff([0\uffff])/g, (_, next) => (next === MARK ? MARK : '\0'));
}

class NulSafeCompiler extends PostgresQueryCompiler {
  protected override addParameter(value: unknown): void {
    const isText = typeof value === 'string';
    super.addParameter(isText ? value.replaceAll(MARK, MARK + MARK).replaceAll('\0', `${MARK}0`) : value);
  }
}

class NulSafeDialect extends PostgresDialect {
  override createQueryCompiler(): PostgresQueryCompiler {
    return new NulSafeCompiler();
  }
}
