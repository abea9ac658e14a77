// The proof that a flake is repaired: it keeps failing without the patch, and never fails with it.
import { runOnce, type Setting } from '../hunt/reproduction.ts';
import { CHANCE_PER_RUN } from '../report/repair.ts';
import type { FindLeftovers, Rerun, Tests } from '../runners/tests.ts';
import { once } from '../system/once.ts';
import { failuresNeeded, type PairedRates, type PairedResult, runInPairs } from '../triage/paired-runs.ts';
import { withNewSeeds } from './experiment.ts';

/** Two checkouts that have had the same set-up, and no run. */
export type Sides = Record<'unpatched' | 'patched', Tests>;

export interface Proof {
  setting: Setting;
  /** How many proofs the run has begun before this one, whatever came of them. */
  earlierProofs: number;
  /** Each call replaces the checkouts of the last. */
  openSides(): Promise<Sides>;
  deadline: number;
  now(): number;
  random(): number;
}

export type ProofResult = PairedResult & {
  /** Of the last pair of runs. */
  setting: Setting;
  /** What the whole proof would take, at the pace and the rate seen so far. */
  neededMs: number;
};

/** If a test has not failed in `n` runs, its rate is very likely under this many in `n`. */
const UNSEEN_FAILURES = 3;

/** A half, a quarter, an eighth and so on, which add up to less than the whole however many proofs a run makes. */
export function chanceOfProof(earlierProofs: number): number {
  return CHANCE_PER_RUN / 2 ** (earlierProofs + 1);
}

export async function proveRepair(proof: Proof): Promise<ProofResult> {
  const { now, random, deadline } = proof;
  const chance = chanceOfProof(proof.earlierProofs);
  const wanted = failuresNeeded(chance);
  const sides = await AlikeSides.open(proof.openSides);
  const start = now();
  let { setting } = proof;
  let beforePair = async (): Promise<void> => {};

  const run = async (side: keyof Sides): Promise<Rerun> => {
    await beforePair();
    return sides.run(side, setting);
  };
  const result = await runInPairs({
    suspect: () => run('unpatched'),
    control: () => run('patched'),
    chance,
    random,
    mayGoOn({ suspect, control }: PairedRates) {
      setting = withNewSeeds(proof.setting, random);
      beforePair = once(() => sides.makeAlike());
      const msPerFailure = (now() - start) / Math.min(suspect.failed + UNSEEN_FAILURES, Math.max(control.runs, 1));
      return now() + (wanted - suspect.failed) * msPerFailure < deadline;
    },
  });
  return { ...result, setting, neededMs: ((now() - start) * wanted) / Math.max(result.suspect.failed, 1) };
}

/**
 * A failure may leave something behind, such as a lock, on which every later run in that checkout fails. One failure by
 * chance would then count many times over. So after a failure, both sides start afresh if any file has been left.
 */
class AlikeSides {
  private hasFailed = false;

  private constructor(
    private readonly openSides: Proof['openSides'],
    private sides: Sides,
    private findLeftovers: (FindLeftovers | undefined)[],
  ) {}

  static async open(openSides: Proof['openSides']): Promise<AlikeSides> {
    const sides = await openSides();
    return new AlikeSides(openSides, sides, await recordFiles(sides));
  }

  async run(side: keyof Sides, setting: Setting): Promise<Rerun> {
    const rerun = await runOnce(this.sides[side], setting);
    this.hasFailed ||= rerun.result !== 'pass';
    return rerun;
  }

  async makeAlike(): Promise<void> {
    if (!this.hasFailed) return;
    this.hasFailed = false;
    const leftovers = await Promise.all(this.findLeftovers.map((find) => find?.()));
    if (leftovers.some(Boolean)) this.sides = await this.openSides();
    this.findLeftovers = await recordFiles(this.sides);
  }
}

function recordFiles({ unpatched, patched }: Sides): Promise<(FindLeftovers | undefined)[]> {
  return Promise.all([unpatched.recordFiles?.(), patched.recordFiles?.()]);
}
