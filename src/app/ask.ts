import { type AnswerParts, type Ask, answerQuestion, keepWording } from '../answer/answer-question.ts';
import { withDraft } from '../answer/drafts/from-correction.ts';
import { loggableError } from '../core/errors.ts';
import { MAX_QUESTION_CHARS } from '../core/text.ts';
import { isSameGrant } from '../database/grant.ts';
import { dependsOnAsker } from '../knowledge/examples/own-question.ts';
import { type Model, metered, noUsage, type Usage } from '../model/model.ts';
import type { Choose } from '../store/outcome.ts';
import type { Lease } from '../store/questions/claims.ts';
import {
  type DueQuestion,
  isInDoubt,
  type NewQuestion,
  type Question,
  type SavedReply,
} from '../store/questions/questions.ts';
import type { Schedule } from '../store/questions/schedules.ts';
import type { Store } from '../store/store.ts';
import {
  type AppParts,
  asMember,
  type Member,
  type MemberParts,
  type Refusal,
  type Refused,
  tryLookup,
} from './access.ts';
import { bindingLabel, channelBinding, findGrant, type Granted, savedGrant } from './grants.ts';
import { budgeted, checkRate, remembering } from './limits.ts';
import { withReader } from './readers.ts';

// A question is first screened and submitted, which is quick. A worker then has it admitted and answered.

/**
 * Tells workers which questions to look at. It may lose a job or run one twice: the sweep makes up for the first,
 * and the lease in the store for the second.
 */
export interface JobQueue {
  /** Skips a job that is already waiting or running. It does not wait for a queue that cannot be reached. */
  add(jobs: DueQuestion[]): Promise<void>;
  /** Starts handing out jobs. Call it once. A job whose handler rejects is dropped. */
  consume(handle: (questionId: string) => Promise<void>, options: { concurrency: number }): void;
  isReachable(): boolean;
  /** Stops handing out jobs, without waiting for those in hand. */
  pause(): Promise<void>;
  close(): Promise<void>;
}

/**
 * A queue ignores an id that it already holds, and BullMQ holds a dead worker's job for up to a minute. With the due
 * time in the id, the question's next job does not wait for that. BullMQ forbids colons here.
 */
export function jobId({ id, dueAt }: DueQuestion): string {
  return `${id}-${dueAt}`;
}

export type QueueParts = Pick<AppParts, 'store' | 'logger'> & { queue: JobQueue };

type Screened = Pick<Question, 'text' | 'channelId'>;

export interface AnswerRequest extends Ask {
  /** The channel whose budget pays. */
  bindingId: string;
  /** The usage of each model call is added to this, since work that is cut short gives no outcome to count from. */
  spent: Usage;
  /** The model's replies in earlier tries at this question. New replies are added to the list. */
  replies: SavedReply[];
}

/** Makes the checks that need no lookup in the directory, and so are quick enough to come before an ack. */
export async function screenQuestion(parts: MemberParts, { text, channelId }: Screened): Promise<Refusal | undefined> {
  const binding = parts.directory.isDirect(channelId) ? undefined : await channelBinding(parts, channelId);
  if (binding && 'refusal' in binding) return binding.refusal;
  return text.length > MAX_QUESTION_CHARS ? { kind: 'too-long', chars: text.length } : undefined;
}

/** Saves a question for a worker to answer. Resolves once the question would survive a power cut. */
export async function submitQuestion(parts: QueueParts, { userId }: Member, question: Omit<NewQuestion, 'userId'>) {
  const saved = await parts.store.questions.save({ ...question, userId });
  if (!saved.duplicate) enqueue(parts, saved);
  await parts.store.flush();
  return { id: saved.id, duplicate: saved.duplicate };
}

/** It does not wait for the queue, since the sweep adds whatever the queue has missed. */
export function enqueue({ queue, logger }: QueueParts, due: DueQuestion): void {
  queue.add([due]).catch((error) => {
    logger.warn({ questionId: due.id, error: loggableError(error) }, 'Saved a question but could not queue it yet');
  });
}

/**
 * Decides what a saved question may be answered from, as its asker. A follow-up keeps to the database of the `previous`
 * question. Call it again whenever an unanswered question is resumed, as access may have changed.
 */
export async function admitQuestion(
  parts: MemberParts,
  question: Question,
  previous?: Question,
): Promise<Granted | { directOnly: Granted } | Refused | Choose> {
  const refusal = (await screenQuestion(parts, question)) ?? (await checkRate(parts, question));
  if (refusal) return { refusal };
  const earlier = savedGrant(question) ?? savedGrant(previous);
  const found = await findGrant(parts, asMember(question.userId), question, earlier);
  if ('grant' in found) return withAudience(parts, question, found);
  if ('refusal' in found) return found;
  if (question.scheduleId || hasDecision(question)) {
    return { refusal: { kind: 'no-longer-open', database: String(question.database) } };
  }
  const choices = found.choices.map((one) => ({
    channelId: one.channelId,
    database: one.database,
    label: bindingLabel(one),
  }));
  return { status: 'choose', message: 'Which database is this about?', choices, usage: noUsage() };
}

/** Decides whether the answer is for the channel or for its asker alone, and in that case gives the grant its reader. */
async function withAudience(parts: MemberParts, { channelId, userId, text }: Question, found: Granted) {
  const isDirect = parts.directory.isDirect(channelId);
  const mustBeDirect = async () =>
    found.binding.directOnly || dependsOnAsker(await parts.store.definitions.access(found.grant.database), text);
  if (!isDirect && !(await mustBeDirect())) return found;
  const grant = await tryLookup(parts, 'who is asking', withReader(parts, found.grant, userId));
  if (!grant) return { refusal: { kind: 'cannot-check' } } satisfies Refused;
  // This grant comes wrapped, so that a front end cannot use it in the channel by oversight.
  return isDirect ? { ...found, grant } : { directOnly: { ...found, grant } };
}

/** What an asker chose or agreed to was for one grant, and may mean something else under another. */
export function outdatesDecision({ grant }: Granted, question: Question): boolean {
  return hasDecision(question) && !isSameGrant(grant, savedGrant(question));
}

function hasDecision({ decided, chosenQuery }: Question): boolean {
  return Boolean(decided ?? chosenQuery);
}

/** Records a grant on its question, for later checks. Returns the question as saved, or undefined if the lease has ended. */
export async function saveGrant(store: Store, lease: Lease, question: Question, { grant, binding }: Granted) {
  const { database, only } = grant.toStored();
  const isSaved = await store.questions.saveDatabase(lease, database, only, binding.channelId);
  return isSaved ? { ...question, database, only, bindingId: binding.channelId } : undefined;
}

/** Puts a saved question to the answerer, with the question that it follows, its schedule and its asker's decision. */
export function toAsk(
  question: Question,
  { grant, binding }: Granted,
  { previous, schedule }: { previous?: Question; schedule?: Schedule },
): Omit<AnswerRequest, 'spent' | 'replies'> {
  const { text, standalone, askedAt, channelId, decided } = question;
  const before = previous && !isInDoubt(previous) ? previous.outcome : null;
  const earlier =
    previous?.database === grant.database && standalone === null
      ? {
          askerId: previous.userId,
          question: previous.standalone ?? previous.text,
          answer: before?.status === 'answered' ? before : undefined,
          askedOn: previous.askedOn,
        }
      : undefined;
  return {
    question: standalone ?? text,
    grant,
    bindingId: binding.channelId,
    askedAt,
    channelId,
    askerId: question.userId,
    earlier,
    followsThumbsDown: question.followsThumbsDown,
    repeats: schedule?.repeats,
    approved: decided?.status === 'confirm' ? decided : undefined,
    chosen: question.chosenQuery ?? undefined,
    isClarified: decided?.status === 'clarify' || schedule !== undefined,
  };
}

/** Answers an admitted question, and charges every model call to its binding's daily budget. */
export async function answerWithinBudget(parts: MemberParts, answering: AnswerParts, request: AnswerRequest) {
  const charged = (model: Model) => budgeted(parts, metered(model, request.spent), request.bindingId);
  const model = remembering(charged(answering.model), request.replies);
  const blending = { ...answering.blending, model: charged(answering.blending.model) };
  const database = parts.databases.get(request.grant.database);
  const charging = { ...answering, model, blending };
  const outcome = await answerQuestion(charging, database, request);
  await keepWording(parts.store, database.name, request, outcome);
  return withDraft(charging, database, request, outcome);
}
