// A sequencer, for `--runInBand`. A flag for a set-up file or an environment would replace the project's own, so this
// reaches the tests of a file by wrapping the function that runs it.
import { arrangeFoundFiles, arrangeTests, type Tree } from './plan.ts';

interface Item {
  name: string;
  parent?: Item;
  children?: Item[];
}
interface Environment {
  handleTestEvent?(event: { name: string }, state: { rootDescribeBlock: Item }): unknown;
}
type RunFile = (
  global: object,
  project: object,
  environment: Environment,
  runtime: unknown,
  file: string,
  ...rest: unknown[]
) => unknown;
type JestFile = { path: string; context: { config: { testRunner: string } } };

const titlesOf = ({ name, parent }: Item): string[] => (parent ? [...titlesOf(parent), name] : []);
const tree: Tree<Item> = {
  titleOf: ({ name }) => name,
  namesIn: (item) => item.children?.flatMap(tree.namesIn) ?? [titlesOf(item).join(' ')],
};

function arrange(item: Item, file: string): void {
  item.children &&= arrangeTests(item.children, file, tree);
  for (const child of item.children ?? []) arrange(child, file);
}

function wrap(testRunner: string): void {
  const loaded = require(testRunner);
  const run: RunFile = loaded.default ?? loaded;
  const wrapped: RunFile = (global, project, environment, runtime, file, ...rest) => {
    const own = environment.handleTestEvent?.bind(environment);
    environment.handleTestEvent = (event, state) => {
      if (event.name === 'run_start') arrange(state.rootDescribeBlock, file);
      return own?.(event, state);
    };
    return run({ ...global, randomize: false }, project, environment, runtime, file, ...rest);
  };
  Object.assign(require.cache[testRunner] ?? {}, { exports: wrapped });
}

export default class Sequencer {
  shard = (files: JestFile[]): JestFile[] => files;
  cacheResults = (): void => {};
  sort(files: JestFile[]): JestFile[] {
    new Set(files.map(({ context }) => context.config.testRunner)).forEach(wrap);
    return arrangeFoundFiles(files, ({ path }) => path);
  }
}
