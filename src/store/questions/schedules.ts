import { z } from 'zod';
import { type Warning, warningSchema } from '../outcome.ts';
import type { PostsWhen, StoreDb, Tables } from '../tables.ts';
import { applied, readJson, readPatterns } from '../tables.ts';
import { createQuestions, scheduleKey } from './questions.ts';

const recurrenceSchema = z.object({
  every: z.enum(['day', 'weekday', 'week', 'month']),
  /** The day of the month, or of the week from 1 for Monday. */
  day: z.number().optional(),
  /** The time of day, as HH:MM. */
  time: z.string(),
  timeZone: z.string(),
});
export type Recurrence = z.infer<typeof recurrenceSchema>;

export interface Schedule {
  id: string;
  /** The schedule's owner, under whose permissions it runs. */
  userId: string;
  channelId: string;
  database: string;
  only: string[] | null;
  /** The question, in words that stand alone. */
  question: string;
  /** The answer that it repeats. */
  repeats: { sql: string; warnings: Warning[]; askedOn: string; basisId: string | null };
  recurrence: Recurrence;
  postsWhen: PostsWhen;
  /** A digest of the result that was last shown. */
  lastDigest: string | null;
  /** When the next run is due. Null while the schedule is paused. */
  nextAt: number | null;
  /** Why the schedule paused by itself, as a notice for its owner. */
  fault: string | null;
}

export interface Schedules {
  /** Saves nothing if a schedule already has this id. */
  add(schedule: Omit<Schedule, 'fault'>): Promise<void>;
  find(id: string): Promise<Schedule | undefined>;
  /** A person's schedules, oldest first. */
  listFor(userId: string): Promise<Schedule[]>;
  listDue(limit: number): Promise<(Schedule & { nextAt: number })[]>;
  /** Saves the question for the run that is due and moves on to `nextAt`, unless another worker has already done so. */
  startRun(due: Schedule & { nextAt: number }, nextAt: number): Promise<void>;
  saveDigest(id: string, digest: string | null): Promise<void>;
  /** Records that the schedule's query is known to answer its question on this basis too. */
  saveBasis(id: string, basisId: string): Promise<void>;
  pause(id: string, fault?: string): Promise<void>;
  /** Changes nothing unless the schedule is paused. */
  resume(id: string, nextAt: number): Promise<void>;
  remove(id: string): Promise<void>;
}

export function createSchedules(db: StoreDb): Schedules {
  const all = db.selectFrom('schedules').selectAll();
  const update = (id: string) => db.updateTable('schedules').where('id', '=', id);

  return {
    async add({ repeats, ...schedule }) {
      await db
        .insertInto('schedules')
        .values({
          id: schedule.id,
          user_id: schedule.userId,
          channel_id: schedule.channelId,
          database_name: schedule.database,
          only_tables: schedule.only && JSON.stringify(schedule.only),
          question: schedule.question,
          sql: repeats.sql,
          warnings: JSON.stringify(repeats.warnings),
          asked_on: repeats.askedOn,
          basis_id: repeats.basisId,
          recurrence: JSON.stringify(schedule.recurrence),
          posts_when: schedule.postsWhen,
          last_digest: schedule.lastDigest,
          next_at: schedule.nextAt,
          created_at: Date.now(),
        })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    },

    async find(id) {
      const row = await all.where('id', '=', id).executeTakeFirst();
      return row && toSchedule(row);
    },

    listFor: async (userId) =>
      (await all.where('user_id', '=', userId).orderBy('created_at').execute()).map(toSchedule),

    async listDue(limit) {
      const rows = await all.where('next_at', '<=', Date.now()).orderBy('next_at').limit(limit).execute();
      return rows.map((row) => ({ ...toSchedule(row), nextAt: Number(row.next_at) }));
    },

    startRun: ({ id, nextAt: dueAt, userId, channelId, question: text, database, only }, nextAt) =>
      db.transaction().execute(async (trx) => {
        const due = trx.updateTable('schedules').where('id', '=', id).where('next_at', '=', dueAt);
        if (!(await applied(due.set({ next_at: nextAt })))) return;
        const run = { scheduleId: id, database, only };
        await createQuestions(trx).save({ key: scheduleKey(id, dueAt), channelId, userId, text, run });
      }),

    saveDigest: async (id, digest) => void (await update(id).set({ last_digest: digest }).execute()),

    saveBasis: async (id, basisId) => void (await update(id).set({ basis_id: basisId }).execute()),

    pause: async (id, fault) => void (await update(id).set({ next_at: null, fault }).execute()),

    resume: async (id, nextAt) =>
      void (await update(id).where('next_at', 'is', null).set({ next_at: nextAt, fault: null }).execute()),

    remove: async (id) => void (await db.deleteFrom('schedules').where('id', '=', id).execute()),
  };
}

function toSchedule(row: Tables['schedules']): Schedule {
  return {
    id: row.id,
    userId: row.user_id,
    channelId: row.channel_id,
    database: row.database_name,
    only: readPatterns(row.only_tables),
    question: row.question,
    repeats: {
      sql: row.sql,
      warnings: readJson(warningSchema.array(), row.warnings),
      askedOn: row.asked_on,
      basisId: row.basis_id,
    },
    recurrence: readJson(recurrenceSchema, row.recurrence),
    postsWhen: row.posts_when,
    lastDigest: row.last_digest,
    nextAt: row.next_at,
    fault: row.fault,
  };
}
