import { nodesIn } from './block-rules.js';
import { BOT_USER, manifest, TEAM } from './workspace.js';

const typed = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** What people do in Slack, as the payloads that Slack would send. Each resolves to `{ acked, reply }`. */
export function peopleActions({ workspace, send, responseUrl }) {
  const { nextId, nextTs, lacks } = workspace;

  function event(body, { eventId = nextId('Ev'), retry } = {}) {
    if (!manifest.settings.event_subscriptions.bot_events.includes(body.type)) {
      throw new Error(`manifest.yml does not subscribe to ${body.type}`);
    }
    const payload = {
      type: 'event_callback',
      team_id: TEAM,
      api_app_id: 'A0APP',
      event: body,
      event_id: eventId,
      event_time: Math.floor(Date.now() / 1000),
      authorizations: [{ team_id: TEAM, user_id: BOT_USER, is_bot: true, enterprise_id: null }],
    };
    return send('events_api', payload, retry);
  }

  function click(message, { type, action_id, value, text }, { user, channel }) {
    return send('interactive', {
      type: 'block_actions',
      user: { id: user, team_id: workspace.users.get(user)?.team_id },
      team: { id: TEAM },
      channel: { id: channel },
      container: { type: 'message', channel_id: channel, message_ts: message.ts, is_ephemeral: false },
      message: { ts: message.ts, text: message.text, blocks: message.blocks, thread_ts: message.thread_ts },
      trigger_id: nextId('trigger'),
      response_url: responseUrl({ user, channel, message }),
      actions: [{ type, action_id, block_id: 'b', action_ts: nextTs(), value, text }],
    });
  }

  return {
    event,

    /** `line` is as typed, such as "/ask how many?". `wire` replaces its text, to send Slack's own tokens. */
    async command(line, { user, channel, triggerId = nextId('trigger'), wire }) {
      const [command, ...words] = line.split(' ');
      if (lacks('commands') || !manifest.features.slash_commands.some((known) => known.command === command)) {
        throw new Error(`manifest.yml does not offer ${command}`);
      }
      const result = await send('slash_commands', {
        command,
        text: wire ?? typed(words.join(' ')),
        user_id: user,
        channel_id: channel,
        team_id: TEAM,
        api_app_id: 'A0APP',
        is_enterprise_install: 'false',
        trigger_id: triggerId,
        response_url: responseUrl({ user, channel }),
      });
      if (result.reply?.text) workspace.receiveReply({ user, channel }, result.reply);
      return result;
    },

    /** Further fields, such as `thread_ts`, `edited` or `bot_id`, go into the event. */
    async mention(text, { ts = nextTs(), eventId, retry, ...fields }) {
      if (lacks('app_mentions:read')) throw new Error('manifest.yml lacks app_mentions:read');
      const body = { type: 'app_mention', text: `<@${BOT_USER}> ${typed(text)}`, ts, event_ts: ts, ...fields };
      return { ...(await event(body, { eventId, retry })), ts };
    },

    /** Clicks the thumb, 'up' or 'down', that `message` really has. */
    vote(message, thumb, { user, channel = message.channel }) {
      const nodes = nodesIn(message.blocks);
      const element =
        nodes.find(({ type }) => type === 'feedback_buttons') ??
        nodes.filter(({ type }) => type === 'button')[thumb === 'up' ? 0 : 1];
      const { value, text } = element[thumb === 'up' ? 'positive_button' : 'negative_button'] ?? element;
      return click(message, { ...element, value, text }, { user, channel });
    },

    /** Presses the button with this label, which `message` must really have. */
    press(message, label, { user, channel = message.channel }) {
      const button = nodesIn(message.blocks).find(({ type, text }) => type === 'button' && text.text === label);
      return click(message, button, { user, channel });
    },
  };
}
