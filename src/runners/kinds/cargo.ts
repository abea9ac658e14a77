import { existsSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { TestOrder } from '../../report/condition.ts';
import { type CallArguments, optionsAndOperands, splitAt, withoutOptions } from '../command-line.ts';
import type { RunnerAdapter, RunnerInvocation } from '../runner.ts';
import { CargoOutput } from './cargo-output.ts';

const VALUED =
  /^(-[pFjZ]|--(package|exclude|features|jobs|profile|target|target-dir|manifest-path|config|color|message-format|test|bin|example|bench|test-threads|skip|format))$/;
const REPLACED = /^(-q|-v+|--(quiet|verbose|color|message-format|no-fail-fast|format|no-?capture|show-output))$/;
const SELECTING =
  /^(-p|--(package|workspace|all|exclude|manifest-path|lib|doc|all-targets|(test|bin|example)s?|bench(es)?|exact|test-threads))$/;
const REPORTING = ['--no-fail-fast', '--message-format=json', '--color=never', '--config=term.quiet=false'];
/** Well inside the 1 MB that macOS allows for all arguments together. */
const MAX_NAMES = 5000;

/**
 * The harness shuffles only where this variable is set. The compiler reads it as the name of a crate that may use unstable
 * features, so with a name that no crate has, everything compiles as usual.
 */
function variablesFor(order: TestOrder | undefined): Record<string, string> {
  return typeof order === 'object' ? { RUSTC_BOOTSTRAP: 'only_to_shuffle' } : {};
}

function argumentsFor(
  { words, selections: [selection], order }: Pick<RunnerInvocation, 'words' | 'selections' | 'order'>,
  flags: string[],
): CallArguments {
  const [own, harness] = splitAt(withoutOptions(words, REPLACED, VALUED), '--');
  const shuffle = typeof order === 'object' ? ['-Zunstable-options', `--shuffle-seed=${order.seed >>> 0}`] : [];
  if (!selection && shuffle.length === 0) return { before: own, args: [...flags, '--'], after: harness };
  const inTurn = ['--', '--test-threads=1', ...shuffle];
  if (!selection)
    return { before: own, args: [...flags, ...inTurn], after: withoutOptions(harness, /^--test-threads$/, VALUED) };

  const subcommand = own.splice(0, own.indexOf('test') + 1);
  const options = (all: string[]): string[] => optionsAndOperands(withoutOptions(all, SELECTING, VALUED), VALUED)[0];
  const [, manifest, target = ''] = /^(.*) (\S+)$/s.exec(selection.unit) ?? [];
  const names = selection.names && selection.names.length <= MAX_NAMES ? selection.names : [];
  // A doctest's name holds its line number, so it is chosen by its item's path, as a substring.
  const filters = target === '--doc' ? names.filter(Boolean) : ['--exact', ...names];
  return {
    before: [...subcommand, ...options(own)],
    args: [...flags, `--manifest-path=${manifest}`, target, ...inTurn, ...filters],
    after: options(harness),
  };
}

/** Some tests look for their program in `target/`, so the build goes elsewhere only where git would show that folder. */
function targetFlags(dir: string, scratch: string, words: string[]): string[] {
  const ignoreFile = join(dir, '.gitignore');
  const isIgnored = existsSync(ignoreFile) && /^\W*target\W*$/m.test(readFileSync(ignoreFile, 'utf8'));
  const isChosen = words.some((word) => word.startsWith('--target-dir'));
  return isIgnored || isChosen || existsSync(join(dir, 'target'))
    ? []
    : [`--target-dir=${join(scratch, 'cargo-target')}`];
}

export const cargo: RunnerAdapter = {
  callPattern: { program: /^cargo$/, needs: 'test' },
  ordering: 'calls',
  reorders: { reversed: 'nothing', shuffled: 'tests' },
  shuffledAs: ({ name }) => name,

  async run(invocation) {
    const { words, order, dir, scratch, launch } = invocation;
    const output = new CargoOutput(dir);
    const lockfile = join(dir, 'Cargo.lock');
    const locked = existsSync(lockfile);
    try {
      const exit = await launch({
        ...argumentsFor(invocation, [...REPORTING, ...targetFlags(dir, scratch, words)]),
        // Targets are announced on one stream and their results on the other. Only one pipe keeps them in order.
        preamble: 'exec 2>&1',
        env: { CARGO_TERM_QUIET: undefined, RUST_TEST_NOCAPTURE: undefined, ...variablesFor(order) },
        onLine: output.read,
      });
      return { events: output.events(), exit: { ...exit, output: exit.output.replace(/^\{"reason":.*\n?/gm, '') } };
    } finally {
      if (!locked) await rm(lockfile, { force: true });
    }
  },

  reproduce: (invocation) => ({
    ...argumentsFor(invocation, invocation.selections.length === 0 ? ['--no-fail-fast'] : []),
    variables: variablesFor(invocation.order),
  }),
};
