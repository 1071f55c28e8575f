import { randomUUID } from 'node:crypto';
import { dateIn } from '../date-in.ts';
import type { Pair } from './example-set.ts';
import { type Outage, readOutage } from './outage.ts';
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
  /** Set for a run of a schedule. */
  run?: { scheduleId: string; database: string; only: string[] | null };
}

/** An admin's word that an answer is wrong, or may be. */
export type Recall =
  /** `corrected`: the question's outcome is now the right one. `withdrawn`: no right one was given. */
  | { kind: 'corrected' | 'withdrawn'; comment: string; by: string | null; wrongSql: string }
  /** It shares its query, or an example, with an answer that was recalled. */
  | { kind: 'doubted' };

/** The chart's picture is sent first, and then the CSV file. */
export type Uploaded = 'chart' | 'all';

export interface Question extends Required<Omit<NewQuestion, 'run'>> {
  id: string;
  /** Set where the text does not stand alone: a follow-up as understood, or with its chosen reading. */
  standalone: string | null;
  followsId: string | null;
  scheduleId: string | null;
  /** The day on which it was asked, in the database's reporting zone. Null until a worker has begun to answer. */
  askedOn: string | null;
  state: QuestionState;
  /** Null until a worker has decided it. */
  database: string | null;
  /** The binding's table patterns at that moment. */
  only: string[] | null;
  /** That binding's channel. */
  bindingId: string | null;
  placeholderTs: string | null;
  /** The JSON value given to `saveOutcome`, or null. */
  outcome: unknown;
  /** When the outcome was saved, if it is one that waits for the asker. */
  awaitedAt: Date | null;
  /** The last outcome that the asker went on from, or null. */
  decided: unknown;
  /** The basis of the outcome's query. */
  basisId: string | null;
  recall: Recall | null;
  /** Whether a worker has sent progress since the question last waited. */
  hasSentProgress: boolean;
  /** Set while it is being tried again, because something that it needs is away. */
  outage: Outage | null;
  /** How far the sending of its files has come. */
  uploaded: Uploaded | null;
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
  /** A key seen before saves nothing, and gives the id of the first question. */
  save(
    question: NewQuestion,
  ): Promise<{ id: string; duplicate: false; dueAt: number } | { id: string; duplicate: true }>;
  has(key: string): Promise<boolean>;
  find(id: string): Promise<Question | undefined>;
  /** Unfinished questions that no worker holds and no backoff delays, longest waiting first. */
  listDue(limit: number): Promise<DueQuestion[]>;
  saveUploaded(id: string, uploaded: Uploaded): Promise<void>;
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
          schedule_id: question.run?.scheduleId,
          database_name: question.run?.database,
          only_tables: question.run?.only && JSON.stringify(question.run.only),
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

    has: async (key) =>
      Boolean(await db.selectFrom('questions').select('id').where('unique_key', '=', key).executeTakeFirst()),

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

    async saveUploaded(id, uploaded) {
      const column = uploaded === 'all' ? 'uploaded_at' : 'charted_at';
      await db.updateTable('questions').set(column, Date.now()).where('id', '=', id).execute();
    },
  };
}

function askedOn(row: Pick<Tables['questions'], 'asked_at' | 'time_zone'>): string | null {
  return row.time_zone && dateIn(row.time_zone, new Date(row.asked_at));
}

/** The columns of a question that `pairOf` needs. */
export const PAIR_COLUMNS = ['text', 'standalone', 'asked_at', 'time_zone', 'user_id', 'basis_id'] as const;

/** What an answer would teach. */
export function pairOf(row: Pick<Tables['questions'], (typeof PAIR_COLUMNS)[number]>, sql: string): Pair {
  const { text, standalone, time_zone: timeZone, user_id: askerId, basis_id: basisId } = row;
  return { question: standalone ?? text, sql, askedOn: askedOn(row), timeZone, askerId, basisId };
}

export function toQuestion(row: Tables['questions']): Question {
  return {
    id: row.id,
    key: row.unique_key,
    channelId: row.channel_id,
    threadTs: row.thread_ts,
    userId: row.user_id,
    text: row.text,
    standalone: row.standalone,
    followsId: row.follows_id,
    scheduleId: row.schedule_id,
    askedOn: askedOn(row),
    responseUrl: row.response_url,
    askedAt: new Date(Number(row.asked_at)),
    state: row.state,
    database: row.database_name,
    only: row.only_tables === null ? null : JSON.parse(row.only_tables),
    bindingId: row.binding_id,
    placeholderTs: row.placeholder_ts,
    outcome: row.outcome === null ? null : JSON.parse(row.outcome),
    awaitedAt: row.awaited_at === null ? null : new Date(Number(row.awaited_at)),
    decided: row.decided === null ? null : JSON.parse(row.decided),
    basisId: row.basis_id,
    recall: recallOf(row),
    hasSentProgress: row.progress_at !== null,
    outage: readOutage(row.outage),
    uploaded: row.uploaded_at !== null ? 'all' : row.charted_at !== null ? 'chart' : null,
    attempts: row.attempts,
    retries: row.retries,
  };
}

export function recallOf({ recall }: { recall: string | null }): Recall | null {
  return recall === null ? null : JSON.parse(recall);
}

/** Whether the answer that the question has now is marked as wrong, or as perhaps so. */
export function isInDoubt({ recall }: Pick<Question, 'recall'>): boolean {
  return recall !== null && recall.kind !== 'corrected';
}
