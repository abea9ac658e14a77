// Whether a failure is already there on an earlier commit.
import type { TestCase, Tests } from '../runners/tests.ts';
import { LeashError } from '../system/errors.ts';
import { mayHideTestsIn, resultIn } from './cases.ts';
import { fingerprintOf } from './fingerprint.ts';
import { Reruns } from './reruns.ts';

interface OpenedCommit {
  tests: Tests;
  close(): Promise<void>;
}

/** Throws a `LeashError` if the commit cannot be set up. */
export type OpenCommit = (commit: string) => Promise<OpenedCommit>;

/** `before` also covers a test that does not exist yet, or is still skipped. */
export type Finding = 'before' | 'failing' | 'unknown';

// A test may have been flaky before it broke, so one failure proves too little.
const FAILURES_NEEDED = 3;
const MOST_PROBED_ALONE = 5;

/** Null if only the suite can tell: the test is missing, or fails in another way, perhaps for want of its neighbours. */
async function findAlone(test: TestCase, reruns: Reruns): Promise<Finding | null> {
  for (let count = 0; count < FAILURES_NEEDED; count++) {
    const rerun = await reruns.tests.runAlone(test);
    if (rerun.result === 'pass') return 'before';
    if (rerun.result === 'missing' || fingerprintOf(rerun) !== fingerprintOf(test)) return null;
  }
  return 'failing';
}

async function findInSuite(test: TestCase, reruns: Reruns): Promise<Finding> {
  for (let count = 0; count < FAILURES_NEEDED; count++) {
    const run = await reruns.nextSuiteRun(test);
    const result = resultIn(run, test);
    if (result === 'pass') return 'before';
    if (result === 'fail') continue;
    // Moving a failing test to another file does not break it.
    const moved = run.cases.some(({ name, status }) => name === test.name && status === 'failed');
    return moved || mayHideTestsIn(run, test.file) ? 'unknown' : 'before';
  }
  return 'failing';
}

/** The finding for each test by its id. A commit that cannot be used has none. */
export async function probe(
  open: OpenCommit,
  commit: string,
  wanted: readonly TestCase[],
): Promise<Map<string, Finding>> {
  const findings = new Map<string, Finding>();
  let opened: OpenedCommit | undefined;
  try {
    opened = await open(commit);
    const reruns = new Reruns(opened.tests);
    for (const test of wanted) {
      const tryAlone = wanted.length <= MOST_PROBED_ALONE && opened.tests.traitsOf(test).selectsOne;
      const alone = tryAlone ? await findAlone(test, reruns) : null;
      findings.set(test.id, alone ?? (await findInSuite(test, reruns)));
    }
  } catch (error) {
    if (!(error instanceof LeashError)) throw error;
  } finally {
    await opened?.close();
  }
  return findings;
}
