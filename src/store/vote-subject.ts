import type { Transaction } from 'kysely';
import { lockExampleSet, type Pair } from './example-set.ts';
import { PAIR_COLUMNS, pairOf, type Recall, recallOf } from './questions.ts';
import type { StoreDb, Tables } from './tables.ts';

export interface Lesson {
  database: string;
  pair: Pair;
}

/** A question that can be voted on. Only an answered one has something to teach. */
export interface Subject {
  channelId: string;
  lesson?: Lesson;
  recall?: Recall | null;
  recalledAt?: number | null;
}

/** Read again under the lock, as an admin may have corrected the answer meanwhile. */
export async function lockSubject(trx: Transaction<Tables>, questionId: string): Promise<Subject | undefined> {
  const subject = await findSubject(trx, questionId);
  if (!subject?.lesson) return subject;
  await lockExampleSet(trx, subject.lesson.database);
  return findSubject(trx, questionId);
}

export async function findSubject(db: StoreDb, questionId: string): Promise<Subject | undefined> {
  const row = await db
    .selectFrom('questions')
    .select([...PAIR_COLUMNS, 'channel_id', 'answer_sql', 'database_name', 'recall', 'recalled_at'])
    .where('id', '=', questionId)
    .where('state', 'in', ['answered', 'delivered', 'undeliverable'])
    .where('awaits', 'is', null)
    .executeTakeFirst();
  if (!row) return undefined;
  const { database_name: database, answer_sql: sql, channel_id: channelId } = row;
  if (database === null || sql === null) return { channelId };
  return {
    channelId,
    lesson: { database, pair: pairOf(row, sql) },
    recall: recallOf(row),
    recalledAt: row.recalled_at,
  };
}
