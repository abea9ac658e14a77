// The gate's second stage: the checks that run in a clean checkout of the patch.
import { idOfCheck } from '../checks/run.ts';
import { checkAssertions } from './checks/assertions.ts';
import { checkCanaries } from './checks/canaries.ts';
import { checkCause } from './checks/cause.ts';
import { checkCauseOfChecks } from './checks/check-cause.ts';
import { applyFixCommands } from './checks/fix-commands.ts';
import { checkOutsideTests } from './checks/outside-tests.ts';
import { checkProjectChecks, checkWaitingChecks } from './checks/project-checks.ts';
import { checkStability } from './checks/stability.ts';
import { checkSuite } from './checks/suite.ts';
import { checkTargets } from './checks/targets.ts';
import { checkUntil } from './checks/until.ts';
import { checkWays } from './checks/ways.ts';
import type { GateContext } from './clean-checkout.ts';
import type { PatchResult } from './patch-result.ts';
import { type ClassifiedPatch, CleanRoom, Refused, type RoomCheck } from './room.ts';

/** In order. The first that refuses the patch ends them. */
const CHECKS: RoomCheck[] = [
  checkTargets, // the failing tests pass, without any new test; most wrong patches end here, cheaply
  checkProjectChecks, // the config's `checks` are no worse, and none is silenced
  checkSuite, // the one run of the whole suite is no worse
  checkWaitingChecks, // nor is a check that needs what the suite writes
  checkWays, // what failed only in one order, or on its first run, passes in that way
  checkUntil, // the step's command passes
  checkAssertions, // the fixed tests still check something
  checkCanaries, // a test that must fail is still reported
  checkStability, // the tests of the changed code fail no more often than before
  checkOutsideTests, // the fix does not depend on noticing the runner
  checkCauseOfChecks, // without the patch, the fixed checks still fail
  checkCause, // and so do the fixed tests
];

/** The result's `trimmed` holds the tree that was judged, which the checks' `fix` commands may have changed. */
export async function runCleanRoom(context: GateContext, patch: ClassifiedPatch): Promise<PatchResult> {
  const room = new CleanRoom(context, patch);
  try {
    await applyFixCommands(room);
    // Even with nothing to run, the patch must not break the set-up.
    await room.at(room.patch.fixTree);
    for (const check of checksFor(patch)) await check(room);
    await room.checkFiles();
    const fixed = [...room.fixed.map(({ id }) => id), ...room.checks.fixed.map(({ check }) => idOfCheck(check))];
    return { ...findingsOf(room), fixed, refusal: null };
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    const { message: reason, droppable, silences } = error;
    const refusal = { stage: 'clean-room', reason, paths: droppable ?? [], droppable, silences } as const;
    return { ...findingsOf(room), fixed: [], refusal };
  } finally {
    await room.close();
  }
}

function checksFor({ proveTargets }: ClassifiedPatch): RoomCheck[] {
  return proveTargets
    ? [proveTargets, ...CHECKS.filter((each) => each !== checkTargets && each !== checkCause)]
    : CHECKS;
}

function findingsOf({ findings, checks, patch }: CleanRoom): Omit<PatchResult, 'fixed' | 'refusal'> {
  const recovered = [...(findings.recovered ?? []), ...checks.recovered];
  return {
    ...findings,
    ...(recovered.length > 0 && { recovered }),
    failing: [...findings.failing, ...checks.failing],
    overfitWarnings: [...new Set(checks.signs)],
    trimmed: { tree: patch.tree, leftOut: [] },
  };
}
