import { hash } from 'node:crypto';
import { commandNames } from '../core/command-names.ts';
import { DAY_MS, waitWords } from '../core/time.ts';
import { type Message, type Model, ModelError, wrapped } from '../model/model.ts';
import { untilStoreIsBack } from '../store/backends/store-away.ts';
import { CLIENTS_ACCOUNT } from '../store/clients.ts';
import type { Question, SavedReply } from '../store/questions/questions.ts';
import { type Tokens, utcDay } from '../store/usage.ts';
import type { AppParts, MemberParts, Refusal } from './access.ts';

const HOUR_MS = 3_600_000;
const NONE: Tokens = { promptTokens: 0, completionTokens: 0 };

/** Only earlier questions count towards a person's hourly limit, so all workers come to the same verdict. */
export async function checkRate({ store, limits }: MemberParts, question: Question): Promise<Refusal | undefined> {
  const perHour = limits.questionsPerHour;
  if (perHour === Number.POSITIVE_INFINITY || question.scheduleId || question.placeholderTs) return undefined;
  const hourBefore = new Date(question.askedAt.getTime() - HOUR_MS);
  const { count, firstAt } = await store.questions.askedBefore(question, hourBefore);
  return count >= perHour ? { kind: 'over-rate', perHour, waitMs: firstAt + HOUR_MS - Date.now() } : undefined;
}

/** The hourly limit for a person's MCP clients. It counts their questions in Slack too, and their clients' own queries. */
export async function checkClientRate({ store, limits }: AppParts, who: string) {
  const perHour = limits.questionsPerHour;
  if (perHour === Number.POSITIVE_INFINITY) return undefined;
  const { count, firstAt } = await store.clientCalls.countSince(who, Date.now() - HOUR_MS);
  return count >= perHour ? { perHour, waitMs: firstAt + HOUR_MS - Date.now() } : undefined;
}

/** Wraps a model so that each call is charged to a binding or to `CLIENTS_ACCOUNT`, until the day's tokens are spent. */
export function budgeted({ store, limits }: AppParts, model: Model, bindingId: string): Model {
  const { spending } = store;
  return wrapped(model, async (request) => {
    const account = { day: utcDay(new Date()), channelId: bindingId, model: model.name };
    // An estimate is booked before the check, so that a call counts while it runs, and also if its worker dies.
    const booked = estimateTokens(request.messages);
    const total = await spending.add(account, { ...NONE, promptTokens: booked });
    let spent = NONE;
    try {
      const budget = (await store.bindings.find(bindingId))?.dailyTokens ?? limits.dailyTokens;
      if (total - booked >= budget) throw overBudget(budget, bindingId);
      const completion = await model.complete(request);
      spent = completion;
      return completion;
    } catch (error) {
      if (error instanceof ModelError) spent = error.spent ?? NONE;
      throw error;
    } finally {
      // The reply has been paid for, so it is worth waiting for a store that is away.
      const rest = { ...spent, promptTokens: spent.promptTokens - booked };
      await untilStoreIsBack(() => spending.add(account, rest), request.signal);
    }
  });
}

/**
 * Wraps a model so that a question which is tried again does not pay twice. A prompt that is among `replies` gets its
 * saved reply, and each new reply is added to them.
 */
export function remembering(model: Model, replies: SavedReply[]): Model {
  // Each saved reply is given once, since a second opinion on one prompt must not be a copy of the first.
  const unused = new Set(replies);
  return wrapped(model, async (request) => {
    const promptHash = hash('sha256', JSON.stringify([model.identity, request.messages]));
    const saved = [...unused].find((reply) => reply.promptHash === promptHash);
    if (saved) {
      unused.delete(saved);
      return saved;
    }
    const completion = await model.complete(request);
    replies.push({ ...completion, promptHash });
    return completion;
  });
}

function estimateTokens(messages: Message[]): number {
  return Math.ceil(messages.reduce((bytes, { content }) => bytes + Buffer.byteLength(content), 0) / 4);
}

function overBudget(tokens: number, bindingId: string): ModelError {
  const [payer, remedy] =
    bindingId === CLIENTS_ACCOUNT
      ? ['all MCP clients', 'The operator can raise it with ASKROWS_DAILY_TOKENS.']
      : ['the bound channel', `An admin can raise it with "${commandNames.admin} budget" there.`];
  return new ModelError(
    'over-budget',
    `Today's budget for the model is used up (${tokens.toLocaleString('en-US')} tokens for ${payer}). ` +
      `It starts afresh in ${waitWords(DAY_MS - (Date.now() % DAY_MS))}, at midnight UTC. ${remedy}`,
  );
}
