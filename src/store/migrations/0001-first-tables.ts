import type { ColumnDefinitionBuilder, Kysely } from 'kysely';

const required = (column: ColumnDefinitionBuilder) => column.notNull();
const key = (column: ColumnDefinitionBuilder) => column.notNull().primaryKey();

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema
    .createTable('bindings')
    .addColumn('channel_id', 'text', key)
    .addColumn('database_name', 'text', required)
    .addColumn('only_tables', 'text')
    .addColumn('allow_guests', 'integer', required)
    .addColumn('allow_external', 'integer', required)
    .execute();

  await schema
    .createTable('visibility_rules')
    .addColumn('database_name', 'text', required)
    .addColumn('table_name', 'text', required)
    .addColumn('scope', 'text', required)
    .addColumn('column_name', 'text', required)
    .addColumn('visible', 'integer', required)
    .addPrimaryKeyConstraint('visibility_rules_key', ['database_name', 'table_name', 'scope', 'column_name'])
    .execute();

  await schema
    .createTable('database_options')
    .addColumn('database_name', 'text', required)
    .addColumn('name', 'text', required)
    .addColumn('value', 'text', required)
    .addPrimaryKeyConstraint('database_options_key', ['database_name', 'name'])
    .execute();

  await schema
    .createTable('known_schemas')
    .addColumn('database_name', 'text', key)
    .addColumn('tables', 'text', required)
    .execute();

  await schema
    .createTable('cache')
    .addColumn('database_name', 'text', required)
    .addColumn('kind', 'text', required)
    .addColumn('cache_key', 'text', required)
    .addColumn('value', 'text', required)
    .addColumn('saved_at', 'bigint', required)
    .addPrimaryKeyConstraint('cache_entry', ['database_name', 'kind', 'cache_key'])
    .execute();

  await schema
    .createTable('questions')
    .addColumn('id', 'text', key)
    .addColumn('unique_key', 'text', (column) => column.notNull().unique())
    .addColumn('channel_id', 'text', required)
    .addColumn('thread_ts', 'text')
    .addColumn('user_id', 'text', required)
    .addColumn('text', 'text', required)
    .addColumn('response_url', 'text')
    .addColumn('asked_at', 'bigint', required)
    .addColumn('time_zone', 'text')
    .addColumn('database_name', 'text')
    .addColumn('only_tables', 'text')
    .addColumn('placeholder_ts', 'text')
    .addColumn('answer_sql', 'text')
    .addColumn('state', 'text', required)
    .addColumn('attempts', 'integer', required)
    .addColumn('retries', 'integer', required)
    .addColumn('lease_token', 'text')
    .addColumn('due_at', 'bigint')
    .addColumn('progress_at', 'bigint')
    .addColumn('confirm_calls', 'integer')
    .addColumn('confirm_at', 'bigint')
    .addColumn('approved', 'text')
    .addColumn('outcome', 'text')
    .execute();
  await schema.createIndex('questions_due').on('questions').column('due_at').where('due_at', 'is not', null).execute();

  // No foreign key to questions: a vote, and the example it backs, outlive the question's row.
  await schema
    .createTable('votes')
    .addColumn('question_id', 'text', required)
    .addColumn('user_id', 'text', required)
    .addColumn('direction', 'text', required)
    .addColumn('by_admin', 'integer', required)
    .addColumn('example_id', 'text')
    .addColumn('voted_at', 'bigint', required)
    .addPrimaryKeyConstraint('votes_key', ['question_id', 'user_id'])
    .execute();
  await schema.createIndex('votes_example').on('votes').column('example_id').execute();

  await schema
    .createTable('examples')
    .addColumn('id', 'text', key)
    .addColumn('database_name', 'text', required)
    .addColumn('position', 'integer', required)
    .addColumn('question', 'text', required)
    .addColumn('question_key', 'text', required)
    .addColumn('sql', 'text', required)
    .addColumn('level', 'text', required)
    .addColumn('imported', 'integer', required)
    .addColumn('verified_by', 'text')
    .addColumn('asked_on', 'text')
    .addColumn('time_zone', 'text')
    .execute();
  await schema.createIndex('examples_order').on('examples').columns(['database_name', 'position']).execute();
  await schema
    .createIndex('examples_question')
    .on('examples')
    .columns(['database_name', 'question_key', 'position'])
    .execute();

  await schema
    .createTable('notes')
    .addColumn('database_name', 'text', required)
    .addColumn('id', 'text', required)
    .addColumn('position', 'integer', required)
    .addColumn('source', 'text', required)
    .addColumn('content', 'text', required)
    .addPrimaryKeyConstraint('notes_key', ['database_name', 'id'])
    .execute();

  await schema
    .createTable('note_sets')
    .addColumn('database_name', 'text', key)
    .addColumn('revision', 'text', required)
    .execute();

  await schema
    .createTable('example_sets')
    .addColumn('database_name', 'text', key)
    .addColumn('revision', 'text', required)
    .execute();
}
