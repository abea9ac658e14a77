import { resolve } from 'node:path';
import { type Arguments, optionsAndOperands, without } from '../command-line.ts';
import type { Choice } from '../events.ts';
import { byName } from '../name-pattern.ts';
import { install, launchReporting } from '../report-file.ts';
import reporter from '../reporters/node.ts?embed';
import preload from '../reporters/node-preload.cts?embed';
import type { Runner } from '../runner.ts';

const VALUED =
  /^(-[rC]|--(require|import|(experimental-)?loader|conditions|env-file(-if-exists)?|tsconfig|disable-warning|test-(reporter|reporter-destination|name-pattern|skip-pattern|concurrency|timeout|shard|isolation|global-setup|coverage-\w+)))$/;
const REPLACED = /^--(watch|test-reporter.*|test-update-snapshots|experimental-test-coverage|test-coverage-.*)?$/;
/** Node 20 reads a file argument as a path. Later versions read it as a glob, and need these escaped. */
const GLOB_CHARACTERS = /[*?[\]{}()]/g;

/** Node takes options only before the first file. */
function argumentsFor(words: string[], choices: Choice[]): Arguments {
  const [options, files] = optionsAndOperands(without(words, REPLACED, VALUED), VALUED);
  if (choices.length === 0) return { before: options, args: [], after: files };
  return byName(without(options, /^--test-shard$/, VALUED), choices, ['--test-name-pattern']);
}

export const node: Runner = {
  signature: { program: /^(node|tsx)$/, needs: '--test' },
  // It sorts the files that it is given, and each has its own process anyway.
  ordering: 'calls',

  async run(job) {
    const { args, ...words } = argumentsFor(job.words, job.choices);
    args.push(
      `--require=${await install(job, 'preload.cjs', preload)}`,
      `--test-reporter=${await install(job, 'reporter.mjs', reporter)}`,
    );
    const paths = job.choices.map(({ unit }) => resolve(job.dir, unit));
    const outcome = await launchReporting(job, { ...words, args: [...args, ...paths] });
    const globs = paths.map((path) => path.replace(GLOB_CHARACTERS, '[$&]'));
    const missed = globs[0] !== paths[0] && !outcome.events.some(({ type }) => type === 'start');
    return missed ? launchReporting(job, { ...words, args: [...args, ...globs] }) : outcome;
  },

  reproduce({ words, choices }) {
    const { before, args } = argumentsFor(words, choices);
    const file = choices[0]?.unit.replace(/^-/, './-') ?? '';
    // Without `--test`, every version runs the file of exactly this name.
    const plain = file.match(GLOB_CHARACTERS) ? before.filter((word) => word !== '--test') : before;
    return { before: plain, args: [...args, file] };
  },
};
