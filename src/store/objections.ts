import type { Transaction } from 'kysely';
import { addErrands } from './errands.ts';
import { pairHash } from './pair-keys.ts';
import type { Tables } from './tables.ts';
import type { Lesson } from './vote-subject.ts';

// Each of these needs the lock on the database's examples, and `settlePair` must follow.

interface Place {
  questionId: string;
  channelId: string;
}

const DOUBTED = 'It shares a query or an example with an answer that was recalled.';

/** In nobody's name, so that only an admin can lift it. */
export async function doubt(trx: Transaction<Tables>, key: string, { questionId, channelId }: Place): Promise<void> {
  await trx
    .insertInto('objections')
    .values({ pair_key: key, user_id: '', question_id: questionId, channel_id: channelId, comment: DOUBTED })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function object(
  trx: Transaction<Tables>,
  { database, pair }: Lesson,
  vote: Place & { userId: string; isAdmin: boolean },
): Promise<void> {
  const { questionId, channelId, userId } = vote;
  const pair_key = pairHash(database, pair);
  const spellings = trx.selectFrom('examples').select('id').where('pair_key', '=', pair_key);
  // They may have confirmed the same pair under another message, and have now said that it is wrong.
  await trx.deleteFrom('votes').where('example_id', 'in', spellings).where('user_id', '=', userId).execute();
  if (vote.isAdmin) {
    await trx.deleteFrom('verifications').where('pair_key', '=', pair_key).execute();
    await trx.updateTable('votes').set({ by_admin: 0 }).where('example_id', 'in', spellings).execute();
    await trx.updateTable('examples').set({ imported: 0 }).where('pair_key', '=', pair_key).execute();
  }
  const standing = await spellings.select('status').executeTakeFirst();
  if (standing?.status === 'retired') return;
  await trx
    .insertInto('objections')
    .values({ pair_key, user_id: userId, question_id: questionId, channel_id: channelId })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  if (standing?.status !== 'disputed') await addErrands(trx, [{ kind: 'disputed', questionId }]);
}
