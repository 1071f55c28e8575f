import { randomUUID } from 'node:crypto';
import { sql, type Updateable } from 'kysely';
import { addToOutbox } from '../outbox.ts';
import { type Reply, readOutcome } from '../outcome.ts';
import { sqlHash } from '../pair-keys.ts';
import {
  AWAITED,
  type Awaited,
  applied,
  type FinalState,
  type QuestionState,
  type StoreDb,
  type Tables,
} from '../tables.ts';
import { type DueQuestion, type Outage, type Question, toQuestion } from './questions.ts';

export interface Lease {
  questionId: string;
  token: string;
}

/** A worker's writes to a question. Each gives false, and changes nothing, if the lease has ended or been taken over. */
export interface Claims {
  /**
   * Takes the lease on a question. Undefined if it is finished, waits for its asker, is held by another worker or is in
   * a backoff.
   */
  claim(questionId: string, leaseMs: number): Promise<{ question: Question; lease: Lease } | undefined>;
  renew(lease: Lease, leaseMs: number): Promise<boolean>;
  saveDatabase(lease: Lease, database: string, only?: string[] | null, bindingId?: string): Promise<boolean>;
  saveFollows(lease: Lease, questionId: string): Promise<boolean>;
  /** Moves a question that has no message yet to the conversation in which it is to be answered. `leftThread` is a `messageKey`. */
  saveChannel(lease: Lease, channelId: string, leftThread?: string | null): Promise<boolean>;
  /** Keeps the zone that the prompt's date is in, for the example that a vote may make. */
  saveTimeZone(lease: Lease, timeZone: string): Promise<boolean>;
  /** Also false if the question has another message already. */
  savePlaceholder(lease: Lease, ts: string): Promise<boolean>;
  /**
   * Also false if the question has been stopped. `mayLandLate` says that an update of its message got no reply, and may
   * yet take effect.
   */
  saveOutage(lease: Lease, outage: Outage, mayLandLate?: boolean): Promise<boolean>;
  /** Also false if the question has an outcome already. */
  saveOutcome(lease: Lease, outcome: Reply): Promise<boolean>;
  /** Replaces the outcome with one of the same status. */
  amendOutcome(lease: Lease, outcome: Reply): Promise<boolean>;
  /**
   * The question's saved outcome, by which a worker learns that it was stopped. Undefined if it has none, or the lease
   * has ended.
   */
  heldOutcome(lease: Lease): Promise<Reply | undefined>;
  /** Claims the right to show progress. Also false if any unfinished question showed some in the last `gapMs`. */
  claimProgressUpdate(lease: Lease, gapMs: number): Promise<boolean>;
  /** Lets the question go until its asker decides, which they may have done already. Forgets the response URL. */
  awaitAsker(lease: Lease): Promise<boolean>;
  /**
   * Hands the question back without using up an attempt. `retryInMs` counts as a retry. `waitMs` does not, and is
   * skipped if the question has been stopped.
   */
  release(lease: Lease, options?: { retryInMs?: number; waitMs?: number }): Promise<boolean>;
  /**
   * Ends the question, and forgets its response URL, with which anyone could post to the channel. If there was nothing
   * to show, any placeholder is queued for deletion.
   */
  finish(lease: Lease, state: FinalState): Promise<boolean>;
}

export function createClaims(db: StoreDb): Claims {
  const held = ({ questionId, token }: Lease, within = db) =>
    within.updateTable('questions').where('id', '=', questionId).where('lease_token', '=', token);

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
          queued_at: null,
          due_at: now + leaseMs,
        }))
        .where('id', '=', questionId)
        .where('due_at', '<=', now)
        .returningAll()
        .executeTakeFirst();
      return row && { question: toQuestion(row), lease: { questionId, token } };
    },

    renew: (lease, leaseMs) => applied(held(lease).set({ due_at: Date.now() + leaseMs })),

    saveDatabase: (lease, database, only = null, bindingId) =>
      applied(
        held(lease).set({ database_name: database, only_tables: only && JSON.stringify(only), binding_id: bindingId }),
      ),

    saveFollows: (lease, questionId) => applied(held(lease).set({ follows_id: questionId })),

    saveChannel: (lease, channelId, leftThread) =>
      applied(
        held(lease)
          .where('placeholder_ts', 'is', null)
          .set({ channel_id: channelId, left_thread: leftThread, thread_ts: null, response_url: null }),
      ),

    saveTimeZone: (lease, timeZone) => applied(held(lease).set({ time_zone: timeZone })),

    savePlaceholder: (lease, ts) =>
      applied(
        held(lease)
          .where((eb) => eb.or([eb('placeholder_ts', 'is', null), eb('placeholder_ts', '=', ts)]))
          .set({ placeholder_ts: ts }),
      ),

    saveOutage: (lease, outage, mayLandLate) =>
      applied(
        held(lease)
          .where('outcome', 'is', null)
          .set({ outage: JSON.stringify(outage), progress_at: mayLandLate ? Date.now() : undefined }),
      ),

    async saveOutcome(lease, outcome) {
      const answerSql = outcome.status === 'answered' ? outcome.sql : null;
      const { used, basisId, understood } = outcome.status === 'choose' ? {} : outcome;
      const uses = (used?.examples ?? []).map((id) => ({ example_id: id, question_id: lease.questionId }));
      // The examples that were used are saved first, so that no crash leaves an answer that a recall would miss.
      if (answerSql && uses.length > 0) {
        await db
          .insertInto('example_uses')
          .values(uses)
          .onConflict((conflict) => conflict.doNothing())
          .execute();
      }
      const awaits = AWAITED.find((status) => status === outcome.status);
      return applied(
        held(lease)
          .where('outcome', 'is', null)
          .set({
            ...outcomeColumns(outcome),
            result_at: answerSql === null ? null : Date.now(),
            answer_sql: answerSql,
            sql_key: answerSql && sqlHash(answerSql),
            basis_id: basisId,
            standalone: understood,
            ...(awaits && { awaits, awaited_at: Date.now() }),
            ...(outcome.status === 'confirm' && { confirm_calls: outcome.calls }),
          }),
      );
    },

    amendOutcome: (lease, outcome) => applied(held(lease).set({ outcome: JSON.stringify(outcome) })),

    async heldOutcome({ questionId, token }) {
      const row = await db
        .selectFrom('questions')
        .select('outcome')
        .where('id', '=', questionId)
        .where('lease_token', '=', token)
        .executeTakeFirst();
      return readOutcome(row?.outcome ?? null) ?? undefined;
    },

    claimProgressUpdate(lease, gapMs) {
      const now = Date.now();
      const recent = db
        .selectFrom('questions')
        .select('id')
        .where('due_at', 'is not', null)
        .where('progress_at', '>', now - gapMs);
      return applied(
        held(lease)
          .where(({ not, exists }) => not(exists(recent)))
          .set({ progress_at: now }),
      );
    },

    awaitAsker: (lease) =>
      applied(
        held(lease).set({
          state: sql<QuestionState>`case when awaits is null then state else 'waiting' end`,
          due_at: sql<number | null>`case when awaits is null then cast(${Date.now()} as bigint) end`,
          lease_token: null,
          attempts: 0,
          retries: 0,
          progress_at: null,
          response_url: null,
        }),
      ),

    release: (lease, { retryInMs, waitMs = 0 } = {}) =>
      applied(
        held(lease).set((eb) => ({
          state: unlessAnswered('queued'),
          attempts: eb('attempts', '-', 1),
          retries: eb('retries', '+', retryInMs === undefined ? 0 : 1),
          lease_token: null,
          due_at: sql<number>`cast(${Date.now() + Math.ceil(retryInMs ?? 0)} as bigint)
            + case when outcome is null then ${Math.ceil(waitMs)} else 0 end`,
        })),
      ),

    finish(lease, state) {
      const end = (within: StoreDb) =>
        held(lease, within).set({ state, lease_token: null, due_at: null, response_url: null, outage: null });
      if (state === 'delivered' || state === 'undeliverable') return applied(end(db));
      return db.transaction().execute(async (trx) => {
        const row = await end(trx).returning(['channel_id as channelId', 'placeholder_ts as ts']).executeTakeFirst();
        if (row?.ts) await addToOutbox(trx, [{ kind: 'delete', channelId: row.channelId, ts: row.ts }]);
        return row !== undefined;
      });
    },
  };
}

function outcomeColumns(outcome: Reply) {
  const ending = ('cause' in outcome && outcome.cause) || outcome.status;
  return { state: 'answered', outcome: JSON.stringify(outcome), ending, outage: null } as const;
}

function unlessAnswered(state: QuestionState) {
  return sql<QuestionState>`case when state = 'answered' then state else ${state} end`;
}

/**
 * What an asker was offered. The count of calls rises each time that they are asked to confirm, so an old button no
 * longer matches.
 */
export type Offer = { awaits: 'confirm'; calls: number } | { awaits: Exclude<Awaited, 'confirm'> };

/**
 * What the asker decided. With an `outcome` the question ends in it. Otherwise it goes on, with the reading or database
 * that they chose.
 */
export interface Decision {
  outcome?: Reply;
  standalone?: string;
  scope?: { database: string; only: string[] | null };
}

/** An asker's writes to a question. Each gives undefined, and changes nothing, if it comes too late. */
export interface Decisions {
  decide(id: string, offer: Offer, decision?: Decision): Promise<DueQuestion | undefined>;
  /** Gives an unfinished question this outcome, so that its worker can save no other. */
  stop(id: string, outcome: Reply): Promise<DueQuestion | undefined>;
}

export function createDecisions(db: StoreDb): Decisions {
  const change = (id: string, values: Updateable<Tables['questions']>) =>
    db
      .updateTable('questions')
      .set(values)
      // A worker that holds the question keeps its lease, so that only one worker updates the question's message.
      .set('due_at', sql<number>`case when lease_token is null then ${Date.now()} else due_at end`)
      .where('id', '=', id)
      .returning(['id', 'due_at as dueAt']);

  return {
    decide: (id, offer, { outcome, standalone, scope } = {}) =>
      change(id, {
        ...(outcome ? outcomeColumns(outcome) : { state: 'queued', outcome: null, ending: null }),
        ...(scope && { database_name: scope.database, only_tables: scope.only && JSON.stringify(scope.only) }),
        standalone,
        waiting_since: Date.now(),
        queued_at: Date.now(),
        awaits: null,
        awaited_at: null,
        confirm_calls: null,
      })
        .$if(!outcome, (update) => update.set((eb) => ({ decided: eb.ref('outcome') })))
        .where((eb) => eb.and({ awaits: offer.awaits, ...('calls' in offer && { confirm_calls: offer.calls }) }))
        .where('state', 'in', ['answered', 'waiting'])
        .$narrowType<{ dueAt: number }>()
        .executeTakeFirst(),

    stop: (id, outcome) =>
      change(id, outcomeColumns(outcome))
        .where('state', 'in', ['queued', 'running'])
        .$narrowType<{ dueAt: number }>()
        .executeTakeFirst(),
  };
}
