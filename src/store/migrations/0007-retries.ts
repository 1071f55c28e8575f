import type { Kysely } from 'kysely';

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  const questions = schema.alterTable('questions');
  await questions.addColumn('outage', 'text').execute();
  await questions.addColumn('charted_at', 'bigint').execute();
}
