import type { ColumnDefinitionBuilder, Kysely } from 'kysely';

const required = (column: ColumnDefinitionBuilder) => column.notNull();

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable('schedules')
    .addColumn('id', 'text', (column) => column.notNull().primaryKey())
    .addColumn('user_id', 'text', required)
    .addColumn('channel_id', 'text', required)
    .addColumn('database_name', 'text', required)
    .addColumn('only_tables', 'text')
    .addColumn('question', 'text', required)
    .addColumn('sql', 'text', required)
    .addColumn('warnings', 'text', required)
    .addColumn('asked_on', 'text', required)
    .addColumn('recurrence', 'text', required)
    .addColumn('posts_when', 'text', required)
    .addColumn('last_digest', 'text')
    .addColumn('next_at', 'bigint')
    .addColumn('fault', 'text')
    .addColumn('created_at', 'bigint', required)
    .execute();
  await schema.createIndex('schedules_due').on('schedules').column('next_at').execute();
  await schema.createIndex('schedules_owner').on('schedules').column('user_id').execute();
  await schema.alterTable('questions').addColumn('schedule_id', 'text').execute();
}
