import { callIn, optionsAndOperands, type RunnerCall, splitAt, withoutOptions } from '../command-line.ts';
import { SCRIPTS_FOLDER, withPlan } from '../order-scripts.ts';
import orderScript from '../ordering/ava.ts?embed';
import { launchWithReporter, writeTempFile } from '../report-file.ts';
import preload from '../reporters/ava.cts?embed';
import { titlePatterns } from '../reporters/ava-titles.ts';
import { REORDERS_ALL, type RunnerAdapter } from '../runner.ts';

const VALUED = /^(-[cmT]|--(config|concurrency|match|node-arguments|timeout))$/;
const REPLACED = /^(-[uw]|--(watch|update-snapshots|fail-fast))$/;
const IN_ORDER = `'--require="'${SCRIPTS_FOLDER}'/order.cjs" '`;
const callPattern = { program: /^ava$/ };

/** AVA's own arguments, and those that it passes on to the tests. */
function split(words: string[]): { own: string[]; after: string[] } {
  const [own, forTests] = splitAt(words, '--');
  return { own: withoutOptions(own, REPLACED, VALUED), after: forTests.length > 0 ? ['--', ...forTests] : [] };
}

/** AVA takes no reporter or plugin, so Node loads Leash's. A command that sets NODE_OPTIONS itself must not drop them. */
function withNodeOptions(command: string, options: string): { call: RunnerCall; preamble: string } {
  const changed = command.replaceAll(/(?<=(?:^|\s)NODE_OPTIONS=)/g, () => options);
  return { call: callIn(changed, callPattern), preamble: `export NODE_OPTIONS=${options}"$NODE_OPTIONS"; ` };
}

export const ava: RunnerAdapter = {
  callPattern,
  ordering: 'plugin',
  reorders: REORDERS_ALL,
  orderScripts: (plan) => ({ 'order.cjs': withPlan(orderScript, plan) }),

  async run(invocation) {
    const { own, after } = split(invocation.words);
    const path = await writeTempFile(invocation, 'preload.cjs', preload);
    return launchWithReporter(invocation, {
      ...withNodeOptions(invocation.suite.command, `"$LEASH_PRELOAD"${invocation.hasScripts ? IN_ORDER : ''}`),
      before: own,
      args: [],
      after,
      env: { LEASH_PRELOAD: `--require=${JSON.stringify(path)} ` },
    });
  },

  reproduce({ suite, words, selections, hasScripts }) {
    const { own, after } = split(words);
    const options = selections.length > 0 ? optionsAndOperands(own, VALUED)[0] : own;
    const patterns = titlePatterns(selections);
    return {
      ...(hasScripts && withNodeOptions(suite.command, IN_ORDER)),
      before: patterns ? withoutOptions(options, /^(-m|--match)$/, VALUED) : options,
      args: [
        ...selections.map(({ unit }) => unit.replace(/^-/, './-')),
        ...(patterns ?? []).map((pattern) => `--match=${pattern}`),
      ],
      after,
    };
  },
};
