/** Rounded up, so that someone who waits that long is not turned away again. */
export function waitWords(waitMs: number): string {
  const minutes = Math.max(Math.ceil(waitMs / 60_000), 1);
  if (minutes > 90) return `${Math.ceil(minutes / 60)} hours`;
  return minutes === 1 ? 'a minute' : `${minutes} minutes`;
}
