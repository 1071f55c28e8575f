import { hash } from 'node:crypto';
import { z } from 'zod';
import { type CompletionRequest, type Model, ModelError, type ModelErrorCode, wrapped } from '../model/model.ts';
import type { Cache } from '../store/cache.ts';

const tokensSchema = z.object({
  promptTokens: z.number(),
  completionTokens: z.number(),
  chances: z.array(z.tuple([z.string(), z.number()])).optional(),
});
const replySchema = z.union([
  z.object({ ms: z.number(), completion: tokensSchema.extend({ text: z.string() }) }),
  z.object({ ms: z.number(), cutOff: z.object({ message: z.string(), spent: tokensSchema.optional() }) }),
]);
type Reply = z.infer<typeof replySchema>;

/** These errors would fail any question, so they say nothing about accuracy. */
const OUTAGES = new Set<ModelErrorCode>(['bad-key', 'no-credit', 'unknown-model', 'rate-limited', 'unavailable']);
/** The cache files entries under a database and a kind. Replies belong to no database, so they get their own name. */
const CACHE_AREA = ['evaluation', 'reply'] as const;

/** Wraps an evaluation's models, to cache their replies and to notice when one is out of service. */
export class ModelCalls {
  readonly identities = new Set<string>();
  /** How many replies came from the cache, and how long they took when they were new. */
  readonly reused = { calls: 0, ms: 0 };
  outage?: ModelError;
  readonly #cache?: Cache;
  readonly #replyTokens?: number;

  /** `replyTokens` is the limit on a reply, which decides whether it is cut off. */
  constructor({ cache, replyTokens }: { cache?: Cache; replyTokens?: number }) {
    this.#cache = cache;
    this.#replyTokens = replyTokens;
  }

  wrap(model: Model): Model {
    this.identities.add(model.identity);
    return wrapped(model, async (request) => {
      const reply = await this.#reply(model, request);
      if ('completion' in reply) return reply.completion;
      throw new ModelError('cut-off', reply.cutOff.message, { spent: reply.cutOff.spent });
    });
  }

  async #reply(model: Model, request: CompletionRequest): Promise<Reply> {
    const key = hash('sha256', JSON.stringify([model.identity, this.#replyTokens, { ...request, signal: undefined }]));
    const saved = (await this.#cache?.get(...CACHE_AREA, [key], replySchema))?.get(key);
    if (saved) {
      this.reused.calls += 1;
      this.reused.ms += saved.ms;
      return saved;
    }
    const start = performance.now();
    const outcome = await model.complete(request).then(
      (completion) => ({ completion }),
      (error) => {
        if (!(error instanceof ModelError)) throw error;
        if (error.code === 'cut-off') return { cutOff: { message: error.message, spent: error.spent } };
        if (OUTAGES.has(error.code)) this.outage = error;
        throw error;
      },
    );
    const reply = { ...outcome, ms: performance.now() - start };
    await this.#cache?.set(...CACHE_AREA, new Map([[key, reply]]));
    return reply;
  }
}
