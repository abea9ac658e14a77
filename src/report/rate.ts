import * as z from 'zod';

/** How often a test failed in the runs that were measured. */
export const rateSchema = z.object({ failed: z.int(), runs: z.int() });

export type Rate = z.infer<typeof rateSchema>;

/** How many runs a test with this rate passes in a row less than once in 20. */
export function runsToShow({ failed, runs }: Rate): number {
  return Math.ceil((3 * runs) / failed);
}

/** How many runs all pass with at most this `chance`, even at half the measured rate, which is only an estimate. */
export function runsToMiss(chance: number, { failed, runs }: Rate): number {
  const rate = Math.max(failed, 1) / Math.max(runs, 1) / 2;
  return Math.ceil(Math.log(chance) / Math.log(1 - rate));
}

export function addRates(first: Rate | undefined, second: Rate): Rate {
  return { failed: (first?.failed ?? 0) + second.failed, runs: (first?.runs ?? 0) + second.runs };
}
