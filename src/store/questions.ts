import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import type { QuestionState, StoreDb, Tables } from './tables.ts';

export interface NewQuestion {
  /** The same for every delivery of one question: channel and message ts, or a command's trigger id. */
  key: string;
  channelId: string;
  threadTs?: string | null;
  userId: string;
  text: string;
  responseUrl?: string | null;
  /** Defaults to now. */
  askedAt?: Date;
}

export interface Question extends Required<NewQuestion> {
  id: string;
  state: QuestionState;
  /** Null until a worker has decided it. */
  database: string | null;
  /** The binding's table patterns at that moment. */
  only: string[] | null;
  placeholderTs: string | null;
  /** The JSON value given to `saveOutcome`, or null. */
  outcome: unknown;
  /** When the outcome was saved, if it is one that the asker must agree to. */
  confirmAt: Date | null;
  /** The last outcome that the asker agreed to, or null. */
  approved: unknown;
  /** Whether a worker has sent progress since the question last waited. */
  hasSentProgress: boolean;
  /** Claims that were not handed back: the current one, and one for each worker that died. */
  attempts: number;
  /** How often it was put off because Slack could not be reached. */
  retries: number;
}

/** `dueAt` differs each time that a question comes due, which tells a new turn from a repeat of the last. */
export interface DueQuestion {
  id: string;
  dueAt: number;
}

export interface Questions {
  /** Durable once it resolves. A key seen before saves nothing, and gives the id of the first question. */
  save(
    question: NewQuestion,
  ): Promise<{ id: string; duplicate: false; dueAt: number } | { id: string; duplicate: true }>;
  find(id: string): Promise<Question | undefined>;
  /** Unfinished questions that no worker holds and no backoff delays, longest waiting first. */
  listDue(limit: number): Promise<DueQuestion[]>;
  /**
   * Takes the asker's word on the outcome that asked for `calls` model calls: to go ahead, or else to end in `ending`.
   * Undefined, with nothing changed, if that outcome no longer awaits one.
   */
  decide(id: string, calls: number, ending?: { status: string }): Promise<DueQuestion | undefined>;
}

export function createQuestions(db: StoreDb): Questions {
  return {
    async save(question) {
      const now = Date.now();
      const saved = await db
        .insertInto('questions')
        .values({
          id: randomUUID(),
          unique_key: question.key,
          channel_id: question.channelId,
          thread_ts: question.threadTs ?? null,
          user_id: question.userId,
          text: question.text,
          response_url: question.responseUrl ?? null,
          asked_at: question.askedAt?.getTime() ?? now,
          state: 'queued',
          attempts: 0,
          retries: 0,
          due_at: now,
        })
        .onConflict((conflict) => conflict.column('unique_key').doNothing())
        .returning('id')
        .executeTakeFirst();
      if (saved) return { id: saved.id, duplicate: false, dueAt: now };
      const first = await db
        .selectFrom('questions')
        .select('id')
        .where('unique_key', '=', question.key)
        .executeTakeFirstOrThrow();
      return { id: first.id, duplicate: true };
    },

    async find(id) {
      const row = await db.selectFrom('questions').selectAll().where('id', '=', id).executeTakeFirst();
      return row && toQuestion(row);
    },

    async listDue(limit) {
      const rows = await db
        .selectFrom('questions')
        .select(['id', 'due_at'])
        .where('due_at', '<=', Date.now())
        .orderBy('due_at')
        .limit(limit)
        .execute();
      return rows.map((row) => ({ id: row.id, dueAt: Number(row.due_at) }));
    },

    async decide(id, calls, ending) {
      const row = await db
        .updateTable('questions')
        .set((eb) => ({
          ...(ending
            ? { state: 'answered', outcome: JSON.stringify(ending) }
            : { state: 'queued', outcome: null, approved: eb.ref('outcome') }),
          confirm_calls: null,
          confirm_at: null,
          // The buttons show before their worker lets go. It keeps its lease, so that one writer has the message.
          due_at: sql<number>`case when lease_token is null then ${Date.now()} else due_at end`,
        }))
        .where('id', '=', id)
        .where('confirm_calls', '=', calls)
        .where('state', 'in', ['answered', 'waiting'])
        .returning('due_at')
        .executeTakeFirst();
      return row && { id, dueAt: Number(row.due_at) };
    },
  };
}

export function toQuestion(row: Tables['questions']): Question {
  return {
    id: row.id,
    key: row.unique_key,
    channelId: row.channel_id,
    threadTs: row.thread_ts,
    userId: row.user_id,
    text: row.text,
    responseUrl: row.response_url,
    askedAt: new Date(Number(row.asked_at)),
    state: row.state,
    database: row.database_name,
    only: row.only_tables === null ? null : JSON.parse(row.only_tables),
    placeholderTs: row.placeholder_ts,
    outcome: row.outcome === null ? null : JSON.parse(row.outcome),
    confirmAt: row.confirm_at === null ? null : new Date(Number(row.confirm_at)),
    approved: row.approved === null ? null : JSON.parse(row.approved),
    hasSentProgress: row.progress_at !== null,
    attempts: row.attempts,
    retries: row.retries,
  };
}
