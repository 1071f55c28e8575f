import type { Question } from '../store/store.ts';

/** Not the event id: a retry keeps that, but an edit of the same message gets a new one. */
export function mentionKey(channelId: string, ts: string): string {
  return `message:${channelId}:${ts}`;
}

export function commandKey(triggerId: string): string {
  return `command:${triggerId}`;
}

/** The thread that the asker was in. Undefined when the only thread is the one that the answer will start. */
export function askersThread({ key, channelId, threadTs }: Question): string | undefined {
  return threadTs && key !== mentionKey(channelId, threadTs) ? threadTs : undefined;
}
