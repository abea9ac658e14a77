import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { type CallArguments, withoutOptions } from '../command-line.ts';
import type { UnitSelection } from '../events.ts';
import { escapeRegExp, selectByName } from '../name-pattern.ts';
import { SCRIPTS_FOLDER, withPlan } from '../order-scripts.ts';
import orderScript from '../ordering/vitest.mts?embed';
import { launchWithReporter, writeTempFile } from '../report-file.ts';
import reporter from '../reporters/vitest.ts?embed';
import { REORDERS_ALL, type RunnerAdapter } from '../runner.ts';

// Vite may refuse to read a file outside the project, but it leaves what is in a node_modules folder to Node.
const REPORTER_PATH = 'node_modules/reporter.mjs';
const VALUED = /^(-t|--(testNamePattern|reporter|outputFile.*|bail|coverage\.(reporter|provider|include|exclude)))$/;
// Vitest refuses an option that is given twice.
const REPLACED =
  /^(watch|dev|-[wu]|--(run|watch|ui|update|reporter|outputFile.*|bail|coverage.*|allowOnly|(no-)?cache))$/;
const NAME_OPTIONS = ['--testNamePattern', '-t'];
// Vitest 1 would read `--coverage.enabled=false` as the text "false", which turns coverage on.
const AS_IN_CI = ['--run', '--bail=0', '--allowOnly=false', '--no-coverage.enabled'];

/**
 * Vitest 5 joins the levels of a name with ` > `, earlier versions with a space, and Vitest 1 puts a space in front as
 * well. One pattern serves them all, so a test can also be rerun on a commit from before an upgrade.
 */
function argumentsFor(words: string[], selections: UnitSelection[]): CallArguments {
  const sourceOf = (levels: string): string => ` ?${levels.split('\n').map(escapeRegExp).join(String.raw`(\s| > )`)}`;
  return selectByName(withoutOptions(words, REPLACED, VALUED), selections, NAME_OPTIONS, sourceOf);
}

const SIDE_BY_SIDE = /^--(no-)?file-?parallelism$/i;

/** The order script is a reporter. */
function inOrder(words: string[]): string[] {
  return [...withoutOptions(words, SIDE_BY_SIDE, VALUED), `--reporter=${SCRIPTS_FOLDER}/node_modules/order.mjs`];
}

/** Vitest refuses a flag that it does not know, and some that Leash passes came with 1.4. */
function knowsNewerFlags(dir: string): boolean {
  try {
    const manifest = createRequire(join(dir, 'package.json')).resolve('vitest/package.json');
    return !/^(0|1\.[0-3])\./.test(JSON.parse(readFileSync(manifest, 'utf8')).version);
  } catch {
    // It is not in node_modules, as under Plug'n'Play.
    return true;
  }
}

export const vitest: RunnerAdapter = {
  callPattern: { program: /^vitest(\.mjs)?$/ },
  ordering: 'plugin',
  reorders: REORDERS_ALL,
  orderScripts: (plan) => ({
    'node_modules/order.mjs': withPlan(orderScript, plan),
    'node_modules/set-up.mjs': 'export { setUp as then } from "./order.mjs"',
  }),

  async run(invocation) {
    const { before, args } = argumentsFor(invocation.words, invocation.selections);
    const [first, second] = invocation.selections;
    const newer = (flag: string): string[] => (knowsNewerFlags(invocation.dir) ? [flag] : []);
    args.push(
      ...AS_IN_CI,
      ...newer('--no-cache'),
      '--reporter=dot',
      `--reporter=${await writeTempFile(invocation, REPORTER_PATH, reporter)}`,
    );
    if (invocation.hasScripts) {
      const file = first && !second ? [resolve(invocation.dir, first.unit)] : [];
      return launchWithReporter(invocation, {
        before: inOrder(before),
        args: [...args, ...newer('--no-file-parallelism'), ...file],
      });
    }
    if (!first) return launchWithReporter(invocation, { before, args });
    // The reporter picks the files. Naming a single one as well spares Vitest from preparing the others.
    if (!second)
      return launchWithReporter(invocation, { before, args: [...args, resolve(invocation.dir, first.unit)] });
    return launchWithReporter(invocation, {
      before: withoutOptions(before, SIDE_BY_SIDE, VALUED),
      args: [...args, ...newer('--no-file-parallelism')],
    });
  },

  reproduce({ words, selections, hasScripts }) {
    const { before, args } = argumentsFor(words, selections);
    return {
      before: hasScripts ? [...inOrder(before), '--reporter=default', '--no-file-parallelism'] : before,
      args: [...(before.includes('run') ? [] : ['--run']), ...selections.map(({ unit }) => unit), ...args],
    };
  },
};
