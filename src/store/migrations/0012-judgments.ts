import type { ColumnDefinitionBuilder, Kysely } from 'kysely';

const required = (column: ColumnDefinitionBuilder) => column.notNull();

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable('overrulings')
    .addColumn('database_name', 'text', required)
    .addColumn('id', 'text', required)
    .addColumn('question', 'text', required)
    .addColumn('answer', 'text')
    .addColumn('user_id', 'text')
    .addColumn('by_admin', 'integer', required)
    .addColumn('made_at', 'bigint', required)
    .addPrimaryKeyConstraint('overrulings_key', ['database_name', 'id'])
    .execute();
  await schema
    .createTable('blend_queries')
    .addColumn('database_name', 'text', required)
    .addColumn('channel_id', 'text', required)
    .addColumn('pair_key', 'text', required)
    .addColumn('question', 'text', required)
    .addColumn('sql', 'text', required)
    .addColumn('asked_at', 'bigint', required)
    .addPrimaryKeyConstraint('blend_queries_key', ['database_name', 'channel_id', 'pair_key'])
    .execute();
}
