import { resolve } from 'node:path';
import { without } from '../command-line.ts';
import { nameFilter } from '../name-pattern.ts';
import { install, launchReporting } from '../report-file.ts';
import reporter from '../reporters/vitest.ts?embed';
import type { Runner } from '../runner.ts';

const VALUED = /^(-t|--(testNamePattern|reporter|outputFile.*|bail|coverage\.(reporter|provider|include|exclude)))$/;
// Vitest refuses an option that is given twice.
const REPLACED =
  /^(watch|dev|-[wu]|--(run|watch|ui|update|reporter|outputFile.*|bail|coverage.*|allowOnly|(no-)?cache))$/;
const SELECTING = /^(-t|--testNamePattern|--(no-)?file-?[pP]arallelism)$/;
const AS_IN_CI = ['--run', '--bail=0', '--allowOnly=false', '--coverage.enabled=false', '--no-cache'];

export const vitest: Runner = {
  signature: { program: /^vitest(\.mjs)?$/ },
  ordering: 'plugin',

  async run(job) {
    const { choices, dir } = job;
    const words = without(job.words, REPLACED, VALUED);
    const args = [...AS_IN_CI, '--reporter=dot', `--reporter=${await install(job, 'reporter.mjs', reporter)}`];
    if (choices.length === 0) return launchReporting(job, { before: words, args: [...args, '--includeTaskLocation'] });
    // The reporter picks the files. Naming a single one as well spares Vitest from preparing the others.
    const files = choices.length === 1 ? choices.map(({ unit }) => resolve(dir, unit)) : ['--no-file-parallelism'];
    return launchReporting(job, {
      before: without(words, SELECTING, VALUED),
      args: [...args, ...files, ...nameFilter('--testNamePattern', choices)],
    });
  },

  reproduce: ({ words, choices }) => ({
    before: without(without(words, REPLACED, VALUED), SELECTING, VALUED),
    args: [
      ...(words.includes('run') ? [] : ['--run']),
      ...choices.map(({ unit }) => unit),
      ...nameFilter('-t', choices),
    ],
  }),
};
