import { resolve } from 'node:path';
import { optionsAndOperands, without } from '../command-line.ts';
import type { Choice } from '../events.ts';
import { nameFilter } from '../name-pattern.ts';
import { install, launchReporting } from '../report-file.ts';
import reporter from '../reporters/node.ts?embed';
import preload from '../reporters/node-preload.cts?embed';
import type { Runner } from '../runner.ts';

const VALUED =
  /^(-[rC]|--(require|import|(experimental-)?loader|conditions|env-file(-if-exists)?|tsconfig|disable-warning|test-(reporter|reporter-destination|name-pattern|skip-pattern|concurrency|timeout|shard|isolation|global-setup|coverage-\w+)))$/;
const REPLACED = /^--(watch|test-reporter.*|test-update-snapshots|experimental-test-coverage|test-coverage-.*)?$/;
const SELECTING = /^--test-(name-pattern|shard)$/;

/** Node 20 reads a file argument as a path. Later versions read it as a glob, and need these escaped. */
const GLOB_CHARACTERS = /[*?[\]{}()]/g;

function selecting(words: string[], choices: Choice[]): { before: string[]; filter: string[]; operands: string[] } {
  const [options, operands] = optionsAndOperands(without(words, REPLACED, VALUED), VALUED);
  if (choices.length === 0) return { before: options, filter: [], operands };
  return {
    before: without(options, SELECTING, VALUED),
    filter: nameFilter('--test-name-pattern', choices),
    operands: [],
  };
}

export const node: Runner = {
  signature: { program: /^(node|tsx)$/, needs: '--test' },
  // It sorts the files that it is given, and each has its own process anyway.
  ordering: 'calls',

  async run(job) {
    const { before, filter, operands } = selecting(job.words, job.choices);
    const args = [
      `--require=${await install(job, 'preload.cjs', preload)}`,
      `--test-reporter=${await install(job, 'reporter.mjs', reporter)}`,
      ...filter,
    ];
    const run = (files: string[]): ReturnType<Runner['run']> =>
      launchReporting(job, { before, args: [...args, ...files], after: operands });
    const paths = job.choices.map(({ unit }) => resolve(job.dir, unit));
    const outcome = await run(paths);
    const globs = paths.map((path) => path.replace(GLOB_CHARACTERS, '[$&]'));
    const missed = globs[0] !== paths[0] && !outcome.events.some(({ type }) => type === 'start');
    return missed ? run(globs) : outcome;
  },

  reproduce({ words, choices }) {
    const { before, filter } = selecting(words, choices);
    return { before, args: [...filter, ...choices.map(({ unit }) => (unit.startsWith('-') ? `./${unit}` : unit))] };
  },
};
