import { exampleId, lockExampleSet, overrule, type Pair, settleExample } from './example-set.ts';
import { askedOn } from './questions.ts';
import type { ExampleLevel, StoreDb, VoteDirection } from './tables.ts';

export interface Vote {
  questionId: string;
  userId: string;
  direction: VoteDirection;
  isAdmin: boolean;
}

export interface Tally {
  up: number;
  down: number;
  /** The level at which this question and its SQL are an example, whatever backs it. Null if they are not one. */
  example: ExampleLevel | null;
}

export interface Votes {
  /**
   * Replaces the person's vote on the question, and adds, regrades or removes its example to match.
   * Undefined, with nothing saved, if the question is unknown, has no outcome yet, or awaits its asker's word.
   */
  cast(vote: Vote): Promise<Tally | undefined>;
  tally(questionId: string): Promise<Tally>;
}

export function createVotes(db: StoreDb): Votes {
  return {
    tally: async (questionId) => tally(db, questionId, await findSubject(db, questionId)),

    cast: ({ questionId, userId, direction, isAdmin }) =>
      db.transaction().execute(async (trx) => {
        const subject = await findSubject(trx, questionId);
        if (!subject) return undefined;
        const { lesson } = subject;
        if (lesson) await lockExampleSet(trx, lesson.database);

        const vote = {
          direction,
          by_admin: isAdmin ? 1 : 0,
          example_id: lesson && direction === 'up' ? lesson.id : null,
          channel_id: subject.channelId,
          voted_at: Date.now(),
        } as const;
        await trx
          .insertInto('votes')
          .values({ question_id: questionId, user_id: userId, ...vote })
          .onConflict((conflict) => conflict.columns(['question_id', 'user_id']).doUpdateSet(vote))
          .execute();

        if (lesson && direction === 'down') {
          // They may have confirmed the same pair under another message, and have now said that it is wrong.
          await trx.deleteFrom('votes').where('example_id', '=', lesson.id).where('user_id', '=', userId).execute();
          if (isAdmin) await overrule(trx, lesson.database, lesson.pair, userId);
        }
        if (lesson) await settleExample(trx, lesson.database, lesson.pair);
        return tally(trx, questionId, subject);
      }),
  };
}

/** A question that can be voted on. Only an answered one has something to teach. */
interface Subject {
  channelId: string;
  lesson?: { id: string; database: string; pair: Pair };
}

async function findSubject(db: StoreDb, questionId: string): Promise<Subject | undefined> {
  const row = await db
    .selectFrom('questions')
    .select(['text', 'standalone', 'channel_id', 'answer_sql', 'database_name', 'asked_at', 'time_zone'])
    .where('id', '=', questionId)
    .where('state', 'in', ['answered', 'delivered', 'undeliverable'])
    .where('awaits', 'is', null)
    .executeTakeFirst();
  if (!row) return undefined;
  const { database_name: database, answer_sql: sql, time_zone: timeZone, channel_id: channelId } = row;
  if (database === null || sql === null) return { channelId };
  const pair = { question: row.standalone ?? row.text, sql, askedOn: askedOn(row), timeZone };
  return { channelId, lesson: { id: exampleId(database, pair), database, pair } };
}

async function tally(db: StoreDb, questionId: string, { lesson }: Partial<Subject> = {}): Promise<Tally> {
  const votes = await db.selectFrom('votes').select('direction').where('question_id', '=', questionId).execute();
  const up = votes.filter(({ direction }) => direction === 'up').length;
  const example =
    lesson && (await db.selectFrom('examples').select('level').where('id', '=', lesson.id).executeTakeFirst());
  return { up, down: votes.length - up, example: example?.level ?? null };
}
