import type { Logger } from 'pino';
import { loggableError } from '../core/errors.ts';
import type { OutboxTask } from '../store/outbox.ts';
import type { Store } from '../store/store.ts';
import type { Lane } from '../store/tables.ts';
import { startRecurring } from './background.ts';
import { DeliveryError } from './delivery.ts';

interface OutboxParts {
  store: Store;
  logger: Logger;
  /** Resolves to the tasks that follow from this one. If it throws, it is tried again, unless the error is permanent. */
  send(task: OutboxTask): Promise<OutboxTask[]>;
}

// The gaps keep within Slack's limits on calls a minute: 50 for chat.update, of which answers need most, 50 for
// conversations.open, which a post may need, and 20 for users.list.
const GAP_MS: Record<Lane, number> = { update: 3000, post: 1200 };
const LISTING_GAP_MS = 3000;
const MAX_BACKOFF_MS = 600_000;
// These retries take about a day.
const MAX_RETRIES = 150;

/** Sends what the store holds for Slack, at a pace that all workers share. */
export function startOutbox(parts: OutboxParts): { stop(): Promise<void> } {
  const lanes = (['update', 'post'] as const).map((lane) => ({
    // The lease is named for the outbox's table, which is `errands`.
    name: `errands-${lane}`,
    isDue: async () => (await parts.store.outbox.next(lane)) !== undefined,
    work: () => sendNext(parts, lane),
  }));
  return startRecurring(parts, lanes);
}

/** Resolves to how long the lane must then rest. */
async function sendNext({ store: { outbox }, logger, send }: OutboxParts, lane: Lane): Promise<number> {
  const due = await outbox.next(lane);
  if (!due) return 0;
  let following: OutboxTask[] = [];
  try {
    following = await send(due.task);
  } catch (error) {
    const advice = error instanceof DeliveryError ? error : undefined;
    const details = { task: due.id, error: loggableError(error) };
    if (advice?.retryAfterMs) return Math.max(advice.retryAfterMs, GAP_MS[lane]);
    if (!advice?.permanent && due.retries < MAX_RETRIES) {
      logger.warn(details, 'Could not send an outbox task yet');
      await outbox.putOff(due, Math.min(1000 * 2 ** due.retries, MAX_BACKOFF_MS));
      return GAP_MS[lane];
    }
    logger.error(details, 'Gave up on an outbox task');
  }
  await outbox.finish(due, following);
  return following.some((task) => 'cursor' in task && task.cursor) ? LISTING_GAP_MS : GAP_MS[lane];
}
