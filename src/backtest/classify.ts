// Whether a commit is a bug fix: some test fails on the parent's source, and passes with the commit's own. Only the
// runner's results count here, and nothing that triage or the gate made of them, so no refusal can hide.
import { listSome } from '../report/text.ts';
import type { TestCase, TestRun, Tests } from '../runners/tests.ts';
import { LeashError } from '../system/errors.ts';
import { failedIn, requireTests, resultIn } from '../triage/cases.ts';
import type { OwnCheckout } from './own-checkout.ts';
import type { Candidate } from './split.ts';

/** `fixed` is empty if the suite does not even start without the fix. */
export type CommitClass = { kind: 'fix'; fixed: TestCase[] } | { kind: 'not-a-fix'; reason: string };

// So that a flaky test does not make a bug fix of whichever commit it fails on.
const RERUNS_OF_A_FAILURE = 2;

/** `seen` is a run of the suite on `before`, if one was made. Throws a `LeashError` if the commit cannot be tested. */
export async function classify(own: OwnCheckout, candidate: Candidate, seen?: TestRun): Promise<CommitClass> {
  const { before, commit } = candidate;
  const run = seen ?? (await own.at(before, (tests) => tests.runAll()));
  const failed = failedIn(run);
  if (failed.length === 0 && (run.problems.length > 0 || run.cases.length === 0)) return fixIfSuiteRuns(own, commit);
  if (failed.length === 0) return { kind: 'not-a-fix', reason: "Its tests pass on the parent's source too." };

  const failing = await own.at(before, (tests) => stillFailing(tests, failed));
  if (failing.length === 0) {
    return { kind: 'not-a-fix', reason: `What failed on the parent's source passed on a rerun: ${namesOf(failed)}.` };
  }
  const fixed = await own.at(commit, (tests) => nowPassing(tests, failing));
  if (fixed.length > 0) return { kind: 'fix', fixed };
  return { kind: 'not-a-fix', reason: `What fails without it does not pass with it either: ${namesOf(failing)}.` };
}

/** New tests can break a build that compiles them. That is a bug fix too, unless the parent was beyond setting up. */
export async function classifyBrokenSetUp(own: OwnCheckout, { parent, commit }: Candidate): Promise<CommitClass> {
  await own.at(parent, async () => {});
  return fixIfSuiteRuns(own, commit);
}

async function fixIfSuiteRuns(own: OwnCheckout, commit: string): Promise<CommitClass> {
  const run = await own.at(commit, (tests) => tests.runAll());
  requireTests(run);
  if (run.problems.length > 0) throw new LeashError(run.problems.join('\n'));
  return { kind: 'fix', fixed: [] };
}

async function stillFailing(tests: Tests, failed: TestCase[]): Promise<TestCase[]> {
  let failing = failed;
  for (let count = 0; count < RERUNS_OF_A_FAILURE && failing.length > 0; count++) {
    const inFiles = withResult(await tests.runFiles(failing), failing, 'fail');
    // A test may fail only after those of other files.
    failing = inFiles.length === failing.length ? inFiles : withResult(await tests.runAll(), failing, 'fail');
  }
  return failing;
}

async function nowPassing(tests: Tests, failing: TestCase[]): Promise<TestCase[]> {
  const inFiles = withResult(await tests.runFiles(failing), failing, 'pass');
  if (inFiles.length > 0) return inFiles;
  const run = await tests.runAll();
  requireTests(run);
  return withResult(run, failing, 'pass');
}

function withResult(run: TestRun, tests: TestCase[], result: 'pass' | 'fail'): TestCase[] {
  return tests.filter((test) => resultIn(run, test) === result);
}

function namesOf(tests: TestCase[]): string {
  return listSome(
    tests.map(({ name }) => name),
    3,
  );
}
