// Puts files, groups and tests in the order that a condition asks for. leash_pytest.py does the same in Python.
import { createHash } from 'node:crypto';
import type { TestOrder } from '../../report/condition.ts';
import { groupBy } from '../../system/groups.ts';

/**
 * A shuffle sorts by a hash of the seed and the name, so two items keep their order when others come or go. Items with
 * the same name stay as they are among themselves, because runners number their snapshots.
 */
export function inOrder<Item>(
  items: readonly Item[],
  order: TestOrder | undefined,
  nameOf: (item: Item) => string,
): Item[] {
  if (!order) return [...items];
  if (order === 'reversed') return groupBy(items, nameOf).reverse().flat();
  const hashOf = (item: Item): number =>
    createHash('sha256')
      .update(`${order.seed} ${nameOf(item)}`)
      .digest()
      .readUIntBE(0, 6);
  return sortedBy(items, hashOf);
}

export function sortedBy<Item>(items: readonly Item[], rankOf: (item: Item) => number): Item[] {
  const ranked = items.map((item) => ({ item, rank: rankOf(item) }));
  return ranked.sort((one, other) => one.rank - other.rank).map(({ item }) => item);
}
