import type { Logger } from 'pino';
import { shared } from '../core/async.ts';
import { commandNames } from '../core/command-names.ts';
import type { Audience, Binding } from '../store/settings/bindings.ts';
import { admins, CANNOT_CHECK, inviteMe, UNKNOWN_PERSON } from './messages/notices.ts';
import { loggable, slackCode } from './slack-errors.ts';
import type { Workspace } from './workspace.ts';

export const NOBODY_EXTRA: Audience = { allowGuests: false, allowExternal: false };

// The most that users.conversations gives at once.
const CHANNELS_PER_PAGE = 999;
// The most that Slack advises for users.list.
const PEOPLE_PER_PAGE = 200;

export interface Place {
  name: string;
  isExternal: boolean;
  isPublic: boolean;
}

interface Roles {
  is_admin?: boolean;
  is_owner?: boolean;
  is_primary_owner?: boolean;
}

export type OpenBinding = Binding & { channelName: string };

export type SlackDirectory = ReturnType<typeof slackDirectory>;

/** Who administers, and who gets data. Nothing is cached, so a change in Slack holds from the next question. */
export function slackDirectory(options: { workspace: Workspace; adminIds: string[]; logger: Logger }) {
  const { workspace, adminIds, logger } = options;

  // A person's flags describe their own workspace or organisation, which may not be the bot's.
  const administers = (user: Roles & { team_id?: string; enterprise_user?: Roles & { enterprise_id?: string } }) =>
    (user.team_id === workspace.teamId && isAdminOrOwner(user)) ||
    (isOurOrganisation(user.enterprise_user?.enterprise_id) && isAdminOrOwner(user.enterprise_user));
  const isOurOrganisation = (id: string | undefined) => id !== undefined && id === workspace.enterpriseId;

  async function person(userId: string) {
    const { user } = await workspace.lookups.users.info({ user: userId });
    if (!user) throw new Error('users.info returned no user');
    // On Enterprise Grid a colleague may belong to another of the organisation's workspaces.
    const isColleague = user.team_id === workspace.teamId || isOurOrganisation(user.enterprise_user?.enterprise_id);
    const isExternal = !isColleague || user.is_stranger === true;
    return {
      isExternal,
      isGone: user.deleted === true,
      timeZone: user.tz,
      isGuest: Boolean(user.is_restricted || user.is_ultra_restricted),
      isAdmin: !isExternal && administers(user),
    };
  }

  // Slack allows 50 of these a minute, and questions come to a channel in bursts.
  const channel = shared(async (channelId: string) => {
    const { channel } = await workspace.lookups.conversations.info({ channel: channelId });
    if (!channel) throw new Error('conversations.info returned no channel');
    return {
      isExternal: isShared(channel),
      isPublic: channel.is_private === false,
      hasBot: channel.is_member !== false,
    };
  });

  /** A person's channels, or else the bot's. Slack leaves out the private ones that the bot is not in. */
  async function channelsOf(userId?: string): Promise<Map<string, Place>> {
    const places = new Map<string, Place>();
    let cursor: string | undefined;
    do {
      const page = await workspace.memberships.users.conversations({
        user: userId,
        types: 'public_channel,private_channel',
        exclude_archived: true,
        limit: CHANNELS_PER_PAGE,
        cursor,
      });
      for (const one of page.channels ?? []) {
        if (one.id)
          places.set(one.id, {
            name: one.name ?? one.id,
            isExternal: isShared(one),
            isPublic: one.is_private === false,
          });
      }
      cursor = page.response_metadata?.next_cursor;
    } while (cursor);
    return places;
  }

  const howToAllow = (who: string) =>
    `To change that, ${admins(adminIds)} can type \`${commandNames.admin} allow ${who}\` here.`;

  function objection(
    allowed: Audience,
    who?: { isExternal: boolean; isGuest: boolean },
    where?: { isExternal: boolean },
  ) {
    if (who?.isExternal && !allowed.allowExternal) {
      return `People from other organisations get no data in this channel. ${howToAllow('external')}`;
    }
    if (who?.isGuest && !allowed.allowGuests) return `Guests get no data in this channel. ${howToAllow('guests')}`;
    if (where?.isExternal && !allowed.allowExternal) {
      return `This channel is shared with another organisation, or is about to be, so I post no data in it. ${howToAllow('external')}`;
    }
    return undefined;
  }

  return {
    adminIds,
    isDirect: (channelId: string) => channelId.startsWith('D'),
    person,
    channel,
    channelsOf,

    /** Slack denies knowing a private channel that the bot is not in. Throws when Slack cannot say. */
    async isPublic(channelId: string): Promise<boolean> {
      try {
        return (await channel(channelId)).isPublic;
      } catch (error) {
        if (slackCode(error) === 'channel_not_found') return false;
        throw error;
      }
    },

    /** Throws when Slack cannot say. */
    timeZoneOf: async (userId: string) => (await person(userId)).timeZone,

    /** Those of `bindings` whose channel the person is in, and would get data in. Throws when Slack cannot say. */
    async openTo(userId: string, bindings: Binding[]): Promise<OpenBinding[]> {
      const who = await person(userId);
      if (who.isGone || bindings.every((binding) => objection(binding, who))) return [];
      const places = await channelsOf(userId);
      return bindings.flatMap((binding) => {
        const where = places.get(binding.channelId);
        return where && !objection(binding, who, where) ? { ...binding, channelName: where.name } : [];
      });
    },

    /** Undefined when Slack cannot say. */
    async nameOf(userId: string): Promise<string | undefined> {
      try {
        const { user } = await workspace.lookups.users.info({ user: userId });
        return user?.profile?.display_name || user?.real_name || user?.name;
      } catch (error) {
        logger.warn({ userId, error: loggable(error) }, 'Could not look up a name');
        return undefined;
      }
    },

    /** Throws when Slack cannot say. */
    async isAdmin(userId: string): Promise<boolean> {
      return adminIds.length > 0 ? adminIds.includes(userId) : (await person(userId)).isAdmin;
    },

    /** The admins among a page of the workspace's people, and the next page's cursor. Throws when Slack cannot say. */
    async listAdmins(cursor?: string): Promise<{ ids: string[]; next?: string }> {
      if (adminIds.length > 0) return { ids: adminIds };
      const { members = [], response_metadata } = await workspace.posts.users.list({ cursor, limit: PEOPLE_PER_PAGE });
      const found = members.filter((one) => !one.deleted && administers(one));
      return { ids: found.flatMap(({ id }) => id ?? []), next: response_metadata?.next_cursor || undefined };
    },

    /** Why this person gets no data in this channel, as a notice for them; undefined if they may have it. */
    async refusal(userId: string, channelId: string, allowed: Audience): Promise<string | undefined> {
      try {
        const [who, where] = await Promise.all([
          allowed.allowGuests && allowed.allowExternal ? undefined : person(userId),
          allowed.allowExternal ? undefined : channel(channelId),
        ]);
        return objection(allowed, who, where);
      } catch (error) {
        if (slackCode(error) === 'channel_not_found') return inviteMe(workspace.botUserId);
        if (slackCode(error) === 'user_not_found') return UNKNOWN_PERSON;
        logger.warn({ channelId, error: loggable(error) }, 'Could not check access, so it was refused');
        return CANNOT_CHECK;
      }
    },
  };
}

function isShared(channel: { is_ext_shared?: boolean; is_pending_ext_shared?: boolean }): boolean {
  return Boolean(channel.is_ext_shared || channel.is_pending_ext_shared);
}

function isAdminOrOwner(roles: Roles | undefined): boolean {
  return Boolean(roles?.is_admin || roles?.is_owner || roles?.is_primary_owner);
}
