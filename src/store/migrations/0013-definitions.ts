import type { ColumnDefinitionBuilder, Kysely } from 'kysely';

const required = (column: ColumnDefinitionBuilder) => column.notNull();

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable('definitions')
    .addColumn('database_name', 'text', required)
    .addColumn('kind', 'text', required)
    .addColumn('content', 'text', required)
    .addPrimaryKeyConstraint('definitions_key', ['database_name', 'kind'])
    .execute();
  await schema
    .createTable('drafts')
    .addColumn('database_name', 'text', required)
    .addColumn('id', 'text', required)
    .addColumn('content', 'text', required)
    .addColumn('words', 'text', required)
    .addColumn('channel_id', 'text')
    .addColumn('user_id', 'text')
    .addColumn('made_at', 'bigint', required)
    .addPrimaryKeyConstraint('drafts_key', ['database_name', 'id'])
    .execute();
}
