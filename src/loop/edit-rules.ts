// What the fixer is told about an edit as it makes it. The gate applies the same rules to the finished patch.

import { onlyRepairsTests } from '../gate/additions/repairs.ts';
import { mayShipTestEdit } from '../gate/additions/test-edits.ts';
import { readTestLayout } from '../gate/layout.ts';
import { countBeyondRepair, isOpenFile } from '../gate/open-tests.ts';
import { mayEditTest, type PatchRules, pathChecker } from '../gate/patch.ts';
import type { Trees } from '../system/trees.ts';

const BEYOND_REPAIR =
  'With this edit, the file renames or moves a test, or changes another test, a hook of the runner or a shared assertion. That part will be left out of your change.';

export interface EditRules {
  /** Whether the gate would not take the file as a whole, whatever it held. */
  isProtected(path: string): boolean;
  reasonToDenyEdit(path: string): string | null;
  warningAboutEdit(path: string, apply: (text: string) => string | null): Promise<string | null>;
}

/** An existing test may be edited, because that is how a test is added to it, and how a stale one is put right. */
export async function editRulesOf(trees: Trees, base: string, rules: PatchRules): Promise<EditRules> {
  const layout = await readTestLayout(trees, base, rules);
  const strictly = await pathChecker(trees, base, rules);
  const withTestsOpen = await pathChecker(trees, base, { ...rules, editTests: true });
  const isOldTest = (path: string): boolean => layout.paths.has(path) && layout.roleOf(path) === 'test';
  return {
    isProtected: (path) => strictly(path) !== null,
    reasonToDenyEdit: (path) => (isOldTest(path) ? withTestsOpen(path) : strictly(path)),
    async warningAboutEdit(path, apply) {
      const isOpen = isOpenFile(path, layout, rules);
      if (!(isOldTest(path) || isOpen) || mayEditTest(rules, path)) return null;
      const before = (await trees.read(base, path)) ?? '';
      const after = apply(before);
      if (after !== null && isOpen) return countBeyondRepair({ path, before, after }, rules) > 0 ? BEYOND_REPAIR : null;
      if (after === null || mayShipTestEdit({ path, before, after }, layout, rules.testFiles)) return null;
      // The gate allows it where a check has findings.
      if (onlyRepairsTests({ path, before, after })) return null;
      return `This edit of ${path} does more than add tests, so it will be left out of your change. The code has to pass the existing tests as they were.`;
    },
  };
}
