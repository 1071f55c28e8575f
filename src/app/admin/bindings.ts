import { loggableError, UserError } from '../../core/errors.ts';
import type { Overview } from '../../database/admin.ts';
import type { Database } from '../../database/database.ts';
import { grantOf } from '../../database/grant.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Binding, BindingSwitches } from '../../store/settings/bindings.ts';
import { utcDay } from '../../store/usage.ts';
import {
  type AppParts,
  DirectoryError,
  type Member,
  type MemberParts,
  type Principal,
  requireAdmin,
} from '../access.ts';

interface BindRequest {
  channelId: string;
  /** Null, like the pattern `*`, asks for every table. If this is left out, the channel keeps its limit. */
  only?: string[] | null;
  directOnly?: boolean;
}

/** What keeps a bound channel from getting answers. It is `unknown` if the directory cannot say. */
type Obstacle = 'bot-not-in-channel' | 'shared-channel' | 'unknown';

/** A database as one binding sees it, or why it cannot be read. */
export type Health = Overview | { problem: string };

/**
 * Makes a channel ask a database. A limit is lifted only if the request asks for that. When a member makes the first
 * binding of a database that has no time zone, it takes theirs.
 */
export async function bindChannel(parts: AppParts, principal: Principal, database: Database, request: BindRequest) {
  await requireAdmin(parts, principal);
  const { bindings } = parts.store;
  const { channelId, directOnly } = request;
  const asked = request.only?.includes('*') ? null : request.only;
  if (asked) await database.admin.acceptPatterns(asked);
  const names = [database.name, ...(await database.admin.otherNames())];
  const limits = await bindings.limits(channelId);

  /** The channel's last limit on this database under any name, or else one that fits its tables, as on a replica. */
  async function earlierLimit(): Promise<string[] | null> {
    const own = limits.find((limit) => names.includes(limit.database));
    if (own) return own.only;
    for (const { only } of limits) if (only && (await database.admin.mayMatch(only))) return only;
    return null;
  }

  const isFirst = !(await bindings.list()).some((other) => names.includes(other.database));
  const only = asked === undefined ? await earlierLimit() : asked;
  return {
    binding: await bindings.bind(channelId, database.name, only, directOnly),
    /** The binding has a limit that this request did not give. */
    keptLimit: asked === undefined && only !== null,
    /** The database that the channel asked until now, if the channel was limited there and is not limited here. */
    leftLimitOn: asked === undefined && !only && limits[0]?.only ? limits[0].database : undefined,
    /** Set if the database was to take the admin's time zone. `effect` says what that changed, unless it failed. */
    adminsZone: isFirst && principal.kind === 'member' ? await takeAdminsZone(parts, principal, database) : undefined,
  };
}

/** Returns the binding that was removed, or undefined if the channel had none. */
export async function unbindChannel(parts: AppParts, principal: Principal, channelId: string) {
  const binding = await findBinding(parts, principal, channelId);
  return (await parts.store.bindings.unbind(channelId)) ? binding : undefined;
}

export async function findBinding(parts: AppParts, principal: Principal, channelId: string) {
  await requireAdmin(parts, principal);
  return parts.store.bindings.find(channelId);
}

/** Changes who gets data in a channel, where its answers go, or its budget. Undefined if the channel is not bound. */
export async function changeBinding(
  parts: AppParts,
  principal: Principal,
  channelId: string,
  switches: Partial<BindingSwitches>,
) {
  await requireAdmin(parts, principal);
  return parts.store.bindings.set(channelId, switches);
}

/** The model tokens of one binding today. A `limit` of infinity means that it has no budget. */
export async function readBudget(parts: AppParts, principal: Principal, binding: Binding) {
  await requireAdmin(parts, principal);
  const used = await parts.store.spending.total(utcDay(new Date()), binding.channelId);
  return { used, limit: binding.dailyTokens ?? parts.limits.dailyTokens };
}

export async function readHealth(parts: AppParts, principal: Principal, binding: Binding): Promise<Health> {
  await requireAdmin(parts, principal);
  try {
    return await parts.databases.get(binding.database).admin.overview(grantOf(binding));
  } catch (error) {
    if (!(error instanceof UserError || error instanceof QueryError)) throw error;
    return { problem: error.message };
  }
}

export async function findObstacles(parts: MemberParts, principal: Principal, binding: Binding): Promise<Obstacle[]> {
  await requireAdmin(parts, principal);
  try {
    const channel = await parts.directory.channel(binding.channelId);
    return obstaclesIn(binding, channel.hasBot, channel.isExternal);
  } catch (error) {
    if (!(error instanceof DirectoryError)) throw error;
    return [error.reason === 'unknown-channel' ? 'bot-not-in-channel' : 'unknown'];
  }
}

/** Every binding, with the health of its database and the obstacles in its channel. */
export async function checkBindings(parts: MemberParts, principal: Principal) {
  await requireAdmin(parts, principal);
  // All of the bot's channels are listed in one call, because Slack allows few lookups of single channels.
  const [bindings, joined] = await Promise.all([parts.store.bindings.list(), parts.directory.channelsOf()]);
  // They are checked at the same moment, so that the bindings of one database share one read of its schema.
  return Promise.all(
    bindings.map(async (binding) => ({
      binding,
      health: await readHealth(parts, principal, binding),
      obstacles: obstaclesIn(binding, joined.has(binding.channelId), joined.get(binding.channelId)?.isExternal),
    })),
  );
}

function obstaclesIn({ allowExternal }: Binding, hasBot: boolean, isExternal = false) {
  const obstacles: Exclude<Obstacle, 'unknown'>[] = hasBot ? [] : ['bot-not-in-channel'];
  if (isExternal && !allowExternal) obstacles.push('shared-channel');
  return obstacles;
}

async function takeAdminsZone({ store, directory, logger }: AppParts, { userId }: Member, database: Database) {
  if ((await store.options.get(database.name)).timeZone) return undefined;
  try {
    const zone = (await directory?.person(userId))?.timeZone;
    if (zone) return { effect: await database.admin.setTimeZone(zone) };
  } catch (error) {
    logger.warn({ error: loggableError(error) }, "Could not take the admin's time zone for a new binding");
  }
  return {};
}
