// Whether a failure is already there on an earlier commit.
import { sharesUnit, type TestCase, type Tests } from '../runners/tests.ts';
import { LeashError } from '../system/errors.ts';
import { mayHideTestsIn, resultIn } from './cases.ts';
import { fingerprintOf } from './fingerprint.ts';
import { Reruns } from './reruns.ts';

export interface OpenedCommit {
  tests: Tests;
  /** As `TestRunner.installedIn` gives it. */
  installed(): Promise<string | null>;
  /** Whether the commit may have a test of this name, in whichever file. */
  mayHave?(test: TestCase): Promise<boolean>;
  close(): Promise<void>;
}

/** Throws a `LeashError` if the commit cannot be set up. */
export type OpenCommit = (commit: string) => Promise<OpenedCommit>;

/** `absent` means that the test is skipped or does not exist yet. */
export type StateAtCommit = 'passes' | 'absent' | 'failing' | 'unknown';

// A test may have been flaky before it broke, so one failure proves too little.
const FAILURES_NEEDED = 3;
const MAX_RUN_ALONE = 5;

/**
 * Tries the test alone, and then with its file. Null if the suite must be run to tell: the test may have moved, or it
 * fails differently, perhaps because it needs other files.
 */
async function stateApart(
  test: TestCase,
  { tests, mayHave }: Pick<OpenedCommit, 'tests' | 'mayHave'>,
  runs: number,
): Promise<StateAtCommit | null> {
  if (mayHave && !(await mayHave(test))) return 'absent';
  for (const rerun of [tests.runAlone, tests.runWithFile]) {
    for (let failures = 1; ; failures++) {
      const outcome = await rerun(test);
      if (outcome.result === 'pass') return 'passes';
      if (outcome.result === 'missing' || fingerprintOf(outcome) !== fingerprintOf(test)) break;
      if (failures === runs) return 'failing';
    }
  }
  return null;
}

async function stateInSuite(test: TestCase, reruns: Reruns, runs: number): Promise<StateAtCommit> {
  for (let count = 0; count < runs; count++) {
    const run = await reruns.nextSuiteRun(test);
    const result = resultIn(run, test);
    // A file that does not fail may simply not be there.
    if (result === 'pass') return run.cases.some((other) => sharesUnit(test, other)) ? 'passes' : 'absent';
    if (result === 'fail') continue;
    // Moving a failing test to another file does not break it.
    const moved = run.cases.some(({ name, status }) => name === test.name && status === 'failed');
    return moved || mayHideTestsIn(run, test.file) ? 'unknown' : 'absent';
  }
  return 'failing';
}

/** The state of each wanted test in a checkout that is set up, by id. */
export async function statesIn(
  tests: Tests,
  wanted: readonly TestCase[],
  runs = FAILURES_NEEDED,
  mayHave?: OpenedCommit['mayHave'],
): Promise<Map<string, StateAtCommit>> {
  const states = new Map<string, StateAtCommit>();
  const reruns = new Reruns(tests);
  const selectable = wanted.filter((test) => tests.traitsOf(test).selectsOne);
  // One run of their files answers for all that pass.
  const together = selectable.length > MAX_RUN_ALONE ? await tests.runFiles(selectable) : null;
  const passes = (test: TestCase): boolean =>
    together !== null && test.kind === 'test' && resultIn(together, test) === 'pass';
  const open = wanted.filter((test) => !passes(test));
  for (const test of wanted.filter(passes)) states.set(test.id, 'passes');
  for (const test of open) {
    const tryApart = open.length <= MAX_RUN_ALONE && selectable.includes(test);
    const apart = tryApart ? await stateApart(test, { tests, mayHave }, runs) : null;
    states.set(test.id, apart ?? (await stateInSuite(test, reruns, runs)));
  }
  return states;
}

/** The same on a commit, with the dependencies that it installs. There are no states if it cannot be set up. */
export async function testCommit(
  open: OpenCommit,
  commit: string,
  wanted: readonly TestCase[],
): Promise<{ states: Map<string, StateAtCommit>; installed: string | null }> {
  let opened: OpenedCommit | undefined;
  try {
    opened = await open(commit);
    const states = await statesIn(opened.tests, wanted, FAILURES_NEEDED, opened.mayHave);
    return { states, installed: [...states.values()].includes('failing') ? await opened.installed() : null };
  } catch (error) {
    if (!(error instanceof LeashError)) throw error;
    return { states: new Map(), installed: null };
  } finally {
    await opened?.close();
  }
}
