import { ANY_CLIENT_CHANNEL } from '../clients.ts';
import type { StoreDb } from '../tables.ts';
import { commandKey, messageKey, type Question, toQuestion } from './questions.ts';

/** A question, as one of the messages of its thread. */
export interface ThreadEntry {
  id: string;
  userId: string;
  /** The ts of the message that asked it, or else of the bot's message. */
  ts: string;
  /** It came as a message or a command, and not from a click or a schedule. */
  isTyped: boolean;
  /** The bot has replied to it in this channel, or may yet do so. */
  isAnsweredHere: boolean;
  isInterrupted: boolean;
}

/** Earlier questions come from here and never from Slack, whose history the bot does not read. */
export function createHistory(db: StoreDb) {
  const answers = db
    .selectFrom('questions')
    .where('state', '=', 'delivered')
    .where('answer_sql', 'is not', null)
    .where('channel_id', 'not like', ANY_CLIENT_CHANNEL)
    .orderBy('asked_at', 'desc');

  const questionsIn = (channelId: string, threadTs: string) =>
    db.selectFrom('questions').where(({ or, and, eb }) =>
      or([
        and({ channel_id: channelId, thread_ts: threadTs }),
        // The thread may hang under an answer, or under a direct message that was answered beside it.
        and({ channel_id: channelId, placeholder_ts: threadTs }),
        eb('unique_key', '=', messageKey(channelId, threadTs)),
        eb('left_thread', '=', messageKey(channelId, threadTs)),
      ]),
    );

  return {
    /**
     * The question that this one continues: the latest before it in its thread that has an answer, has a question for
     * its asker, or may yet get either.
     */
    async previous({ followsId, channelId, threadTs, askedAt }: Question): Promise<Question | undefined> {
      const all = db.selectFrom('questions').selectAll();
      const inThread = (ts: string) =>
        questionsIn(channelId, ts)
          .selectAll()
          .where('asked_at', '<', askedAt.getTime())
          .where(({ or, eb }) =>
            or([
              eb('answer_sql', 'is not', null),
              eb('awaits', 'in', ['clarify', 'confirm']),
              eb('state', 'in', ['queued', 'running']),
            ]),
          )
          .orderBy('asked_at', 'desc')
          .limit(1);
      const latestInThread = threadTs ? inThread(threadTs) : undefined;
      const row = await (followsId ? all.where('id', '=', followsId) : latestInThread)?.executeTakeFirst();
      return row && toQuestion(row);
    },

    /** The questions that show in a thread, from top to bottom. */
    async inThread(channelId: string, threadTs: string): Promise<ThreadEntry[]> {
      const rows = await questionsIn(channelId, threadTs)
        .select(['id', 'unique_key', 'user_id', 'channel_id', 'placeholder_ts', 'state', 'interrupted_at'])
        .execute();
      const keyStart = messageKey(channelId, '');
      const entries = rows.flatMap((row) => {
        const isMessage = row.unique_key.startsWith(keyStart);
        const ts = isMessage ? row.unique_key.slice(keyStart.length) : row.placeholder_ts;
        if (ts === null) return [];
        const hasReply = row.placeholder_ts !== null || row.state === 'queued' || row.state === 'running';
        return {
          id: row.id,
          userId: row.user_id,
          ts,
          isTyped: isMessage || row.unique_key.startsWith(commandKey('')),
          isAnsweredHere: hasReply && row.channel_id === channelId,
          isInterrupted: row.interrupted_at !== null,
        };
      });
      return entries.sort((a, b) => Number(a.ts) - Number(b.ts));
    },

    /** Records that people have begun to talk to each other in the thread of these questions. */
    async saveInterruption(ids: string[]): Promise<void> {
      const open = db.updateTable('questions').where('id', 'in', ids).where('interrupted_at', 'is', null);
      await open.set({ interrupted_at: Date.now() }).execute();
    },

    /**
     * How many questions the person asked between `since` and this one, and when the first of them. Scheduled runs and
     * questions that were turned away do not count.
     */
    askedBefore: ({ userId, askedAt, id }: Question, since: Date) =>
      db
        .selectFrom('questions')
        .select(({ fn }) => [fn.countAll<number>().as('count'), fn.min('asked_at').as('firstAt')])
        .where('user_id', '=', userId)
        .where('asked_at', '>', since.getTime())
        .where('asked_at', '<=', askedAt.getTime())
        .where((eb) => eb.or([eb('asked_at', '<', askedAt.getTime()), eb('id', '<', id)]))
        .where('schedule_id', 'is', null)
        .where('state', '!=', 'cancelled')
        .executeTakeFirstOrThrow(),

    /** The questions on a database since a time that were declined, or whose answer has a thumbs-down, the newest first. */
    async declinedOrVotedDown(database: string, since: number, limit: number) {
      const votedDown = db.selectFrom('votes').select('question_id').where('direction', '=', 'down');
      const rows = await db
        .selectFrom('questions')
        .select(({ fn }) => [
          fn.coalesce('standalone', 'text').as('question'),
          'channel_id as channelId',
          'user_id as userId',
          'ending',
        ])
        .where('database_name', '=', database)
        .where('asked_at', '>', since)
        .where('schedule_id', 'is', null)
        .where((eb) => eb.or([eb('ending', '=', 'declined'), eb('id', 'in', votedDown)]))
        .orderBy('asked_at', 'desc')
        .limit(limit)
        .execute();
      return rows.map(({ ending, ...row }) => ({ ...row, isDeclined: ending === 'declined' }));
    },

    /** Everyone's answers from a database, the newest first. */
    async answersFrom(database: string, limit: number): Promise<Question[]> {
      const rows = await answers.selectAll().where('database_name', '=', database).limit(limit).execute();
      return rows.map(toQuestion);
    },

    /** A person's answers, the newest first, without scheduled runs. */
    async recentAnswers(userId: string, databases: string[], limit: number) {
      if (databases.length === 0) return [];
      return answers
        .select(({ fn }) => [
          fn.coalesce('standalone', 'text').as('question'),
          'database_name as database',
          'channel_id as channelId',
          'thread_ts as threadTs',
          'placeholder_ts as ts',
        ])
        .where('user_id', '=', userId)
        .where('database_name', 'in', databases)
        .where('schedule_id', 'is', null)
        .limit(limit)
        .$narrowType<{ database: string; ts: string }>()
        .execute();
    },
  };
}
