// Node loads this before AVA's main process, where it orders the files, and before each worker, where it orders the tests.
// Serial tests stay as they are, because they say that they rely on their order.
import { existsSync, realpathSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { arrangeFiles, arrangeTests } from './plan.ts';

interface Api {
  options: object;
}
interface Runner {
  file: string;
  tasks: { concurrent: { title: string }[] };
}

const { env, argv } = process;
const program = argv[1] ?? '';
// AVA 3 has no `entrypoints`, and cannot be loaded from here.
const inMain = existsSync(program) && /^(.*\/ava)\/entrypoints\/cli\.m?js$/.exec(realpathSync(program))?.[1];
const root = env.LEASH_AVA ?? inMain;

async function before<Self>(file: string, method: string, prepare: (self: Self) => void): Promise<void> {
  const { prototype } = (await import(pathToFileURL(`${root}/lib/${file}`).href)).default;
  const original = prototype[method];
  prototype[method] = function (this: Self, ...args: unknown[]) {
    prepare(this);
    return original.apply(this, args);
  };
}

if (env.LEASH_AVA) {
  // Processes that the tests start are no workers.
  delete env.LEASH_AVA;
  void before<Runner>('runner.js', 'start', ({ file, tasks }) => {
    const tree = {
      titleOf: ({ title }: { title: string }) => title,
      namesIn: ({ title }: { title: string }) => [title],
    };
    tasks.concurrent = arrangeTests(tasks.concurrent, file, tree);
  });
} else if (inMain) {
  void before<Api>('api.js', 'run', ({ options }) => {
    env.LEASH_AVA = inMain;
    const sortTestFiles = (one: string, other: string): number =>
      arrangeFiles([one, other].sort(), String)[0] === one ? -1 : 1;
    Object.assign(options, { concurrency: 1, sortTestFiles });
  });
}
