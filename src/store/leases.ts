import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { type Question, toQuestion } from './questions.ts';
import type { FinalState, QuestionState, StoreDb } from './tables.ts';

export interface Lease {
  questionId: string;
  token: string;
}

/** The little that the store reads of an outcome. It keeps the whole value, as JSON. */
export interface StorableOutcome {
  status: string;
  sql?: string | null;
}

/** A worker's writes to a question. Each gives false, and changes nothing, if the lease has ended or been taken over. */
export interface Leases {
  /** Undefined if the question is finished, held by another worker or waiting out a backoff. */
  claim(questionId: string, leaseMs: number): Promise<{ question: Question; lease: Lease } | undefined>;
  renew(lease: Lease, leaseMs: number): Promise<boolean>;
  saveDatabase(lease: Lease, database: string, only?: string[] | null): Promise<boolean>;
  savePlaceholder(lease: Lease, ts: string): Promise<boolean>;
  /** Also false if the question has an outcome already. */
  saveOutcome(lease: Lease, outcome: StorableOutcome): Promise<boolean>;
  /** Hands the question back without using up an attempt. A delay counts as a retry. */
  release(lease: Lease, options?: { retryInMs?: number }): Promise<boolean>;
  /** Also forgets the response URL, with which anyone could post to the channel. */
  finish(lease: Lease, state: FinalState): Promise<boolean>;
}

export function createLeases(db: StoreDb): Leases {
  const held = ({ questionId, token }: Lease) =>
    db.updateTable('questions').where('id', '=', questionId).where('lease_token', '=', token);

  return {
    async claim(questionId, leaseMs) {
      const token = randomUUID();
      const now = Date.now();
      const row = await db
        .updateTable('questions')
        .set((eb) => ({
          state: unlessAnswered('running'),
          attempts: eb('attempts', '+', 1),
          lease_token: token,
          due_at: now + leaseMs,
        }))
        .where('id', '=', questionId)
        .where('due_at', '<=', now)
        .returningAll()
        .executeTakeFirst();
      return row && { question: toQuestion(row), lease: { questionId, token } };
    },

    renew: (lease, leaseMs) => applied(held(lease).set({ due_at: Date.now() + leaseMs })),

    saveDatabase: (lease, database, only = null) =>
      applied(held(lease).set({ database_name: database, only_tables: only && JSON.stringify(only) })),

    savePlaceholder: (lease, ts) => applied(held(lease).set({ placeholder_ts: ts })),

    saveOutcome: (lease, outcome) =>
      applied(
        held(lease)
          .where('outcome', 'is', null)
          .set({
            state: 'answered',
            outcome: JSON.stringify(outcome),
            answer_sql: outcome.status === 'answered' ? (outcome.sql ?? null) : null,
          }),
      ),

    release: (lease, { retryInMs } = {}) =>
      applied(
        held(lease).set((eb) => ({
          state: unlessAnswered('queued'),
          attempts: eb('attempts', '-', 1),
          retries: eb('retries', '+', retryInMs === undefined ? 0 : 1),
          lease_token: null,
          due_at: Date.now() + Math.ceil(retryInMs ?? 0),
        })),
      ),

    finish: (lease, state) => applied(held(lease).set({ state, lease_token: null, due_at: null, response_url: null })),
  };
}

function unlessAnswered(state: QuestionState) {
  return sql<QuestionState>`case when state = 'answered' then state else ${state} end`;
}

async function applied(update: { executeTakeFirstOrThrow(): Promise<{ numUpdatedRows: bigint }> }): Promise<boolean> {
  return (await update.executeTakeFirstOrThrow()).numUpdatedRows > 0;
}
