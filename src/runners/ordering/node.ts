// Loaded with `--require`. node:test has no setting for order, so this holds back the tests that a group starts together
// and starts them in order. In the main process, those tests are the files. What a test awaits in turn stays in turn.
import { createHook } from 'node:async_hooks';
import { arrangeFiles, arrangeTests, type Tree } from './plan.ts';

interface Test {
  name: string;
  parent: Test | null;
  subtests: Test[];
  reportedType?: string;
  /** Results are reported by `childNumber`, or by `testNumber` in versions that lack it. */
  childNumber?: number;
  testNumber: number;
  start(): unknown;
}

const later = setImmediate;
const file = process.argv[1] ?? '';
const isMain = process.execArgv.includes('--test');
const titlesOf = ({ name, parent }: Test): string[] => (parent ? [...titlesOf(parent), name] : []);
const tree: Tree<Test> = {
  titleOf: ({ name }) => name,
  // Node 20 selects a test by its own name, and later versions by its path.
  namesIn: (test) =>
    test.reportedType === 'suite'
      ? test.subtests.flatMap(tree.namesIn)
      : [test.childNumber === undefined ? test.name : titlesOf(test).join(' ').trim()],
};

function holdBack(prototype: Test): void {
  const { start } = prototype;
  const held = new Map<Test, Map<Test, (started: unknown) => void>>();

  function release(parent: Test, waiting: Map<Test, (started: unknown) => void>): void {
    held.delete(parent);
    const tests = [...waiting.keys()];
    const numbers = tests.map(({ childNumber, testNumber }) => ({ childNumber, testNumber }));
    const ordered = isMain ? arrangeFiles(tests, tree.titleOf) : arrangeTests(tests, file, tree);
    for (const [at, test] of ordered.entries()) Object.assign(test, numbers[at]);
    for (const test of ordered) waiting.get(test)?.(start.call(test));
  }

  prototype.start = function (this: Test) {
    const { parent } = this;
    if (!parent || (parent.parent && parent.reportedType !== 'suite')) return start.call(this);
    const waiting = held.get(parent) ?? new Map();
    if (waiting.size === 0) later(release, parent, waiting);
    held.set(parent, waiting);
    return new Promise((resolve) => waiting.set(this, resolve));
  };
}

// The class of tests is not exported, but each test is an asynchronous resource.
const hook = createHook({
  init(_id, type, _trigger, resource) {
    if (type !== 'Test') return;
    hook.disable();
    holdBack(Object.getPrototypeOf(resource));
  },
}).enable();
