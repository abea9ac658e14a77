import { withoutOptions } from '../command-line.ts';
import { escapeRegExp, selectByName } from '../name-pattern.ts';
import { SCRIPTS_FOLDER, withPlan } from '../order-scripts.ts';
import orderScript from '../ordering/jest.ts?embed';
import { launchWithReporter, writeTempFile } from '../report-file.ts';
import reporter from '../reporters/jest.cts?embed';
import sequencer from '../reporters/jest-sequencer.cts?embed';
import { REORDERS_ALL, type RunnerAdapter } from '../runner.ts';

const VALUED = /^(-[tw]|--(testNamePattern|maxWorkers|reporters|outputFile|testSequencer))$/;
const REPLACED =
  /^(-[ub]|--(watch|watchAll|updateSnapshot|bail|coverage|collectCoverage|reporters|json|outputFile|ci|forceExit))$/;
const NAME_OPTIONS = ['--testNamePattern', '-t'];
const ORDERING = /^(-[wi]|--(maxWorkers|runInBand|testSequencer))$/;
const AS_IN_CI = ['--ci', '--bail=0', '--coverage=false', '--forceExit', '--testLocationInResults'];

function inOrder(words: string[]): string[] {
  return [...withoutOptions(words, ORDERING, VALUED), '--runInBand', `--testSequencer=${SCRIPTS_FOLDER}/order.cjs`];
}

export const jest: RunnerAdapter = {
  callPattern: { program: /^jest(\.js)?$/ },
  ordering: 'plugin',
  reorders: REORDERS_ALL,
  orderScripts: (plan) => ({ 'order.cjs': withPlan(orderScript, plan) }),

  async run(invocation) {
    const { before, args } = selectByName(
      withoutOptions(invocation.words, REPLACED, VALUED),
      invocation.selections,
      NAME_OPTIONS,
    );
    args.push(
      ...AS_IN_CI,
      '--reporters=default',
      `--reporters=${await writeTempFile(invocation, 'reporter.cjs', reporter)}`,
    );
    if (invocation.hasScripts) return launchWithReporter(invocation, { before: inOrder(before), args });
    if (invocation.selections.length === 0) return launchWithReporter(invocation, { before, args });
    args.push('--runInBand', `--testSequencer=${await writeTempFile(invocation, 'sequencer.cjs', sequencer)}`);
    return launchWithReporter(invocation, { before: withoutOptions(before, ORDERING, VALUED), args });
  },

  reproduce({ words, selections, hasScripts }) {
    const { before, args } = selectByName(withoutOptions(words, REPLACED, VALUED), selections, NAME_OPTIONS);
    return {
      before: hasScripts ? inOrder(before) : before,
      args: ['--coverage=false', ...selections.map(({ unit }) => `${escapeRegExp(unit)}$`), ...args],
    };
  },
};
