import type { Kysely } from 'kysely';

interface Touched {
  questions: { id: string; channel_id: string; confirm_calls: number | null; awaits: string | null };
  votes: { question_id: string; channel_id: string | null };
}

export async function up(db: Kysely<Touched>): Promise<void> {
  const questions = db.schema.alterTable('questions');
  await questions.addColumn('standalone', 'text').execute();
  await questions.addColumn('follows_id', 'text').execute();
  await questions.addColumn('left_thread', 'text').execute();
  await questions.addColumn('awaits', 'text').execute();
  await questions.addColumn('uploaded_at', 'bigint').execute();
  await questions.renameColumn('confirm_at', 'awaited_at').execute();
  await questions.renameColumn('approved', 'decided').execute();
  await db.updateTable('questions').set({ awaits: 'confirm' }).where('confirm_calls', 'is not', null).execute();

  const index = (name: string, columns: string[]) => db.schema.createIndex(name).on('questions').columns(columns);
  await index('questions_thread', ['channel_id', 'thread_ts']).execute();
  await index('questions_message', ['channel_id', 'placeholder_ts']).execute();
  await index('questions_left_thread', ['left_thread']).execute();
  await index('questions_asker', ['user_id', 'asked_at']).execute();

  await db.schema
    .alterTable('bindings')
    .addColumn('direct_only', 'integer', (column) => column.notNull().defaultTo(0))
    .execute();

  await db.schema.alterTable('votes').addColumn('channel_id', 'text').execute();
  await db
    .updateTable('votes')
    .set((eb) => ({
      channel_id: eb.selectFrom('questions').select('channel_id').whereRef('id', '=', 'votes.question_id'),
    }))
    .execute();
}
