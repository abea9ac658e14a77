import type { PatchRules } from '../gate/patch.ts';
import type { PlannedStep } from './step-kind.ts';

/** Work and publishing both call this, so that they hold a patch to the same rules. */
export function patchRulesOf(
  { allow, editTests, kind }: PlannedStep,
  protect: string[],
  testFiles: string[],
): PatchRules {
  return { allow, editTests, versionsOnly: false, ...kind.patchRules, protect, testFiles };
}
