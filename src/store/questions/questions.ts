import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { dateIn } from '../../core/time.ts';
import { addToOutbox } from '../outbox.ts';
import { type ChosenQuery, chosenQuerySchema, readOutcome } from '../outcome.ts';
import { questionHash } from '../pair-keys.ts';
import { applied, readJson, readPatterns, type StoreDb, type Tables } from '../tables.ts';

const outageSchema = z.object({
  /** When an attempt at the question first failed, in milliseconds since 1970. */
  since: z.number(),
  /** Whether the question's message says that it is delayed. */
  isShown: z.boolean(),
  /** What the model has said so far, so that the next attempt need not pay for it again. */
  replies: z.array(
    z.object({
      promptHash: z.string(),
      text: z.string(),
      chances: z.array(z.tuple([z.string(), z.number()])).optional(),
      promptTokens: z.number(),
      completionTokens: z.number(),
    }),
  ),
});

/** What a question keeps between attempts, while the model, its database or the store is away. */
export type Outage = z.infer<typeof outageSchema>;
export type SavedReply = Outage['replies'][number];

export interface NewQuestion {
  /** A key that is equal for every delivery of one question. `messageKey` and its siblings make them. */
  key: string;
  channelId: string;
  threadTs?: string | null;
  userId: string;
  text: string;
  /** Set where the text needs no earlier question to be understood. */
  standalone?: string;
  responseUrl?: string | null;
  /** Whether files were attached to the message. */
  hasFiles?: boolean;
  /** Defaults to now. */
  askedAt?: Date;
  /** Set for a run of a schedule. */
  run?: { scheduleId: string; database: string; only: string[] | null };
  /** The question that this one continues, where its thread does not say so. */
  followsId?: string;
  /** Set where the answered question `of` is asked again. This one takes its wording and its grant. */
  again?: { of: Question; query: ChosenQuery };
}

const recallSchema = z.discriminatedUnion('kind', [
  // A corrected question now has the right outcome. For a withdrawn one, the admin gave none.
  z.object({
    kind: z.enum(['corrected', 'withdrawn']),
    comment: z.string(),
    by: z.string().nullable(),
    wrongSql: z.string(),
  }),
  // A doubted answer shares its query, or an example, with one that was recalled.
  z.object({ kind: z.literal('doubted') }),
]);
/** An admin's verdict that an answer is wrong, or may be. */
export type Recall = z.infer<typeof recallSchema>;

/** Which of an answer's files have been sent. The chart's picture goes first, and then the CSV file. */
export type Uploaded = 'chart' | 'all';

export type Question = ReturnType<typeof toQuestion>;

/** `dueAt` differs each time that a question comes due, so the queue can tell a new job from a repeat of the last. */
export interface DueQuestion {
  id: string;
  dueAt: number;
}

/** A message that the bot is known to have posted for a question. */
export interface Placeholder {
  questionId: string;
  channelId: string;
  ts: string;
}

export function createQuestions(db: StoreDb) {
  const withKey = (key: string) => db.selectFrom('questions').select('id').where('unique_key', '=', key);
  const placeholderOf = (id: string) =>
    db.selectFrom('questions').select('placeholder_ts as ts').where('id', '=', id).executeTakeFirst();

  const longQueued = (waitedMs: number) =>
    db
      .selectFrom('questions')
      .select('id')
      // Only `due_at` has an index, which keeps finished questions out of the search.
      .where('due_at', '<=', Date.now())
      .where('queued_at', '<=', Date.now() - waitedMs)
      .where('state', '=', 'queued');

  return {
    /** Saves a question. If its key was seen before, this saves nothing and gives the id of the first question. */
    async save(question: NewQuestion) {
      const now = Date.now();
      const askedAt = question.askedAt?.getTime() ?? now;
      const { run, again } = question;
      const scope = run ?? again?.of;
      const saved = await db
        .insertInto('questions')
        .values({
          id: randomUUID(),
          unique_key: question.key,
          channel_id: question.channelId,
          thread_ts: question.threadTs ?? null,
          user_id: question.userId,
          text: question.text,
          standalone: question.standalone,
          follows_id: question.followsId,
          response_url: question.responseUrl ?? null,
          has_files: question.hasFiles ? 1 : 0,
          asked_at: askedAt,
          ...(!run && { waiting_since: askedAt, queued_at: now }),
          schedule_id: run?.scheduleId,
          ...(again && {
            chosen_query: JSON.stringify(again.query),
            standalone: again.of.standalone,
            left_thread: again.of.leftThread ?? again.of.key,
          }),
          database_name: scope?.database,
          only_tables: scope?.only && JSON.stringify(scope.only),
          state: 'queued',
          attempts: 0,
          retries: 0,
          due_at: now,
        })
        .onConflict((conflict) => conflict.column('unique_key').doNothing())
        .returning('id')
        .executeTakeFirst();
      if (saved) return { id: saved.id, duplicate: false, dueAt: now } as const;
      const first = await withKey(question.key).executeTakeFirstOrThrow();
      return { id: first.id, duplicate: true } as const;
    },

    has: async (key: string) => Boolean(await withKey(key).executeTakeFirst()),

    async find(id: string): Promise<Question | undefined> {
      const row = await db.selectFrom('questions').selectAll().where('id', '=', id).executeTakeFirst();
      return row && toQuestion(row);
    },

    /** Unfinished questions that no worker holds and no backoff delays, longest waiting first. */
    async listDue(limit: number): Promise<DueQuestion[]> {
      const due = db.selectFrom('questions').select(['id', 'due_at']).where('due_at', '<=', Date.now());
      const rows = await due.orderBy('due_at').limit(limit).execute();
      return rows.map((row) => ({ id: row.id, dueAt: Number(row.due_at) }));
    },

    async saveUploaded(id: string, uploaded: Uploaded) {
      const column = uploaded === 'all' ? 'uploaded_at' : 'charted_at';
      await db.updateTable('questions').set(column, Date.now()).where('id', '=', id).execute();
    },

    /**
     * Records that the asker's wait is over. True for the first caller alone, who may then notify them. False if the
     * asker has pressed a button since.
     */
    endWait({ id, waitingSince }: Pick<Question, 'id' | 'waitingSince'>) {
      const waiting = db.updateTable('questions').where('id', '=', id).where('waiting_since', '=', waitingSince);
      return applied(waiting.set({ waiting_since: null }));
    },

    /** Whether `takeLongQueued` has anything to give. */
    hasLongQueued: async (waitedMs: number) => Boolean(await longQueued(waitedMs).limit(1).executeTakeFirst()),

    /** Questions that no worker has claimed for `waitedMs` since their asker last acted. Each is given once. */
    async takeLongQueued(waitedMs: number, limit: number): Promise<Question[]> {
      const rows = await db
        .updateTable('questions')
        .set({ queued_at: null })
        .where('id', 'in', longQueued(waitedMs).orderBy('due_at').limit(limit))
        .where('queued_at', 'is not', null)
        .returningAll()
        .execute();
      return rows.map(toQuestion);
    },

    /**
     * Reports a placeholder that the store may not know of, as when the reply to its post was lost. It becomes the
     * question's message if that still lacks one, and is otherwise queued for deletion. Gives the ts of the question's
     * message.
     */
    async reportPlaceholder({ questionId, channelId, ts }: Placeholder): Promise<string | undefined> {
      let known = await placeholderOf(questionId);
      // The message of an unknown question is left alone: after a restore from a backup, it may hold an answer.
      if (!known) return undefined;
      if (known.ts === null) {
        await db
          .updateTable('questions')
          .set({ placeholder_ts: ts })
          .where((eb) => eb.and({ id: questionId, channel_id: channelId }))
          .where('placeholder_ts', 'is', null)
          .where('due_at', 'is not', null)
          .execute();
        known = await placeholderOf(questionId);
      }
      if (known?.ts !== ts) await addToOutbox(db, [{ kind: 'delete', channelId, ts }]);
      return known?.ts ?? undefined;
    },
  };
}

export function askedOn(row: Pick<Tables['questions'], 'asked_at' | 'time_zone'>): string | null {
  return row.time_zone && dateIn(row.time_zone, new Date(row.asked_at));
}

/** A field that copies a column is explained at that column, in `Tables`. */
export function toQuestion(row: Tables['questions']) {
  return {
    id: row.id,
    key: row.unique_key,
    channelId: row.channel_id,
    threadTs: row.thread_ts,
    userId: row.user_id,
    text: row.text,
    standalone: row.standalone,
    followsId: row.follows_id,
    followsThumbsDown: row.unique_key.startsWith(THUMBS_DOWN),
    leftThread: row.left_thread,
    scheduleId: row.schedule_id,
    /** The day on which it was asked, in the database's reporting zone. Null until a worker has begun to answer. */
    askedOn: askedOn(row),
    responseUrl: row.response_url,
    hasFiles: row.has_files === 1,
    waitingSince: row.waiting_since,
    askedAt: new Date(row.asked_at),
    state: row.state,
    database: row.database_name,
    only: readPatterns(row.only_tables),
    bindingId: row.binding_id,
    placeholderTs: row.placeholder_ts,
    outcome: readOutcome(row.outcome),
    awaitedAt: row.awaited_at === null ? null : new Date(row.awaited_at),
    decided: readOutcome(row.decided),
    chosenQuery: readJson(chosenQuerySchema.nullable(), row.chosen_query),
    basisId: row.basis_id,
    recall: recallOf(row),
    /** Whether a worker has sent progress since the question last waited. */
    hasSentProgress: row.progress_at !== null,
    outage: row.outage === null ? null : readJson(outageSchema, row.outage),
    uploaded: uploadedOf(row),
    attempts: row.attempts,
    retries: row.retries,
  };
}

function uploadedOf(row: Tables['questions']): Uploaded | null {
  if (row.uploaded_at !== null) return 'all';
  return row.charted_at === null ? null : 'chart';
}

export function recallOf({ recall }: { recall: string | null }): Recall | null {
  return recall === null ? null : readJson(recallSchema, recall);
}

/** Whether the answer that the question has now is marked as wrong, or as perhaps so. */
export function isInDoubt({ recall }: Pick<Question, 'recall'>): boolean {
  return recall !== null && recall.kind !== 'corrected';
}

// A question's key is the same each time that it arrives, so that it is saved once.

/** A message is keyed by its ts and not by its event's id, because an edit of the same message gets a new event id. */
export function messageKey(channelId: string, ts: string): string {
  return `message:${channelId}:${ts}`;
}

export function commandKey(triggerId: string): string {
  return `command:${triggerId}`;
}

/** `attempt` counts the earlier choices of this reading that ended with no answer. */
export function readingKey(questionId: string, readingId: string, attempt: number): string {
  return `reading:${questionId}:${readingId}:${attempt}`;
}

export function suggestionKey(questionId: string, userId: string): string {
  return `suggestion:${questionId}:${userId}`;
}

const THUMBS_DOWN = 'thumbs-down:';

/** The key of a follow-up that is made from the reason which a person gave for a thumbs-down. */
export function thumbsDownKey(questionId: string, userId: string, reason: string): string {
  return `${THUMBS_DOWN}${questionId}:${userId}:${questionHash(reason)}`;
}

export function scheduleKey(scheduleId: string, dueAt: number): string {
  return `schedule:${scheduleId}:${dueAt}`;
}
