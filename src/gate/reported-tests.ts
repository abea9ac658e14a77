// Test files in which a red check has findings. The model may repair those, as long as what runs stays the same.
import { idOfCheck } from '../checks/run.ts';
import { listSome } from '../report/text.ts';
import { mayShipTestEdit } from './additions/test-edits.ts';
import type { Edit } from './edits.ts';
import type { TestLayout } from './layout.ts';
import { mayEditTest, type PatchRefusal } from './patch.ts';
import type { PatchUnderTest } from './patch-result.ts';
import type { ClassifiedPatch } from './room.ts';

export function withRepairs(patch: PatchUnderTest): PatchUnderTest {
  const { checks, rules } = patch;
  const targets = checks?.before.filter(({ check }) => checks.targets.includes(idOfCheck(check))) ?? [];
  if (targets.length === 0) return patch;
  // A check that has not listed all of its findings may have some in any file.
  const isListed = targets.every(({ findings, count }) => findings.length === count);
  const files = targets.flatMap(({ findings }) => findings.map(({ file }) => file));
  return { ...patch, rules: { ...rules, repairTests: isListed ? [...new Set(files)] : true } };
}

export function withAdviceOnTests(refusal: PatchRefusal, layout: TestLayout, { checks }: PatchUnderTest): PatchRefusal {
  const reported = new Set(checks?.before.flatMap(({ findings }) => findings.map(({ file }) => file)));
  const tests = (refusal.droppable ?? []).filter((path) => reported.has(path) && layout.roleOf(path) === 'test');
  if (tests.length === 0 || !checks?.targets.length) return refusal;
  const advice = `A finding in ${listSome(tests)} may be repaired by changing layout, comments, types and unused names. Any other change to it needs a person to run Leash with \`--edit-tests\`.`;
  return { ...refusal, reason: `${refusal.reason}\n${advice}` };
}

/** For the verifier and the pull request. */
export function repairedTests(edits: readonly Edit[], { layout, rules }: ClassifiedPatch): string[] {
  if (!rules.repairTests) return [];
  return edits
    .filter(({ path, kind }) => kind === 'modified' && layout.roleOf(path) === 'test' && !mayEditTest(rules, path))
    .filter((edit) => !mayShipTestEdit(edit, layout, rules.testFiles))
    .map(({ path }) => `${path} is an existing test, changed to repair a finding. It must check as much as before.`);
}
