// Whether a test is unstable in one checkout and stable in another. It runs in both, in pairs, and a coin decides which
// goes first. If the two are alike, each failure is as likely to fall on either, whatever the test's rate and however
// the machine's load drifts. So the chance that `n` fall on the suspect before one falls on the control is at most 2^-n.
import type { Rate } from '../report/rate.ts';
import type { Rerun } from '../runners/tests.ts';

/** How often a pull request may be blamed for a test that was unstable before it. */
export const CHANCE_OF_WRONG_BLAME = 0.01;

export interface PairedRuns {
  /** Where the test is thought to fail. */
  suspect(): Promise<Rerun>;
  /** Where it is thought never to. The two must have had the same set-up and earlier runs, or the bound is void. */
  control(): Promise<Rerun>;
  /** The highest chance of `differ` when the two are alike. */
  chance: number;
  /** Asked before each pair. Stopping early cannot raise that chance. */
  mayGoOn(soFar: PairedRates): boolean;
  random(): number;
}

export interface PairedRates {
  suspect: Rate;
  control: Rate;
}

export type PairedResult = PairedRates &
  (
    | { verdict: 'differ' | 'too few runs' }
    /** It failed there, or did not run. */
    | { verdict: 'control did not pass'; rerun: Rerun }
  );

/** How often the suspect must fail, while the control never does. */
export function failuresNeeded(chance: number): number {
  return Math.ceil(-Math.log2(chance));
}

export async function runInPairs(runs: PairedRuns): Promise<PairedResult> {
  const rates: PairedRates = { suspect: { failed: 0, runs: 0 }, control: { failed: 0, runs: 0 } };
  while (rates.suspect.failed < failuresNeeded(runs.chance)) {
    if (!runs.mayGoOn(rates)) return { ...rates, verdict: 'too few runs' };
    const sides = ['suspect', 'control'] as const;
    for (const side of runs.random() < 0.5 ? sides : sides.toReversed()) {
      const rerun = await runs[side]();
      if (rerun.result !== 'missing') rates[side].runs++;
      if (rerun.result === 'fail') rates[side].failed++;
      if (side === 'control' && rerun.result !== 'pass') return { ...rates, verdict: 'control did not pass', rerun };
    }
  }
  return { ...rates, verdict: 'differ' };
}
