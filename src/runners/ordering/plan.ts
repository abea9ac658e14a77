// Shared by the scripts in this folder. Each runs inside a test runner and puts its files and tests in order. A script
// is also part of the command that Leash shows to a person, so it is small and needs nothing else of Leash's.
import { relative, resolve } from 'node:path';
import type { OrderPlan } from '../order-scripts.ts';
import { inOrder, sortedBy } from '../reporters/order.ts';

/** Defined by a line that order-scripts.ts puts in front of the script. */
declare const PLAN: OrderPlan;

const { order, selections } = PLAN;
// A test may change the working folder.
const folder = process.cwd();

/** How a runner holds its groups and tests. */
export interface Tree<Item> {
  titleOf(item: Item): string;
  /** What a selection calls the item, if it is a test, or else each of the tests in it. */
  namesIn(item: Item): string[];
}

const placeOf = (file: string): number =>
  selections.findIndex(({ unit }) => resolve(folder, unit) === resolve(folder, file));

/** Only the selected files, if any are. */
export function arrangeFiles<File>(files: File[], pathOf: (file: File) => string): File[] {
  if (selections.length === 0) return inOrder(files, order, (file) => relative(folder, pathOf(file)));
  const selected = files.filter((file) => placeOf(pathOf(file)) >= 0);
  return sortedBy(selected, (file) => placeOf(pathOf(file)));
}

/** For a runner that lists its files as the disk answers, so that a reversed order is the same in every run. */
export function arrangeFoundFiles<File>(files: File[], pathOf: (file: File) => string): File[] {
  const byPath = [...files].sort((one, other) => (pathOf(one) < pathOf(other) ? -1 : 1));
  return arrangeFiles(byPath, pathOf);
}

/** Orders what one group of `file` holds. An inner group stays together, at the place of its last selected test. */
export function arrangeTests<Item>(items: Item[], file: string, { titleOf, namesIn }: Tree<Item>): Item[] {
  const names = selections[placeOf(file)]?.names;
  if (!names) return inOrder(items, order, titleOf);
  return sortedBy(items, (item) => Math.max(-1, ...namesIn(item).map((name) => names.indexOf(name))));
}
