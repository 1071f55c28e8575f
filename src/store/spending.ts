import { sql, type Transaction } from 'kysely';
import type { StoreDb, Tables } from './tables.ts';

export interface Tokens {
  promptTokens: number;
  completionTokens: number;
}

/** One model's tokens for one binding on one day. */
export interface Account {
  day: string;
  channelId: string;
  model: string;
}

export interface Spending {
  /** Negative counts take back what was added. Gives the `total` as of this write. */
  add(account: Account, tokens: Tokens): Promise<number>;
  /** Read and written, by all models. */
  total(day: string, channelId: string): Promise<number>;
}

const TOKENS = sql<number>`prompt_tokens + completion_tokens`;

/** Budgets and reports go by the day in UTC. */
export function utcDay(time: Date): string {
  return time.toISOString().slice(0, 10);
}

export function createSpending(db: StoreDb): Spending {
  return {
    add: ({ day, channelId, model }, { promptTokens, completionTokens }) =>
      add(db, { day, channel_id: channelId, model, prompt_tokens: promptTokens, completion_tokens: completionTokens }),

    async total(day, channelId) {
      const { tokens } = await spent(db, day, channelId).executeTakeFirstOrThrow();
      return Number(tokens);
    },
  };
}

export async function moveSpending(trx: Transaction<Tables>, from: string, to: string): Promise<void> {
  const rows = await trx.deleteFrom('spending').where('channel_id', '=', from).returningAll().execute();
  for (const row of rows) await add(trx, { ...row, channel_id: to });
}

async function add(db: StoreDb, row: Tables['spending']): Promise<number> {
  const { own, others } = await db
    .insertInto('spending')
    .values(row)
    .onConflict((conflict) =>
      conflict.columns(['day', 'channel_id', 'model']).doUpdateSet({
        prompt_tokens: sql`spending.prompt_tokens + excluded.prompt_tokens`,
        completion_tokens: sql`spending.completion_tokens + excluded.completion_tokens`,
      }),
    )
    .returning([TOKENS.as('own'), spent(db, row.day, row.channel_id).where('model', '!=', row.model).as('others')])
    .executeTakeFirstOrThrow();
  return own + Number(others);
}

function spent(db: StoreDb, day: string, channelId: string) {
  return db
    .selectFrom('spending')
    .select(sql`sum(${TOKENS})`.as('tokens'))
    .where('day', '=', day)
    .where('channel_id', '=', channelId);
}
