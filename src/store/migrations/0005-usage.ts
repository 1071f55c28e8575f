import { type ColumnDefinitionBuilder, type Kysely, sql } from 'kysely';

interface Touched {
  questions: {
    id: string;
    channel_id: string;
    asked_at: number;
    outcome: string | null;
    ending: string | null;
    result_at: number | null;
  };
  spending: { day: string; channel_id: string; model: string; prompt_tokens: number; completion_tokens: number };
}

const required = (column: ColumnDefinitionBuilder) => column.notNull();
// An outcome can hold 5 MB.
const PAGE_ROWS = 50;

export async function up(db: Kysely<Touched>): Promise<void> {
  const { schema } = db;
  await schema.alterTable('bindings').addColumn('daily_tokens', 'bigint').execute();
  const questions = schema.alterTable('questions');
  await questions.addColumn('binding_id', 'text').execute();
  await questions.addColumn('ending', 'text').execute();
  await questions.addColumn('result_at', 'bigint').execute();

  await schema
    .createTable('spending')
    .addColumn('day', 'text', required)
    .addColumn('channel_id', 'text', required)
    .addColumn('model', 'text', required)
    .addColumn('prompt_tokens', 'bigint', required)
    .addColumn('completion_tokens', 'bigint', required)
    .addPrimaryKeyConstraint('spending_key', ['day', 'channel_id', 'model'])
    .execute();

  await schema
    .createTable('audit')
    .addColumn('at', 'bigint', required)
    .addColumn('id', 'text', required)
    .addColumn('who', 'text', required)
    .addColumn('action', 'text', required)
    .addColumn('channel_id', 'text')
    .addColumn('database_name', 'text')
    .addColumn('question_id', 'text')
    .addColumn('detail', 'text', required)
    .addPrimaryKeyConstraint('audit_key', ['at', 'id'])
    .execute();

  await readOutcomes(db);
  await schema.createIndex('cache_age').on('cache').column('saved_at').execute();
  await schema.createIndex('questions_asked').on('questions').column('asked_at').execute();
  await schema
    .createIndex('questions_result')
    .on('questions')
    .column('result_at')
    .where('result_at', 'is not', null)
    .execute();
}

/** A result's age counts from now, so that an upgrade erases nothing. Which model spent the tokens was not kept. */
async function readOutcomes(db: Kysely<Touched>): Promise<void> {
  const answered = db.selectFrom('questions').select(['id', 'channel_id', 'asked_at', 'outcome']).orderBy('id');
  for (let after: string | undefined = ''; after !== undefined; ) {
    const page: Omit<Touched['questions'], 'ending' | 'result_at'>[] = await answered
      .where('id', '>', after)
      .limit(PAGE_ROWS)
      .execute();
    for (const { id, channel_id, asked_at, outcome } of page) {
      if (outcome === null) continue;
      const { status, usage } = JSON.parse(outcome);
      const result_at = status === 'answered' ? Date.now() : null;
      await db.updateTable('questions').set({ ending: status, result_at }).where('id', '=', id).execute();
      if (!usage?.promptTokens) continue;
      await db
        .insertInto('spending')
        .values({
          day: new Date(Number(asked_at)).toISOString().slice(0, 10),
          channel_id,
          model: 'unknown',
          prompt_tokens: usage.promptTokens,
          completion_tokens: usage.completionTokens,
        })
        .onConflict((conflict) =>
          conflict.columns(['day', 'channel_id', 'model']).doUpdateSet({
            prompt_tokens: sql`spending.prompt_tokens + excluded.prompt_tokens`,
            completion_tokens: sql`spending.completion_tokens + excluded.completion_tokens`,
          }),
        )
        .execute();
    }
    after = page.at(-1)?.id;
  }
}
