// Raises outdated dependencies in one step, and fixes the tests that this broke in a second.
import type { StepKind } from '../loop/step-kind.ts';
import { fixTests } from './fix-tests.ts';
import type { Recipe } from './recipe.ts';
import { task } from './task.ts';

const PROMPT = `Upgrade this project's outdated dependencies with its package manager.
Change only lockfiles and the version strings in manifests. Add no script and no new source of packages.
Leave any test that the upgrade breaks: a later step fixes the code. If everything is current, change nothing.`;

/** Failures that are older than the upgrade are left to other loops. */
const fixWhatBroke: StepKind = {
  ...fixTests,
  answersFor: [],
  findTargets: async (at, start) => (await fixTests.findTargets(at, start)).filter((target) => target.fromEarlierStep),
  patchRules: { editTests: false },
};

export const upgrade: Recipe = {
  ...task,
  name: 'upgrade',
  prompt: () => PROMPT,
  patchRules: { versionsOnly: true, editTests: false },
  followUp: (step) => ({
    ...step,
    kind: fixWhatBroke,
    id: `${step.id}-tests`,
    needs: [step.id],
    allow: undefined,
    until: undefined,
  }),
};
