/** `Map.groupBy`, which Node 20 lacks. */
export function indexBy<T, Key>(items: readonly T[], keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) append(groups, keyOf(item), item);
  return groups;
}

export function append<T, Key>(groups: Map<Key, T[]>, key: Key, item: T): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

/** The groups alone, in the order of their first items. */
export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): T[][] {
  return [...indexBy(items, keyOf).values()];
}

export function firstOfEach<T>(items: readonly T[], keyOf: (item: T) => string): T[] {
  return groupBy(items, keyOf).flatMap((group) => group.slice(0, 1));
}
