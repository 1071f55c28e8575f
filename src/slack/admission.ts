import type { Binding, Question } from '../store/store.ts';
import { utcDay } from '../store/usage.ts';
import { type Admission, isSameAdmission } from '../worker/delivery.ts';
import type { OpenBinding } from './directory.ts';
import { CANNOT_CHECK, NOTHING_OPEN, noLongerOpen } from './messages/notices.ts';
import { channelBinding, isDirectMessage } from './screen-question.ts';
import { loggable } from './slack-errors.ts';
import type { SlackParts } from './slack-parts.ts';

const REBOUND = 'This channel has been bound to other data since that was asked. Ask again.';
const NOW_DIRECT = 'This channel now gets its answers by direct message. Ask again.';

interface Asker {
  userId: string;
  channelId: string;
  scheduleId?: string | null;
  /** The binding that the question came under before. */
  bindingId?: string | null;
}

export type Verdict = Binding | { notice: string } | { choices: OpenBinding[] };

/**
 * The binding under which a person gets data in a conversation today. A direct message or a schedule keeps to the
 * database of `wanted`; a question in a channel gets whatever the channel is bound to.
 */
export async function findBinding(parts: SlackParts, asker: Asker, wanted?: Admission): Promise<Verdict> {
  const { userId, channelId, scheduleId } = asker;
  const isDirect = isDirectMessage(channelId);
  if (!isDirect) {
    const binding = await channelBinding(parts, channelId);
    if ('notice' in binding) return binding;
    const notice = await parts.directory.refusal(userId, channelId, binding);
    if (notice) return { notice };
    // Someone who types or clicks in a channel is in it, but the owner of a schedule may have left.
    if (!scheduleId) return binding;
  }
  const open = await openBindings(parts, userId);
  if ('notice' in open) return open;
  const fitting = open.filter(
    (binding) => (isDirect || binding.channelId === channelId) && (!wanted || binding.database === wanted.database),
  );
  const choices = distinct(fitting);
  const binding =
    (wanted && fitting.find((one) => isSameAdmission(one, wanted))) ?? (choices.length === 1 && choices[0]);
  if (binding)
    return payer(
      parts,
      asker,
      fitting.filter((one) => isSameAdmission(one, binding)),
    );
  if (choices.length > 1) return { choices };
  return { notice: wanted ? noLongerOpen(wanted.database) : NOTHING_OPEN };
}

/** Among bindings to the same tables: the one that has been paying, or else the one with the most tokens left. */
async function payer({ store, limits }: SlackParts, { bindingId }: Asker, equal: Binding[]): Promise<Binding> {
  const kept = equal.filter(({ channelId }) => channelId === bindingId);
  const candidates = kept.length > 0 ? kept : equal;
  const today = utcDay(new Date());
  const left = await Promise.all(
    candidates.map(
      async (one) => (one.dailyTokens ?? limits.dailyTokens) - (await store.spending.total(today, one.channelId)),
    ),
  );
  return candidates[left.indexOf(Math.max(...left))] as Binding;
}

/** Why a person may not go on with a question's data as it was admitted, as a notice; undefined if they may. */
export async function recheck(parts: SlackParts, question: Question): Promise<string | undefined> {
  const verdict = await findBinding(parts, question, admissionOf(question));
  if ('notice' in verdict) return verdict.notice;
  if ('choices' in verdict || !isSameAdmission(verdict, question)) return REBOUND;
  return verdict.directOnly && !isDirectMessage(question.channelId) ? NOW_DIRECT : undefined;
}

export function admissionOf(question: Question | undefined): Admission | undefined {
  return question?.database ? { database: question.database, only: question.only } : undefined;
}

/** The bindings of the channels that a person is in and would get data in. */
export async function openBindings(parts: SlackParts, userId: string): Promise<OpenBinding[] | { notice: string }> {
  const { store, databases, directory, logger } = parts;
  const bindings = (await store.bindings.list()).filter(({ database }) => databases.names().includes(database));
  return directory.openTo(userId, bindings).catch((error) => {
    logger.warn({ userId, error: loggable(error) }, "Could not check a person's channels, so access was refused");
    return { notice: CANNOT_CHECK };
  });
}

/** One binding for each set of tables, without those that a binding to the whole database makes needless. */
export function distinct(open: OpenBinding[]): OpenBinding[] {
  const isCovered = ({ database, only }: Binding) => only && open.some((one) => one.database === database && !one.only);
  return open
    .filter((binding, index) => open.findIndex((one) => isSameAdmission(one, binding)) === index && !isCovered(binding))
    .sort((a, b) => a.database.localeCompare(b.database));
}

export function bindingLabel({ database, only, channelName }: OpenBinding): string {
  return only ? `${database}, as in #${channelName}` : database;
}
