import { nodesIn, shownLabel } from './block-rules.js';
import { BOT_USER, manifest, TEAM } from './workspace.js';

const MESSAGE_EVENTS = { channel: 'message.channels', group: 'message.groups', im: 'message.im' };

const typed = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** What people do in Slack, as the payloads that Slack would send. Each resolves to `{ acked, reply }`. */
export function peopleActions({ workspace, send, responseUrl }) {
  const { nextId, nextTs, lacks } = workspace;

  function event(body, { eventId = nextId('Ev'), retry } = {}) {
    const name = body.type === 'message' ? MESSAGE_EVENTS[body.channel_type] : body.type;
    if (!manifest.settings.event_subscriptions.bot_events.includes(name)) {
      throw new Error(`manifest.yml does not subscribe to ${name}`);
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

  const from = (user) => ({ user: { id: user, team_id: workspace.users.get(user)?.team_id }, team: { id: TEAM } });
  const buttonIn = ({ blocks }, label) =>
    nodesIn(blocks).find((node) => node.type === 'button' && shownLabel(node) === label);

  function click(message, { type, action_id, value, text }, { user, channel }) {
    return send('interactive', {
      type: 'block_actions',
      ...from(user),
      channel: { id: channel },
      container: { type: 'message', channel_id: channel, message_ts: message.ts, is_ephemeral: false },
      message: { ts: message.ts, text: message.text, blocks: message.blocks, thread_ts: message.thread_ts },
      trigger_id: workspace.trigger(user),
      response_url: responseUrl({ user, channel, message }),
      actions: [{ type, action_id, block_id: 'b', action_ts: nextTs(), value, text }],
    });
  }

  /**
   * Writes in a channel. `wire` replaces the text, to send Slack's own tokens. Further fields, such as `thread_ts` or
   * `subtype`, go into the event. `acked` is undefined if the app may not hear that channel.
   */
  async function say(text, { ts = nextTs(), wire = typed(text), eventId, retry, ...fields }) {
    const channel_type = workspace.heardAs(fields.channel);
    const body = { type: 'message', channel_type, text: wire, ts, event_ts: ts, ...fields };
    return { ...(channel_type && (await event(body, { eventId, retry }))), ts };
  }

  return {
    event,
    say,

    /** `line` is as typed, such as "/ask how many?". `wire` replaces its text, to send Slack's own tokens. */
    async command(line, { user, channel, triggerId = nextId('trigger'), wire }) {
      const [command, ...words] = line.split(' ');
      if (lacks('commands') || !workspace.commands.has(command)) {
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

    /**
     * Further fields, such as `thread_ts`, `edited` or `bot_id`, go into the event. Where the app hears the channel, the
     * mention comes as a message too. The two are sent at once, unless `first` names the type that is to be acked first.
     */
    async mention(text, { ts = nextTs(), eventId, retry, first, ...fields }) {
      if (lacks('app_mentions:read')) throw new Error('manifest.yml lacks app_mentions:read');
      const body = { type: 'app_mention', text: `<@${BOT_USER}> ${typed(text)}`, ts, event_ts: ts, ...fields };
      const asMention = () => event(body, { eventId, retry });
      const change = { channel: fields.channel, subtype: 'message_changed', message: { ...body, type: 'message' } };
      const asMessage = () => say('', fields.edited ? change : { wire: body.text, ts, retry, ...fields });
      if (first === 'message') await asMessage();
      const [result] = await Promise.all([asMention(), first ? undefined : asMessage()]);
      if (first === 'app_mention') await asMessage();
      return { ...result, ts };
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
      return click(message, buttonIn(message, label), { user, channel });
    },

    /** Writes to the bot in the Messages tab. Further fields go into the event. */
    async directMessage(text, { user, ts = nextTs(), eventId, retry, ...fields }) {
      if (lacks('im:history') || manifest.features.app_home.messages_tab_read_only_enabled !== false) {
        throw new Error('manifest.yml does not let people message the bot');
      }
      const channel = workspace.dmOf(user);
      const body = { type: 'message', channel_type: 'im', channel, user, text: typed(text), ts, ...fields };
      return { ...(await event(body, { eventId, retry })), ts };
    },

    openHome(user, tab = 'home') {
      if (!manifest.features.app_home.home_tab_enabled) throw new Error('manifest.yml has no Home tab');
      return event({ type: 'app_home_opened', user, channel: workspace.dmOf(user), tab });
    },

    /** Such a click has no channel and no response URL. */
    pressInHome(view, label, { user }) {
      const { type, action_id, value, text } = buttonIn(view, label);
      return send('interactive', {
        type: 'block_actions',
        ...from(user),
        container: { type: 'view', view_id: view.id },
        view,
        trigger_id: workspace.trigger(user),
        actions: [{ type, action_id, block_id: 'b', action_ts: nextTs(), value, text }],
      });
    },

    /** `choices` has an option's label, a time or a text for an input's action id. The other inputs keep their initial value. */
    async submit(view, choices, { user }) {
      const values = {};
      for (const { block_id, element } of view.blocks.filter(({ type }) => type === 'input')) {
        const { type, action_id, options, initial_option, initial_time, initial_value } = element;
        const chosen = choices[action_id];
        const option = chosen ? options?.find(({ text }) => text.text === chosen) : initial_option;
        const entered =
          type === 'timepicker'
            ? { selected_time: chosen ?? initial_time }
            : { value: (chosen ?? initial_value) || null };
        const state = options ? { selected_option: option } : entered;
        values[block_id] = { [action_id]: { type, ...state } };
      }
      const result = await send('interactive', {
        type: 'view_submission',
        ...from(user),
        view: { ...view, state: { values } },
      });
      if (result.reply?.response_action === 'update') {
        const refusal = workspace.methods['views.update']({ view_id: view.id, view: result.reply.view });
        if (refusal.error) throw new Error(`Slack would refuse the next page: ${JSON.stringify(refusal)}`);
      }
      return result;
    },
  };
}
