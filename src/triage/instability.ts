// The experiment behind "this test was always flaky": it is run on its commit and on an earlier one, here and now.
import { createHash } from 'node:crypto';
import { addRates, type Rate } from '../report/rate.ts';
import type { Failure } from '../report/report.ts';
import type { Way } from '../report/way.ts';
import type { Rerun, TestCase } from '../runners/tests.ts';
import { LeashError } from '../system/errors.ts';
import type { CommitRuns, HasTime } from './commit-runs.ts';
import { WaySearch } from './find-way.ts';
import { type PairedResult, runInPairs } from './paired-runs.ts';

/** That an old flake is called new. It takes eight failures, with none on the earlier commit. */
const CHANCE = 1 / 256;
/** The comparison is given up once the test fails less often than this. */
const MOST_RUNS_PER_FAILURE = 20;
const NO_RUNS: Rate = { failed: 0, runs: 0 };
const OUT_OF_TIME = 'the time for the comparison ran out';

export interface ComparedCommits {
  suspect: CommitRuns;
  control: CommitRuns;
  hasTime: HasTime;
  /** The coin of the pairs. By default it is seeded by the test, so that a comparison can be repeated. */
  random?: () => number;
}

/** `rate` is that on the suspect commit. With a `way`, it was measured in that way. */
export type InstabilityComparison = { rate: Rate; way?: Way } & (
  | { verdict: 'new' | 'new test' | 'old' | 'too rare' }
  /** Another try may settle it. Then `rate` is to be passed in as `earlier`. */
  | { verdict: 'undecided'; why: string }
);

/** `earlier` is how the test fared in `failure.way`, in pairs with the same control that ended undecided. */
export async function compareInstability(
  failure: Failure,
  test: TestCase,
  sides: ComparedCommits,
  earlier = NO_RUNS,
): Promise<InstabilityComparison> {
  const undecided = (why: string): InstabilityComparison => ({
    verdict: 'undecided',
    why,
    way: failure.way,
    rate: earlier,
  });
  if (!sides.hasTime({ run: 'alone' })) return undecided(OUT_OF_TIME);
  try {
    const before = await sides.control.find(test);
    if (before === 'unknown') return undecided('the test could not be run there');
    const search = new WaySearch(test, sides.suspect, sides.hasTime);
    const way = await search.find(failure);
    if (way === 'did not fail') return { verdict: 'too rare', rate: search.rate };
    if (way === 'out of time') return undecided(OUT_OF_TIME);
    if (before === 'absent') return { verdict: 'new test', way, rate: search.rate };

    const found = await compareInWay({ test, before, way }, sides, earlier);
    // What a hunt found in another order does not fail in the usual one, on either commit.
    if (way.run !== 'after-polluter' || way.condition || found.verdict === 'new') return found;
    // The two may always have clashed, and yet have run in a harmless order until now.
    const mayBeTheOrder = found.verdict === 'old' || sides.hasTime(way);
    return mayBeTheOrder ? await compareInWay({ test, before, way: { run: 'in-suite' } }, sides, NO_RUNS) : found;
  } catch (error) {
    if (!(error instanceof LeashError)) throw error;
    return undecided(`a checkout could not be set up (${error.message})`);
  }
}

interface Subject {
  test: TestCase;
  /** The same test on the control. */
  before: TestCase;
  way: Way;
}

async function compareInWay(subject: Subject, sides: ComparedCommits, earlier: Rate): Promise<InstabilityComparison> {
  const { way } = subject;
  const result = await runPairs(subject, sides, earlier);
  const rate = addRates(earlier, result.suspect);
  switch (result.verdict) {
    case 'differ':
      return { verdict: 'new', way, rate };
    case 'control did not pass':
      if (result.rerun.result === 'fail') return { verdict: 'old', way, rate };
      return { verdict: 'undecided', why: 'the test could not be run there', way, rate: earlier };
    case 'too few runs':
      if (isTooRare(rate.failed, earlier.runs + result.control.runs)) return { verdict: 'too rare', way, rate };
      return { verdict: 'undecided', why: OUT_OF_TIME, way, rate };
  }
}

function isTooRare(failed: number, pairs: number): boolean {
  return pairs >= MOST_RUNS_PER_FAILURE * (failed + 1);
}

function runPairs({ test, before, way }: Subject, sides: ComparedCommits, earlier: Rate): Promise<PairedResult> {
  const { suspect, control, hasTime } = sides;
  let calls = 0;
  let needsRefresh = true;
  // A failure may leave a lock behind, on which every later run would fail. Both sides then start afresh, to stay alike.
  const run = async (side: CommitRuns, subject: TestCase): Promise<Rerun> => {
    if (calls++ % 2 === 0 && needsRefresh) {
      needsRefresh = false;
      for (const each of [suspect, control]) await each.refresh();
    }
    const rerun = await side.run(subject, way);
    if (rerun.result === 'fail' && !way.firstRun) needsRefresh ||= await side.hasLeftovers();
    return rerun;
  };
  const seeded = (): number =>
    createHash('sha256').update(`${test.id} ${earlier.runs} ${calls}`).digest().readUInt32BE() / 2 ** 32;
  return runInPairs({
    suspect: () => run(suspect, test),
    control: () => run(control, before),
    chance: CHANCE * 2 ** earlier.failed,
    mayGoOn: (soFar) =>
      hasTime(way) && !isTooRare(earlier.failed + soFar.suspect.failed, earlier.runs + soFar.control.runs),
    random: sides.random ?? seeded,
  });
}
