import type { Kysely } from 'kysely';

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema.alterTable('questions').addColumn('chosen_query', 'text').execute();
  await schema.alterTable('schedules').addColumn('changes', 'text').execute();
}
