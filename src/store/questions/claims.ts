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
  insertNew,
  type QuestionState,
  type StoreDb,
  type Tables,
} from '../tables.ts';
import { type DueQuestion, type Outage, toQuestion } from './questions.ts';

export interface Lease {
  questionId: string;
  token: string;
}

/** A worker's writes to a question. Each gives false, and changes nothing, if the lease has ended or been taken over. */
export function createClaims(db: StoreDb) {
  const held = ({ questionId, token }: Lease, within = db) =>
    within.updateTable('questions').where('id', '=', questionId).where('lease_token', '=', token);

  return {
    /** Takes the lease. Undefined if the question is finished, waits for its asker, is held or is in a backoff. */
    async claim(questionId: string, leaseMs: number) {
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

    renew: (lease: Lease, leaseMs: number) => applied(held(lease).set({ due_at: Date.now() + leaseMs })),

    saveDatabase: (lease: Lease, database: string, only: string[] | null = null, bindingId?: string) =>
      applied(
        held(lease).set({ database_name: database, only_tables: only && JSON.stringify(only), binding_id: bindingId }),
      ),

    saveFollows: (lease: Lease, questionId: string) => applied(held(lease).set({ follows_id: questionId })),

    /** Moves a question that has no message yet to where it is to be answered. `leftThread` is a `messageKey`. */
    saveChannel: (lease: Lease, channelId: string, leftThread?: string | null) =>
      applied(
        held(lease)
          .where('placeholder_ts', 'is', null)
          .set({ channel_id: channelId, left_thread: leftThread, thread_ts: null, response_url: null }),
      ),

    /** Keeps the zone that the prompt's date is in, for the example that a vote may make. */
    saveTimeZone: (lease: Lease, timeZone: string) => applied(held(lease).set({ time_zone: timeZone })),

    /** Also false if the question has another message already. */
    savePlaceholder: (lease: Lease, ts: string) =>
      applied(
        held(lease)
          .where((eb) => eb.or([eb('placeholder_ts', 'is', null), eb('placeholder_ts', '=', ts)]))
          .set({ placeholder_ts: ts }),
      ),

    /** Also false if the question was stopped. `mayLandLate` is for an update to Slack that got no reply. */
    saveOutage: (lease: Lease, outage: Outage, mayLandLate?: boolean) =>
      applied(
        held(lease)
          .where('outcome', 'is', null)
          .set({ outage: JSON.stringify(outage), progress_at: mayLandLate ? Date.now() : undefined }),
      ),

    /** Also false if the question has an outcome already. */
    async saveOutcome(lease: Lease, outcome: Reply) {
      const answerSql = outcome.status === 'answered' ? outcome.sql : null;
      const { used, basisId, understood } = outcome.status === 'choose' ? {} : outcome;
      const uses = (used?.examples ?? []).map((id) => ({ example_id: id, question_id: lease.questionId }));
      // The examples that were used are saved first, so that no crash leaves an answer that a recall would miss.
      if (answerSql) await insertNew(db, 'example_uses', uses);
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

    /** Replaces the outcome with one of the same status. */
    amendOutcome: (lease: Lease, outcome: Reply) => applied(held(lease).set({ outcome: JSON.stringify(outcome) })),

    /** The saved outcome, by which a worker learns of a stop. Undefined if there is none, or the lease has ended. */
    async heldOutcome({ questionId, token }: Lease): Promise<Reply | undefined> {
      const question = db.selectFrom('questions').select('outcome').where('id', '=', questionId);
      const row = await question.where('lease_token', '=', token).executeTakeFirst();
      return readOutcome(row?.outcome ?? null) ?? undefined;
    },

    /** Claims the right to show progress. Also false if any unfinished question showed some in the last `gapMs`. */
    claimProgressUpdate(lease: Lease, gapMs: number) {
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

    /** Lets the question go until its asker decides, which they may have done already. Forgets the response URL. */
    awaitAsker: (lease: Lease) =>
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

    /**
     * Hands the question back without using up an attempt. `retryInMs` counts as a retry. `waitMs` does not, and is
     * skipped if the question has been stopped.
     */
    release: (lease: Lease, { retryInMs, waitMs = 0 }: { retryInMs?: number; waitMs?: number } = {}) =>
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

    /**
     * Ends the question, and forgets its response URL, with which anyone could post to the channel. If there was
     * nothing to show, any placeholder is queued for deletion.
     */
    finish(lease: Lease, state: FinalState) {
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

/** What an asker was offered. `calls` rises each time that they are asked to confirm, so an old button is refused. */
export type Offer = { awaits: 'confirm'; calls: number } | { awaits: Exclude<Awaited, 'confirm'> };

/** With an `outcome`, the question ends in it. Otherwise it goes on, with the asker's chosen reading or database. */
export interface Decision {
  outcome?: Reply;
  standalone?: string;
  scope?: { database: string; only: string[] | null };
}

/** An asker's writes to a question. Each gives undefined, and changes nothing, if it comes too late. */
export function createDecisions(db: StoreDb) {
  const change = (id: string, values: Updateable<Tables['questions']>) =>
    db
      .updateTable('questions')
      .set(values)
      // A worker that holds the question keeps its lease, so that only one worker updates the question's message.
      .set('due_at', sql<number>`case when lease_token is null then ${Date.now()} else due_at end`)
      .where('id', '=', id)
      .returning(['id', 'due_at as dueAt'])
      .$narrowType<{ dueAt: number }>();

  return {
    decide: (id: string, offer: Offer, { outcome, standalone, scope }: Decision = {}) =>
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
        .executeTakeFirst(),

    /** Gives an unfinished question this outcome, so that its worker can save no other. */
    stop: (id: string, outcome: Reply): Promise<DueQuestion | undefined> =>
      change(id, outcomeColumns(outcome)).where('state', 'in', ['queued', 'running']).executeTakeFirst(),
  };
}
