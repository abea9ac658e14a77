import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { type CallArguments, optionsAndOperands, withoutOptions } from '../command-line.ts';
import { selectByName } from '../name-pattern.ts';
import { SCRIPTS_FOLDER, withPlan } from '../order-scripts.ts';
import orderScript from '../ordering/mocha.ts?embed';
import { launchWithReporter, writeTempFile } from '../report-file.ts';
import reporter from '../reporters/mocha.cts?embed';
import { REORDERS_ALL, type RunnerAdapter } from '../runner.ts';

const IN_ORDER = `--require=${SCRIPTS_FOLDER}/order.cjs`;

/** What differs between versions of Mocha. */
interface Flags {
  /** One process runs every test, whatever fails. */
  toTheEnd: string[];
  asInCi: string[];
  only(words: string[], files: string[]): CallArguments;
}

const SINCE_6: Flags = {
  toTheEnd: ['--no-parallel', '--no-bail'],
  // Mocha would take `--no-watch` for an option of Node's, and start a second process to pass it on.
  asInCi: ['--forbid-only', '--watch=false'],
  // File arguments add to the configured `spec`. A negated glob excludes all of those, and `--file` is exempt from it.
  only: (words, files) => ({ before: words, args: ['--exclude=!none', ...files.map((file) => `--file=${file}`)] }),
};

const VALUED_BEFORE_6 =
  /^(-[ORfgrstu]|--(compilers|exclude|f?grep|file|globals|opts|reporter(-options)?|require|retries|slow|timeout|ui|watch-extensions))$/;

/** These versions refuse a flag that they do not know, and have none that turns another off. */
const BEFORE_6: Flags = {
  toTheEnd: [],
  asInCi: [],
  only: (words, files) => ({ before: optionsAndOperands(words, VALUED_BEFORE_6)[0], args: files }),
};

function flagsIn(dir: string): Flags {
  try {
    const manifest = readFileSync(createRequire(join(dir, '/')).resolve('mocha/package.json'), 'utf8');
    return /^[1-5]\./.test(JSON.parse(manifest).version) ? BEFORE_6 : SINCE_6;
  } catch {
    // It comes from PATH or from `npx`.
    return SINCE_6;
  }
}

function argumentsFor(flags: Flags, typed: string[], files: string[], hasScripts = false): CallArguments {
  const words = withoutOptions(typed, /^(-b|--bail|-w|--watch)$/, VALUED_BEFORE_6);
  const { before, args } = files.length > 0 ? flags.only(words, files) : { before: words, args: [] };
  return { before: [...before, ...(hasScripts ? [...flags.toTheEnd, IN_ORDER] : [])], args };
}

export const mocha: RunnerAdapter = {
  callPattern: { program: /^_?mocha(\.js)?$/ },
  ordering: 'arguments',
  reorders: REORDERS_ALL,
  orderScripts: (plan) => ({ 'order.cjs': withPlan(orderScript, plan) }),

  async run(invocation) {
    const { dir, words, selections, hasScripts } = invocation;
    const flags = flagsIn(dir);
    const path = await writeTempFile(invocation, 'reporter.cjs', reporter);
    const files = selections.map(({ unit }) => resolve(dir, unit));
    const { before, args } = argumentsFor(flags, words, files, hasScripts);
    return launchWithReporter(invocation, {
      before,
      args: [...flags.toTheEnd, ...flags.asInCi, `--require=${path}`, `--reporter=${path}`, ...args],
    });
  },

  reproduce({ dir, words, selections, hasScripts }) {
    const byName = selectByName(words, selections, ['--grep', '-g', '--fgrep', '-f']);
    const files = selections.map(({ unit }) => unit);
    const { before, args } = argumentsFor(flagsIn(dir), byName.before, files, hasScripts);
    return { before, args: [...args, ...byName.args] };
  },
};
