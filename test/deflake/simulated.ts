// A flake in memory, with a clock of its own, for the real proof to run on.
import { proveRepair } from '../../src/deflake/proof.ts';
import type { Condition } from '../../src/report/condition.ts';
import type { Rerun, TestCase, Tests } from '../../src/runners/tests.ts';

export interface Moment {
  /** How many runs both sides have had. */
  count: number;
  condition: Condition;
}

export interface SimulatedFlake {
  /** The chance of a failure. */
  unpatched(moment: Moment): number;
  patched(moment: Moment): number;
  /** A failure leaves a file, on which every later run in that checkout fails. */
  leavesLock?: boolean;
  condition?: Condition;
  runMs?: number;
  timeMs?: number;
}

/** Returns a function that makes the next proof of one run. */
export function simulateRun(flake: SimulatedFlake, random: () => number) {
  const { runMs = 1000, timeMs = Number.POSITIVE_INFINITY } = flake;
  let count = 0;
  let proofs = 0;

  function checkout(rate: SimulatedFlake['patched']): Tests {
    let isLocked = false;
    const under = (condition: Condition) => ({
      under,
      recordFiles: async () => async () => (isLocked ? {} : null),
      async runAlone(): Promise<Rerun> {
        const fails = random() < rate({ count: count++, condition }) || isLocked;
        isLocked = fails && Boolean(flake.leavesLock);
        return { result: fails ? 'fail' : 'pass', message: '' };
      },
    });
    return under({}) as unknown as Tests;
  }

  return () =>
    proveRepair({
      setting: { test: {} as TestCase, scope: 'alone', condition: flake.condition ?? {} },
      earlierProofs: proofs++,
      openSides: async () => ({ unpatched: checkout(flake.unpatched), patched: checkout(flake.patched) }),
      deadline: timeMs,
      now: () => count * runMs,
      random,
    });
}
