import type { Kysely } from 'kysely';

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema.alterTable('questions').addColumn('waiting_since', 'bigint').execute();
  await schema.alterTable('questions').addColumn('queued_at', 'bigint').execute();
  await schema
    .alterTable('questions')
    .addColumn('has_files', 'integer', (column) => column.notNull().defaultTo(0))
    .execute();
}
