import type { Kysely } from 'kysely';

export async function up({ schema }: Kysely<unknown>): Promise<void> {
  await schema.alterTable('bindings').addColumn('former_limits', 'text').execute();
  await schema.alterTable('known_schemas').addColumn('places', 'text').execute();
}
