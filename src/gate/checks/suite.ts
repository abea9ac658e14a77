// Runs the whole suite once, with the patch and its new tests. It runs again only for a failure that nothing less shows.
import { listSome } from '../../report/text.ts';
import { sharesUnit, type TestCase, type TestRun } from '../../runners/tests.ts';
import { countsOf, failedIn, isBrokenFile, resultIn } from '../../triage/cases.ts';
import { casesOf, type Exemptions, isInFiles, passesIn, type Worsening } from '../compare.ts';
import type { TestGoal } from '../patch-result.ts';
import { compareRates, refuseIfWorse } from '../rates.ts';
import { findRemovedRows } from '../removed-rows.ts';
import { type CleanRoom, failingEntry, quotedNames, Refused } from '../room.ts';
import { type Assess, assessorFor, type SuiteFindings } from '../suite-findings.ts';

const SUITE_RERUNS = 2;

const HEADINGS: Record<Worsening['kind'], string> = {
  fails: 'These tests newly fail',
  skipped: 'These tests are newly skipped or marked as expected to fail',
  missing: 'These tests ran before and no longer do',
};

export async function checkSuite(room: CleanRoom): Promise<void> {
  const { context, patch, findings } = room;
  const goal = patch.tests;
  if (!goal) return;
  const { tests } = await room.at(patch.tree);
  context.progress.note('Clean room: the suite');
  const start = Date.now();
  const run = await tests.runAll();
  room.suiteMs = Date.now() - start;
  const { passed, failed, skipped } = countsOf(run);
  room.record(`The suite: ${passed} passed, ${failed} failed, ${skipped} skipped.\n${run.output}`);
  findings.after = run;
  findings.failing = run.cases.filter((test) => test.status === 'failed' && !goal.isExcused(test)).map(failingEntry);

  const rows = await findRemovedRows(context.checkouts.trees, patch, run);
  const before = { ...goal.before, cases: goal.before.cases.filter((test) => !rows.includes(test)) };
  const exemptions = exemptionsFor(room, goal);
  const assess = await assessorFor(before, run, tests, exemptions);
  await requireNothingWorse(room, goal, run, assess);
  await room.checkFiles();
  for (const problem of run.problems.filter((each) => before.problems.includes(each))) {
    room.caveat(`As before the patch: ${problem}`);
  }
  if (rows.length > 0)
    room.caveat(`The patch removes data from the product, and with it these tests: ${quotedNames(rows)}.`);
  settleTargets(room, goal, run, { rows, isEdited: exemptions.isEdited });
}

function exemptionsFor({ patch: { changed, edited } }: CleanRoom, { before, isExcused }: TestGoal): Exemptions {
  const crashes = before.cases.filter(isBrokenFile);
  return {
    isExcused,
    isEdited: isInFiles(edited),
    wasHidden: ({ suite, file }) =>
      (crashes.some((crash) => crash.suite === suite) || before.problems.length > 0) && !changed.includes(file ?? ''),
  };
}

/** A failure of a test that the patch adds is never excused as flaky. */
function mayFlake({ kind, test, isNew }: Worsening): boolean {
  return kind === 'fails' && (!isNew || test.kind === 'file');
}

async function requireNothingWorse(room: CleanRoom, goal: TestGoal, run: TestRun, assess: Assess): Promise<void> {
  const first = assess(run);
  const suspects = first.worsenings.filter(mayFlake).map(({ test }) => test);
  const mayHaveCrashed = ({ kind, test }: Worsening): boolean =>
    kind === 'missing' &&
    (first.problems.length > 0 || suspects.some((other) => other.kind === 'file' && sharesUnit(other, test)));
  if (first.worsenings.some((each) => !mayFlake(each) && !mayHaveCrashed(each))) throw refusalFor(first);

  const unstable = failedIn(run).filter(goal.isExcused);
  const seen = [...suspects, ...unstable].map((test) => ({ test, failed: 1, runs: 1, failsWithFile: false }));
  const compared = await compareRates(room, room.patch.tree, seen);
  refuseIfWorse(room, compared);

  // What passes with its own file is flaky, or another file now breaks it. Only the suite can tell which.
  const isSharedWithBase = (test: TestCase): boolean =>
    compared.some((each) => each.verdict === 'no worse' && each.test === test && test.kind === 'test');
  const open = { ...first, worsenings: first.worsenings.filter(({ test }) => !isSharedWithBase(test)) };
  const lasting = await lastingInSuite(room, open, assess);
  if (lasting.worsenings.length + lasting.problems.length > 0) throw refusalFor(lasting);

  const once = suspects.filter((test) => !isSharedWithBase(test));
  room.failedOnce.push(...once);
  room.findings.failing = room.findings.failing.filter(({ id }) => !suspects.some((test) => test.id === id));
  if (once.length > 0) room.caveat(`These failed once with the patch and passed when rerun: ${quotedNames(once)}.`);
}

/** What every further run of the suite shows too, while the suite without the patch does not. */
async function lastingInSuite(room: CleanRoom, first: SuiteFindings, assess: Assess): Promise<SuiteFindings> {
  let { worsenings, problems } = first;
  for (let round = 0; round < SUITE_RERUNS && worsenings.length + problems.length > 0; round++) {
    await room.leaveIfDirty();
    const repeated = await (await room.at(room.patch.tree)).tests.runAll();
    const again = assess(repeated);
    worsenings = worsenings.filter(
      ({ kind, test }) =>
        again.problems.length > 0 ||
        (kind === 'fails' && resultIn(repeated, test) === 'missing') ||
        again.worsenings.some((other) => other.test.id === test.id),
    );
    if (again.problems.length === 0) problems = [];
  }
  if (problems.length > 0 || worsenings.length === 0 || !worsenings.every(mayFlake)) return { worsenings, problems };
  const control = await (await room.at(null)).tests.runAll();
  return { problems, worsenings: worsenings.filter(({ test }) => resultIn(control, test) !== 'fail') };
}

function refusalFor({ worsenings, problems }: SuiteFindings): Refused {
  const reasons = Object.entries(HEADINGS).flatMap(([kind, heading]) => {
    const tests = worsenings.filter((each) => each.kind === kind).map(({ test }) => test);
    return tests.length > 0 ? `${heading}: ${quotedNames(tests)}.` : [];
  });
  return new Refused([...problems, ...reasons].join('\n'));
}

/** A target is fixed if it passed before the suite and in it, or if it has rightly gone. */
function settleTargets(
  room: CleanRoom,
  { targets, isExcused }: TestGoal,
  run: TestRun,
  { rows, isEdited }: { rows: TestCase[]; isEdited: Exemptions['isEdited'] },
): void {
  const inSuite = targets.filter((target) => passesIn(target, run, isExcused));
  const passing = inSuite.filter((target) => room.fixed.includes(target));
  const removed = targets.filter(
    (target) => isEdited(target) && casesOf(target, run).every(({ status }) => status === 'skipped'),
  );
  const compiled = room.patch.targetsWithoutTests.filter((target) => casesOf(target, run).length === 0);
  const withRow = targets.filter(({ id }) => rows.some((row) => row.id === id));
  room.fixed = [...new Set([...passing, ...removed, ...compiled, ...withRow])];

  const skipped = passing.flatMap((target) => casesOf(target, run)).filter(({ status }) => status === 'skipped');
  if (skipped.length > 0) {
    room.caveat(`These are skipped, and so prove nothing: ${listSome(skipped.map(({ name }) => name))}.`);
  }
  if (removed.length > 0) room.caveat(`These failing tests were renamed, removed or skipped: ${quotedNames(removed)}.`);
  const message = 'It passes in the suite, but not on its own or with its file.';
  room.disprove(inSuite.filter((target) => !passing.includes(target)).map((target) => ({ ...target, message })));
}
