// The parts of a condition that are the same for every runner: variables and CPU load. Order is each runner's own.
import { availableParallelism } from 'node:os';
import type { Condition } from '../report/condition.ts';
import { shellQuote } from './command-line.ts';
import type { RunnerAdapter } from './runner.ts';
import type { Suite } from './suite.ts';
import type { Variations } from './tests.ts';

const BUSY_LOOP = '(while kill -0 $$; do :; done >/dev/null 2>&1 &); ';
const BUSY_LOOPS = Math.min(2 * availableParallelism(), 64);

/** With two busy loops for each core, a test gets a third of its usual speed. That must not be taken for a hang. */
export const SLOWDOWN_UNDER_LOAD = 4;

/**
 * Shell text that keeps every core busy for as long as that shell lives. The loops belong to the tests' own command, so
 * they share its sandbox and its scheduling group, and whatever ends the command ends them.
 */
export const START_CPU_LOAD = BUSY_LOOP.repeat(BUSY_LOOPS);

/** `line` under the same load, for a person. The loops end with the inner shell, and not with that person's own. */
export function withCpuLoad(line: string): string {
  const loops = `for _ in $(seq $((2 * $(getconf _NPROCESSORS_ONLN)))); do ${BUSY_LOOP}done; `;
  return `sh -c ${shellQuote(loops + line)}`;
}

/** With an order, files that usually run side by side run in turn. That must not be taken for a hang either. */
export const SLOWDOWN_IN_TURN = Math.min(availableParallelism(), 8);

export function variablesOf({ timeZone, hashSeed }: Condition): Record<string, string> {
  return {
    ...(timeZone !== undefined && { TZ: timeZone }),
    // Python takes only an unsigned 32-bit number.
    ...(hashSeed !== undefined && { PYTHONHASHSEED: String(hashSeed >>> 0) }),
  };
}

export function variationsOf({ command, runner, toolchain }: Suite, { reorders }: RunnerAdapter): Variations {
  const setsItself = (name: string): boolean => new RegExp(String.raw`\b${name}=`).test(command);
  return {
    reversed: reorders?.reversed ?? 'nothing',
    shuffled: reorders?.shuffled ?? 'nothing',
    timeZone: !setsItself('TZ'),
    hashSeed: (runner === 'pytest' || toolchain?.language === 'python') && !setsItself('PYTHONHASHSEED'),
  };
}
