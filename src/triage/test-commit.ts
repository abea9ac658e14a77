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

/** `before` means that the commit predates the failure: the test passes, is skipped or does not exist yet. */
export type StateAtCommit = 'before' | 'failing' | 'unknown';

// A test may have been flaky before it broke, so one failure proves too little.
const FAILURES_NEEDED = 3;
const MAX_RUN_ALONE = 5;

/**
 * Null if the suite must be run to tell: alone, the test is missing or fails differently, perhaps because it needs
 * other tests.
 */
async function stateAlone(test: TestCase, reruns: Reruns): Promise<StateAtCommit | null> {
  for (let count = 0; count < FAILURES_NEEDED; count++) {
    const rerun = await reruns.tests.runAlone(test);
    if (rerun.result === 'pass') return 'before';
    if (rerun.result === 'missing' || fingerprintOf(rerun) !== fingerprintOf(test)) return null;
  }
  return 'failing';
}

async function stateInSuite(test: TestCase, reruns: Reruns): Promise<StateAtCommit> {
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

/** The state of each wanted test on the commit, by id. Empty if the commit cannot be set up. */
export async function testCommit(
  open: OpenCommit,
  commit: string,
  wanted: readonly TestCase[],
): Promise<Map<string, StateAtCommit>> {
  const states = new Map<string, StateAtCommit>();
  let opened: OpenedCommit | undefined;
  try {
    opened = await open(commit);
    const reruns = new Reruns(opened.tests);
    for (const test of wanted) {
      const tryAlone = wanted.length <= MAX_RUN_ALONE && opened.tests.traitsOf(test).selectsOne;
      const alone = tryAlone ? await stateAlone(test, reruns) : null;
      states.set(test.id, alone ?? (await stateInSuite(test, reruns)));
    }
  } catch (error) {
    if (!(error instanceof LeashError)) throw error;
  } finally {
    await opened?.close();
  }
  return states;
}
