import type { Kysely } from 'kysely';

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema.alterTable('schedules').addColumn('alert', 'text').execute();
  await schema.alterTable('questions').addColumn('interrupted_at', 'bigint').execute();
}
