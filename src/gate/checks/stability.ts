// One run of the suite mostly misses a test that the patch makes fail now and then. So the files that touch the changed
// code are run many times, as far as they are cheap.
import { posix } from 'node:path';
import { SECOND } from '../../config/duration.ts';
import { plural } from '../../report/text.ts';
import { type TestCase, type TestRun, unitOf } from '../../runners/tests.ts';
import { foldersAbove } from '../../system/folders.ts';
import { groupBy } from '../../system/groups.ts';
import { failedIn, resultIn } from '../../triage/cases.ts';
import { casesOf, passesIn } from '../compare.ts';
import { isCode } from '../edits.ts';
import type { TestGoal } from '../patch-result.ts';
import { mayHoldTests } from '../paths.ts';
import { compareRates, refuseIfWorse, type SeenFailure } from '../rates.ts';
import { relatedTests, testsReaching } from '../related-tests.ts';
import type { ClassifiedPatch, CleanRoom } from '../room.ts';

// A test that fails 4 times in 10 passes these and the suite less than once in 250.
const ROUNDS = 10;
const LEAST_TIME_MS = 30 * SECOND;
const SHARE_OF_SUITE = 0.25;
const HANG_FACTOR = 5;
/** For a target whose file is too slow for rounds. */
const RERUNS_ALONE = 2;

/** The tests of one file or package. */
type Unit = TestCase[];

export async function checkStability(room: CleanRoom): Promise<void> {
  const { tests: goal, fixTree, layout, changed, deferredTests } = room.patch;
  const { after } = room.findings;
  if (!goal || !after) return;
  const isOld = ({ file }: TestCase): boolean => file === null || layout.paths.has(file) || !changed.includes(file);
  const ran = after.cases.filter((test) => test.status !== 'skipped' && isOld(test));
  const fixed = room.fixed.filter((target) => passesIn(target, after, goal.isExcused));
  const sources = changed.filter((path) => !deferredTests.includes(path));
  const exposed = exposedToNewTests(room.patch, ran).filter(isOld);
  const wanted = [
    ...fixed.flatMap((target) => casesOf(target, after)),
    ...room.failedOnce,
    ...exposed,
    ...relatedTests(layout.references, sources, ran),
  ].filter(isOld);
  if (wanted.length === 0) return;

  if (failedIn(after).length > 0) await room.leaveIfDirty();
  room.context.progress.note('Clean room: the tests of the changed code, again and again');
  const units = groupBy([...new Set(wanted)], unitOf);
  const runs = await runRounds(room, units, ran.length);
  const runsOf = (test: TestCase): number => runs.filter((run) => casesOf(test, run).length > 0).length;
  // However slow they are, these run once as they were.
  const unseen = exposed.filter((test) => runsOf(test) === 0);
  if (unseen.length > 0) runs.push(await (await room.at(fixTree)).tests.runFiles(unseen));
  const complete = units.filter((unit) => unit.some((test) => runsOf(test) >= ROUNDS)).length;
  room.record(`Of ${plural(units.length, 'test file')} near the change, ${complete} had time for ${ROUNDS} more runs.`);

  refuseIfWorse(room, await compareRates(room, fixTree, suspectsIn(runs, goal, after)));
  const unproven: TestCase[] = [];
  for (const target of fixed) {
    const hasFailed = runs.some((run) => casesOf(target, run).length > 0 && !passesIn(target, run, goal.isExcused));
    const tries = hasFailed ? ROUNDS : room.passedAlone.has(target) ? RERUNS_ALONE - runsOf(target) : 0;
    unproven.push(...(await failureOf(room, target, { tries, isFresh: hasFailed }, goal)));
  }
  room.disprove(unproven);
}

/** The tests for which, in the suite, an added test, row, helper or fixture could have covered. */
function exposedToNewTests({ layout, deferredTests }: ClassifiedPatch, ran: readonly TestCase[]): TestCase[] {
  const { references, paths } = layout;
  // A new fixture is found by the tests that read its folder, or the files beside it.
  const placesOf = (path: string): string[] =>
    paths.has(path) || mayHoldTests(posix.basename(path))
      ? [path]
      : [...foldersAbove(path), ...references.filesIn(posix.dirname(path)).filter((file) => !isCode(file))];
  return testsReaching(references, deferredTests.flatMap(placesOf), ran);
}

/** Takes the units in order, as many at once as should fit. A batch that turns out too slow is split, or waits. */
async function runRounds(room: CleanRoom, units: readonly Unit[], testsInSuite: number): Promise<TestRun[]> {
  const allowedMs = room.allowance(Math.max(LEAST_TIME_MS, room.suiteMs * SHARE_OF_SUITE));
  const end = Date.now() + allowedMs;
  const runs: TestRun[] = [];
  const run = async (batch: readonly Unit[], timeoutMs?: number): Promise<number> => {
    const { tests } = await room.at(room.patch.fixTree);
    const start = Date.now();
    const result = await tests.runFiles(batch.flat(), timeoutMs);
    const tookMs = Date.now() - start;
    // A batch that is stopped may just be slow, unless the whole suite took far less.
    if (timeoutMs === undefined || tookMs < timeoutMs || timeoutMs > HANG_FACTOR * room.suiteMs) runs.push(result);
    if (failedIn(result).some(({ id }) => !room.findings.failing.some((known) => known.id === id)))
      await room.leaveIfDirty();
    return tookMs;
  };
  const finish = async (batch: readonly Unit[], tookMs: number): Promise<void> => {
    for (let round = 1; round < ROUNDS && Date.now() + tookMs < end; round++) await run(batch);
  };

  const { tests } = await room.at(room.patch.fixTree);
  // Where no file can be selected, each round is a run of the suite.
  const isAffordable = (unit: Unit): boolean =>
    unit.every((test) => tests.traitsOf(test).selectsOne) || room.suiteMs * ROUNDS < allowedMs;
  const queue = batchesOf(units.filter(isAffordable), (testsInSuite * allowedMs) / ROUNDS / room.suiteMs);
  const slow: [Unit[], number][] = [];
  for (let batch = queue.shift(); batch && Date.now() < end; batch = queue.shift()) {
    const timeoutMs = Math.max(SECOND, Math.ceil((end - Date.now()) / 2));
    const tookMs = await run(batch, timeoutMs);
    const half = Math.ceil(batch.length / 2);
    if (Date.now() + tookMs * (ROUNDS - 1) < end) await finish(batch, tookMs);
    else if (batch.length > 1) queue.unshift(batch.slice(0, half), batch.slice(half));
    else if (tookMs < timeoutMs) slow.push([batch, tookMs]);
  }
  for (const [batch, tookMs] of slow) await finish(batch, tookMs);
  return runs;
}

function batchesOf(units: readonly Unit[], mostTests: number): Unit[][] {
  const batches: Unit[][] = [];
  let count = Number.POSITIVE_INFINITY;
  for (const unit of units) {
    if (count + unit.length > mostTests || batches.length === 0) {
      batches.push([]);
      count = 0;
    }
    batches.at(-1)?.push(unit);
    count += unit.length;
  }
  return batches;
}

/** What failed in a round, though it passed before the patch or is only flaky. */
function suspectsIn(runs: readonly TestRun[], { before, isExcused }: TestGoal, after: TestRun): SeenFailure[] {
  const failed = failedIn({ cases: runs.flatMap(({ cases }) => cases), problems: [], output: '' });
  // A flaky test that failed in the suite has been compared already.
  const isSuspect = (test: TestCase): boolean =>
    isExcused(test) ? resultIn(after, test) !== 'fail' : resultIn(before, test) === 'pass';
  return failed.filter(isSuspect).map((test) => {
    const ofItsUnit = runs.filter((run) => run.cases.some((other) => unitOf(other) === unitOf(test)));
    const results = ofItsUnit.map((run) => resultIn(run, test)).filter((result) => result !== 'missing');
    return {
      test,
      failed: results.filter((result) => result === 'fail').length,
      runs: results.length,
      failsWithFile: true,
    };
  });
}

/** With `isFresh`, each try is made without what earlier runs have left behind, which may be why it had failed. */
async function failureOf(
  room: CleanRoom,
  target: TestCase,
  { tries, isFresh }: { tries: number; isFresh: boolean },
  { isExcused }: TestGoal,
): Promise<TestCase[]> {
  for (let count = 0; count < tries; count++) {
    if (isFresh) await room.leaveIfDirty();
    const { tests } = await room.at(room.patch.fixTree);
    const withFile = isFresh && target.kind === 'test';
    const { result, message } = await (withFile ? tests.runWithFile(target) : tests.runAlone(target, isExcused));
    if (result !== 'pass')
      return [{ ...target, message: `It passes in the suite, but not in every rerun. ${message}` }];
  }
  return [];
}
