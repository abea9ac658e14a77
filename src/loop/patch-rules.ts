import type { PatchRules } from '../gate/patch.ts';
import { MOST_OPEN_TESTS, type Target } from '../report/target.ts';
import type { Trees } from '../system/trees.ts';
import type { PlannedStep } from './step-kind.ts';

/** Work and publishing both call this, so that they hold a patch to the same rules. */
export function patchRulesOf(
  { allow, editTests, kind }: PlannedStep,
  protect: string[],
  testFiles: string[],
  [target]: readonly Target[] = [],
): PatchRules {
  const openTests = kind.opensTests && target?.openTests?.slice(0, MOST_OPEN_TESTS);
  return { allow, editTests, openTests, versionsOnly: false, ...kind.patchRules, protect, testFiles };
}

/**
 * The step as it is for a patch that the checks' `fix` commands wrote. They may rewrite existing tests, but delete none,
 * and touch none that has changed since `base`, the commit under test. The step's `until` may need the model's work.
 */
export async function forFixCommands(
  trees: Trees,
  step: PlannedStep,
  { base, parent, tree }: Record<'base' | 'parent' | 'tree', string>,
): Promise<PlannedStep> {
  const changedSince = new Set(await trees.changedPaths(base, parent));
  const editTests = (await trees.changes(parent, tree))
    .filter(({ path, kind }) => kind === 'modified' && !changedSince.has(path))
    .map(({ path }) => path);
  const kind = { ...step.kind, patchRules: { keepsDependencies: step.kind.patchRules.keepsDependencies } };
  return { ...step, kind, until: undefined, editTests: editTests.length > 0 && editTests };
}
