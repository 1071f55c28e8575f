import type { Logger } from 'pino';
import type { Databases } from '../database/databases.ts';
import type { Origin } from '../store/examples/pairs.ts';
import type { Store } from '../store/store.ts';

/** Who is asking for something: a member of the Slack workspace, or the operator, who runs askrows at the terminal. */
export type Principal = Member | { kind: 'operator' };
export type Member = { kind: 'member'; userId: string };

export const AS_OPERATOR: Principal = { kind: 'operator' };

export function asMember(userId: string): Member {
  return { kind: 'member', userId };
}

/** What every function of `app/` works with. The terminal has no directory, and so it can act only as the operator. */
export interface AppParts {
  store: Store;
  databases: Databases;
  logger: Logger;
  limits: Limits;
  directory?: Directory;
}

/** What the functions that serve members work with. */
export type MemberParts = AppParts & { directory: Directory };

export interface Limits {
  /** How many questions one person may ask in an hour. */
  questionsPerHour: number;
  /** The daily budget of a binding that has none of its own. */
  dailyTokens: number;
  promptTokens: number;
}

/**
 * Looks up people and channels, and says who is an admin. `app/` decides what follows from that. Nothing is cached, so
 * a change holds from the next request. A lookup that fails throws a `DirectoryError`.
 */
export interface Directory {
  person(userId: string): Promise<Person>;
  isAdmin(userId: string): Promise<boolean>;
  /** The ids of a person's user groups. These alone may be a few seconds old. */
  groupsOf(userId: string): Promise<string[]>;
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
  /** Known only for a colleague, and only if the app may read it. */
  email?: string;
}

export interface Channel {
  /** Shared with another organisation, or about to be. */
  isExternal: boolean;
  isPublic: boolean;
}

export type NamedChannel = Channel & { name: string };

/** Its message is logged, so it holds no secrets. */
export class DirectoryError extends Error {
  override readonly name = 'DirectoryError';
  /** Slack also reports a private channel that the bot is not in as unknown. */
  readonly reason: 'unknown-person' | 'unknown-channel' | 'unavailable';

  constructor(reason: DirectoryError['reason'], message: string) {
    super(message);
    this.reason = reason;
  }
}

/** Why a request was turned down. Each front end has its own words for these. */
export type Refusal =
  /** The directory could not say who the person is or who can read the channel. It is worth trying again. */
  | { kind: 'cannot-check' }
  | { kind: 'unknown-person' | 'bot-not-in-channel' }
  /** The channel's binding does not allow this audience. */
  | { kind: 'external-person' | 'guest' | 'shared-channel' }
  | { kind: 'unbound' | 'nothing-open' | 'rebound' | 'now-direct-only' }
  | { kind: 'database-gone' | 'no-longer-open'; database: string }
  | { kind: 'too-long'; chars: number }
  | { kind: 'over-rate'; perHour: number; waitMs: number }
  | { kind: 'unknown-question' | 'unknown-answer' | 'unknown-schedule' }
  | { kind: 'only-asker-decides' | 'only-asker-stops'; askerId: string }
  | { kind: 'already-decided' | 'choice-not-open' | 'not-running' }
  | { kind: 'reading-withdrawn' | 'reading-too-old' | 'request-too-old' | 'reading-already-chosen' }
  | { kind: 'marked-answer' | 'about-its-asker' | 'evidence-gone' | 'cannot-share' }
  | { kind: 'too-many-schedules'; limit: number }
  | { kind: 'only-admins' | 'only-operator' | 'example-settled' | 'example-private' }
  | { kind: 'in-no-bound-channel'; database: string };

/** Admin and review actions throw their refusal, so that a caller cannot overlook it and go on. */
export class RefusedError extends Error {
  override readonly name = 'RefusedError';
  readonly refusal: Refusal;

  constructor(refusal: Refusal) {
    super(`Refused: ${refusal.kind}`);
    this.refusal = refusal;
  }
}

/** A member's action returns this in place of its result. One that has no result returns a `Refusal` or undefined. */
export type Refused = { refusal: Refusal };

/** Returns what `lookup` finds. If the directory cannot say, it logs that and returns undefined. */
export async function tryLookup<Found>({ logger }: Pick<AppParts, 'logger'>, subject: string, lookup: Promise<Found>) {
  try {
    return await lookup;
  } catch (error) {
    if (!(error instanceof DirectoryError)) throw error;
    logger.warn({ error: error.message }, `Could not look up ${subject}`);
    return undefined;
  }
}

/** A `Member` is made for one request, so this saves repeated lookups and keeps nothing for the next request. */
const adminLookups = new WeakMap<Member, Promise<boolean>>();

/** Throws when the directory cannot say. */
export async function isAdmin({ directory }: AppParts, principal: Principal): Promise<boolean> {
  if (principal.kind === 'operator') return true;
  if (!directory) return false;
  const lookup = adminLookups.get(principal) ?? directory.isAdmin(principal.userId);
  adminLookups.set(principal, lookup);
  return lookup;
}

/** Every admin action starts with this check, or with `requireOperator`. */
export async function requireAdmin(parts: AppParts, principal: Principal): Promise<void> {
  if (!(await isAdmin(parts, principal))) throw new RefusedError({ kind: 'only-admins' });
}

/** Guards the actions that show what anyone has asked, which an admin in Slack may not see for private conversations. */
export function requireOperator(principal: Principal): void {
  if (principal.kind !== 'operator') throw new RefusedError({ kind: 'only-operator' });
}

/** The store records the operator as null. */
export function userIdOf(principal: Principal): string | null {
  return principal.kind === 'member' ? principal.userId : null;
}

/** Narrows the parts of an action that serves both kinds of principal, once it has met a member. */
export function memberParts({ directory, ...parts }: AppParts): MemberParts {
  if (!directory) throw new Error('A member cannot be served without a directory');
  return { ...parts, directory };
}

/** Undefined when the directory cannot say. */
export async function lookUpIsPublic(parts: MemberParts, channelId: string): Promise<boolean | undefined> {
  if (parts.directory.isDirect(channelId)) return false;
  const lookup = parts.directory.channel(channelId).then(
    ({ isPublic }) => isPublic,
    (error) => (error instanceof DirectoryError && error.reason === 'unknown-channel' ? false : Promise.reject(error)),
  );
  return tryLookup(parts, 'whether a channel is public', lookup);
}

/** A channel counts as private when the directory cannot say. */
export async function isPublicChannel(parts: MemberParts, channelId: string): Promise<boolean> {
  return (await lookUpIsPublic(parts, channelId)) ?? false;
}

/**
 * An admin may be shown what was asked in public channels and in their own conversations, and nothing else. Throws when
 * the directory cannot say.
 */
export async function readableBy({ directory }: MemberParts, userId: string) {
  const [own, bots] = await Promise.all([directory.channelsOf(userId), directory.channelsOf()]);
  return (origin: Origin) =>
    directory.isDirect(origin.channelId)
      ? origin.userId === userId
      : own.has(origin.channelId) || bots.get(origin.channelId)?.isPublic === true;
}
