// Loaded with `--require`. Mocha runs a group's own tests before its inner groups, so each of the two lists is ordered.
import { EventEmitter } from 'node:events';
import { groupBy } from '../../system/groups.ts';
import { arrangeFiles, arrangeTests, type Tree } from './plan.ts';

interface Item {
  title: string;
  file?: string;
  root?: boolean;
  tests?: Item[];
  suites?: Item[];
  fullTitle(): string;
}

const tree: Tree<Item> = {
  titleOf: ({ title }) => title,
  namesIn: (item) => (item.tests ? [...item.tests, ...(item.suites ?? [])].flatMap(tree.namesIn) : [item.fullTitle()]),
};

function arrange({ root, tests = [], suites = [] }: Item): void {
  for (const items of [tests, suites]) {
    const fileOf = ([first]: Item[]): string => first?.file ?? '';
    // The root holds the items of every file. Those of a file that is not selected stay, in front.
    const files = root
      ? arrangeFiles(
          groupBy(items, (item) => fileOf([item])),
          fileOf,
        )
      : [items];
    const ordered = files.flatMap((inFile) => arrangeTests(inFile, fileOf(inFile), tree));
    items.sort((one, other) => ordered.indexOf(one) - ordered.indexOf(other));
  }
  suites.forEach(arrange);
}

// Every version of Mocha announces the start of a run in this way, once all files have loaded.
const { emit } = EventEmitter.prototype;
EventEmitter.prototype.emit = function (this: EventEmitter & { suite?: Item }, name: string, ...args: unknown[]) {
  if (name === 'start' && this.suite?.root) {
    EventEmitter.prototype.emit = emit;
    arrange(this.suite);
  }
  return emit.call(this, name, ...args);
};
