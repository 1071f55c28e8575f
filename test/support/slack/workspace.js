import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { refusalOf, viewRefusalOf } from './block-rules.js';
import { createFiles } from './files.js';
import { createViews } from './views.js';

export const manifest = parse(readFileSync(new URL('../../../manifest.yml', import.meta.url), 'utf8'));
export const TEAM = 'T0HOME';
export const ORGANISATION = 'E0HOME';
export const BOT_USER = 'U0BOT';
export const BOT_ID = 'B0BOT';

const READ_SCOPES = { public: 'channels:read', private: 'groups:read', dm: 'im:read' };
const MESSAGE_EVENTS = {
  public: { type: 'channel', scope: 'channels:history' },
  private: { type: 'group', scope: 'groups:history' },
  dm: { type: 'im', scope: 'im:history' },
};
const CHANNEL_TYPES = { public: 'public_channel', private: 'private_channel' };
// Slack may give fewer than were asked for, and a short page makes the bot follow the cursor.
const CHANNELS_PER_PAGE = 20;
const PEOPLE_PER_PAGE = 20;

/** The people, channels and messages of one workspace, and the Web API methods that read and change them. */
export function createWorkspace({ uploadUrl, onPost, onUpdate }) {
  const groups = [];
  const users = new Map();
  const channels = new Map();
  const messages = [];
  const privateReplies = [];
  const grantedScopes = new Set(manifest.oauth_config.scopes.bot);
  const scopesUsed = new Set();
  let serial = 0;

  const nextId = (prefix) => `${prefix}${String(++serial).padStart(8, '0')}`;
  const nextTs = () => `1800000000.${String(++serial).padStart(6, '0')}`;

  function lacks(scope) {
    scopesUsed.add(scope);
    return grantedScopes.has(scope) ? undefined : { error: 'missing_scope', needed: scope };
  }

  function cannotSee(id) {
    const channel = channels.get(id);
    return !channel || (channel.kind !== 'public' && !channel.is_member) ? { error: 'channel_not_found' } : undefined;
  }

  const cannotPost = (id) =>
    lacks('chat:write') ?? cannotSee(id) ?? (channels.get(id).is_member ? undefined : { error: 'not_in_channel' });

  function addChannel({ kind = 'public', members = [], ...flags } = {}) {
    const id = nextId(kind === 'dm' ? 'D' : 'C');
    const defaults = { is_member: kind !== 'dm', is_private: kind === 'private', is_ext_shared: false };
    channels.set(id, { id, kind, name: `room-${serial}`, members: new Set(members), ...defaults, ...flags });
    return id;
  }

  const dmOf = (user) =>
    [...channels.values()].find((one) => one.kind === 'dm' && one.user === user)?.id ??
    addChannel({ kind: 'dm', is_member: true, user });

  const { methods: viewMethods, ...views } = createViews({ nextId, users });
  const { methods: fileMethods, ...files } = createFiles({ nextId, lacks, cannotPost, messages, uploadUrl });

  const methods = {
    'blocks.validate'({ blocks, view }) {
      const refusal = view ? viewRefusalOf(view, view.type) : refusalOf({ blocks });
      const errors = refusal?.errors?.map((message) => ({ message }));
      return refusal ? { error: view ? 'invalid_view' : 'invalid_blocks', errors } : {};
    },
    ...viewMethods,
    ...fileMethods,
    'conversations.open': ({ users: user }) =>
      lacks('im:write') ?? (users.has(user) ? { channel: { id: dmOf(user) } } : { error: 'user_not_found' }),
    'users.conversations'({ user, types = 'public_channel', exclude_archived, cursor = '0' }) {
      const kinds = Object.keys(CHANNEL_TYPES).filter((kind) => types.split(',').includes(CHANNEL_TYPES[kind]));
      const refusal = kinds.map((kind) => lacks(READ_SCOPES[kind])).find(Boolean);
      if (refusal) return refusal;
      const all = [...channels.values()]
        .filter(
          (one) => kinds.includes(one.kind) && !cannotSee(one.id) && !(one.is_archived && exclude_archived === 'true'),
        )
        .filter((one) => (user ? one.members.has(user) : one.is_member));
      const end = Number(cursor) + CHANNELS_PER_PAGE;
      return {
        channels: all.slice(Number(cursor), end).map(({ members, is_member, ...channel }) => channel),
        response_metadata: { next_cursor: end < all.length ? String(end) : '' },
      };
    },
    'auth.test': () => ({
      team_id: TEAM,
      enterprise_id: ORGANISATION,
      user_id: BOT_USER,
      bot_id: BOT_ID,
      user: 'askrows',
      url: 'https://team.example/',
    }),
    'users.info'({ user: id }) {
      const user = users.get(id);
      const profile = lacks('users:read.email') ? { ...user?.profile, email: undefined } : user?.profile;
      return lacks('users:read') ?? (user ? { user: { ...user, profile } } : { error: 'user_not_found' });
    },
    'usergroups.list': ({ include_users }) =>
      lacks('usergroups:read') ?? {
        usergroups: groups.map(({ id, members }) => ({ id, users: include_users === 'true' ? members : undefined })),
      },
    'users.list'({ cursor = '0' }) {
      const end = Number(cursor) + PEOPLE_PER_PAGE;
      const members = [...users.values()].slice(Number(cursor), end);
      return (
        lacks('users:read') ?? { members, response_metadata: { next_cursor: end < users.size ? String(end) : '' } }
      );
    },
    'conversations.info': ({ channel }) =>
      cannotSee(channel) ?? lacks(READ_SCOPES[channels.get(channel).kind]) ?? { channel: channels.get(channel) },
    // Slack does not promise to honour `client_msg_id`, so it has no effect here.
    'chat.postMessage'(args) {
      const refusal = cannotPost(args.channel) ?? refusalOf(args, 40_000);
      if (refusal) return refusal;
      const message = { ...args, ts: nextTs(), updates: 0 };
      messages.push(message);
      onPost(message);
      return { channel: args.channel, ts: message.ts };
    },
    'chat.update'({ channel, ts, text, blocks, parse }) {
      const refusal = cannotPost(channel) ?? refusalOf({ text, blocks });
      if (refusal) return refusal;
      const message = messages.find((one) => one.channel === channel && one.ts === ts);
      if (!message) return { error: 'message_not_found' };
      Object.assign(message, { text, blocks, parse, updates: message.updates + 1 });
      onUpdate(message);
      return { channel, ts };
    },
    'chat.delete'({ channel, ts }) {
      const refusal = lacks('chat:write') ?? cannotSee(channel);
      if (refusal) return refusal;
      const index = messages.findIndex((one) => one.channel === channel && one.ts === ts);
      if (index < 0) return { error: 'message_not_found' };
      messages.splice(index, 1);
      return { channel, ts };
    },
    'chat.postEphemeral'(args) {
      const refusal = cannotPost(args.channel) ?? refusalOf(args, 40_000);
      if (refusal) return refusal;
      privateReplies.push(args);
      return { message_ts: nextTs() };
    },
  };

  return {
    ...views,
    ...files,
    users,
    channels,
    messages,
    privateReplies,
    grantedScopes,
    /** The names of the app's slash commands. */
    commands: new Set(manifest.features.slash_commands.map(({ command }) => command)),
    scopesUsed,
    methods,
    lacks,
    /** The `channel_type` of a conversation's message events, or undefined if Slack sends the app none from there. */
    heardAs(id) {
      const channel = channels.get(id);
      const { type, scope } = MESSAGE_EVENTS[channel?.kind] ?? {};
      return channel?.is_member && !lacks(scope) ? type : undefined;
    },
    nextId,
    nextTs,
    /** Takes the flags of users.info, such as `is_admin`, `is_restricted` or another `team_id`. */
    addUser(flags = {}) {
      const id = nextId('U');
      users.set(id, { id, team_id: TEAM, ...flags });
      return id;
    },
    addGroup(members) {
      groups.push({ id: nextId('S'), members });
      return groups.at(-1).id;
    },
    /** `kind` is public, private or dm, and `members` lists people; the rest are the flags of conversations.info. */
    addChannel,
    /** The id of a person's conversation with the bot. */
    dmOf,
  };
}
