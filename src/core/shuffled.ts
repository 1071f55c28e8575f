import { createHash } from 'node:crypto';

/** Fisher and Yates' shuffle, one item at a time, since most callers want only the first few. */
export function* shuffled<T>(items: T[], seed: string): Generator<T> {
  const lots = createHash('shake128', { outputLength: 4 * items.length })
    .update(seed)
    .digest();
  const left = [...items];
  for (let count = left.length; count > 0; count -= 1) {
    const at = lots.readUInt32LE(4 * (items.length - count)) % count;
    yield left[at] as T;
    left[at] = left[count - 1] as T;
  }
}
