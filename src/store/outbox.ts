import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { z } from 'zod';
import { batches, type Lane, readJson, type StoreDb } from './tables.ts';

const questionId = z.string();
const taskSchema = z.discriminatedUnion('kind', [
  // Each of these shows an answer's message again.
  z.object({ kind: z.enum(['refresh', 'mark', 'correct']), questionId }),
  // A click that was acked, and may not have been checked, counted or shown.
  z.object({
    kind: z.literal('vote'),
    questionId,
    userId: z.string(),
    direction: z.enum(['up', 'down']),
    clickedAt: z.number(),
  }),
  // Deletes a placeholder that will never become an answer.
  z.object({ kind: z.literal('delete'), channelId: z.string(), ts: z.string() }),
  // Tells the review channel that an answer is disputed.
  z.object({ kind: z.literal('disputed'), questionId }),
  // Puts an answer's evidence into its thread, as a file.
  z.object({ kind: z.literal('evidence'), questionId }),
  // Tells an asker of a recall. `others` counts their further answers that were marked with this one.
  z.object({ kind: z.literal('recalled'), questionId, others: z.number() }),
  // Calls an asker back to their question with a new message.
  z.object({ kind: z.literal('notify'), questionId, news: z.enum(['answer', 'no-answer', 'go-ahead', 'choice']) }),
  // Tells its owner that a schedule was paused.
  z.object({ kind: z.literal('paused'), scheduleId: z.string() }),
  // Reports on the examples to the person or channel `to`, or else to all admins from `cursor` on in Slack's list.
  z.object({
    kind: z.literal('upkeep'),
    id: z.string(),
    database: z.string(),
    news: z.object({ aside: z.number(), back: z.number(), conflict: z.number() }),
    cursor: z.string().optional(),
    to: z.string().optional(),
  }),
]);

/** Something that Slack has yet to be told or asked. Its words are worked out when it is sent, from what holds then. */
export type OutboxTask = z.infer<typeof taskSchema>;

export interface DueTask {
  task: OutboxTask;
  id: string;
  /** Changes when an equal task is added, so that finishing the earlier one does not remove the later. */
  stamp: string;
  retries: number;
}

/** The kinds that update a message, each with its priority. All other kinds are in the lane for posts. */
const UPDATES: Partial<Record<OutboxTask['kind'], number>> = { correct: 2, mark: 1, vote: 1, refresh: 0 };

/** Tasks for Slack that are saved with the change that calls for them, and sent by whichever worker is free. */
export function createOutbox(db: StoreDb) {
  return {
    add: async (tasks: OutboxTask[]) => void (await addToOutbox(db, tasks)),

    /** Saves a task that the caller is about to do and `finish`. A worker does it if it is left after `waitMs`. */
    async addLater(task: OutboxTask, waitMs: number): Promise<DueTask> {
      return { task, id: idOf(task), stamp: await addToOutbox(db, [task], waitMs), retries: 0 };
    },

    async next(lane: Lane): Promise<DueTask | undefined> {
      const row = await db
        .selectFrom('errands')
        .select(['id', 'stamp', 'retries', 'content'])
        .where('lane', '=', lane)
        .where('due_at', '<=', Date.now())
        .orderBy('priority', 'desc')
        .orderBy('due_at')
        .limit(1)
        .executeTakeFirst();
      return row && { id: row.id, stamp: row.stamp, retries: row.retries, task: readJson(taskSchema, row.content) };
    },

    /** Removes the task and adds those that follow from it, in one transaction. */
    finish: ({ id, stamp }: DueTask, following: OutboxTask[] = []) =>
      db.transaction().execute(async (trx) => {
        await trx.deleteFrom('errands').where('id', '=', id).where('stamp', '=', stamp).execute();
        await addToOutbox(trx, following);
      }),

    async putOff({ id, retries }: DueTask, waitMs: number) {
      const later = { due_at: Date.now() + waitMs, retries: retries + 1 };
      await db.updateTable('errands').set(later).where('id', '=', id).execute();
    },
  };
}

/**
 * Adds tasks within the transaction of the change that calls for them, so that neither is saved without the other.
 * Equal tasks are saved once. Gives their stamp.
 */
export async function addToOutbox(db: StoreDb, tasks: OutboxTask[], waitMs = 0): Promise<string> {
  const stamp = randomUUID();
  const byId = new Map(tasks.map((task) => [idOf(task), task]));
  const rows = Array.from(byId, ([id, task]) => ({
    id,
    stamp,
    lane: task.kind in UPDATES ? ('update' as const) : ('post' as const),
    content: JSON.stringify(task),
    priority: UPDATES[task.kind] ?? 0,
    due_at: Date.now() + waitMs,
    retries: 0,
  }));
  for (const batch of batches(rows)) {
    await db
      .insertInto('errands')
      .values(batch)
      .onConflict((conflict) =>
        conflict.column('id').doUpdateSet({
          stamp,
          priority: sql`case when excluded.priority > errands.priority then excluded.priority else errands.priority end`,
        }),
      )
      .execute();
  }
  return stamp;
}

function idOf(task: OutboxTask): string {
  if (task.kind === 'vote' || task.kind === 'delete' || task.kind === 'notify') return JSON.stringify(task);
  if (task.kind === 'upkeep') return `upkeep:${task.id}:${task.to ?? task.cursor ?? ''}`;
  if (task.kind === 'paused') return `paused:${task.scheduleId}`;
  return `${task.kind in UPDATES ? 'update' : task.kind}:${task.questionId}`;
}
