// A fixer may find that the code changed on purpose. Its change to the test is then judged as if it were allowed, and
// kept for a person to accept. Nothing here can lead to a proposal: only a run that may edit tests takes the change up.
import { readTestLayout } from '../gate/layout.ts';
import { editedTests, mayEditTest } from '../gate/patch.ts';
import { blocks } from '../report/markdown.ts';
import { includesTarget, plainTarget } from '../report/target.ts';
import type { TestChange } from '../report/test-change.ts';
import { clip, listSome } from '../report/text.ts';
import type { RunContext } from './context.ts';
import { type Ending, stopped, toEnding } from './ending.ts';
import { type AppliedPatch, type KeptStep, keyOfStep, type StagedPatch } from './kept.ts';
import { patchRulesOf } from './patch-rules.ts';
import type { ProvenPatch } from './result.ts';
import type { StepBudget } from './step-budget.ts';
import { type Candidate, keptProofOf, StepGate } from './step-gate.ts';
import type { StepInput } from './step-kind.ts';

export interface ReadyTestChange {
  kind: 'ready';
  ending: Ending;
  patch: StagedPatch;
  shown: TestChange;
}

export interface LaterTestChange {
  kept: KeptStep;
  shown: TestChange;
}

/** A patch that its fixer did not call an ordinary fix. */
export interface StaleTestClaim {
  /** As the fixer left it. */
  tree: string;
  summary: string;
  budget: StepBudget;
  cost(): Promise<AppliedPatch['cost']>;
}

const DIFF_SHOWN = 20_000;

const CLAIM =
  'The author holds that the code changed on purpose and that a test is out of date. Pass the patch only if the code and its documentation bear that out, and each edited test checks the new behaviour as strictly as it checked the old.';

/** Null if the patch edits no test that a person's consent would open. */
export async function judgeTestChange(
  context: RunContext,
  asked: StepInput,
  claim: StaleTestClaim,
): Promise<ReadyTestChange | { kind: 'refused'; reason: string } | null> {
  const proved = await proveTestChange(context, asked, claim);
  if (!proved) return null;
  const { gate, candidate, files } = proved;
  const { tree, summary, leftOut, fixed, proof } = candidate;
  if (proof.refusal) return { kind: 'refused', reason: proof.refusal.reason };

  const shown = { files, diff: await diffOf(context, asked.at.tree, tree, files) };
  const ready = (ending: Ending, progress: AppliedPatch['progress']): ReadyTestChange => {
    const patch = { tree, summary, leftOut, targets: fixed.map(plainTarget), progress };
    return { kind: 'ready', ending, patch, shown };
  };
  const ending = stopped('needs-human', `A test is out of date, and its change is ready to accept. ${summary}`);
  const answer = await askVerifier(gate, candidate, claim.budget).catch(toEnding);
  // The fixer is paid for, so the run that accepts the change asks only for the missing verdict.
  if ('outcome' in answer) {
    context.progress.note(`The change has no verdict yet. ${answer.reason}`);
    return ready(answer.stop === 'cancelled' ? answer : ending, { stage: 'proved', proof: keptProofOf(candidate) });
  }
  if (!answer.advance) return { kind: 'refused', reason: `The verifier refused it: ${answer.reason}` };
  const { change } = await gate.toProvenPatch(candidate, gate.verdict(tree, true, answer.reason), await claim.cost());
  return ready(ending, { stage: 'verified', change });
}

/** What is left of the patch once its part that edits no test is proposed. It gets its verdict when it is accepted. */
export async function testChangeAfter(
  context: RunContext,
  input: StepInput,
  claim: Pick<StaleTestClaim, 'tree' | 'summary'>,
  { verdict, change }: ProvenPatch,
): Promise<LaterTestChange | undefined> {
  const proved = await proveTestChange(context, input, claim);
  if (!proved || proved.candidate.proof.refusal) return undefined;
  const { files, candidate } = proved;
  const { tree, summary, leftOut, fixed } = candidate;
  const targets = fixed.filter((target) => !includesTarget(change.targets, target)).map(plainTarget);
  if (targets.length === 0) return undefined;
  const patch = (await context.checkouts.trees.patch(verdict.tree, tree)).toString('base64');
  // The proposal has already been charged for the fixer.
  const cost = { iterations: change.iterations, spentUsd: 0 };
  return {
    kept: {
      step: input.step.id,
      key: keyOfStep(input.step),
      baseTree: verdict.tree,
      patch,
      summary,
      targets,
      leftOut,
      editedTests: files,
      cost,
      progress: { stage: 'written' },
    },
    shown: { files, diff: await diffOf(context, verdict.tree, tree, files) },
  };
}

async function proveTestChange(
  context: RunContext,
  asked: StepInput,
  claim: Pick<StaleTestClaim, 'tree' | 'summary'>,
): Promise<{ gate: StepGate; candidate: Candidate; files: string[] } | null> {
  // Without a target or an `until`, nothing shows that the change is complete. A message cannot be sent again to accept it.
  if (asked.targets.length === 0 && (!asked.step.until || asked.step.kind.needs === 'message')) return null;
  const input = withTestsOpen(asked);
  const files = await testsEditedIn(context, input, claim.tree);
  if (files.every((path) => mayEditTest(asked.step, path))) return null;

  context.progress.phase(`${input.step.id}: judging the change to ${listSome(files)}`);
  const gate = new StepGate(context, input);
  return { gate, candidate: await gate.prove(claim.tree, claim.summary), files };
}

export function withTestsOpen(input: StepInput): StepInput {
  const { kind } = input.step;
  const prompt: typeof kind.prompt = (...args) => blocks(kind.prompt(...args), CLAIM);
  return { ...input, step: { ...input.step, editTests: true, kind: { ...kind, prompt } } };
}

/** None if the patch also changes how the tests are run, which no stale test calls for. */
async function testsEditedIn(context: RunContext, input: StepInput, tree: string): Promise<string[]> {
  const { step, at, testFiles, targets } = input;
  const { trees } = context.checkouts;
  const rules = patchRulesOf(step, context.protect, testFiles, targets);
  const files = await editedTests(trees, at.commit, tree, rules);
  const { roleOf } = await readTestLayout(trees, at.commit, rules);
  return files.some((path) => roleOf(path) === 'harness') ? [] : files;
}

async function askVerifier(
  gate: StepGate,
  candidate: Candidate,
  budget: StepBudget,
): Promise<{ advance: boolean; reason: string } | Ending> {
  const usd = await budget.usdLeft();
  if (usd <= 0) return budget.outOf('spend');
  const answer = await gate.verify(candidate, { usd, deadline: budget.deadline });
  return answer.end === 'spend' || answer.end === 'time' ? budget.outOf(answer.end) : answer;
}

async function diffOf(
  { checkouts: { trees } }: RunContext,
  base: string,
  tree: string,
  first: string[],
): Promise<string> {
  const between = await trees.restore(base, tree, first);
  const patch = Buffer.concat([await trees.patch(base, between), await trees.patch(between, tree)]);
  return clip(patch.toString().replace(/^(diff --git|index) .*\n/gm, ''), DIFF_SHOWN);
}
