import { resolve } from 'node:path';
import { selectByName } from '../name-pattern.ts';
import { launchWithReporter, writeTempFile } from '../report-file.ts';
import reporter from '../reporters/mocha.cts?embed';
import type { RunnerAdapter } from '../runner.ts';

const AS_IN_CI = ['--forbid-only', '--no-bail', '--no-watch', '--no-parallel'];

/** File arguments add to the configured `spec`. A negated glob ignores all of those, and `--file` is exempt from it. */
function only(files: string[]): string[] {
  return files.length === 0 ? [] : ['--ignore=!none', ...files.map((file) => `--file=${file}`)];
}

export const mocha: RunnerAdapter = {
  callPattern: { program: /^_?mocha(\.js)?$/ },
  ordering: 'arguments',

  async run(invocation) {
    const path = await writeTempFile(invocation, 'reporter.cjs', reporter);
    const files = only(invocation.selections.map(({ unit }) => resolve(invocation.dir, unit)));
    return launchWithReporter(invocation, {
      before: invocation.words,
      args: [...AS_IN_CI, `--require=${path}`, `--reporter=${path}`, ...files],
    });
  },

  reproduce({ words, selections }) {
    const { before, args } = selectByName(words, selections, ['--grep', '-g', '--fgrep', '-f']);
    return { before, args: [...only(selections.map(({ unit }) => unit)), ...args] };
  },
};
