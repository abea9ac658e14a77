import { resolve } from 'node:path';
import { selectByName } from '../name-pattern.ts';
import { SCRIPTS_FOLDER, withPlan } from '../order-scripts.ts';
import orderScript from '../ordering/mocha.ts?embed';
import { launchWithReporter, writeTempFile } from '../report-file.ts';
import reporter from '../reporters/mocha.cts?embed';
import { REORDERS_ALL, type RunnerAdapter } from '../runner.ts';

const AS_IN_CI = ['--forbid-only', '--no-bail', '--no-watch', '--no-parallel'];
const IN_ORDER = ['--no-parallel', '--no-bail', `--require=${SCRIPTS_FOLDER}/order.cjs`];

/** File arguments add to the configured `spec`. A negated glob ignores all of those, and `--file` is exempt from it. */
function only(files: string[]): string[] {
  return files.length === 0 ? [] : ['--ignore=!none', ...files.map((file) => `--file=${file}`)];
}

export const mocha: RunnerAdapter = {
  callPattern: { program: /^_?mocha(\.js)?$/ },
  ordering: 'arguments',
  reorders: REORDERS_ALL,
  orderScripts: (plan) => ({ 'order.cjs': withPlan(orderScript, plan) }),

  async run(invocation) {
    const path = await writeTempFile(invocation, 'reporter.cjs', reporter);
    const files = only(invocation.selections.map(({ unit }) => resolve(invocation.dir, unit)));
    return launchWithReporter(invocation, {
      before: [...invocation.words, ...(invocation.hasScripts ? IN_ORDER : [])],
      args: [...AS_IN_CI, `--require=${path}`, `--reporter=${path}`, ...files],
    });
  },

  reproduce({ words, selections, hasScripts }) {
    const { before, args } = selectByName(words, selections, ['--grep', '-g', '--fgrep', '-f']);
    return {
      before: [...before, ...(hasScripts ? IN_ORDER : [])],
      args: [...only(selections.map(({ unit }) => unit)), ...args],
    };
  },
};
