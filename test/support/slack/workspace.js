import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { refusalOf } from './block-rules.js';

export const manifest = parse(readFileSync(new URL('../../../manifest.yml', import.meta.url), 'utf8'));
export const TEAM = 'T0HOME';
export const BOT_USER = 'U0BOT';

const READ_SCOPES = { public: 'channels:read', private: 'groups:read', dm: 'im:read' };

/** The people, channels and messages of one workspace, and the Web API methods that read and change them. */
export function createWorkspace() {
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

  const methods = {
    'auth.test': () => ({ team_id: TEAM, user_id: BOT_USER, bot_id: 'B0BOT', user: 'askrows' }),
    'users.info': ({ user }) =>
      lacks('users:read') ?? (users.has(user) ? { user: users.get(user) } : { error: 'user_not_found' }),
    'conversations.info': ({ channel }) =>
      cannotSee(channel) ?? lacks(READ_SCOPES[channels.get(channel).kind]) ?? { channel: channels.get(channel) },
    'chat.postMessage'(args) {
      const refusal = cannotPost(args.channel) ?? refusalOf(args, 40_000);
      if (refusal) return refusal;
      const message = { ...args, ts: nextTs(), updates: 0 };
      messages.push(message);
      return { channel: args.channel, ts: message.ts };
    },
    'chat.update'({ channel, ts, text, blocks, parse }) {
      const refusal = cannotPost(channel) ?? refusalOf({ text, blocks });
      if (refusal) return refusal;
      const message = messages.find((one) => one.channel === channel && one.ts === ts);
      if (!message) return { error: 'message_not_found' };
      Object.assign(message, { text, blocks, parse, updates: message.updates + 1 });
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
    users,
    channels,
    messages,
    privateReplies,
    grantedScopes,
    scopesUsed,
    methods,
    lacks,
    nextId,
    nextTs,
    /** Takes the flags of users.info, such as `is_admin`, `is_restricted` or another `team_id`. */
    addUser(flags = {}) {
      const id = nextId('U');
      users.set(id, { id, team_id: TEAM, ...flags });
      return id;
    },
    /** `kind` is public, private or dm; the rest are the flags of conversations.info. */
    addChannel({ kind = 'public', ...flags } = {}) {
      const id = nextId(kind === 'dm' ? 'D' : 'C');
      const defaults = { is_member: kind !== 'dm', is_private: kind === 'private', is_ext_shared: false };
      channels.set(id, { id, kind, ...defaults, ...flags });
      return id;
    },
  };
}
