// Reads the runner's call out of a package.json script, so that Leash can place its arguments, and so that a patch to
// the script changes nothing.
import { findCall, type Signature, simpleCommands } from '../command-line.ts';

const SCRIPT_CALL =
  /^(?:npm(?= t| run)|pnpm|yarn|bun(?= run)) (?:run(?:-script)? )?(?:(?:-s|--silent) )?([\w:.-]+)(?: --)?( .*)?$/s;
/** Steps that judge the code and build nothing. Their failure must not keep the tests from running. */
const CHECK =
  /^(?:npx |(?:npm|pnpm|yarn|bun) (?:run |exec )?)?(?:(?:test:)?(?:\w*lint|format|fmt|type-?check|types|check)\b|(?:biome|prettier|xo|standard|tsd|knip)\b|tsc\b.*--noEmit)/;
const COVERAGE_WRAPPER = /^(c8|nyc)$/;
const MAX_DEPTH = 5;

/** Replaces each call of a script with its text, after that of its `pre` script, and leaves out the checks. */
export function expandScripts(line: string, scripts: Record<string, string>, depth = 0): string {
  const text = (name: string): string | undefined => (Object.hasOwn(scripts, name) ? scripts[name] : undefined);
  return simpleCommands(line).reduceRight((expanded, { words, start, ends }) => {
    const command = words.join(' ');
    const [, called = '', args = ''] = SCRIPT_CALL.exec(command) ?? [];
    const name = called === 't' ? 'test' : called;
    const before = expanded.slice(0, start);
    const after = expanded.slice(ends.at(-1));
    if (CHECK.test(command) && /^\s*&&/.test(after)) return before + after.replace(/^\s*&&\s*/, '');
    if (CHECK.test(command) && /&&\s*$/.test(before)) return before.replace(/\s*&&\s*$/, '') + after;
    if (text(name) === undefined || depth === MAX_DEPTH) return expanded;
    const script = [text(`pre${name}`), `${text(name)}${args}`].filter(Boolean).join(' && ');
    return before + expandScripts(script, scripts, depth + 1) + after;
  }, line);
}

/** The expanded script up to the end of the runner's call, less any coverage tool. Null if it has no such call. */
export function runnerCall(script: string, signature: Signature): string | null {
  const call = findCall(script, signature);
  if (!call) return null;
  const wrapper = call.program.findIndex((word) => COVERAGE_WRAPPER.test(word));
  const program = wrapper < 0 ? call.program : [...call.program.slice(0, wrapper), ...call.program.slice(-1)];
  return `${call.prelude}${[...program, ...call.words].join(' ')}${call.prelude.includes('(') ? call.rest : ''}`;
}
