// Tells the failures that a change introduced from those that its base commit already had.
import { MINUTE } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import type { Failure } from '../report/report.ts';
import type { Rerun, TestCase, TestRun, Tests } from '../runners/tests.ts';
import { LeashError } from '../system/errors.ts';
import { casesWithId, HARNESS_ID, isMixed, mayHideTestsIn, type RerunResult, requireTests } from './cases.ts';
import { CHANCE_OF_WRONG_BLAME, runInPairs } from './paired-runs.ts';
import { Reruns, type TimeBox, timeBox } from './reruns.ts';

const TIME_MS = 5 * MINUTE;
const RERUNS_OF_A_FAILURE = 3;
// A test that fails one time in ten shows it within 30 runs, 19 times out of 20.
const RERUNS_OF_A_PASS = 30;
const PASSES_TO_BLAME = 10;
// A test that fails 3 times in 10 almost always keeps this pace, and a rarer one would need too many runs.
const PAIRS_FOR_EACH_FAILURE = 15;

export interface CompareWithBaseOptions {
  progress: Progress;
  /** Where the failures were seen. With it, a flaky test is blamed only by paired runs. */
  head?: Tests;
  now?: () => number;
  random?: () => number;
}

interface BaseRun {
  run: TestRun;
  reruns: Reruns;
  expired: TimeBox;
  /** Their suite runs are made in pairs, so they are kept apart from those of `reruns`. */
  pairs?: { head: Reruns; base: Reruns; random(): number };
}

/** The results up to and including the first that is not `usual`. */
async function repeat(
  usual: RerunResult,
  limit: number,
  once: () => Promise<RerunResult>,
  expired: TimeBox,
): Promise<RerunResult[]> {
  const results: RerunResult[] = [];
  while (results.length < limit && results.every((result) => result === usual) && !expired()) {
    results.push(await once());
  }
  return results;
}

/**
 * Reruns the test on the base in the way that showed it unstable: alone, in the suite, or both. Null if there were too
 * few runs to tell.
 */
async function wasStable(failure: Failure, test: TestCase, { reruns, expired }: BaseRun): Promise<boolean | null> {
  const alone = async (): Promise<RerunResult> => (await reruns.alone(test)).result;
  const inSuite = (): Promise<RerunResult> => reruns.inSuite(test);
  const passesAlone = failure.reruns.includes('pass') || failure.reruns.length === 0;
  const waysToRun = [...(passesAlone ? [alone] : []), ...(isMixed(failure.reruns) ? [] : [inSuite])];

  let passes = 0;
  for (const once of waysToRun) {
    const results = await repeat('pass', RERUNS_OF_A_PASS, once, expired);
    if (results.includes('fail')) return false;
    passes += results.filter((result) => result === 'pass').length;
  }
  return passes >= PASSES_TO_BLAME ? true : null;
}

/** An old flake that fails rarely passes many runs on the base too, so passes alone do not blame the change. */
async function becameUnstable(failure: Failure, test: TestCase, base: BaseRun): Promise<boolean | null> {
  const { pairs, expired } = base;
  if (!pairs) return wasStable(failure, test, base);
  const flakesAlone = isMixed(failure.reruns);
  const onceIn = (reruns: Reruns) => async (): Promise<Rerun> =>
    flakesAlone ? reruns.alone(test) : { result: await reruns.inSuite(test), message: '' };
  const { verdict, control } = await runInPairs({
    suspect: onceIn(pairs.head),
    control: onceIn(pairs.base),
    chance: CHANCE_OF_WRONG_BLAME,
    mayGoOn: ({ suspect, control }) => control.runs < PAIRS_FOR_EACH_FAILURE * (suspect.failed + 1) && !expired(),
    random: pairs.random,
  });
  if (verdict === 'differ') return true;
  return control.failed > 0 || (await wasStable(failure, test, base)) === false ? false : null;
}

async function isIntroduced(failure: Failure, base: BaseRun): Promise<boolean | null> {
  const { run, reruns, expired } = base;
  // The outage has ended, so the base would pass whatever the change did.
  if (failure.class === 'environment') return false;
  if (failure.id === HARNESS_ID) return run.problems.length === 0;
  const ran = casesWithId(run, failure.id).filter(({ status }) => status !== 'skipped');
  const failed = ran.find(({ status }) => status === 'failed');
  const test = failed ?? ran[0];
  if (!test) return mayHideTestsIn(run, failure.file) ? null : true;

  if (failure.class === 'real' && failed && failure.reruns.length > 0) {
    // One that only sometimes failed before, and now always does, was broken by the change.
    const results = await repeat('fail', RERUNS_OF_A_FAILURE, async () => (await reruns.alone(test)).result, expired);
    return results.includes('pass');
  }
  if (failed) return false;
  if (failure.class === 'real' || failure.class === 'unknown') return true;
  if (failure.quarantined || ran.some(({ retried }) => retried)) return false;
  return failure.polluter !== null || becameUnstable(failure, test, base);
}

/** Sets `introduced`, or leaves it null where the base cannot tell. The base is opened only if something failed. */
export async function compareWithBase(
  failures: readonly Failure[],
  openBase: () => Promise<Tests>,
  { progress, head, now = Date.now, random = Math.random }: CompareWithBaseOptions,
): Promise<{ failures: Failure[]; notes: string[] }> {
  if (failures.length === 0) return { failures: [], notes: [] };
  progress.phase('Comparing with the base');
  try {
    const tests = await openBase();
    const run = await tests.runAll();
    requireTests(run);
    const pairs = head && { head: new Reruns(head), base: new Reruns(tests), random };
    const base = { run, reruns: new Reruns(tests), expired: timeBox(now, TIME_MS), pairs };
    const compared: Failure[] = [];
    for (const failure of failures) compared.push({ ...failure, introduced: await isIntroduced(failure, base) });
    const open = compared.filter(({ introduced }) => introduced === null).length;
    const note = `The base could not tell whether ${open} of the failures are new: their tests did not run there, they fail too rarely, or time ran out.`;
    return { failures: compared, notes: open > 0 ? [note] : [] };
  } catch (error) {
    if (!(error instanceof LeashError)) throw error;
    return {
      failures: [...failures],
      notes: [`The base could not be tested, so no failure is called new. ${error.message}`],
    };
  }
}
