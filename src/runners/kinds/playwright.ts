import { join, resolve } from 'node:path';
import { type CallArguments, optionsAndOperands, withoutOptions } from '../command-line.ts';
import { escapeRegExp, selectByName } from '../name-pattern.ts';
import { launchWithReporter, writeTempFile } from '../report-file.ts';
import reporter from '../reporters/playwright.ts?embed';
import type { RunnerAdapter, RunnerInvocation } from '../runner.ts';
import { startupFailure } from '../startup-failure.ts';
import { BUILD_UNIT, unitOf } from '../tests.ts';

const VALUED =
  /^(-[cgGj]|--(browser|config|grep|grep-invert|global-timeout|workers|max-failures|output|project|repeat-each|(add-)?reporter|retries|shard|test-list(-invert)?|timeout|trace|tsconfig|ui-(host|port)|update-source-method))$/;
const REPLACED = /^(-[ux]|--(ui.*|debug|update-snapshots|(add-)?reporter|output|max-failures|fail-on-flaky-tests))$/;
const SELECTING = /^(-j|--(workers|shard|shuffle|only-changed|last-failed))$/;
const NO_SNAPSHOTS = '--update-snapshots=none';
const AS_IN_CI = ['--forbid-only', '--max-failures=0', '--pass-with-no-tests', NO_SNAPSHOTS];
const NO_SHUFFLE = 'This Playwright has no `--shuffle`, so its tests ran in their usual order.';
const TOO_OLD =
  'Leash needs Playwright 1.50 or later, which can be told to write no snapshots. Upgrade it, or use the `junit` runner.';

/** Playwright matches a pattern against a test's project, file and titles, each followed by its tags. */
function sourceOf(levels: string): string {
  const tags = String.raw`( @\S+)*`;
  return ` *${levels.split('\n').map(escapeRegExp).join(String.raw`${tags}\s+`)}${tags}`;
}

/** `--project a b` names two projects. With an option for each, any word that is left over names files. */
function withOneProjectEach(words: string[]): string[] {
  let isProject = false;
  return words.flatMap((word) => {
    if (!word.startsWith('-')) return isProject ? `--project=${word}` : word;
    isProject = word === '--project';
    return isProject ? [] : word;
  });
}

function argumentsFor(
  { words, selections, order }: Pick<RunnerInvocation, 'words' | 'selections' | 'order'>,
  fileFilter: (unit: string) => string,
): CallArguments {
  const own = withoutOptions(withOneProjectEach(words), REPLACED, VALUED);
  const shuffle = typeof order === 'object' ? [`--shuffle=${order.seed}`] : [];
  if (selections.length === 0 || selections.some(({ unit }) => unit === BUILD_UNIT)) {
    // Of two options with one name, the last counts.
    return { before: own, args: shuffle.length > 0 ? ['--workers=1', ...shuffle] : [] };
  }
  const [options, operands] = optionsAndOperands(withoutOptions(own, SELECTING, VALUED), VALUED);
  const { before, args } = selectByName(options, selections, ['--grep', '-g'], sourceOf);
  return {
    // The first operand is the subcommand, `test`.
    before: [...operands.slice(0, 1), ...before],
    args: ['--workers=1', ...shuffle, ...args, ...selections.map(({ unit }) => fileFilter(unit))],
  };
}

export const playwright: RunnerAdapter = {
  callPattern: { program: /^playwright$/, needs: 'test' },
  // It runs files in its own order, as it does in a whole run. One call lets them share a worker and a web server.
  ordering: 'arguments',
  reorders: { reversed: 'nothing', shuffled: 'files' },
  shuffledAs: unitOf,

  async run(invocation) {
    const { dir, tempDir } = invocation;
    const { before, args } = argumentsFor(invocation, (unit) => `^${escapeRegExp(resolve(dir, unit))}$`);
    const path = await writeTempFile(invocation, 'reporter.mjs', reporter);
    const { events, exit } = await launchWithReporter(invocation, {
      before,
      args: [...AS_IN_CI, `--reporter=dot,${path}`, `--output=${join(tempDir, 'results')}`, ...args],
    });
    if (invocation.order && events.length === 0 && exit.output.includes("unknown option '--shuffle")) {
      return { ...(await playwright.run({ ...invocation, order: undefined })), notes: [NO_SHUFFLE] };
    }
    const isTooOld = events.length === 0 && exit.output.includes(`unknown option '${NO_SNAPSHOTS}'`);
    return { exit, events: isTooOld ? [{ type: 'problem', message: startupFailure(exit.output, TOO_OLD) }] : events };
  },

  reproduce: (invocation) => argumentsFor(invocation, (unit) => `/${escapeRegExp(unit)}$`),
};
