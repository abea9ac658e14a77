import { type CallArguments, optionsAndOperands, splitAt, withoutOptions } from '../command-line.ts';
import type { UnitSelection } from '../events.ts';
import { anyOf, escapeRegExp, MAX_PATTERN_BYTES } from '../name-pattern.ts';
import type { RunnerAdapter } from '../runner.ts';
import { GoOutput } from './go-output.ts';
import { locate } from './go-sources.ts';

const VALUED =
  /^--?(C|p|run|skip|count|tags|timeout|parallel|cpu|shuffle|vet|exec|mod|modfile|(ld|gc|asm)flags|cover(profile|mode|pkg))$/;
const REPLACED = /^--?(json|count|failfast|cover.*)$/;

/** Go matches each level of a name by itself. Too many names for one argument are chosen by their top level. */
function runPattern(names: string[]): string {
  const levels = names.map((name) => name.split('/'));
  const exact = levels.map((parts) => parts.map((part) => `^${escapeRegExp(part)}$`).join('/')).join('|');
  return Buffer.byteLength(exact) <= MAX_PATTERN_BYTES ? exact : anyOf(levels.map(([top = '']) => top));
}

function argumentsFor(words: string[], [selection]: UnitSelection[], flags: string[]): CallArguments {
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

export const go: RunnerAdapter = {
  callPattern: { program: /^go$/, needs: 'test' },
  ordering: 'calls',

  async run({ words, selections, dir, launch }) {
    const output = new GoOutput();
    // Without `-count=1`, a second run replays the cached result of the first.
    const exit = await launch({ ...argumentsFor(words, selections, ['-json', '-count=1']), onLine: output.read });
    return {
      events: await locate(output.events(exit.timedOut), dir),
      exit: { ...exit, output: output.text || exit.output },
    };
  },

  reproduce: ({ words, selections }) => argumentsFor(words, selections, ['-count=1']),
};
