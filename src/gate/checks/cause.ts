// A test that passes with a patch may pass because an outage has ended. So this comes last: the unpatched code, in the
// same place and later, must still fail.
import type { TestCase } from '../../runners/tests.ts';
import { shell } from '../../system/workspace.ts';
import { passesIn } from '../compare.ts';
import { type TestGoal, UNTIL_ID } from '../patch-result.ts';
import { type CleanRoom, quotedNames, Refused } from '../room.ts';
import { firstNotToPass } from './ways.ts';

// A bug that shows nearly every time may miss one run.
export const PASSES_TO_RECOVER = 3;
export const EXPLANATION =
  'without the patch too, so something outside the code has changed, such as a service that is back';

export async function checkCause(room: CleanRoom): Promise<void> {
  const { tests: goal, until, untilFailedBefore } = room.patch;
  if (goal && room.fixed.length > 0) {
    room.context.progress.note('Clean room: the fixed tests, without the patch');
    const recovered = await passingOnBase(room, goal);
    room.fixed = room.fixed.filter((target) => !recovered.includes(target));
    if (recovered.length > 0) {
      room.findings.recovered = recovered.map(({ id }) => id);
      const finding = `These now pass ${EXPLANATION}: ${quotedNames(recovered)}.`;
      if (room.fixed.length + room.checks.fixed.length === 0) throw new Refused(finding);
      room.caveat(finding);
    }
    room.record(
      `Pass with the patch, in the suite and in reruns, and still fail without it: ${quotedNames(room.fixed, 50)}.`,
    );
  } else if (until && untilFailedBefore && room.patch.changed.length > 0) {
    room.context.progress.note(`Clean room: ${until}, without the patch`);
    const { checkout } = await room.at(null);
    for (let round = 0; round < PASSES_TO_RECOVER; round++) {
      if ((await checkout.workspace.run({ argv: shell(until) })).code !== 0) return;
    }
    room.findings.recovered = [UNTIL_ID];
    throw new Refused(`\`${until}\` now passes ${EXPLANATION}.`);
  }
}

/** Each is run in the way in which it passed with the patch: alone, with its file, or in a way of its own. */
async function passingOnBase(room: CleanRoom, goal: TestGoal): Promise<TestCase[]> {
  const { isExcused, ways } = goal;
  const inOwnWay: TestCase[] = [];
  for (const target of room.fixed) {
    const way = ways?.get(target.id);
    if (way && !(await firstNotToPass(room, null, goal, target, way))) inOwnWay.push(target);
  }
  const { tests } = await room.at(null);
  let passing = room.fixed.filter(({ id }) => !ways?.has(id));
  for (let round = 0; round < PASSES_TO_RECOVER; round++) {
    const withFile = passing.filter((target) => !room.passedAlone.has(target));
    const run = withFile.length > 0 ? await tests.runFiles(withFile) : null;
    const passed = withFile.filter((target) => run && passesIn(target, run, isExcused));
    for (const target of passing.filter((each) => room.passedAlone.has(each))) {
      if ((await tests.runAlone(target, isExcused)).result === 'pass') passed.push(target);
    }
    passing = passed;
  }
  return [...inOwnWay, ...passing];
}
