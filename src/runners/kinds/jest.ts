import { without } from '../command-line.ts';
import { literal, nameFilter } from '../name-pattern.ts';
import { install, launchReporting } from '../report-file.ts';
import reporter from '../reporters/jest.ts?embed';
import sequencer from '../reporters/jest-sequencer.ts?embed';
import type { Runner } from '../runner.ts';

const VALUED = /^(-[tw]|--(testNamePattern|maxWorkers|reporters|outputFile|testSequencer))$/;
const REPLACED =
  /^(-[ub]|--(watch|watchAll|updateSnapshot|bail|coverage|collectCoverage|reporters|json|outputFile|ci|forceExit))$/;
const SELECTING = /^(-[twi]|--(testNamePattern|maxWorkers|runInBand|testSequencer))$/;
const AS_IN_CI = ['--ci', '--bail=0', '--coverage=false', '--forceExit', '--testLocationInResults'];

export const jest: Runner = {
  signature: { program: /^jest(\.js)?$/ },
  ordering: 'plugin',

  async run(job) {
    const words = without(job.words, REPLACED, VALUED);
    const args = [...AS_IN_CI, '--reporters=default', `--reporters=${await install(job, 'reporter.mjs', reporter)}`];
    if (job.choices.length === 0) return launchReporting(job, { before: words, args });
    const files = ['--runInBand', `--testSequencer=${await install(job, 'sequencer.mjs', sequencer)}`];
    return launchReporting(job, {
      before: without(words, SELECTING, VALUED),
      args: [...args, ...files, ...nameFilter('--testNamePattern', job.choices)],
    });
  },

  reproduce: ({ words, choices }) => ({
    before: without(without(words, REPLACED, VALUED), SELECTING, VALUED),
    args: ['--coverage=false', ...choices.map(({ unit }) => `${literal(unit)}$`), ...nameFilter('-t', choices)],
  }),
};
