import type { ThreadEntry } from '../store/questions/history.ts';
import type { AppParts, Member } from './access.ts';

/** A message in a channel's thread that does not mention the bot. */
export interface ThreadReply {
  channelId: string;
  threadTs: string;
  ts: string;
  /** Whether it mentions another person, a group or the whole channel. */
  addressesOthers: boolean;
}

/**
 * Whether a reply is meant for the bot. The person who asked last can go on without a mention, until somebody else
 * writes in the thread or they address somebody else. A reply that ends this is recorded, as a time on the question.
 */
export async function followThread({ store }: Pick<AppParts, 'store'>, { userId }: Member, reply: ThreadReply) {
  const thread = await store.questions.inThread(reply.channelId, reply.threadTs);
  // Slack may send an event late or twice, so a reply is judged by what stands above it in the thread.
  const above = thread.filter(({ ts }) => Number(ts) < Number(reply.ts));
  const last = above.at(-1);
  if (!last || last.isInterrupted) return false;
  if (last.userId !== userId || reply.addressesOthers) {
    // Any questions below a late reply may have been taken for follow-ups only because it was not known yet.
    await store.questions.saveInterruption(thread.slice(above.length - 1).map(({ id }) => id));
    await store.flush();
    return false;
  }
  if (!isOpenTo(userId, above)) return false;
  // Where answers go by direct message, the conversation with the bot is there, and the channel's thread is people's.
  const binding = await store.bindings.find(reply.channelId);
  return binding !== undefined && !binding.directOnly;
}

/**
 * Only a question that a person typed opens a thread. A click or a question that was turned away leaves it as it was.
 * A scheduled post never opens one: what its owner writes under it is as likely to be for the team.
 */
function isOpenTo(userId: string, thread: ThreadEntry[]): boolean {
  for (const entry of thread.toReversed()) {
    if (entry.userId !== userId || entry.isInterrupted) return false;
    if (entry.isTyped && entry.isAnsweredHere) return true;
  }
  return false;
}
