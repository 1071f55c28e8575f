import { hash } from 'node:crypto';
import type { ColumnDefinitionBuilder, Kysely } from 'kysely';
import { sqlHash } from '../pair-keys.ts';

interface Scope {
  database_name: string;
  only_tables: string | null;
}

interface Touched {
  bases: Scope & { id: string };
  verifications: { pair_key: string; basis_id: string };
  schedules: Scope & { basis_id: string | null };
  questions: Scope & {
    id: string;
    user_id: string;
    text: string;
    standalone: string | null;
    answer_sql: string | null;
    asked_at: number;
    recall: string | null;
    basis_id: string | null;
  };
  votes: { question_id: string };
  examples: {
    id: string;
    database_name: string;
    question: string;
    sql: string;
    pair_key: string;
    level: string;
    imported: number;
    sql_key: string;
    asker_id: string | null;
  };
}

const required = (column: ColumnDefinitionBuilder) => column.notNull();

/**
 * A migration cannot read the databases, so every saved query gets an empty basis for the tables that it was asked on.
 * The first process to open the database fills it.
 */
export async function up(db: Kysely<Touched>): Promise<void> {
  const { schema } = db;
  await schema
    .createTable('bases')
    .addColumn('id', 'text', (column) => column.notNull().primaryKey())
    .addColumn('database_name', 'text', required)
    .addColumn('only_tables', 'text')
    .addColumn('content', 'text')
    .execute();
  await schema
    .createTable('verifications')
    .addColumn('pair_key', 'text', required)
    .addColumn('basis_id', 'text', required)
    .addPrimaryKeyConstraint('verifications_key', ['pair_key', 'basis_id'])
    .execute();
  const examples = schema.alterTable('examples');
  await examples.addColumn('sql_key', 'text', (column) => column.notNull().defaultTo('')).execute();
  await examples.addColumn('asker_id', 'text').execute();

  for (const table of ['questions', 'schedules'] as const) {
    await schema.alterTable(table).addColumn('basis_id', 'text').execute();
    const scopes = db.selectFrom(table).select(['database_name', 'only_tables']).distinct();
    for (const scope of await scopes.where('database_name', 'is not', null).execute()) {
      await db
        .updateTable(table)
        .set({ basis_id: await addEmptyBasis(db, scope) })
        .where('database_name', '=', scope.database_name)
        .where('only_tables', scope.only_tables === null ? 'is' : '=', scope.only_tables)
        .execute();
    }
  }
  await completeExamples(db);
  await schema.createIndex('examples_sql').on('examples').column('sql_key').execute();
}

async function addEmptyBasis(db: Kysely<Touched>, { database_name, only_tables }: Scope): Promise<string> {
  const id = hash('sha256', JSON.stringify(['baseline', database_name, only_tables])).slice(0, 32);
  await db
    .insertInto('bases')
    .values({ id, database_name, only_tables })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return id;
}

/** An example's asker and tables are those of the answers that it came from: the ones with a vote or a recall. */
async function completeExamples(db: Kysely<Touched>): Promise<void> {
  const judged = await db
    .selectFrom('questions')
    .select(['database_name', 'user_id', 'text', 'standalone', 'answer_sql', 'basis_id'])
    .where(({ or, eb }) =>
      or([eb('id', 'in', db.selectFrom('votes').select('question_id')), eb('recall', 'is not', null)]),
    )
    .orderBy('asked_at')
    .execute();
  const keyOf = (database: string, question: string) => JSON.stringify([database, question.trim()]);
  const byQuestion = Map.groupBy(judged, (row) => keyOf(row.database_name, row.standalone ?? row.text));

  for (const example of await db.selectFrom('examples').selectAll().execute()) {
    const { id, database_name, question, sql, pair_key, level, imported } = example;
    const asked = byQuestion.get(keyOf(database_name, question)) ?? [];
    const answered = asked.filter(({ answer_sql }) => answer_sql?.trim() === sql);
    // A member's correction is the SQL of no answer.
    const sources = answered.length > 0 ? answered : asked;
    const learned = { sql_key: sqlHash(sql), asker_id: sources[0]?.user_id ?? null };
    await db.updateTable('examples').set(learned).where('id', '=', id).execute();
    if (level !== 'verified') continue;

    const basisIds = sources.flatMap(({ basis_id }) => basis_id ?? []);
    if (imported || basisIds.length === 0) basisIds.push(await addEmptyBasis(db, { database_name, only_tables: null }));
    await db
      .insertInto('verifications')
      .values([...new Set(basisIds)].map((basis_id) => ({ pair_key, basis_id })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}
