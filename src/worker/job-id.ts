import type { DueQuestion } from '../store/questions/questions.ts';

/**
 * A queue ignores an id that it already holds, and BullMQ holds a dead worker's job for up to a minute.
 * With the due time in the id, the question's next turn does not wait for that. BullMQ forbids colons here.
 */
export function jobId({ id, dueAt }: DueQuestion): string {
  return `${id}-${dueAt}`;
}
