import type { Store } from '../store/store.ts';
import { type Tokens, utcDay } from '../store/usage.ts';
import { FAILURE_WORDS } from './failure-words.ts';

/** By model, in dollars for a million tokens. */
export type Prices = Map<string, { prompt: number; completion: number }>;

export interface Use extends Tokens {
  questions: number;
  answered: number;
  up: number;
  down: number;
  /** In dollars, for the tokens that have a price. */
  spend: number;
  unpricedTokens: number;
}

export interface UsageReport {
  /** The first day, in UTC. */
  since: string;
  total: Use;
  /** The busiest first. Null stands for direct messages that came under no binding. */
  channels: (Use & { channelId: string | null })[];
  /** The most common first. */
  failures: { cause: string; words: string; count: number }[];
  unpricedModels: string[];
}

const DAY_MS = 86_400_000;

/** Over today and the days before it, `days` in all. */
export async function usageReport({ counts }: Store, prices: Prices, days: number): Promise<UsageReport> {
  const since = utcDay(new Date(Math.max(Date.now() - (days - 1) * DAY_MS, 0)));
  const start = new Date(since);
  const total = noUse();
  const channels = new Map<string | null, Use>();
  function add(channelId: string | null, more: Partial<Use>) {
    const use = channels.get(channelId) ?? noUse();
    channels.set(channelId, use);
    for (const [name, count] of Object.entries(more) as [keyof Use, number][]) {
      use[name] += count;
      total[name] += count;
    }
  }

  const endings = await counts.endings(start);
  for (const { channelId, ending, count } of endings) {
    add(channelId, { questions: count, answered: ending === 'answered' ? count : 0 });
  }
  for (const { channelId, direction, count } of await counts.votes(start)) add(channelId, { [direction]: count });
  const unpriced = new Set<string>();
  for (const { channelId, model, promptTokens, completionTokens } of await counts.tokens(start)) {
    const price = prices.get(model);
    if (!price) unpriced.add(model);
    const cost = price
      ? { spend: (promptTokens * price.prompt + completionTokens * price.completion) / 1e6 }
      : { unpricedTokens: promptTokens + completionTokens };
    add(channelId, { promptTokens, completionTokens, ...cost });
  }

  const failures = Object.entries(FAILURE_WORDS).map(([cause, words]) => {
    const count = endings.reduce((sum, row) => sum + (row.ending === cause ? row.count : 0), 0);
    return { cause, words, count };
  });
  return {
    since,
    total,
    channels: Array.from(channels, ([channelId, use]) => ({ channelId, ...use })).sort(
      (a, b) => b.questions - a.questions,
    ),
    failures: failures.filter(({ count }) => count > 0).sort((a, b) => b.count - a.count),
    unpricedModels: [...unpriced].sort(),
  };
}

function noUse(): Use {
  return {
    questions: 0,
    answered: 0,
    up: 0,
    down: 0,
    promptTokens: 0,
    completionTokens: 0,
    spend: 0,
    unpricedTokens: 0,
  };
}
