import type { Logger } from 'pino';
import type { Databases } from '../database/databases.ts';
import { type Grant, wholeDatabase } from '../database/grant.ts';
import type { Store } from '../store/store.ts';

/** Who is asking for something: a member of the Slack workspace, or the operator, who runs askrows at the terminal. */
export type Principal = Member | { kind: 'operator' };

export interface Member {
  kind: 'member';
  userId: string;
}

export const AS_OPERATOR: Principal = { kind: 'operator' };

export function asMember(userId: string): Member {
  return { kind: 'member', userId };
}

/** What every function of `app/` works with. The terminal has no directory, and so it can act only as the operator. */
export interface AppParts {
  store: Store;
  databases: Databases;
  logger: Logger;
  directory?: Directory;
}

/** What the functions that serve members work with. */
export interface MemberParts extends AppParts {
  directory: Directory;
  limits: Limits;
}

export interface Limits {
  /** For each person. */
  questionsPerHour: number;
  /** For each binding that has no budget of its own. */
  dailyTokens: number;
}

/**
 * Looks up people and channels, and decides nothing. Answers are not cached, so a change holds from the next request.
 * A lookup that fails throws.
 */
export interface Directory {
  person(userId: string): Promise<Person>;
  isAdmin(userId: string): Promise<boolean>;
  channel(channelId: string): Promise<Channel & { hasBot: boolean }>;
  /** A person's channels by their ids, or the bot's if no person is given. */
  channelsOf(userId?: string): Promise<Map<string, NamedChannel>>;
  /** Whether this is a conversation between one person and the bot. It needs no lookup. */
  isDirect(channelId: string): boolean;
}

export interface Person {
  /** From another organisation. */
  isExternal: boolean;
  isGuest: boolean;
  /** The account has been deactivated. */
  isGone: boolean;
  timeZone: string | undefined;
}

export interface Channel {
  /** Shared with another organisation, or about to be. */
  isExternal: boolean;
  isPublic: boolean;
}

export type NamedChannel = Channel & { name: string };

/** Throws when the directory cannot say. */
export async function isAdmin({ directory }: AppParts, principal: Principal): Promise<boolean> {
  return principal.kind === 'operator' || ((await directory?.isAdmin(principal.userId)) ?? false);
}

/** The operator holds the connection strings, and so may read every table that is not hidden. */
export function operatorGrant(database: { name: string }): Grant {
  return wholeDatabase(database);
}
