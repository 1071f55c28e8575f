import { hash } from 'node:crypto';

/**
 * Draws about `percent` of the items: at least one and never all, unless they cannot be parted, when it draws none.
 * Items that share a key, even by way of others, stay on one side.
 */
export function holdOut<T>(items: T[], keysOf: (item: T) => string[], percent: number, seed: string): Set<T> {
  const keyed = items.map((item) => ({ item, keys: keysOf(item).map((key) => hash('sha256', `${seed} ${key}`)) }));
  const parents = new Map<string, string>();
  const root = (key: string): string => (parents.has(key) ? root(parents.get(key) as string) : key);
  for (const { keys } of keyed) {
    const [first, ...others] = [...new Set(keys.map(root))].sort();
    for (const other of others) parents.set(other, first as string);
  }
  const groups = Map.groupBy(keyed, ({ keys }) => root(keys[0] as string));
  // Hashed again, since a root is the least of its keys, which would favour large groups.
  const drawn = [...groups]
    .map(([key, group]) => ({ lot: hash('sha256', key), group }))
    .sort((a, b) => (a.lot < b.lot ? -1 : 1));
  const held = new Set<T>();
  for (const { group } of drawn.slice(0, -1)) {
    if (100 * held.size >= percent * items.length) break;
    for (const { item } of group) held.add(item);
  }
  return held;
}
