import { without } from '../command-line.ts';
import { byName, literal } from '../name-pattern.ts';
import { install, launchReporting } from '../report-file.ts';
import reporter from '../reporters/jest.ts?embed';
import sequencer from '../reporters/jest-sequencer.ts?embed';
import type { Runner } from '../runner.ts';

const VALUED = /^(-[tw]|--(testNamePattern|maxWorkers|reporters|outputFile|testSequencer))$/;
const REPLACED =
  /^(-[ub]|--(watch|watchAll|updateSnapshot|bail|coverage|collectCoverage|reporters|json|outputFile|ci|forceExit))$/;
const NAME_OPTIONS = ['--testNamePattern', '-t'];
const ORDERING = /^(-[wi]|--(maxWorkers|runInBand|testSequencer))$/;
const AS_IN_CI = ['--ci', '--bail=0', '--coverage=false', '--forceExit', '--testLocationInResults'];

export const jest: Runner = {
  signature: { program: /^jest(\.js)?$/ },
  ordering: 'plugin',

  async run(job) {
    const { before, args } = byName(without(job.words, REPLACED, VALUED), job.choices, NAME_OPTIONS);
    args.push(...AS_IN_CI, '--reporters=default', `--reporters=${await install(job, 'reporter.mjs', reporter)}`);
    if (job.choices.length === 0) return launchReporting(job, { before, args });
    args.push('--runInBand', `--testSequencer=${await install(job, 'sequencer.mjs', sequencer)}`);
    return launchReporting(job, { before: without(before, ORDERING, VALUED), args });
  },

  reproduce({ words, choices }) {
    const { before, args } = byName(without(words, REPLACED, VALUED), choices, NAME_OPTIONS);
    return { before, args: ['--coverage=false', ...choices.map(({ unit }) => `${literal(unit)}$`), ...args] };
  },
};
