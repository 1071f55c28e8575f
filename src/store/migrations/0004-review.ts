import type { ColumnDefinitionBuilder, Kysely } from 'kysely';
import { pairHash, sqlHash } from '../pair-keys.ts';

interface Touched {
  questions: { id: string; answer_sql: string | null; sql_key: string | null };
  examples: { id: string; database_name: string; question: string; sql: string; pair_key: string };
  votes: { example_id: string | null; channel_id: string | null; user_id: string };
  origins: { pair_key: string; channel_id: string; user_id: string; is_public: number };
}

const required = (column: ColumnDefinitionBuilder) => column.notNull();
const key = (column: ColumnDefinitionBuilder) => column.notNull().primaryKey();
const PAGE_ROWS = 1000;

export async function up(db: Kysely<Touched>): Promise<void> {
  const { schema } = db;
  const examples = schema.alterTable('examples');
  await examples.addColumn('pair_key', 'text', (column) => column.notNull().defaultTo('')).execute();
  await examples.addColumn('status', 'text', (column) => column.notNull().defaultTo('active')).execute();
  await examples.addColumn('problem', 'text').execute();
  await examples.addColumn('conflict', 'integer').execute();
  await examples.addColumn('checked', 'text').execute();
  await examples.addColumn('news', 'text').execute();

  const questions = schema.alterTable('questions');
  await questions.addColumn('sql_key', 'text').execute();
  await questions.addColumn('recall', 'text').execute();
  await questions.addColumn('recalled_at', 'bigint').execute();

  await schema
    .createTable('origins')
    .addColumn('pair_key', 'text', required)
    .addColumn('channel_id', 'text', required)
    .addColumn('user_id', 'text', required)
    .addColumn('is_public', 'integer', (column) => column.notNull().defaultTo(0))
    .addPrimaryKeyConstraint('origins_key', ['pair_key', 'channel_id'])
    .execute();

  await schema
    .createTable('objections')
    .addColumn('pair_key', 'text', required)
    .addColumn('user_id', 'text', required)
    .addColumn('question_id', 'text', required)
    .addColumn('channel_id', 'text', required)
    .addColumn('comment', 'text')
    .addPrimaryKeyConstraint('objections_key', ['pair_key', 'user_id'])
    .execute();

  await schema
    .createTable('example_uses')
    .addColumn('example_id', 'text', required)
    .addColumn('question_id', 'text', required)
    .addPrimaryKeyConstraint('example_uses_key', ['example_id', 'question_id'])
    .execute();

  await schema
    .createTable('errands')
    .addColumn('id', 'text', key)
    .addColumn('stamp', 'text', required)
    .addColumn('lane', 'text', required)
    .addColumn('content', 'text', required)
    .addColumn('priority', 'integer', required)
    .addColumn('due_at', 'bigint', required)
    .addColumn('retries', 'integer', required)
    .execute();

  await schema
    .createTable('turns')
    .addColumn('name', 'text', key)
    .addColumn('token', 'text', required)
    .addColumn('due_at', 'bigint', required)
    .execute();

  await fillKeys(db);
  await schema.createIndex('examples_pair').on('examples').column('pair_key').execute();
  await schema.createIndex('questions_sql').on('questions').column('sql_key').execute();
  await schema.createIndex('questions_recalled').on('questions').column('recalled_at').execute();
}

async function fillKeys(db: Kysely<Touched>): Promise<void> {
  for (const example of await db.selectFrom('examples').select(['id', 'database_name', 'question', 'sql']).execute()) {
    const pair_key = pairHash(example.database_name, example);
    await db.updateTable('examples').set({ pair_key }).where('id', '=', example.id).execute();
  }
  const backed = db
    .selectFrom('votes')
    .innerJoin('examples', 'examples.id', 'votes.example_id')
    .select(({ fn }) => ['pair_key', 'channel_id', fn.min('user_id').as('user_id')])
    // A channel's examples were shared, and stay so until the bot learns from Slack that it is private.
    .select((eb) => eb.case().when('channel_id', 'like', 'D%').then(eb.lit(0)).else(eb.lit(1)).end().as('is_public'))
    .where('channel_id', 'is not', null)
    .groupBy(['pair_key', 'channel_id']);
  await db
    .insertInto('origins')
    .columns(['pair_key', 'channel_id', 'user_id', 'is_public'])
    .expression(backed)
    .execute();

  for (let after: string | undefined = ''; after !== undefined; ) {
    const answers: { id: string; answer_sql: string | null }[] = await db
      .selectFrom('questions')
      .select(['id', 'answer_sql'])
      .where('id', '>', after)
      .orderBy('id')
      .limit(PAGE_ROWS)
      .execute();
    for (const { id, answer_sql: sql } of answers) {
      if (sql)
        await db
          .updateTable('questions')
          .set({ sql_key: sqlHash(sql) })
          .where('id', '=', id)
          .execute();
    }
    after = answers.at(-1)?.id;
  }
}
