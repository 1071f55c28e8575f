import { LRUCache } from 'lru-cache';
import { DirectoryError, type NamedChannel } from '../app/access.ts';
import { shared } from '../core/async.ts';
import { loggable, slackCode } from './slack-errors.ts';
import type { Workspace } from './workspace.ts';

const CHANNEL_TYPES = 'public_channel,private_channel';
// The most that users.conversations gives at once.
const CHANNELS_PER_PAGE = 999;
// The most that Slack advises for users.list.
const PEOPLE_PER_PAGE = 200;
// Slack allows 20 calls of usergroups.list a minute, and each answer needs the list several times.
const GROUPS_KEPT_MS = 10_000;

export type SlackDirectory = ReturnType<typeof slackDirectory>;

interface Roles {
  is_admin?: boolean;
  is_owner?: boolean;
  is_primary_owner?: boolean;
}

type User = Roles & { team_id?: string; is_stranger?: boolean; enterprise_user?: Roles & { enterprise_id?: string } };

export function slackDirectory(workspace: Workspace, adminIds: string[]) {
  const isInWorkspace = (user: User) => user.team_id === workspace.teamId;
  // On Enterprise Grid a colleague may belong to another of the organisation's workspaces.
  const isInOrganisation = (user: User) =>
    workspace.enterpriseId !== undefined && user.enterprise_user?.enterprise_id === workspace.enterpriseId;
  const isExternal = (user: User) => !(isInWorkspace(user) || isInOrganisation(user)) || user.is_stranger === true;
  // A person's roles are those in their own workspace or organisation, which may not be the bot's.
  const administers = (user: User) =>
    (isInWorkspace(user) && isAdminOrOwner(user)) || (isInOrganisation(user) && isAdminOrOwner(user.enterprise_user));

  async function lookUpUser(userId: string) {
    const { user } = await workspace.lookups.users.info({ user: userId }).catch(lookupFailed);
    return user ?? lookupFailed(new Error('users.info returned no user'));
  }

  const latestGroups = new LRUCache<'all', { id?: string; users?: string[] }[]>({
    max: 1,
    ttl: GROUPS_KEPT_MS,
    fetchMethod: async () =>
      (await workspace.memberships.usergroups.list({ include_users: true }).catch(lookupFailed)).usergroups ?? [],
  });

  return {
    /** The admins that the operator has named. If there are none, the workspace's own admins and owners are the admins. */
    adminIds,
    isDirect: isDirectMessage,

    async person(userId: string) {
      const user = await lookUpUser(userId);
      return {
        isExternal: isExternal(user),
        isGuest: Boolean(user.is_restricted || user.is_ultra_restricted),
        isGone: user.deleted === true,
        timeZone: user.tz,
        // Another organisation can give its people any address.
        email: isExternal(user) || user.is_email_confirmed === false ? undefined : user.profile?.email,
      };
    },

    async groupsOf(userId: string) {
      const groups = workspace.hasScope('usergroups:read') ? await latestGroups.forceFetch('all') : [];
      return groups.flatMap(({ id, users = [] }) => (id && users.includes(userId) ? id : []));
    },

    async nameOf(userId: string) {
      const user = await lookUpUser(userId);
      return user.profile?.display_name || user.real_name || user.name;
    },

    async isAdmin(userId: string) {
      if (adminIds.length > 0) return adminIds.includes(userId);
      const user = await lookUpUser(userId);
      return !isExternal(user) && administers(user);
    },

    /** The admins among one page of the workspace's people, and the next page's cursor. It throws Slack's own errors. */
    async listAdmins(cursor?: string): Promise<{ ids: string[]; next?: string }> {
      if (adminIds.length > 0) return { ids: adminIds };
      const { members = [], response_metadata } = await workspace.posts.users.list({ cursor, limit: PEOPLE_PER_PAGE });
      const found = members.filter((one) => !one.deleted && administers(one));
      return { ids: found.flatMap(({ id }) => id ?? []), next: response_metadata?.next_cursor || undefined };
    },

    // Slack allows 50 of these a minute, and questions come to a channel in bursts, so calls are shared.
    channel: shared(async (channelId: string) => {
      const { channel } = await workspace.lookups.conversations.info({ channel: channelId }).catch(lookupFailed);
      if (!channel) lookupFailed(new Error('conversations.info returned no channel'));
      return { ...toChannel(channel), hasBot: channel.is_member !== false };
    }),

    // Slack leaves out the private channels that the bot is not in.
    async channelsOf(user?: string) {
      const channels = new Map<string, NamedChannel>();
      const request = { user, types: CHANNEL_TYPES, exclude_archived: true, limit: CHANNELS_PER_PAGE };
      let cursor: string | undefined;
      do {
        const page = await workspace.memberships.users.conversations({ ...request, cursor }).catch(lookupFailed);
        for (const one of page.channels ?? []) {
          if (one.id) channels.set(one.id, { ...toChannel(one), name: one.name ?? one.id });
        }
        cursor = page.response_metadata?.next_cursor;
      } while (cursor);
      return channels;
    },
  };
}

export function isDirectMessage(channelId: string): boolean {
  return channelId.startsWith('D');
}

function lookupFailed(error: unknown): never {
  const code = slackCode(error);
  if (code === 'user_not_found') throw new DirectoryError('unknown-person', loggable(error));
  throw new DirectoryError(code === 'channel_not_found' ? 'unknown-channel' : 'unavailable', loggable(error));
}

function toChannel(channel: { is_private?: boolean; is_ext_shared?: boolean; is_pending_ext_shared?: boolean }) {
  return {
    isExternal: Boolean(channel.is_ext_shared || channel.is_pending_ext_shared),
    isPublic: channel.is_private === false,
  };
}

function isAdminOrOwner(roles: Roles | undefined): boolean {
  return Boolean(roles?.is_admin || roles?.is_owner || roles?.is_primary_owner);
}
