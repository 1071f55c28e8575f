import { z } from 'zod';
import { queryChangesSchema, warningSchema } from '../outcome.ts';
import { type Alert, alertSchema, timingSchema } from '../requests.ts';
import { applied, insertNew, readJson, readPatterns, type StoreDb, type Tables } from '../tables.ts';
import { createQuestions, scheduleKey } from './questions.ts';

const recurrenceSchema = timingSchema.extend({ timeZone: z.string() });
export type Recurrence = z.infer<typeof recurrenceSchema>;

export type Schedule = ReturnType<typeof toSchedule>;

export function createSchedules(db: StoreDb) {
  const all = db.selectFrom('schedules').selectAll();
  const update = (id: string) => db.updateTable('schedules').where('id', '=', id);

  return {
    /** Saves nothing if a schedule already has this id. */
    async add({ repeats, ...schedule }: Omit<Schedule, 'fault'>) {
      const row = {
        id: schedule.id,
        user_id: schedule.userId,
        channel_id: schedule.channelId,
        database_name: schedule.database,
        only_tables: schedule.only && JSON.stringify(schedule.only),
        question: schedule.question,
        sql: repeats.sql,
        warnings: JSON.stringify(repeats.warnings),
        changes: JSON.stringify(queryChangesSchema.parse(repeats)),
        asked_on: repeats.askedOn,
        basis_id: repeats.basisId,
        recurrence: JSON.stringify(schedule.recurrence),
        posts_when: schedule.postsWhen,
        alert: schedule.alert && JSON.stringify(schedule.alert),
        last_digest: schedule.lastDigest,
        next_at: schedule.nextAt,
        created_at: Date.now(),
      };
      await insertNew(db, 'schedules', [row]);
    },

    async find(id: string): Promise<Schedule | undefined> {
      const row = await all.where('id', '=', id).executeTakeFirst();
      return row && toSchedule(row);
    },

    /** A person's schedules, oldest first. */
    listFor: async (userId: string): Promise<Schedule[]> =>
      (await all.where('user_id', '=', userId).orderBy('created_at').execute()).map(toSchedule),

    async listDue(limit: number) {
      const rows = await all.where('next_at', '<=', Date.now()).orderBy('next_at').limit(limit).execute();
      return rows.map((row) => ({ ...toSchedule(row), nextAt: Number(row.next_at) }));
    },

    /** Saves the due run's question and moves on to `nextAt`, unless another worker has already done so. */
    startRun: (schedule: Schedule & { nextAt: number }, nextAt: number) =>
      db.transaction().execute(async (trx) => {
        const { id, nextAt: dueAt, userId, channelId, question: text, database, only } = schedule;
        const due = trx.updateTable('schedules').where('id', '=', id).where('next_at', '=', dueAt);
        if (!(await applied(due.set({ next_at: nextAt })))) return;
        const run = { scheduleId: id, database, only };
        await createQuestions(trx).save({ key: scheduleKey(id, dueAt), channelId, userId, text, run });
      }),

    saveDigest: async (id: string, digest: string | null) =>
      void (await update(id).set({ last_digest: digest }).execute()),

    saveAlert: async (id: string, alert: Alert) =>
      void (await update(id)
        .set({ alert: JSON.stringify(alert) })
        .execute()),

    /** Records that the schedule's query is known to answer its question on this basis too. */
    saveBasis: async (id: string, basisId: string) => void (await update(id).set({ basis_id: basisId }).execute()),

    pause: async (id: string, fault?: string) => void (await update(id).set({ next_at: null, fault }).execute()),

    /** Changes nothing unless the schedule is paused. */
    resume: async (id: string, nextAt: number) =>
      void (await update(id).where('next_at', 'is', null).set({ next_at: nextAt, fault: null }).execute()),

    remove: async (id: string) => void (await db.deleteFrom('schedules').where('id', '=', id).execute()),
  };
}

function toSchedule(row: Tables['schedules']) {
  return {
    id: row.id,
    /** The schedule's owner, under whose permissions it runs. */
    userId: row.user_id,
    channelId: row.channel_id,
    database: row.database_name,
    only: readPatterns(row.only_tables),
    /** The question, in words that stand alone. */
    question: row.question,
    /** The answer that it repeats. */
    repeats: {
      sql: row.sql,
      warnings: readJson(warningSchema.array(), row.warnings),
      ...readJson(queryChangesSchema, row.changes ?? '{}'),
      askedOn: row.asked_on,
      basisId: row.basis_id,
    },
    recurrence: readJson(recurrenceSchema, row.recurrence),
    postsWhen: row.posts_when,
    /** Set if it posts only when its figure crosses a threshold. */
    alert: readJson(alertSchema.nullable(), row.alert),
    /** A digest of the result that was last shown. */
    lastDigest: row.last_digest,
    /** When the next run is due. Null while the schedule is paused. */
    nextAt: row.next_at,
    /** Why the schedule paused by itself, as a notice for its owner. */
    fault: row.fault,
  };
}
