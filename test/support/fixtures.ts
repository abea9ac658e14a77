// The machine, the supervisor and the worlds, tied to the life of the current test.
import { onTestFinished } from 'vitest';
import { type SupervisorOptions, startSupervisor } from '../../src/system/supervisor.ts';
import { createMachine, type Machine } from './machine.ts';
import { createWorld, type WorldOptions } from './world.ts';

export function useMachine(options?: Parameters<typeof createMachine>[0]) {
  const machine = createMachine(options);
  onTestFinished(machine.remove);
  return machine;
}

export async function useSupervisor(machine: Machine, options: Partial<SupervisorOptions> = {}) {
  const defaults = { env: machine.env, passEnv: [], sandbox: 'off', hidden: [], signal: new AbortController().signal };
  const supervisor = await startSupervisor({ ...defaults, ...options } as SupervisorOptions);
  onTestFinished(() => supervisor.close());
  return supervisor;
}

/** For what Leash decides. It runs in this process, and starts neither Claude Code nor `node --test`. */
export async function useWorld(options: WorldOptions) {
  const { createWorldInProcess } = await import('./in-process/world.ts');
  const world = await createWorldInProcess(options);
  onTestFinished(world.close);
  return world;
}

/** For tests from end to end: the built package, the real Claude Code and real test runners. It costs far more. */
export async function useRealWorld(options: WorldOptions) {
  const world = await createWorld(options);
  onTestFinished(world.close);
  return world;
}
