import { randomUUID } from 'node:crypto';
import type { Outcome } from './outcome.ts';
import { sqlHash } from './pair-keys.ts';
import type { StoreDb } from './tables.ts';

// What the store keeps about MCP clients: their tokens, and the questions that they ask.

/** All clients share one daily budget and one line of the usage report. This stands there in place of a binding's id. */
export const CLIENTS_ACCOUNT = 'mcp';
/** A pattern for LIKE that matches every `clientChannel`. */
export const ANY_CLIENT_CHANNEL = 'mcp:%';
/** The action in the audit trail for a query that a client gives, as opposed to a question. */
export const CLIENT_QUERY = 'run-sql';

/** A person's clients count as one private conversation, which has this in place of a Slack channel's id. */
export function clientChannel(who: string): string {
  return `mcp:${who}`;
}

const TOKEN_COLUMNS = ['id', 'user_id as userId', 'created_at as createdAt'] as const;

export function createClientTokens(db: StoreDb) {
  const tokens = db.selectFrom('client_tokens').select(TOKEN_COLUMNS);
  return {
    async add({ id, hash, userId }: { id: string; hash: string; userId: string }): Promise<void> {
      await db.insertInto('client_tokens').values({ id, hash, user_id: userId, created_at: Date.now() }).execute();
    },

    find: (hash: string) => tokens.where('hash', '=', hash).executeTakeFirst(),

    /** The oldest comes first. */
    list: () => tokens.orderBy('created_at').orderBy('id').execute(),

    /** Deletes the token with this id, or all of this person's however their name is cased, and gives what was deleted. */
    revoke: (idOrUser: string) =>
      db
        .deleteFrom('client_tokens')
        .where((eb) => eb('id', '=', idOrUser).or(eb.fn('lower', ['user_id']), '=', idOrUser.toLowerCase()))
        .returning(TOKEN_COLUMNS)
        .execute(),
  };
}

/**
 * A client's question is kept among Slack's, so that votes, the hourly limit and the usage report treat them alike.
 * It never comes due, so no worker takes it. Its rows are not kept, as there is no message to show again.
 */
export function createClientCalls(db: StoreDb) {
  return {
    /** Saves a question that is about to be answered, and gives its id. */
    async begin({ who, database, text }: { who: string; database: string; text: string }): Promise<string> {
      const id = randomUUID();
      await db
        .insertInto('questions')
        .values({
          id,
          unique_key: `client:${id}`,
          channel_id: clientChannel(who),
          binding_id: CLIENTS_ACCOUNT,
          user_id: who,
          database_name: database,
          text,
          has_files: 0,
          asked_at: Date.now(),
          state: 'running',
          attempts: 0,
          retries: 0,
        })
        .execute();
      return id;
    },

    /** Records how the question ended, and what a vote on it would teach. */
    async finish(id: string, outcome: Outcome, timeZone?: string): Promise<void> {
      const sql = outcome.status === 'answered' ? outcome.sql : null;
      await db
        .updateTable('questions')
        .set({
          state: 'delivered',
          ending: ('cause' in outcome && outcome.cause) || outcome.status,
          answer_sql: sql,
          sql_key: sql && sqlHash(sql),
          basis_id: outcome.basisId,
          standalone: outcome.understood,
          time_zone: timeZone,
        })
        .where('id', '=', id)
        .execute();
    },

    /** How many questions and queries count towards a person's limit since a time, and when the first of them came. */
    async countSince(who: string, since: number) {
      const questions = db
        .selectFrom('questions')
        .select('asked_at as at')
        .where('user_id', '=', who)
        .where('asked_at', '>', since)
        .where('schedule_id', 'is', null)
        .where('state', '!=', 'cancelled');
      const queries = db
        .selectFrom('audit')
        .select('at')
        .where('at', '>', since)
        .where((eb) => eb.and({ who, action: CLIENT_QUERY }));
      return db
        .selectFrom(questions.unionAll(queries).as('calls'))
        .select(({ fn }) => [fn.countAll<number>().as('count'), fn.min('at').as('firstAt')])
        .executeTakeFirstOrThrow();
    },
  };
}
