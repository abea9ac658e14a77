import { resolve } from 'node:path';
import { without } from '../command-line.ts';
import { byName } from '../name-pattern.ts';
import { install, launchReporting } from '../report-file.ts';
import reporter from '../reporters/vitest.ts?embed';
import type { Runner } from '../runner.ts';

const VALUED = /^(-t|--(testNamePattern|reporter|outputFile.*|bail|coverage\.(reporter|provider|include|exclude)))$/;
// Vitest refuses an option that is given twice.
const REPLACED =
  /^(watch|dev|-[wu]|--(run|watch|ui|update|reporter|outputFile.*|bail|coverage.*|allowOnly|(no-)?cache))$/;
const NAME_OPTIONS = ['--testNamePattern', '-t'];
const AS_IN_CI = ['--run', '--bail=0', '--allowOnly=false', '--coverage.enabled=false', '--no-cache'];

export const vitest: Runner = {
  signature: { program: /^vitest(\.mjs)?$/ },
  ordering: 'plugin',

  async run(job) {
    const { before, args } = byName(without(job.words, REPLACED, VALUED), job.choices, NAME_OPTIONS);
    const [first, second] = job.choices;
    args.push(...AS_IN_CI, '--reporter=dot', `--reporter=${await install(job, 'reporter.mjs', reporter)}`);
    if (!first) return launchReporting(job, { before, args });
    // The reporter picks the files. Naming a single one as well spares Vitest from preparing the others.
    if (!second) return launchReporting(job, { before, args: [...args, resolve(job.dir, first.unit)] });
    return launchReporting(job, {
      before: without(before, /^--(no-)?file-?parallelism$/i, VALUED),
      args: [...args, '--no-file-parallelism'],
    });
  },

  reproduce({ words, choices }) {
    const { before, args } = byName(without(words, REPLACED, VALUED), choices, NAME_OPTIONS);
    return {
      before,
      args: [...(before.includes('run') ? [] : ['--run']), ...choices.map(({ unit }) => unit), ...args],
    };
  },
};
