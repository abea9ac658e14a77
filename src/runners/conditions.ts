// The parts of a condition that are the same for every runner: variables and CPU load. Order is each runner's own.
import { availableParallelism } from 'node:os';
import type { Condition } from '../report/condition.ts';
import type { RunnerAdapter } from './runner.ts';
import type { Suite } from './suite.ts';
import type { Variations } from './tests.ts';

const BUSY_LOOPS = Math.min(2 * availableParallelism(), 64);

/** With two busy loops for each core, a test gets a third of its usual speed. That must not be taken for a hang. */
export const SLOWDOWN_UNDER_LOAD = 4;

/**
 * Shell text that keeps every core busy for as long as that shell lives. The loops belong to the tests' own command, so
 * they share its sandbox and its scheduling group, and whatever ends the command ends them.
 */
export const START_CPU_LOAD = '(while kill -0 $$; do :; done >/dev/null 2>&1 &); '.repeat(BUSY_LOOPS);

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
