import { z } from 'zod';
import { asMember } from '../../app/access.ts';
import { followThread } from '../../app/threads.ts';
import { endsWithin } from '../../core/async.ts';
import { untilStoreIsBack } from '../../store/backends/store-away.ts';
import { addressesIn, decodeText, isAcknowledgement } from '../decode-text.ts';
import { submitMessage, writtenMessage } from '../listeners/ask.ts';
import { loggable } from '../slack-errors.ts';
import type { ListenerParts } from '../slack-parts.ts';
import { ACK_BY_MS, MAX_AGE_MS } from './intake.ts';

/** This bounds the memory that an outage of the store can take. */
const MAX_WAITING = 1000;
/** Slackbot's reminders and automatic replies can come without a bot's id. */
const SLACKBOT = 'USLACKBOT';

const messageEvent = z.object({ type: z.literal('message'), channel_type: z.string().optional() });
const channelMessage = writtenMessage.extend({ channel_type: z.enum(['channel', 'group']) });
type ChannelMessage = z.infer<typeof channelMessage>;

/** Whether an event is a message, or a change to one, anywhere but in a direct message with the bot. */
export function isChannelMessage(event: unknown): boolean {
  const message = messageEvent.safeParse(event).data;
  return message !== undefined && message.channel_type !== 'im';
}

/**
 * With the history scopes, Slack sends every message of the bot's channels. Few are meant for the bot, so none goes
 * through the inbox: a message is saved as a question or else forgotten. While the store is away, it waits in memory.
 */
export function createChannelMessages(parts: ListenerParts, onQuestion: () => void) {
  const { workspace, logger } = parts;
  const stopping = new AbortController();
  /** Each thread's newest message in hand. The next one waits for it, since its meaning depends on who wrote before. */
  const threads = new Map<string, Promise<void>>();
  let waiting = 0;

  const mentionsBot = ({ text }: ChannelMessage) => addressesIn(text).includes(workspace.botUserId);

  async function isFollowUp({ user, channel, ts, thread_ts: threadTs, text }: ChannelMessage): Promise<boolean> {
    if (!threadTs) return false;
    const addressesOthers = addressesIn(text).some((address) => address !== user);
    const isForBot = await followThread(parts, asMember(user), { channelId: channel, threadTs, ts, addressesOthers });
    return isForBot && !isAcknowledgement(decodeText(text));
  }

  async function handle(message: ChannelMessage, receivedAt: number): Promise<void> {
    if (Date.now() - receivedAt > MAX_AGE_MS) return;
    // A mention also comes as `app_mention`, and the two have one key. Saving this copy too keeps its thread in order.
    if (!mentionsBot(message) && !(await isFollowUp(message))) return;
    await submitMessage(parts, message, message.thread_ts ?? message.ts, receivedAt);
    onQuestion();
  }

  function handleInOrder(message: ChannelMessage): Promise<void> {
    const receivedAt = Date.now();
    const thread = `${message.channel} ${message.thread_ts ?? message.ts}`;
    waiting++;
    const done = Promise.resolve(threads.get(thread))
      .then(() => untilStoreIsBack(() => handle(message, receivedAt), stopping.signal))
      .catch((error) => logger.error({ error: loggable(error) }, 'Could not follow a thread'))
      .finally(() => {
        waiting--;
        if (threads.get(thread) === done) threads.delete(thread);
      });
    threads.set(thread, done);
    return done;
  }

  return {
    /** Rejects without an ack when too many messages are waiting, so that Slack sends this one again. */
    async receive(event: unknown, ack: () => Promise<void>): Promise<void> {
      const message = channelMessage.safeParse(event).data;
      const isFromPerson = message && message.user !== workspace.botUserId && message.user !== SLACKBOT;
      if (isFromPerson && (message.thread_ts || mentionsBot(message))) {
        if (waiting >= MAX_WAITING) throw new Error('Too many replies in threads are waiting for the store');
        await endsWithin(handleInOrder(message), ACK_BY_MS);
      }
      await ack().catch((error) => logger.warn({ error: loggable(error) }, 'Could not send an ack'));
    },

    /** A message that still waits for the store gets one more try. */
    async stop(): Promise<void> {
      stopping.abort();
      await Promise.all(threads.values());
    },
  };
}
