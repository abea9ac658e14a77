// The conditions that a hunt tries.
import { type Condition, isPlain } from '../report/condition.ts';
import type { Tests } from '../runners/tests.ts';

// At any hour, one of the first two has another date than UTC. The others are off the full hour, and have summer time.
export const TIME_ZONES = ['Pacific/Kiritimati', 'Pacific/Pago_Pago', 'America/St_Johns', 'Australia/Lord_Howe'];
const SEEDS = 1_000_000;

export function inCondition(tests: Tests, condition: Condition): Tests {
  return isPlain(condition) ? tests : tests.under(condition);
}

export function timeZoneFor(turn: number): string | undefined {
  return TIME_ZONES[turn % TIME_ZONES.length];
}

export function newSeed(random: () => number): number {
  return 1 + Math.floor(random() * SEEDS);
}

/** The same for equal conditions. */
export function keyOf({ order, cpuLoad, timeZone, hashSeed }: Condition): string {
  return JSON.stringify([order, cpuLoad, timeZone, hashSeed]);
}

/** One condition for each thing that it varies. */
export function partsOf(condition: Condition): Condition[] {
  return Object.entries(condition).flatMap(([name, value]) => (value === undefined ? [] : [{ [name]: value }]));
}
