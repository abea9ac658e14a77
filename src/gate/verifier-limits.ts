// How much of a step's money and time the verifier may use to try code. Enough for a verdict is always kept apart.
import { MINUTE } from '../config/duration.ts';

export interface Bounds {
  usd: number;
  /** In milliseconds since the epoch. */
  deadline: number;
}

/** A few commands, each a request of its own, in units of the worst case for a verdict. */
const USUAL_TRIALS_COST = 3;
const MOST_TRIAL_TIME = 5 * MINUTE;

/** What to hold back from the fixer for trials. Under a small cap it shrinks, so that the fixer keeps most of the rest. */
export function trialReserveUsd(capUsd: number, verdictUsd: number): number {
  return Math.max(0, Math.min(USUAL_TRIALS_COST * verdictUsd, (capUsd - verdictUsd) / 3));
}

/** Half of what is left, since a counter-example is of use only to a fixer that can try again. */
export function trialBounds({ usd, deadline }: Bounds, verdictUsd: number, now: number): Bounds {
  const spareUsd = usd - verdictUsd;
  return {
    usd: Math.min(spareUsd, Math.max(USUAL_TRIALS_COST * verdictUsd, spareUsd / 2)),
    deadline: now + Math.min((deadline - now) / 2, MOST_TRIAL_TIME),
  };
}
