import { hash } from 'node:crypto';
import { type Model, wrapped } from '../model/model.ts';
import type { Cause, Outcome } from '../store/outcome.ts';
import type { SavedReply } from '../store/questions/questions.ts';

/** A part that answering needs, and that may be away for a while. */
export type Service = 'model' | 'database' | 'store';

const AWAY: Partial<Record<Cause, Service>> = {
  'model-away': 'model',
  'model-rate-limited': 'model',
  'query-away': 'database',
  'store-away': 'store',
};
// Each try checks access with Slack, which allows about 50 such look-ups a minute.
const LONGEST_WAIT_MS = 15_000;

/** The service whose absence made a question fail. Undefined for any other outcome. */
export function absentService(outcome: Outcome): Service | undefined {
  return outcome.status === 'failed' && outcome.cause ? AWAY[outcome.cause] : undefined;
}

/** How long to wait for the next try. The wait doubles, and is undefined once the question has waited long enough. */
export function outageWait(since: number, limits: { firstWaitMs: number; patienceMs: number }): number | undefined {
  const elapsedMs = Date.now() - since;
  const leftMs = limits.patienceMs - elapsedMs;
  return leftMs > 0 ? Math.min(Math.max(elapsedMs, limits.firstWaitMs), LONGEST_WAIT_MS, leftMs) : undefined;
}

/** The same model, giving one of `replies` where it has seen the prompt before, and adding each new reply to them. */
export function remembering(model: Model, replies: SavedReply[]): Model {
  // Each is given once, since a second opinion on one prompt must not be a copy of the first.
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
