import { commandNames } from '../core/command-names.ts';
import { waitWords } from '../core/time.ts';
import { type Message, type Model, ModelError, wrapped } from '../model/model.ts';
import { untilStoreIsBack } from '../store/backends/store-away.ts';
import type { Store } from '../store/store.ts';
import { type Tokens, utcDay } from '../store/usage.ts';

export interface Budget {
  store: Store;
  bindingId: string;
  /** For a binding that has no budget of its own. */
  defaultTokens: number;
}

const DAY_MS = 86_400_000;
const NONE: Tokens = { promptTokens: 0, completionTokens: 0 };

/** The same model, charging each call to a binding, and refusing once that has spent its tokens for the day. */
export function budgeted(model: Model, { store, bindingId, defaultTokens }: Budget): Model {
  const { spending } = store;
  return wrapped(model, async (request) => {
    const account = { day: utcDay(new Date()), channelId: bindingId, model: model.name };
    // Booked before the check, so that calls on other workers count while they run, or if their worker dies.
    const booked = estimate(request.messages);
    const total = await spending.add(account, { ...NONE, promptTokens: booked });
    let spent = NONE;
    try {
      const budget = (await store.bindings.find(bindingId))?.dailyTokens ?? defaultTokens;
      if (total - booked >= budget) throw overBudget(budget);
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

function estimate(messages: Message[]): number {
  return Math.ceil(messages.reduce((bytes, { content }) => bytes + Buffer.byteLength(content), 0) / 4);
}

function overBudget(tokens: number): ModelError {
  return new ModelError(
    'over-budget',
    `Today's budget for the model is used up (${tokens.toLocaleString('en-US')} tokens for the bound channel). ` +
      `It starts afresh in ${waitWords(DAY_MS - (Date.now() % DAY_MS))}, at midnight UTC. ` +
      `An admin can raise it with "${commandNames.admin} budget" there.`,
  );
}
