import { callIn, optionsAndOperands, splitAt, withoutOptions } from '../command-line.ts';
import { launchWithReporter, writeTempFile } from '../report-file.ts';
import preload from '../reporters/ava.cts?embed';
import { titlePatterns } from '../reporters/ava-titles.ts';
import type { RunnerAdapter } from '../runner.ts';

const VALUED = /^(-[cmT]|--(config|concurrency|match|node-arguments|timeout))$/;
const REPLACED = /^(-[uw]|--(watch|update-snapshots|fail-fast))$/;
const callPattern = { program: /^ava$/ };

/** AVA's own arguments, and those that it passes on to the tests. */
function split(words: string[]): { own: string[]; after: string[] } {
  const [own, forTests] = splitAt(words, '--');
  return { own: withoutOptions(own, REPLACED, VALUED), after: forTests.length > 0 ? ['--', ...forTests] : [] };
}

export const ava: RunnerAdapter = {
  callPattern,
  ordering: 'plugin',

  async run(invocation) {
    const { own, after } = split(invocation.words);
    const path = await writeTempFile(invocation, 'preload.cjs', preload);
    // AVA takes no reporter, so Node loads Leash's. A command that sets NODE_OPTIONS itself must not drop it.
    const command = invocation.suite.command.replaceAll(/(?<=(?:^|\s)NODE_OPTIONS=)/g, () => '"$LEASH_PRELOAD"');
    return launchWithReporter(invocation, {
      call: callIn(command, callPattern),
      before: own,
      args: [],
      after,
      preamble: 'export NODE_OPTIONS="$LEASH_PRELOAD$NODE_OPTIONS"',
      env: { LEASH_PRELOAD: `--require=${JSON.stringify(path)} ` },
    });
  },

  reproduce({ words, selections }) {
    const { own, after } = split(words);
    const [options] = optionsAndOperands(own, VALUED);
    const patterns = titlePatterns(selections);
    return {
      before: patterns ? withoutOptions(options, /^(-m|--match)$/, VALUED) : options,
      args: [
        ...selections.map(({ unit }) => unit.replace(/^-/, './-')),
        ...(patterns ?? []).map((pattern) => `--match=${pattern}`),
      ],
      after,
    };
  },
};
