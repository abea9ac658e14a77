import {
  type CallArguments,
  callIn,
  findCall,
  optionsAndOperands,
  type RunnerCall,
  splitAt,
  withoutOptions,
} from '../command-line.ts';
import { anyOf, escapeRegExp, MAX_PATTERN_BYTES } from '../name-pattern.ts';
import type { RunnerAdapter, RunnerInvocation } from '../runner.ts';
import { GoOutput } from './go-output.ts';
import { locate } from './go-sources.ts';
import { isSupportedGo, OLDEST_GO } from './go-version.ts';

const VALUED =
  /^--?(C|p|run|skip|count|tags|timeout|parallel|cpu|shuffle|vet|exec|mod|modfile|(ld|gc|asm)flags|cover(profile|mode|pkg))$/;
const REPLACED = /^--?(json|count|failfast|cover.*)$/;
const NOT_ABOUT_FILES = /^(?!--?(C|tags|race|mod|modfile)$)/;
const NO_RACE = 'This Go cannot use `-race`, which needs cgo and a C compiler, so the tests ran without it.';
const callPattern = { program: /^go$/, needs: 'test' };

/** Go matches each level of a name by itself. Too many names for one argument are chosen by their top level. */
function runPattern(names: string[]): string {
  const levels = names.map((name) => name.split('/'));
  const exact = levels.map((parts) => parts.map((part) => `^${escapeRegExp(part)}$`).join('/')).join('|');
  return Buffer.byteLength(exact) <= MAX_PATTERN_BYTES ? exact : anyOf(levels.map(([top = '']) => top));
}

function argumentsFor(
  { words, selections: [selection], order }: Pick<RunnerInvocation, 'words' | 'selections' | 'order'>,
  usualFlags: string[],
): CallArguments {
  // Of two `-shuffle` flags, the last counts.
  const flags = typeof order === 'object' ? [...usualFlags, `-shuffle=${order.seed}`] : usualFlags;
  const [own, forTests] = splitAt(words, '-args');
  const [options, operands] = optionsAndOperands(withoutOptions(own, REPLACED, VALUED), VALUED);
  const subcommand = operands.splice(0, 1);
  const after = forTests.length > 0 ? ['-args', ...forTests] : [];
  if (!selection) return { before: [...subcommand, ...options], args: flags, after: [...operands, ...after] };
  return {
    before: [
      ...subcommand,
      ...withoutOptions(options, selection.names ? /^--?(run|shuffle)$/ : /^--?shuffle$/, VALUED),
    ],
    args: [...flags, ...(selection.names ? [`-run=${runPattern(selection.names)}`] : []), selection.unit],
    after,
  };
}

/** The Go that the suite's command starts, with any variables that the command gives it. */
function programIn(command: string): string[] {
  return findCall(command, callPattern)?.program ?? ['go'];
}

/** The suite's call, after one that makes the same Go print its version. */
function afterVersion(command: string): RunnerCall {
  const call = callIn(command, callPattern);
  return { ...call, prelude: `${call.prelude}{ ${programIn(command).join(' ')} version 2>/dev/null || true; } && ` };
}

async function unbuiltFiles({ suite, words, launch }: RunnerInvocation, unit: string): Promise<string[]> {
  const [options] = optionsAndOperands(splitAt(words, '-args')[0], VALUED);
  const { output } = await launch({
    call: { prelude: '', program: programIn(suite.command), words: [], rest: '' },
    before: ['list', ...withoutOptions(options, NOT_ABOUT_FILES, VALUED)],
    args: ['-e', '-f={{join .IgnoredGoFiles "\\n"}}', unit],
  });
  return output.split('\n');
}

export const go: RunnerAdapter = {
  callPattern,
  ordering: 'calls',
  reorders: { reversed: 'nothing', shuffled: 'tests' },
  shuffledAs: ({ name }) => name.replace(/\/.*/s, ''),

  async run(invocation) {
    const { suite, words, dir, launch } = invocation;
    const output = new GoOutput();
    // Without `-count=1`, a second run replays the cached result of the first.
    const exit = await launch({
      ...argumentsFor(invocation, ['-json', '-count=1']),
      call: afterVersion(suite.command),
      onLine: output.read,
    });
    if (output.version && !isSupportedGo(output.version)) {
      const message = `Leash needs Go ${OLDEST_GO} or later to select tests, and this is Go ${output.version}. Install a newer one; go.mod can stay as it is.`;
      return { events: [{ type: 'problem', message }], exit: { ...exit, output: '' } };
    }
    if (words.includes('-race') && /^go(?: test)?: -race (requires cgo|is not supported)/m.test(exit.output)) {
      return {
        ...(await go.run({ ...invocation, words: words.filter((word) => word !== '-race') })),
        notes: [NO_RACE],
      };
    }
    return {
      events: await locate(output.events(exit.timedOut), dir, (unit) => unbuiltFiles(invocation, unit)),
      exit: { ...exit, output: output.text || exit.output },
    };
  },

  reproduce: (invocation) => argumentsFor(invocation, ['-count=1']),
};
