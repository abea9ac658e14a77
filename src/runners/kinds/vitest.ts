import { resolve } from 'node:path';
import { type CallArguments, withoutOptions } from '../command-line.ts';
import type { UnitSelection } from '../events.ts';
import { escapeRegExp, selectByName } from '../name-pattern.ts';
import { launchWithReporter, writeTempFile } from '../report-file.ts';
import reporter from '../reporters/vitest.ts?embed';
import type { RunnerAdapter } from '../runner.ts';

const VALUED = /^(-t|--(testNamePattern|reporter|outputFile.*|bail|coverage\.(reporter|provider|include|exclude)))$/;
// Vitest refuses an option that is given twice.
const REPLACED =
  /^(watch|dev|-[wu]|--(run|watch|ui|update|reporter|outputFile.*|bail|coverage.*|allowOnly|(no-)?cache))$/;
const NAME_OPTIONS = ['--testNamePattern', '-t'];
const AS_IN_CI = ['--run', '--bail=0', '--allowOnly=false', '--coverage.enabled=false', '--no-cache'];

/**
 * Vitest 5 joins the levels of a name with ` > `, and earlier versions with a space. One pattern serves both, so a test
 * can also be rerun on a commit from before an upgrade.
 */
function argumentsFor(words: string[], selections: UnitSelection[]): CallArguments {
  const sourceOf = (levels: string): string => levels.split('\n').map(escapeRegExp).join(String.raw`(\s| > )`);
  return selectByName(withoutOptions(words, REPLACED, VALUED), selections, NAME_OPTIONS, sourceOf);
}

export const vitest: RunnerAdapter = {
  callPattern: { program: /^vitest(\.mjs)?$/ },
  ordering: 'plugin',

  async run(invocation) {
    const { before, args } = argumentsFor(invocation.words, invocation.selections);
    const [first, second] = invocation.selections;
    args.push(...AS_IN_CI, '--reporter=dot', `--reporter=${await writeTempFile(invocation, 'reporter.mjs', reporter)}`);
    if (!first) return launchWithReporter(invocation, { before, args });
    // The reporter picks the files. Naming a single one as well spares Vitest from preparing the others.
    if (!second)
      return launchWithReporter(invocation, { before, args: [...args, resolve(invocation.dir, first.unit)] });
    return launchWithReporter(invocation, {
      before: withoutOptions(before, /^--(no-)?file-?parallelism$/i, VALUED),
      args: [...args, '--no-file-parallelism'],
    });
  },

  reproduce({ words, selections }) {
    const { before, args } = argumentsFor(words, selections);
    return {
      before,
      args: [...(before.includes('run') ? [] : ['--run']), ...selections.map(({ unit }) => unit), ...args],
    };
  },
};
