// A step's patch with the stage that it reached, which lets a later run finish it without paying for it again.
import * as z from 'zod';
import { editedTests, mayEditTest } from '../gate/patch.ts';
import { changeSchema } from '../report/change.ts';
import { leftOutSchema } from '../report/left-out.ts';
import { repairSchema } from '../report/repair.ts';
import { reportSchema, type Stage, stageSchema } from '../report/report.ts';
import { includesTarget, targetSchema } from '../report/target.ts';
import { hashOf } from '../system/hash.ts';
import type { RunContext } from './context.ts';
import { patchRulesOf } from './patch-rules.ts';
import type { PlannedStep, StepInput } from './step-kind.ts';

/** What the verifier and the pull request need of a proof that passed. */
const keptProofSchema = z.object({
  results: z.string(),
  caveats: z.array(z.string()),
  overfitWarnings: z.array(z.string()),
  after: reportSchema.shape.tests.nullable(),
  repair: repairSchema.optional(),
});

const progressSchema = z.discriminatedUnion('stage', [
  // `refusal` is the gate's, if it has seen the patch.
  z.object({ stage: z.literal('started'), refusal: z.string().optional() }),
  // `needsPerson`: the fixer called it no ordinary fix, as it does when a test is out of date.
  z.object({ stage: z.literal('written'), needsPerson: z.boolean().optional() }),
  z.object({ stage: z.literal('proved'), proof: keptProofSchema }),
  z.object({ stage: z.literal('verified'), change: changeSchema }),
]);

export const keptStepSchema = z.object({
  step: z.string(),
  /** The step's `keyOfStep`. */
  key: z.string(),
  baseTree: z.string(),
  patch: z.base64(),
  /** The fixer's own words. */
  summary: z.string(),
  /** What it is meant to fix or, once it is proved, what it does fix. */
  targets: z.array(targetSchema),
  /** What the gate has already taken out of it. */
  leftOut: z.array(leftOutSchema),
  /** The existing tests that it changes. Only a step that may change them can finish it. */
  editedTests: z.array(z.string()),
  /** Over all the runs that have worked on it. */
  cost: changeSchema.pick({ iterations: true, spentUsd: true }),
  progress: progressSchema,
});

export type KeptProof = z.infer<typeof keptProofSchema>;
export type KeptStep = z.infer<typeof keptStepSchema>;

/** A kept patch, applied to the tree on which its step now starts. */
export type AppliedPatch = Omit<KeptStep, 'step' | 'key' | 'baseTree' | 'patch' | 'editedTests'> & { tree: string };

export type StagedPatch = Omit<AppliedPatch, 'cost'>;

export function isPast(stage: Stage, other: Stage): boolean {
  return stageSchema.options.indexOf(stage) > stageSchema.options.indexOf(other);
}

/** Takes back the stages after `stage`, which then have to be passed again. */
export function setBackTo<T extends Pick<KeptStep, 'progress'>>(kept: T, stage: 'started' | 'written'): T {
  return isPast(kept.progress.stage, stage) ? { ...kept, progress: { stage } } : kept;
}

/** Changes when the step is given other work, so that no patch answers a task that it was not written for. */
export function keyOfStep({ id, kind, prompt, skill }: PlannedStep): string {
  return hashOf(JSON.stringify([id, kind.name, prompt, skill]));
}

export function keptFor({ kept }: RunContext, step: PlannedStep): KeptStep | undefined {
  return kept.find(({ key }) => key === keyOfStep(step));
}

/** Whether the step that the patch was written for is among `steps`, and may not change the tests that it changes. */
export function lacksConsent(steps: readonly PlannedStep[], kept: KeptStep): boolean {
  const step = steps.find((each) => keyOfStep(each) === kept.key);
  return step !== undefined && kept.editedTests.some((path) => !mayEditTest(patchRulesOf(step, [], []), path));
}

/** Undefined if the step has no kept patch that is of use here. */
export async function applyKept(context: RunContext, input: StepInput): Promise<AppliedPatch | undefined> {
  const { step, at } = input;
  const kept = keptFor(context, step);
  if (!kept) return undefined;
  const targets = kept.targets.filter((target) => includesTarget(input.targets, target));
  if (targets.length === 0 && kept.targets.length > 0) return undefined;
  const isUnchanged = kept.baseTree === at.tree && targets.length === kept.targets.length;
  const tree = await context.checkouts.trees.apply(at.tree, Buffer.from(kept.patch, 'base64'));
  // "Nothing needs changing" holds only for the files that the agent saw.
  if (!tree || (tree === at.tree && !isUnchanged)) {
    context.progress.note('The kept patch no longer applies, so the agent starts afresh.');
    return undefined;
  }
  const applied = { ...kept, tree, targets };
  return isUnchanged && !lacksConsent([step], kept) ? applied : setBackTo(applied, 'written');
}

export async function toKeptStep(
  { checkouts: { trees }, protect }: RunContext,
  { step, at, testFiles, targets: wanted }: StepInput,
  { tree, summary, targets, leftOut, cost, progress }: AppliedPatch,
): Promise<KeptStep> {
  return {
    step: step.id,
    key: keyOfStep(step),
    baseTree: at.tree,
    patch: (await trees.patch(at.tree, tree)).toString('base64'),
    editedTests: await editedTests(trees, at.commit, tree, patchRulesOf(step, protect, testFiles, wanted)),
    ...{ summary, targets, leftOut, cost, progress },
  };
}
