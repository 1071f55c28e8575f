import { hash } from 'node:crypto';
import PQueue from 'p-queue';
import { z } from 'zod';
import type { Message, Model } from '../../model/model.ts';
import { countMessageTokens } from '../../prompt/count-tokens.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Cache } from '../../store/cache.ts';
import { valueSchema } from '../../store/outcome.ts';
import { type Answer, blendError } from '../ingredient.ts';
import { ingredientMessages, type Request, readAnswer, replyShape } from './messages.ts';

const savedAnswer: z.ZodType<Answer> = z.union([valueSchema, valueSchema.array(), z.null()]);

/** Each save writes to disk, so answers are saved in batches. An unsaved one is paid for again if the worker dies. */
const SAVE_EVERY_MS = 1000;

interface BlendSettings {
  /** A query that needs more calls than this waits for the asker's approval. */
  confirmCalls: number;
  maxCalls: number;
  concurrency: number;
  /** The most tokens that one request may have. */
  budgetTokens: number;
}

export interface Progress {
  done: number;
  total: number;
}

export interface BlenderParts {
  model: Model;
  cache: Cache;
  database: string;
  settings: BlendSettings;
  /** How many calls the asker has agreed to. */
  approvedCalls?: number;
  onProgress?(progress: Progress): void;
  signal?: AbortSignal;
}

/** The run stopped so that the asker can approve it. It needs at most `calls` model calls. */
export class NeedsApproval extends Error {
  override name = 'NeedsApproval';
  readonly calls: number;

  constructor(calls: number) {
    super(`Up to ${calls} model calls need approval`);
    this.calls = calls;
  }
}

/** In BlendSQL, the blender is the model that answers ingredients. This adds its cache and the limits on calls. */
export class Blender {
  readonly settings: BlendSettings;
  readonly #parts: BlenderParts;
  readonly #answers = new Map<string, Answer | undefined>();
  callsMade = 0;

  constructor(parts: BlenderParts) {
    this.#parts = parts;
    this.settings = parts.settings;
  }

  /** How many distinct requests have an answer so far, from the model or from the cache. */
  get answersKnown(): number {
    return this.#answers.size;
  }

  /** The distinct requests that would need a model call. This loads the answers of the others from the cache. */
  async unanswered(requests: Request[]): Promise<Map<string, Request>> {
    const wanted = new Map(requests.map((request) => [this.#key(request), request]));
    const unknown = [...wanted.keys()].filter((key) => !this.#answers.has(key));
    const { cache, database } = this.#parts;
    for (const [key, answer] of await cache.get(database, 'blend', unknown, savedAnswer))
      this.#answers.set(key, answer);
    return new Map([...wanted].filter(([key]) => !this.#answers.has(key)));
  }

  /** Throws unless `needed` more calls are allowed. `atMost` is what the asker is then asked to agree to. */
  async reserve(needed: number, atMost: () => Promise<number> | number = () => needed): Promise<void> {
    const { maxCalls, confirmCalls } = this.settings;
    if (this.callsMade + needed > maxCalls) throw tooManyCalls(maxCalls);
    if (this.callsMade + needed <= Math.max(confirmCalls, this.#parts.approvedCalls ?? 0)) return;
    throw new NeedsApproval(Math.min(this.callsMade + Math.max(needed, await atMost()), maxCalls));
  }

  /** An answer that does not fit its type is undefined. A call that fails rejects, and stops the others. */
  async answer(requests: Request[], atMost?: () => Promise<number>): Promise<(Answer | undefined)[]> {
    const missing = await this.unanswered(requests);
    await this.reserve(missing.size, atMost);
    for (const request of missing.values()) this.#checkSize(request);

    const { cache, database, onProgress, signal: outer } = this.#parts;
    const total = this.callsMade + missing.size;
    const failure = new AbortController();
    const signal = AbortSignal.any([failure.signal, ...(outer ? [outer] : [])]);
    const queue = new PQueue({ concurrency: this.settings.concurrency });
    const unsaved = new Map<string, Answer>();
    let savedAt = performance.now();
    const save = () => {
      const batch = new Map(unsaved);
      unsaved.clear();
      savedAt = performance.now();
      return cache.set(database, 'blend', batch);
    };
    const work = async (key: string, request: Request) => {
      if (signal.aborted) return;
      const answer = await this.#ask(request, signal);
      this.#answers.set(key, answer);
      if (answer !== undefined) unsaved.set(key, answer);
      onProgress?.({ done: ++this.callsMade, total });
      if (performance.now() - savedAt > SAVE_EVERY_MS) await save();
    };
    await Promise.all(
      [...missing].map(([key, request]) => queue.add(() => work(key, request).catch((error) => failure.abort(error)))),
    );
    await save();
    signal.throwIfAborted();
    return requests.map((request) => this.#answers.get(this.#key(request)));
  }

  async #ask(request: Request, signal: AbortSignal): Promise<Answer | undefined> {
    const { type, inputs } = request;
    const isOneLine = !type.list && !type.isLong && type.scalar !== 'json' && inputs.length > 0;
    const isComplete = (text: string) => isOneLine && /^\s*[^\s<`].*\n/.test(text);
    const messages = ingredientMessages(request);
    const send = async (all: Message[]) =>
      (await this.#parts.model.complete({ messages: all, signal, isComplete, shape: replyShape(request) })).text;
    const reply = await send(messages);
    const answer = readAnswer(reply, type, inputs[0]?.[1]);
    if (answer !== undefined || !type.options) return answer;
    const again = `That is not one of the options. Try once more.\n${messages.at(-1)?.content}`;
    const retry: Message[] = [...messages, { role: 'assistant', content: reply }, { role: 'user', content: again }];
    return readAnswer(await send(retry), type, inputs[0]?.[1]);
  }

  #checkSize(request: Request): void {
    const { budgetTokens } = this.settings;
    const messages = ingredientMessages(request);
    // No token is shorter than a byte, so most requests need no counting.
    if (Buffer.byteLength(JSON.stringify(messages)) <= budgetTokens || countMessageTokens(messages) <= budgetTokens)
      return;
    throw blendError(
      `The text for “${request.question.slice(0, 80)}” is over the limit of ${budgetTokens} tokens. ` +
        'Give it fewer rows, with WHERE or LIMIT, or fewer columns.',
    );
  }

  #key(request: Request): string {
    return hash('sha256', JSON.stringify([this.#parts.model.identity, ingredientMessages(request), request.type]));
  }
}

export function tooManyCalls(maxCalls: number): QueryError {
  return new QueryError(
    'too-large',
    `The model would have to read more than ${maxCalls} values, which is the limit. Narrow the question to a period, ` +
      'a customer or a status, or have ASKROWS_BLEND_MAX_CALLS raised.',
  );
}
