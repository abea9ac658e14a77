import { resolve } from 'node:path';
import { type CallArguments, optionsAndOperands, withoutOptions } from '../command-line.ts';
import { selectByName } from '../name-pattern.ts';
import { SCRIPTS_FOLDER, withPlan } from '../order-scripts.ts';
import orderScript from '../ordering/node.ts?embed';
import { launchWithReporter, writeTempFile } from '../report-file.ts';
import reporter from '../reporters/node.ts?embed';
import preload from '../reporters/node-preload.cts?embed';
import { REORDERS_ALL, type RunnerAdapter, type RunnerInvocation } from '../runner.ts';

const VALUED =
  /^(-[rC]|--(require|import|(experimental-)?loader|conditions|env-file(-if-exists)?|tsconfig|disable-warning|test-(reporter|reporter-destination|name-pattern|skip-pattern|concurrency|timeout|shard|isolation|random-seed|global-setup|coverage-\w+)))$/;
const REPLACED = /^--(watch|test-reporter.*|test-update-snapshots|experimental-test-coverage|test-coverage-.*)?$/;
const ORDERING = /^--test-(concurrency|randomize|random-seed)$/;
const IN_ORDER = ['--test-concurrency=1', `--require=${SCRIPTS_FOLDER}/order.cjs`];
/** Node 20 reads a file argument as a path. Later versions read it as a glob, and need these escaped. */
const GLOB_CHARACTERS = /[*?[\]{}()]/g;

/** Node takes options only before the first file. */
function argumentsFor({
  words,
  selections,
  hasScripts,
}: Pick<RunnerInvocation, 'words' | 'selections' | 'hasScripts'>): CallArguments {
  const [own, files] = optionsAndOperands(withoutOptions(words, REPLACED, VALUED), VALUED);
  const options = hasScripts ? [...withoutOptions(own, ORDERING, VALUED), ...IN_ORDER] : own;
  if (selections.length === 0) return { before: options, args: [], after: files };
  return selectByName(withoutOptions(options, /^--test-shard$/, VALUED), selections, ['--test-name-pattern']);
}

export const node: RunnerAdapter = {
  callPattern: { program: /^(node|tsx)$/, needs: '--test' },
  // It sorts the files that it is given, and each has its own process anyway.
  ordering: 'calls',
  reorders: REORDERS_ALL,
  orderScripts: (plan) => ({ 'order.cjs': withPlan(orderScript, plan) }),

  async run(invocation) {
    const { args, ...words } = argumentsFor(invocation);
    args.push(
      `--require=${await writeTempFile(invocation, 'preload.cjs', preload)}`,
      `--test-reporter=${await writeTempFile(invocation, 'reporter.mjs', reporter)}`,
    );
    const paths = invocation.selections.map(({ unit }) => resolve(invocation.dir, unit));
    const output = await launchWithReporter(invocation, { ...words, args: [...args, ...paths] });
    const globs = paths.map((path) => path.replace(GLOB_CHARACTERS, '[$&]'));
    const missed = globs[0] !== paths[0] && !output.events.some(({ type }) => type === 'start');
    return missed ? launchWithReporter(invocation, { ...words, args: [...args, ...globs] }) : output;
  },

  reproduce(invocation) {
    const { before, args, after } = argumentsFor(invocation);
    const file = invocation.selections[0]?.unit.replace(/^-/, './-');
    if (file === undefined) return { before, args, after };
    // Without `--test`, every version runs the file of exactly this name.
    const plain = file.match(GLOB_CHARACTERS) ? before.filter((word) => word !== '--test') : before;
    return { before: plain, args: [...args, file] };
  },
};
