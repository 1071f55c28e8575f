import { addErrands } from './errands.ts';
import type { StoreDb } from './tables.ts';

/** A message that the bot is known to have posted for a question. */
export interface Placeholder {
  questionId: string;
  channelId: string;
  ts: string;
}

export interface Placeholders {
  /**
   * For a placeholder that the store may not know of, as when the reply to its post was lost. It becomes the question's
   * message if that still lacks one, and is otherwise to be deleted. Gives the ts of the question's message.
   */
  reportPlaceholder(placeholder: Placeholder): Promise<string | undefined>;
}

export function createPlaceholders(db: StoreDb): Placeholders {
  const read = (id: string) =>
    db.selectFrom('questions').select('placeholder_ts as ts').where('id', '=', id).executeTakeFirst();

  return {
    async reportPlaceholder({ questionId, channelId, ts }) {
      let known = await read(questionId);
      // After a restore from a backup, the message of an unknown question may hold an answer.
      if (!known) return undefined;
      if (known.ts === null) {
        await db
          .updateTable('questions')
          .set({ placeholder_ts: ts })
          .where((eb) => eb.and({ id: questionId, channel_id: channelId }))
          .where('placeholder_ts', 'is', null)
          .where('due_at', 'is not', null)
          .execute();
        known = await read(questionId);
      }
      if (known?.ts !== ts) await addErrands(db, [{ kind: 'delete', channelId, ts }]);
      return known?.ts ?? undefined;
    },
  };
}
