// Whether a commit is a bug fix: some test fails on the parent's source, and passes with the commit's own. Only the
// runner's results count here, and nothing that triage or the gate made of them, so no refusal can hide.
import { posix } from 'node:path';
import { mayHoldTests } from '../gate/paths.ts';
import { listSome, oneLine } from '../report/text.ts';
import { sharesUnit, type TestCase, type TestRun, type Tests } from '../runners/tests.ts';
import { LeashError, nullIfExpected } from '../system/errors.ts';
import { failedIn, requireTests, resultIn } from '../triage/cases.ts';
import type { OwnCheckout } from './own-checkout.ts';
import type { Candidate } from './split.ts';

export interface BugFix {
  kind: 'fix';
  /** Empty if the suite does not even start without the fix. */
  fixed: TestCase[];
  breaksSetUp?: boolean;
}

export type CommitClass = BugFix | { kind: 'not-a-fix'; reason: string };

// So that a flaky test does not make a bug fix of whichever commit it fails on.
const RERUNS_OF_A_FAILURE = 2;
const RERUNS_IN_DOUBT = 8;

/** `seen` is a run of the suite on `before`, if one was made. Throws a `LeashError` if the commit cannot be tested. */
export async function classify(own: OwnCheckout, candidate: Candidate, seen?: TestRun): Promise<CommitClass> {
  const { parent, before, commit } = candidate;
  // The bug may be a hang, so running out of time is a reason to set the commit aside only if it does so with the fix.
  const runBefore = (): Promise<TestRun | null> => own.at(before, (tests) => tests.runAll()).catch(nullIfExpected);
  const first = seen ?? (await runBefore());
  // One crash may be bad luck.
  const run = first && hasCrashed(first) ? await runBefore() : first;
  if (!run) return fixIfSuiteRuns(own, commit);
  // If the parent runs no test either, as when the commit brings a new runner, then the new tests are not the cause.
  if (run.cases.length === 0) await own.at(parent, requireTestsInTwoTries);
  const byTests = await classifyByTests(own, candidate, run);
  return byTests.kind !== 'fix' && hasCrashed(run) ? fixIfSuiteRuns(own, commit) : byTests;
}

async function requireTestsInTwoTries(tests: Tests): Promise<void> {
  if ((await tests.runAll()).cases.length === 0) requireTests(await tests.runAll());
}

function hasCrashed({ problems, cases }: TestRun): boolean {
  return problems.length > 0 || cases.length === 0;
}

async function classifyByTests(own: OwnCheckout, candidate: Candidate, run: TestRun): Promise<CommitClass> {
  const { before, commit } = candidate;
  const failed = failedIn(run);
  if (failed.length === 0) return { kind: 'not-a-fix', reason: whyGreen(candidate, run) };

  const failing = await stillFailingAt(own, before, failed, RERUNS_OF_A_FAILURE);
  if (failing.length === 0) return onlyFlaky(failed);
  const fixed = await own.at(commit, (tests) => nowPassing(tests, failing));
  if (fixed.length === 0) {
    return { kind: 'not-a-fix', reason: `What fails without it does not pass with it either: ${namesOf(failing)}.` };
  }
  const red = fixed.every(({ kind }) => kind === 'file') ? await newlyRedIn(own, candidate, fixed) : [];
  if (red.length === 0) return { kind: 'fix', fixed };
  return { kind: 'not-a-fix', reason: `Its tests load only with its own source, but fail there: ${namesOf(red)}.` };
}

/** A green suite says nothing about tests that it leaves out. A build may move a file, so only its name is compared. */
function whyGreen({ testPaths }: Candidate, { cases }: TestRun): string {
  const stemOf = (path: string): string => posix.basename(path).replace(/\.\w+$/, '');
  const ran = new Set(cases.map(({ file }) => file && stemOf(file)));
  // cargo reports the tests of a module under the first file of its target.
  const changed = testPaths.filter((path) => mayHoldTests(path) && !path.endsWith('.rs'));
  if (ran.has(null) || changed.length === 0 || changed.some((path) => ran.has(stemOf(path)))) {
    return "Its tests pass on the parent's source too.";
  }
  return `The suite passes on the parent's source too, but reported no test in ${listSome(changed, 3)}. If it leaves that out, change \`tests\` in the config.`;
}

/** What fails in the files that the commit made load. Empty if one of them is green, or no redder than on the parent. */
async function newlyRedIn(own: OwnCheckout, { parent, commit }: Candidate, files: TestCase[]): Promise<TestCase[]> {
  const isInEach = (tests: TestCase[]): boolean => files.every((file) => tests.some((test) => sharesUnit(file, test)));
  const failing = await own.at(commit, async (tests) =>
    stillFailing(tests, failedIn(await tests.runFiles(files)), RERUNS_OF_A_FAILURE),
  );
  if (!isInEach(failing)) return [];
  const earlier = await own.at(parent, (tests) => tests.runAll());
  const red = failing.filter((test) => resultIn(earlier, test) !== 'fail');
  return isInEach(red) ? red : [];
}

/** For a fix whose tests triage found unstable. More reruns show whether triage or the first few reruns were wrong. */
export async function classifyAgain(own: OwnCheckout, { before }: Candidate, { fixed }: BugFix): Promise<CommitClass> {
  const failing = await stillFailingAt(own, before, fixed, RERUNS_IN_DOUBT);
  return failing.length > 0 ? { kind: 'fix', fixed: failing } : onlyFlaky(fixed);
}

function onlyFlaky(tests: TestCase[]): CommitClass {
  return { kind: 'not-a-fix', reason: `What failed on the parent's source passed on a rerun: ${namesOf(tests)}.` };
}

/** New tests can break a build that compiles them. That is a bug fix too, unless the parent was beyond setting up. */
export async function classifyBrokenSetUp(own: OwnCheckout, candidate: Candidate): Promise<CommitClass> {
  const { parent, before, commit } = candidate;
  await own.at(parent, async () => {});
  // An install may have failed only because the registry was down for a moment. Only a whole set-up can tell.
  await own.close();
  if (await own.canSetUp(before)) return classify(own, candidate);
  return { ...(await fixIfSuiteRuns(own, commit)), breaksSetUp: true };
}

async function fixIfSuiteRuns(own: OwnCheckout, commit: string): Promise<BugFix> {
  await requireWorkingSuite(own, commit);
  return { kind: 'fix', fixed: [] };
}

export async function requireWorkingSuite(own: OwnCheckout, commit: string): Promise<void> {
  const run = await own.at(commit, (tests) => tests.runAll());
  requireAPass(run);
  if (run.problems.length > 0) throw new LeashError(run.problems.join('\n'));
}

/** Only a pass shows a test to be flaky. Reruns that take too long would otherwise hide a replay that did so too. */
async function stillFailingAt(
  own: OwnCheckout,
  commit: string,
  failed: TestCase[],
  reruns: number,
): Promise<TestCase[]> {
  return (await own.at(commit, (tests) => stillFailing(tests, failed, reruns)).catch(nullIfExpected)) ?? failed;
}

/** Those that pass no rerun of their files, or else no rerun of the suite, since one may need another file. */
async function stillFailing(tests: Tests, failed: TestCase[], reruns: number): Promise<TestCase[]> {
  const failingEach = async (some: TestCase[], run: (left: TestCase[]) => Promise<TestRun>): Promise<TestCase[]> => {
    let left = some;
    for (let count = 0; count < reruns && left.length > 0; count++) {
      const passed = passingIn(await run(left), left);
      left = left.filter((test) => !passed.includes(test));
    }
    return left;
  };
  const inFiles = await failingEach(failed, (left) => tests.runFiles(left));
  const others = failed.filter((test) => !inFiles.includes(test));
  return [...inFiles, ...(await failingEach(others, () => tests.runAll()))];
}

async function nowPassing(tests: Tests, failing: TestCase[]): Promise<TestCase[]> {
  const inFiles = passingIn(await tests.runFiles(failing), failing);
  if (inFiles.length > 0) return inFiles;
  const run = await tests.runAll();
  requireAPass(run);
  return passingIn(run, failing);
}

/** Nobody commits a suite in which nothing passes, so something that it needs is gone. */
function requireAPass(run: TestRun): void {
  requireTests(run);
  if (run.cases.some(({ status }) => status === 'passed')) return;
  throw new LeashError(`No test passes on it. ${oneLine(failedIn(run)[0]?.message ?? '', 500)}`.trim());
}

function passingIn(run: TestRun, tests: TestCase[]): TestCase[] {
  return tests.filter((test) => resultIn(run, test) === 'pass');
}

function namesOf(tests: TestCase[]): string {
  return listSome(
    tests.map(({ name }) => name),
    3,
  );
}
