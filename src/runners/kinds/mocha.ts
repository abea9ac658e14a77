import { resolve } from 'node:path';
import { byName } from '../name-pattern.ts';
import { install, launchReporting } from '../report-file.ts';
import reporter from '../reporters/mocha.cts?embed';
import type { Runner } from '../runner.ts';

const AS_IN_CI = ['--forbid-only', '--no-bail', '--no-watch', '--no-parallel'];

/** File arguments add to the configured `spec`. A negated glob ignores all of those, and `--file` is exempt from it. */
function only(files: string[]): string[] {
  return files.length === 0 ? [] : ['--ignore=!none', ...files.map((file) => `--file=${file}`)];
}

export const mocha: Runner = {
  signature: { program: /^_?mocha(\.js)?$/ },
  ordering: 'arguments',

  async run(job) {
    const path = await install(job, 'reporter.cjs', reporter);
    const files = only(job.choices.map(({ unit }) => resolve(job.dir, unit)));
    return launchReporting(job, {
      before: job.words,
      args: [...AS_IN_CI, `--require=${path}`, `--reporter=${path}`, ...files],
    });
  },

  reproduce({ words, choices }) {
    const { before, args } = byName(words, choices, ['--grep', '-g', '--fgrep', '-f']);
    return { before, args: [...only(choices.map(({ unit }) => unit)), ...args] };
  },
};
