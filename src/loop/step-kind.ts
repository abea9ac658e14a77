// The interface between the loop and the recipes. The loop knows kinds of step only through it.

import type { CheckTriage } from '../checks/triage.ts';
import type { Step } from '../config/config.ts';
import type { Limits } from '../config/limits.ts';
import type { PatchRules } from '../gate/patch.ts';
import type { PatchResult } from '../gate/patch-result.ts';
import type { huntIn } from '../hunt/in-workspace.ts';
import type { Change } from '../report/change.ts';
import type { Failure } from '../report/report.ts';
import type { Target, TargetKind } from '../report/target.ts';
import type { Workspace } from '../system/workspace.ts';
import type { Triage } from '../triage/triage.ts';
import type { RunContext } from './context.ts';
import type { Background, FailureText } from './prompts.ts';
import type { Revision } from './revision.ts';

export interface StepKind {
  /** Stored with each change that it makes. */
  name: string;
  usesModel: boolean;
  /** What it reports on in the commit under test. The run is not clean while a target of these kinds is left. */
  answersFor: readonly TargetKind[];
  /** What the agent cannot start without. A step with no target is passed over, and a run with no message is an error. */
  needs: 'targets' | 'message' | 'nothing';
  /** What is wrong at `at`. `start` is the revision on which the loop's first step began. */
  findTargets(at: Revision, start: Revision): Promise<FoundTarget[]>;
  /**
   * For a kind that works on only some of its targets, and has to run code to pick them. It gets those that may be paid
   * for, before any money is spent.
   */
  chooseTargets?(context: RunContext, input: StepInput): Promise<Choice>;
  /** What it would do, for a dry run: "fix the real test failures". */
  describe(step: PlannedStep): string;
  /** The task, for the fixer and the verifier. Nothing that it says is a guarantee. */
  prompt(step: PlannedStep, targets: readonly FoundTarget[]): string;
  /** These replace the step's own rules. */
  patchRules: Partial<Pick<PatchRules, 'editTests' | 'versionsOnly' | 'keepsDependencies'>>;
  /** For a kind that looks for more unstable tests than one run of the suite shows. They go to the quarantine. */
  findUnstable?: typeof huntIn;
  /** Whether a patch may change the `openTests` of its target. */
  opensTests?: true;
  /** A quick look in the agent's own checkout, when it wants to finish: what is still wrong, or null. It proves nothing. */
  quickCheck(context: RunContext, input: StepInput, workspace: Workspace): Promise<string | null>;
  /** Checks the patch rules, and runs the patched code in a clean checkout. The verifier comes afterwards. */
  prove(context: RunContext, input: StepInput, tree: string): Promise<PatchResult>;
  /** Whether a change that is waiting in an open proposal still has a purpose at `at`. */
  stillNeeded(change: Change, at: Revision): Promise<boolean>;
  /** For targets that one run of the suite does not show: whether the change still fixes them at `patched`. */
  stillFixes?(change: Change, patched: Revision): Promise<boolean>;
}

/** With no target, `reason` says why. `isShortOfTime`: there would be one if the run had more time. */
export type Choice = { notes: string[] } & ({ targets: FoundTarget[] } | { reason: string; isShortOfTime: boolean });

export interface FoundTarget extends Target {
  /** What triage knows about it. */
  failure: Failure;
  /** False for what needs a person, such as a failure that could not be rerun. */
  isFixable: boolean;
  /** It was fine where the loop began. */
  fromEarlierStep: boolean;
}

export interface PlannedStep extends Step {
  kind: StepKind;
  limits: Limits;
}

/** One step's task, where it starts, and what it is measured against. */
export interface StepInput {
  step: PlannedStep;
  at: Revision;
  targets: FoundTarget[];
  background: Background;
  /** The suite before the step, if the step must leave it no worse. */
  suiteBefore: Triage | null;
  /** The config's checks before the step, if the step must leave them no worse. */
  checksBefore?: CheckTriage;
  /** The checks whose `fix` commands wrote the patch, if no model did. */
  fixCommands?: string[];
  /** The files in which tests are known to be. */
  testFiles: string[];
  /** What is known to fail, besides the targets. */
  alsoFailing?: readonly FailureText[];
  /** A patch to start from. */
  savedPatch?: Uint8Array;
  /** A commit that is known to set up, if `at` is not. */
  setUpControl?: string;
  /** For `prove`: a refusal would end the step, since the fixer has no iteration left. */
  isLastIteration?: boolean;
}
