// Reads the runner's call out of a package.json script, so that Leash can place its arguments, and so that a patch to
// the script changes nothing.
import { LeashError } from '../../system/errors.ts';
import { type CallPattern, findCall, simpleCommands } from '../command-line.ts';

/** A package manager that runs a script. The script's name and its arguments are captured. */
const SCRIPT_CALL =
  /^(?:npm(?= t| run)|pnpm|yarn|bun(?= run)) (?:run(?:-script)? )?(?:(?:-s|--silent) )?([\w:.-]+)(?: --)?( .*)?$/s;
/** Linters and type checks, which build nothing. Their failure must not keep the tests from running. */
const CHECK =
  /^(?:npx |(?:npm|pnpm|yarn|bun) (?:run |exec )?)?(?:(?:test:)?(?:\w*lint|format|fmt|type-?check|types|check)\b|(?:biome|prettier|xo|standard|tsd|knip)\b|tsc\b.*--noEmit)/;
const COVERAGE_WRAPPER = /^(c8|nyc)$/;
const MAX_DEPTH = 5;

/** Rewrites each simple command of a line. One for which `rewrite` gives null is left out of its `&&` chain. */
function mapCommands(line: string, rewrite: (command: string) => string | null): string {
  return simpleCommands(line).reduceRight((rewritten, { start, ends }) => {
    const [before, after] = [rewritten.slice(0, start), rewritten.slice(ends.at(-1))];
    const command = rewrite(rewritten.slice(start, ends.at(-1)));
    if (command !== null) return before + command + after;
    if (/^\s*&&/.test(after)) return before + after.replace(/^\s*&&\s*/, '');
    return /&&\s*$/.test(before) ? before.replace(/\s*&&\s*$/, '') + after : rewritten;
  }, line);
}

/** Replaces each call of a script with its text, after that of its `pre` script, and leaves out the checks. */
export function expandScripts(line: string, scripts: ReadonlyMap<string, string>, depth = 0): string {
  return mapCommands(line, (command) => {
    if (CHECK.test(command)) return null;
    const [, called = '', args = ''] = SCRIPT_CALL.exec(command) ?? [];
    const name = called === 't' ? 'test' : called;
    if (!scripts.has(name) || depth === MAX_DEPTH) return command;
    const script = [scripts.get(`pre${name}`), `${scripts.get(name)}${args}`].filter(Boolean).join(' && ');
    return expandScripts(script, scripts, depth + 1);
  });
}

/**
 * The script up to the end of the runner's call, without the `others` or a coverage tool. Null if it has no such call.
 */
export function runnerCall(script: string, pattern: CallPattern, others: readonly CallPattern[]): string | null {
  const isOthers = (command: string): boolean =>
    !findCall(command, pattern) && others.some((other) => findCall(command, other));
  const own = mapCommands(script, (command) => (isOthers(command) ? null : command));
  const call = findCall(own, pattern);
  if (!call) return null;
  if (findCall(call.prelude, pattern)) {
    throw new LeashError(
      `The test script starts its runner more than once: \`${script}\`. Set \`tests.command\`, or list a suite for each under \`tests\`.`,
    );
  }
  const wrapper = call.program.findIndex((word) => COVERAGE_WRAPPER.test(word));
  const program = wrapper < 0 ? call.program : [...call.program.slice(0, wrapper), ...call.program.slice(-1)];
  // A subshell that opens before the call closes after it.
  const rest = call.prelude.includes('(') ? call.rest : '';
  return `${call.prelude}${[...program, ...call.words].join(' ')}${rest}`;
}

/** The script less its calls of these runners, which may leave nothing. Null if it has no such call. */
export function withoutRunners(script: string, patterns: readonly CallPattern[]): string | null {
  const isRun = (command: string): boolean => patterns.some((pattern) => findCall(command, pattern));
  if (!isRun(script)) return null;
  const rest = mapCommands(script, (command) => (isRun(command) ? null : command));
  return isRun(rest) ? '' : rest;
}
