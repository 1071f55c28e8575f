import { BOT_ID, BOT_USER, manifest, TEAM } from './workspace.js';

// Slack sends an unacked event again at once, after a minute and after five, and then gives up.
const REDELIVERY_MS = [0, 60_000, 300_000];

/** The events with which Slack tells the app of a message that the app itself has posted or changed. */
export function createOwnPostEvents({ workspace, event }) {
  const { bot_events: subscribed, metadata_subscriptions: metadataTypes = [] } = manifest.settings.event_subscriptions;
  const deliveries = new Set();
  const waits = new Set();

  function* eventsOf({ channel, ts, thread_ts, text, blocks, metadata }) {
    const isWanted = metadataTypes.some(
      ({ app_id, event_type }) => app_id === '*' && event_type === metadata?.event_type,
    );
    if (isWanted && subscribed.includes('message_metadata_posted') && !workspace.lacks('metadata.message:read')) {
      const poster = { app_id: 'A0APP', bot_id: BOT_ID, user_id: BOT_USER, team_id: TEAM };
      yield { type: 'message_metadata_posted', ...poster, channel_id: channel, metadata, message_ts: ts, event_ts: ts };
    }
    const channel_type = workspace.heardAs(channel);
    if (channel_type) {
      yield {
        type: 'message',
        channel_type,
        bot_id: BOT_ID,
        user: BOT_USER,
        channel,
        ts,
        thread_ts,
        text,
        blocks,
      };
    }
  }

  async function deliver(body) {
    const eventId = workspace.nextId('Ev');
    for (let retry = 0; ; retry++) {
      // Over HTTP, the bot may not be listening.
      const { acked } = await event(body, { eventId, retry }).catch(() => ({ acked: false }));
      if (acked || retry === REDELIVERY_MS.length) return;
      const { promise, resolve } = Promise.withResolvers();
      waits.add(resolve);
      setTimeout(resolve, REDELIVERY_MS[retry]).unref();
      await promise.finally(() => waits.delete(resolve));
    }
  }

  function tell(body) {
    const delivery = deliver(body).finally(() => deliveries.delete(delivery));
    deliveries.add(delivery);
  }

  return {
    tellOfPost(message) {
      for (const body of eventsOf(message)) tell(body);
    },
    /** Only a channel's updates are told of. */
    tellOfUpdate({ channel, ts, thread_ts, text, blocks }) {
      const channel_type = workspace.heardAs(channel);
      if (!channel_type || channel_type === 'im') return;
      const message = { type: 'message', bot_id: BOT_ID, user: BOT_USER, ts, thread_ts, text, blocks };
      const change = { subtype: 'message_changed', hidden: true, ts: workspace.nextTs(), message };
      tell({ type: 'message', channel, channel_type, ...change });
    },
    /** Skips the waits before such events are sent again, and resolves when none is left. It adds no delivery. */
    async skipToRedeliveries() {
      const skipping = setInterval(() => waits.forEach((resolve) => void resolve()), 50);
      await Promise.all(deliveries).finally(() => clearInterval(skipping));
    },
  };
}
