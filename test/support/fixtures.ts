// The rig's parts, tied to the life of the current test.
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

export async function useWorld(options: WorldOptions) {
  const world = await createWorld(options);
  onTestFinished(world.close);
  return world;
}
