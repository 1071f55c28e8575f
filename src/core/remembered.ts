/** Calls `make` once for each key. With a `WeakMap` as `known`, a result is kept only as long as its key is. */
export function remembered<Key, Value>(
  make: (key: Key) => Value,
  known: { get(key: Key): NoInfer<Value> | undefined; set(key: Key, value: NoInfer<Value>): unknown } = new Map(),
): (key: Key) => Value {
  return (key) => {
    let value = known.get(key);
    if (value === undefined) {
      value = make(key);
      known.set(key, value);
    }
    return value;
  };
}
