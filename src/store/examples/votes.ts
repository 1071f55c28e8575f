import PQueue from 'p-queue';
import { pairHash } from '../pair-keys.ts';
import { isInDoubt, type Recall, recallOf } from '../questions/questions.ts';
import { type ExampleLevel, type StoreDb, type Trx, upsert, type VoteDirection } from '../tables.ts';
import {
  addOrigin,
  exampleId,
  type Lesson,
  lockExampleSet,
  PAIR_COLUMNS,
  pairOf,
  spellingsOf,
  teaches,
} from './pairs.ts';
import { acquit, doubt, object, settlePair, vouch } from './review-status.ts';

export interface Vote {
  questionId: string;
  userId: string;
  direction: VoteDirection;
  isAdmin: boolean;
  /** Whether the answer is in a public channel. */
  isPublic?: boolean;
  /** When the button was pressed, in milliseconds since 1970. Defaults to now. */
  clickedAt?: number;
}

export interface Tally {
  up: number;
  down: number;
  /** The level at which this question and its SQL are an example, whatever backs it. Null unless they teach. */
  example: ExampleLevel | null;
}

export function createVotes(db: StoreDb) {
  // Votes wait for each other's lock anyway, and must not fill the pool of connections while they do.
  const oneAtATime = new PQueue({ concurrency: 1 });
  return {
    tally: async (questionId: string): Promise<Tally> => tally(db, questionId, await findSubject(db, questionId)),

    /**
     * Replaces the person's vote on the question, and adds, regrades or disputes its example to match. A click that has
     * been counted, or that came before their last vote or before a recall, changes nothing. Undefined, with nothing
     * saved, if the question is unknown, has no outcome yet, or waits for its asker.
     */
    cast: (vote: Vote): Promise<Tally | undefined> =>
      oneAtATime.add(() =>
        db.transaction().execute(async (trx) => {
          const subject = await lockSubject(trx, vote.questionId);
          if (!subject) return undefined;
          if (!(await isOvertaken(trx, subject, vote))) await cast(trx, subject, vote);
          return tally(trx, vote.questionId, subject);
        }),
      ),

    /**
     * Adds a member's reason to their thumbs-down. Their SQL becomes a confirmed example. False if that vote no longer
     * stands, as after a correction.
     */
    explain: (vote: Omit<Vote, 'direction' | 'isAdmin'>, form: { comment: string; rightSql?: string }) =>
      db.transaction().execute(async (trx) => {
        const subject = await lockSubject(trx, vote.questionId);
        if (!subject?.lesson || (await lastVote(trx, vote))?.direction !== 'down') return false;
        const { database, pair } = subject.lesson;
        const { userId, isPublic } = vote;
        await cast(trx, subject, { ...vote, direction: 'down', isAdmin: false });
        await trx
          .updateTable('objections')
          .set({ comment: form.comment, question_id: vote.questionId, channel_id: subject.channelId })
          .where('pair_key', '=', pairHash(database, pair))
          .where('user_id', '=', userId)
          .execute();
        if (!form.rightSql) return true;
        const right = { ...pair, sql: form.rightSql };
        await addOrigin(trx, database, right, { channelId: subject.channelId, userId, isPublic });
        await vouch(trx, database, right, { userId, isAdmin: false });
        return true;
      }),
  };
}

function lastVote(trx: Trx, { questionId, userId }: Pick<Vote, 'questionId' | 'userId'>) {
  const votes = trx.selectFrom('votes').select(['voted_at', 'direction']);
  return votes.where('question_id', '=', questionId).where('user_id', '=', userId).executeTakeFirst();
}

/** Whether a click has been counted already, or came before the person's last vote or before a recall. */
async function isOvertaken(trx: Trx, { recalledAt }: Subject, vote: Vote): Promise<boolean> {
  const { direction, clickedAt } = vote;
  if (clickedAt === undefined) return false;
  const last = await lastVote(trx, vote);
  if (last?.voted_at === clickedAt) return last.direction === direction;
  return Math.max(last?.voted_at ?? 0, recalledAt ?? 0) > clickedAt;
}

async function cast(trx: Trx, { channelId, lesson, recall }: Subject, vote: Vote): Promise<void> {
  const { questionId, userId, direction, isAdmin, isPublic } = vote;
  const row = {
    question_id: questionId,
    user_id: userId,
    direction,
    by_admin: isAdmin ? 1 : 0,
    example_id: lesson && direction === 'up' ? exampleId(lesson.database, lesson.pair) : null,
    channel_id: channelId,
    voted_at: vote.clickedAt ?? Date.now(),
  } as const;
  await upsert(trx, 'votes', [row], ['direction', 'by_admin', 'example_id', 'channel_id', 'voted_at']);
  if (!lesson) return;

  const { database, pair } = lesson;
  const pair_key = pairHash(database, pair);
  await addOrigin(trx, database, pair, { channelId, userId, isPublic });
  if (direction === 'down') await object(trx, lesson, { ...vote, channelId });
  else if (!isAdmin) {
    await trx.deleteFrom('objections').where('pair_key', '=', pair_key).where('user_id', '=', userId).execute();
    // If the pair was no example when its answer was put in doubt, it got no objection then. It gets one now, unless an
    // admin has judged it since.
    const judged = spellingsOf(trx, pair_key).where((eb) => eb.or({ status: 'retired', level: 'verified' }));
    if (recall?.kind === 'doubted' && !(await judged.executeTakeFirst())) {
      await doubt(trx, pair_key, { questionId, channelId });
    }
  } else {
    await acquit(trx, database, pair);
    const answer = trx.updateTable('questions').where('id', '=', questionId);
    if (recall && isInDoubt({ recall })) await answer.set({ recall: null, recalled_at: null }).execute();
  }
  await settlePair(trx, database, pair, { shownId: questionId });
}

async function tally(db: StoreDb, questionId: string, { lesson }: Partial<Subject> = {}): Promise<Tally> {
  const votes = await db.selectFrom('votes').select('direction').where('question_id', '=', questionId).execute();
  const up = votes.filter(({ direction }) => direction === 'up').length;
  const teaching = db.selectFrom('examples').select('level').where(teaches);
  const example =
    lesson && (await teaching.where('id', '=', exampleId(lesson.database, lesson.pair)).executeTakeFirst());
  return { up, down: votes.length - up, example: example?.level ?? null };
}

/** A question that can be voted on. Only an answered one has a `lesson` to teach. */
interface Subject {
  channelId: string;
  lesson?: Lesson;
  recall?: Recall | null;
  recalledAt?: number | null;
}

/** Locks the database's examples and reads the question again, as an admin may have corrected its answer meanwhile. */
async function lockSubject(trx: Trx, questionId: string): Promise<Subject | undefined> {
  const subject = await findSubject(trx, questionId);
  if (!subject?.lesson) return subject;
  await lockExampleSet(trx, subject.lesson.database);
  return findSubject(trx, questionId);
}

async function findSubject(db: StoreDb, questionId: string): Promise<Subject | undefined> {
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
