// A step in the user's own words. Recipes that differ from it mainly in their prompt start from this one.

import { type PatchResult, resultWithoutTests, UNTIL_ID } from '../gate/patch-result.ts';
import { proveInCleanRoom } from '../loop/clean-room.ts';
import type { StepInput } from '../loop/step-kind.ts';
import { oneLine } from '../report/text.ts';
import type { Recipe } from './recipe.ts';

const OUTPUT_KEPT = 4000;

export const task: Recipe = {
  name: 'task',
  usesModel: true,
  answersFor: [],
  needs: 'nothing',
  findTargets: async () => [],
  describe: (step) => `do "${oneLine(step.skill ?? step.kind.prompt(step, []), 80)}"`,
  prompt: ({ prompt, skill }) => prompt ?? `Carry out the saved command ${skill}.`,
  patchRules: {},
  quickCheck: async () => null,
  async prove(context, input, tree) {
    if (tree === input.at.tree) return proveUnchanged(input);
    const result = await proveInCleanRoom(context, input, tree);
    const { trimmed, refusal } = result;
    const leftOnlyScratch = trimmed?.tree === input.at.tree && refusal?.paths.length === 0;
    return leftOnlyScratch ? { ...(await proveUnchanged(input)), trimmed } : result;
  },
  // Only a person can tell that a task is no longer wanted.
  stillNeeded: async () => true,
};

/** The agent may find nothing to change, but the step's command still has to pass. */
async function proveUnchanged({ step: { until }, at }: StepInput): Promise<PatchResult> {
  if (until === undefined) return resultWithoutTests(null);
  const { code, output } = await (await at.next(at.tree, '')).run(until);
  if (code === 0) return resultWithoutTests(null);
  const reason = `Nothing was changed, and \`${until}\` fails in a clean checkout.`;
  const failing = [{ id: UNTIL_ID, name: until, message: output.slice(-OUTPUT_KEPT) }];
  return resultWithoutTests({ stage: 'clean-room', reason, paths: [] }, failing);
}
