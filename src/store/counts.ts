import { sql } from 'kysely';
import { type Tokens, utcDay } from './spending.ts';
import type { StoreDb, VoteDirection } from './tables.ts';

/** A channel is a binding's, and null for a direct message that got under none. */
type ByChannel<Row> = (Row & { channelId: string | null })[];

export interface Counts {
  /** Finished questions, by how they ended: in an outcome's cause or status, or else in a final state. */
  endings(since: Date): Promise<ByChannel<{ ending: string; count: number }>>;
  /** The votes on the questions asked since then. A recall clears an answer's votes, so it counts as a thumbs-down. */
  votes(since: Date): Promise<ByChannel<{ direction: VoteDirection; count: number }>>;
  tokens(since: Date): Promise<ByChannel<Tokens & { model: string }>>;
  /** Questions that are queued, running or not yet delivered, and how long the first in line has been due. */
  backlog(): Promise<{ unfinished: number; waitMs: number }>;
}

const CHANNEL = sql<string | null>`coalesce(binding_id,
  case when questions.channel_id not like 'D%' then questions.channel_id end)`;
const ENDING = sql<string>`case when state = 'undeliverable' then state else coalesce(ending, state) end`;
const COUNT = sql<number>`count(*)`.as('count');

export function createCounts(db: StoreDb): Counts {
  const asked = (since: Date) => db.selectFrom('questions').where('asked_at', '>=', since.getTime());
  return {
    endings: (since) =>
      asked(since)
        .select([CHANNEL.as('channelId'), ENDING.as('ending'), COUNT])
        .where('due_at', 'is', null)
        .groupBy([CHANNEL, ENDING])
        .execute(),

    votes: (since) =>
      asked(since)
        .innerJoin('votes', 'votes.question_id', 'questions.id')
        .select([CHANNEL.as('channelId'), 'direction', COUNT])
        .groupBy([CHANNEL, 'direction'])
        .unionAll(
          asked(since)
            .select([CHANNEL.as('channelId'), sql.lit<VoteDirection>('down').as('direction'), COUNT])
            .where('recalled_at', 'is not', null)
            .groupBy(CHANNEL),
        )
        .execute(),

    tokens: (since) =>
      db
        .selectFrom('spending')
        .select([
          sql<string | null>`case when channel_id not like 'D%' then channel_id end`.as('channelId'),
          'model',
          sql<number>`cast(sum(prompt_tokens) as bigint)`.as('promptTokens'),
          sql<number>`cast(sum(completion_tokens) as bigint)`.as('completionTokens'),
        ])
        .where('day', '>=', utcDay(since))
        .groupBy(['channel_id', 'model'])
        .execute(),

    async backlog() {
      const { count, first } = await db
        .selectFrom('questions')
        .select(({ fn }) => [COUNT, fn.min('due_at').as('first')])
        .where('due_at', 'is not', null)
        .executeTakeFirstOrThrow();
      return { unfinished: count, waitMs: first === null ? 0 : Math.max(Date.now() - first, 0) };
    },
  };
}
