// A question's key is the same each time that it arrives, so that it is saved once.

/** Not the event id: a retry keeps that, but an edit of the same message gets a new one. */
export function messageKey(channelId: string, ts: string): string {
  return `message:${channelId}:${ts}`;
}

export function commandKey(triggerId: string): string {
  return `command:${triggerId}`;
}

export function scheduleKey(scheduleId: string, dueAt: number): string {
  return `schedule:${scheduleId}:${dueAt}`;
}
