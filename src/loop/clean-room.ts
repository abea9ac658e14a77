// A step's patch as the gate takes it, and the proof that most kinds of step use.

import type { PatchResult, PatchUnderTest } from '../gate/patch-result.ts';
import { isUnstable } from '../report/report.ts';
import type { TestCase } from '../runners/tests.ts';
import { failedIn } from '../triage/cases.ts';
import { isQuarantined } from '../triage/quarantine.ts';
import type { RunContext } from './context.ts';
import { patchRulesOf } from './patch-rules.ts';
import { describeTask } from './prompts.ts';
import type { StepInput } from './step-kind.ts';

/** In a clean checkout, the targeted tests and the step's `until` pass, and the suite is no worse. */
export async function proveInCleanRoom(
  context: RunContext,
  input: StepInput,
  tree: string,
  amend = (patch: PatchUnderTest): PatchUnderTest => patch,
): Promise<PatchResult> {
  // Loaded on demand: every tick loads the recipes to read the config, and most ticks find nothing due.
  const { testPatch } = await import('../gate/test-patch.ts');
  const [task, rewritten] = [describeTask(input, input.targets), await input.at.rewritten()];
  return testPatch(context, amend({ ...patchUnderTest(context, input, tree), task, rewritten }));
}

export function patchUnderTest(context: RunContext, input: StepInput, tree: string): PatchUnderTest {
  const { step, at, suiteBefore, testFiles, targets, setUpControl } = input;
  const targeted = new Set(targets.filter(({ kind }) => kind === 'test').map(({ id }) => id));
  const flaky = new Set(suiteBefore?.failures.filter(isUnstable).map(({ id }) => id));
  const tests = suiteBefore && {
    before: suiteBefore.run,
    targets: failedIn(suiteBefore.run).filter(({ id }) => targeted.has(id)),
    ways: new Map(
      suiteBefore.failures.flatMap(({ id, way, class: kind }) => (way && kind === 'real' ? [[id, way]] : [])),
    ),
    isExcused: (test: TestCase) =>
      !targeted.has(test.id) && (flaky.has(test.id) || isQuarantined(context.quarantine, test)),
  };
  const rules = patchRulesOf(step, context.protect, testFiles, targets);
  const untilFailedBefore = input.alsoFailing?.some(({ name }) => name === step.until);
  return {
    base: at.commit,
    tree,
    setUpControl,
    rules,
    until: step.until,
    untilFailedBefore,
    tests: tests ?? undefined,
    checks: checkGoalOf(input),
    byFixCommands: input.fixCommands !== undefined,
  };
}

function checkGoalOf({ checksBefore, targets }: StepInput): PatchUnderTest['checks'] {
  if (!checksBefore?.runs.length) return undefined;
  return {
    before: checksBefore.runs,
    targets: targets.filter(({ kind }) => kind === 'check').map(({ id }) => id),
    flaky: checksBefore.failures.filter(isUnstable).map(({ id }) => id),
  };
}
