// The targets come first, so that a patch that does not fix them costs no run of the suite. No new test has run yet, so
// the fix cannot depend on what one leaves behind.
import { listSome } from '../../report/text.ts';
import { sharesUnit, type TestCase } from '../../runners/tests.ts';
import { failedIn } from '../../triage/cases.ts';
import { casesOf, passesIn } from '../compare.ts';
import { type CleanRoom, failingEntry, quotedNames, Refused } from '../room.ts';

/** More targets than this are cheaper to run all at once, with their files. */
const MAX_RUN_ALONE = 5;

export async function checkTargets(room: CleanRoom): Promise<void> {
  const { tests: goal, fixTree } = room.patch;
  if (!goal?.targets.length) return;
  const { targets, isExcused } = goal;
  const { tests } = await room.at(fixTree);
  room.context.progress.note('Clean room: the failing tests');
  // Where one test cannot be selected, the run of the suite answers, unless it has new tests.
  const waitsForSuite = (target: TestCase): boolean =>
    !tests.traitsOf(target).selectsOne && room.patch.deferredTests.length === 0;
  const triedAlone = targets.length > MAX_RUN_ALONE ? [] : targets.filter((test) => tests.traitsOf(test).selectsOne);
  for (const target of triedAlone) {
    if ((await tests.runAlone(target, isExcused)).result === 'pass') room.passedAlone.add(target);
  }
  const rest = targets.filter((target) => !room.passedAlone.has(target) && !waitsForSuite(target));
  room.fixed = targets.filter((target) => !rest.includes(target));
  if (rest.length === 0) return;

  const run = await tests.runFiles(rest);
  const passing = rest.filter((target) => passesIn(target, run, isExcused));
  const needFile = passing.filter((target) => target.kind === 'test' && triedAlone.includes(target));
  if (needFile.length > 0) {
    room.caveat(
      `These pass only with the rest of their file, not alone: ${listSome(needFile.map(({ name }) => name))}.`,
    );
  }
  room.fixed.push(...passing);

  // A target that has gone, rightly or not, is for the suite to explain.
  const failed = failedIn(run).filter((test) => !isExcused(test));
  const stillFails = (target: TestCase): boolean =>
    failed.some((test) => casesOf(target, run).includes(test) || (test.kind === 'file' && sharesUnit(test, target)));
  if (targets.every(stillFails)) {
    room.findings.failing = failed.map(failingEntry);
    room.record(`The files of the failing tests:\n${run.output}`);
    const gone = targets.filter((target) => casesOf(target, run).length === 0);
    const crash = gone.length > 0 ? `\nThese tests ran before and no longer do: ${quotedNames(gone)}.` : '';
    // The patch may still fix a check.
    if (!room.patch.checks?.targets.length) throw new Refused(room.nothingFixed().message + crash);
  }
  await room.leaveIfDirty();
}
