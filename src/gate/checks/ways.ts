// A target that fails only after another test, or only on its first run, passes an ordinary rerun with any patch or
// none. So it is run in the way in which it fails.
import { describeWay, type Way } from '../../report/way.ts';
import type { Rerun, TestCase } from '../../runners/tests.ts';
import { runInWay } from '../../triage/ways.ts';
import type { TestGoal } from '../patch-result.ts';
import type { CleanRoom } from '../room.ts';

const RUNS = 3;

export async function checkWays(room: CleanRoom): Promise<void> {
  const { tests: goal, fixTree } = room.patch;
  for (const target of room.fixed) {
    const way = goal?.ways?.get(target.id);
    // A test that the step was allowed to remove has nothing left to run.
    const isThere = room.findings.after?.cases.some(({ id, status }) => id === target.id && status !== 'skipped');
    if (!goal || !way || !isThere) continue;
    room.context.progress.note(`Clean room: ${target.name}, ${describeWay(way)}`);
    const failed = await firstNotToPass(room, fixTree, goal, target, way);
    const runs = `${RUNS} runs ${describeWay(way)}`;
    if (failed) room.disprove([{ ...target, message: `It has to pass ${runs}, and did not.\n${failed.message}` }]);
    else room.record(`With the patch, ${JSON.stringify(target.name)} passed ${runs}.`);
  }
}

/** Null if it passes each time. `tree` is null for the unpatched code. */
export async function firstNotToPass(
  room: CleanRoom,
  tree: string | null,
  { before }: TestGoal,
  target: TestCase,
  way: Way,
): Promise<Rerun | null> {
  for (let count = 0; count < RUNS; count++) {
    await (way.firstRun ? room.leave() : room.leaveIfDirty());
    const rerun = await runInWay((await room.at(tree)).tests, target, way, before);
    if (rerun.result !== 'pass') return rerun;
  }
  return null;
}
