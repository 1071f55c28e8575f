import { type Grant, grantOf, isSameGrant } from '../database/grant.ts';
import type { Question } from '../store/questions/questions.ts';
import type { Audience, Binding } from '../store/settings/bindings.ts';
import type { Store } from '../store/store.ts';
import { utcDay } from '../store/usage.ts';
import {
  asMember,
  type Channel,
  DirectoryError,
  type Member,
  type MemberParts,
  type Person,
  type Refusal,
  type Refused,
  tryLookup,
} from './access.ts';

/** Where a member wants data. The front end vouches that the member is in this conversation, unless it is a schedule. */
export interface Conversation {
  channelId: string;
  /** Set when a schedule asks for its owner, who may have left the channel since. */
  scheduleId?: string | null;
  /** The binding whose budget has paid for the question so far. */
  bindingId?: string | null;
}

export interface Granted {
  grant: Grant;
  /** The binding that gives the grant, and whose budget pays. */
  binding: Binding;
}

/** The binding of a channel that a member is in, and gets data in. */
export type OpenBinding = Binding & { channelName: string };

/**
 * What a member may read in a conversation today. In a channel, that is whatever the channel is bound to. A direct
 * message may use the binding of any of the member's channels, so there can be `choices`. A direct message or a
 * schedule keeps to the database of the `earlier` grant.
 */
export async function findGrant(
  parts: MemberParts,
  member: Member,
  conversation: Conversation,
  earlier?: Grant,
): Promise<Granted | Refused | { choices: OpenBinding[] }> {
  const { channelId, scheduleId } = conversation;
  const isDirect = parts.directory.isDirect(channelId);
  if (!isDirect) {
    const binding = await channelBinding(parts, channelId);
    if ('refusal' in binding) return binding;
    const refusal = await checkAudience(parts, member, channelId, binding);
    if (refusal) return { refusal };
    if (!scheduleId) return { grant: grantOf(binding), binding };
  }
  const open = await openBindings(parts, member);
  if ('refusal' in open) return open;
  const fitting = open.filter(
    (binding) => (isDirect || binding.channelId === channelId) && (!earlier || binding.database === earlier.database),
  );
  const choices = distinct(fitting);
  const chosen = (earlier && fitting.find((one) => gives(one, earlier))) ?? (choices.length === 1 && choices[0]);
  if (chosen) {
    const grant = grantOf(chosen);
    const equal = fitting.filter((one) => gives(one, grant));
    return { grant, binding: (await payer(parts, conversation, equal)) ?? chosen };
  }
  if (choices.length > 1) return { choices };
  return { refusal: earlier ? { kind: 'no-longer-open', database: earlier.database } : { kind: 'nothing-open' } };
}

/** The grant that a question was last given. Undefined if it has not been admitted. */
export function savedGrant(question: Question | undefined): Grant | undefined {
  return question?.database ? grantOf({ database: question.database, only: question.only }) : undefined;
}

/** Checks that a member, by default the asker, would still get the question's own grant in its conversation. */
export async function recheck(parts: MemberParts, question: Question, member?: Member): Promise<Refusal | undefined> {
  const saved = savedGrant(question);
  const found = await findGrant(parts, member ?? asMember(question.userId), question, saved);
  if ('refusal' in found) return found.refusal;
  if ('choices' in found || !isSameGrant(found.grant, saved)) return { kind: 'rebound' };
  if (parts.directory.isDirect(question.channelId)) return undefined;
  const { filters } = await parts.store.definitions.access(found.grant.database);
  return found.binding.directOnly || filters.length > 0 ? { kind: 'now-direct-only' } : undefined;
}

export async function channelBinding({ store, databases }: MemberParts, channelId: string): Promise<Binding | Refused> {
  const binding = await store.bindings.find(channelId);
  if (!binding) return { refusal: { kind: 'unbound' } };
  const { database } = binding;
  return databases.names().includes(database) ? binding : { refusal: { kind: 'database-gone', database } };
}

export async function openBindings(parts: MemberParts, { userId }: Member): Promise<OpenBinding[] | Refused> {
  const { store, databases, directory } = parts;
  const bindings = (await store.bindings.list()).filter(({ database }) => databases.names().includes(database));

  async function lookUp(): Promise<OpenBinding[]> {
    const person = await directory.person(userId);
    if (person.isGone || bindings.every((binding) => outsideAudience(binding, person))) return [];
    const channels = await directory.channelsOf(userId);
    return bindings.flatMap((binding) => {
      const channel = channels.get(binding.channelId);
      return channel && !outsideAudience(binding, person, channel) ? { ...binding, channelName: channel.name } : [];
    });
  }
  return (await tryLookup(parts, "a person's channels", lookUp())) ?? { refusal: { kind: 'cannot-check' } };
}

/** The grant of each bound channel, for work that prepares for questions and shows no data to anyone. */
export async function boundGrants(store: Store): Promise<Grant[]> {
  return (await store.bindings.list()).map(grantOf);
}

/** Keeps one binding for each set of tables, and drops those that a binding to the whole database makes needless. */
export function distinct(open: OpenBinding[]): OpenBinding[] {
  const isCovered = ({ database, only }: Binding) => only && open.some((one) => one.database === database && !one.only);
  const isFirst = (binding: Binding) => open.find((one) => gives(one, grantOf(binding))) === binding;
  return open
    .filter((binding) => isFirst(binding) && !isCovered(binding))
    .sort((a, b) => a.database.localeCompare(b.database));
}

export function bindingLabel({ database, only, channelName }: OpenBinding): string {
  return only ? `${database}, as in #${channelName}` : database;
}

/** Checks that the member, and everyone who can read the channel, is within the audience that may get data. */
export async function checkAudience(
  { directory, logger }: MemberParts,
  { userId }: Member,
  channelId: string,
  allowed: Audience,
): Promise<Refusal | undefined> {
  try {
    const [person, channel] = await Promise.all([
      allowed.allowGuests && allowed.allowExternal ? undefined : directory.person(userId),
      allowed.allowExternal ? undefined : directory.channel(channelId),
    ]);
    return outsideAudience(allowed, person, channel);
  } catch (error) {
    if (!(error instanceof DirectoryError)) throw error;
    if (error.reason === 'unknown-channel') return { kind: 'bot-not-in-channel' };
    if (error.reason === 'unknown-person') return { kind: 'unknown-person' };
    logger.warn({ channelId, error: error.message }, 'Could not check access, so it was refused');
    return { kind: 'cannot-check' };
  }
}

function outsideAudience(allowed: Audience, person?: Person, channel?: Channel): Refusal | undefined {
  if (person?.isExternal && !allowed.allowExternal) return { kind: 'external-person' };
  if (person?.isGuest && !allowed.allowGuests) return { kind: 'guest' };
  if (channel?.isExternal && !allowed.allowExternal) return { kind: 'shared-channel' };
  return undefined;
}

function gives(binding: Binding, grant: Grant): boolean {
  return isSameGrant(grantOf(binding), grant);
}

/** Of bindings that give the same grant, picks the one that has been paying, or else the one with most tokens left. */
async function payer({ store, limits }: MemberParts, { bindingId }: Conversation, equal: Binding[]) {
  const paying = equal.find(({ channelId }) => channelId === bindingId);
  if (paying || equal.length === 1) return paying ?? equal[0];
  const today = utcDay(new Date());
  const tokensLeft = async ({ channelId, dailyTokens }: Binding) =>
    (dailyTokens ?? limits.dailyTokens) - (await store.spending.total(today, channelId));
  const left = await Promise.all(equal.map(tokensLeft));
  return equal[left.indexOf(Math.max(...left))];
}
