// The gate's second stage: the checks that run in a clean checkout of the patch.
import { checkAssertions } from './checks/assertions.ts';
import { checkCanaries } from './checks/canaries.ts';
import { checkCause } from './checks/cause.ts';
import { checkOutsideTests } from './checks/outside-tests.ts';
import { checkStability } from './checks/stability.ts';
import { checkSuite } from './checks/suite.ts';
import { checkTargets } from './checks/targets.ts';
import { checkUntil } from './checks/until.ts';
import type { GateContext } from './clean-checkout.ts';
import type { PatchResult } from './patch-result.ts';
import { type Check, type ClassifiedPatch, Refused, Room } from './room.ts';

/** In order. The first that refuses the patch ends them. */
const CHECKS: Check[] = [
  checkTargets, // the failing tests pass, without any new test; most wrong patches end here, cheaply
  checkSuite, // the one run of the whole suite is no worse
  checkUntil, // the step's command passes
  checkAssertions, // the fixed tests still check something
  checkCanaries, // a test that must fail is still reported
  checkStability, // the tests of the changed code fail no more often than before
  checkOutsideTests, // the fix does not depend on noticing the runner
  checkCause, // without the patch, it all still fails
];

export async function runCleanRoom(
  context: GateContext,
  patch: ClassifiedPatch,
): Promise<Omit<PatchResult, 'overfitWarnings'>> {
  const room = new Room(context, patch);
  try {
    // Even with nothing to run, the patch must not break the set-up.
    await room.at(patch.fixTree);
    for (const check of CHECKS) await check(room);
    await room.checkFiles();
    return { ...room.findings, fixed: room.fixed.map(({ id }) => id), refusal: null };
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    const { message: reason, droppable } = error;
    return { ...room.findings, fixed: [], refusal: { stage: 'clean-room', reason, paths: droppable ?? [], droppable } };
  } finally {
    await room.close();
  }
}
