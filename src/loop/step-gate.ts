// The gate, as one step meets it: the proof of its kind, then the verifier.
import { testsToReview } from '../gate/patch.ts';
import { type PatchResult, resultWithoutTests } from '../gate/patch-result.ts';
import { type VerifierAnswer, verify } from '../gate/verifier.ts';
import { trialReserveUsd } from '../gate/verifier-limits.ts';
import type { Change } from '../report/change.ts';
import type { LeftOut } from '../report/left-out.ts';
import { includesTarget, plainTarget, type Target } from '../report/target.ts';
import { clip } from '../report/text.ts';
import { countsOf } from '../triage/cases.ts';
import { patchUnderTest } from './clean-room.ts';
import type { RunContext } from './context.ts';
import type { KeptProof } from './kept.ts';
import { patchRulesOf } from './patch-rules.ts';
import { describeTask } from './prompts.ts';
import type { ProvenPatch, Verdict } from './result.ts';
import type { FoundTarget, StepInput } from './step-kind.ts';

/** What an iteration left, and what the stages that need no model made of it. */
export interface Candidate {
  /** The tree that was judged. The verdict, the verifier and the proposal are all about this one. */
  tree: string;
  /** The tree as the agent left it. */
  untrimmed: string;
  leftOut: LeftOut[];
  summary: string;
  proof: PatchResult;
  fixed: FoundTarget[];
  after: Change['after'];
  /** The proof is an earlier run's, which did not keep what still fails. */
  isProvedEarlier?: boolean;
}

const EVIDENCE_KEPT = 10;
const TEXT_KEPT = 1500;
// What is held back for the verifier assumes a diff and results of about this size.
const USUAL_REVIEW_BYTES = 8000;

export class StepGate {
  /** A tree is put to the verifier once, so that asking again cannot get a better answer. */
  private readonly answers = new Map<string, VerifierAnswer>();

  constructor(
    private readonly context: RunContext,
    private readonly input: StepInput,
  ) {}

  async prove(untrimmed: string, summary: string, isLastIteration = false): Promise<Candidate> {
    const { step, targets } = this.input;
    const proof = await step.kind.prove(this.context, { ...this.input, isLastIteration }, untrimmed);
    const { tree, leftOut } = proof.trimmed ?? { tree: untrimmed, leftOut: [] };
    const fixed = targets.filter(({ id }) => proof.fixed.includes(id));
    return { tree, untrimmed, leftOut, summary, proof, fixed, after: proof.after && countsOf(proof.after) };
  }

  provedEarlier(tree: string, summary: string, { after, ...kept }: KeptProof, targets: readonly Target[]): Candidate {
    const fixed = this.input.targets.filter((target) => includesTarget(targets, target));
    const proof = { ...resultWithoutTests(null), ...kept, fixed: fixed.map(({ id }) => id) };
    return { tree, untrimmed: tree, leftOut: [], summary, proof, fixed, after, isProvedEarlier: true };
  }

  /** For a change that an earlier run verified on this very tree. */
  async withVerdictOfThisRun(tree: string, change: Change): Promise<ProvenPatch> {
    const { at, testFiles } = this.input;
    const patch = (await this.context.checkouts.trees.patch(at.tree, tree)).toString('base64');
    return { patch, verdict: this.verdict(tree, true, change.verdict), testFiles, change };
  }

  hasAnswered({ tree }: Candidate): boolean {
    return this.answers.has(tree);
  }

  async verifierReserveUsd(): Promise<number> {
    const bytes = Buffer.byteLength(describeTask(this.input, this.input.targets)) + USUAL_REVIEW_BYTES;
    const verdictUsd = (await this.context.agent()).verifierReserveUsd(await this.verifierModel(), bytes);
    if (!(await this.context.supervisor.isSandboxed())) return verdictUsd;
    return verdictUsd + trialReserveUsd(Math.min(this.input.step.limits.usd, this.context.capUsd), verdictUsd);
  }

  /** The verifier is told of only those targets that the candidate fixes. */
  async verify({ tree, proof, fixed }: Candidate, bounds: { usd: number; deadline: number }): Promise<VerifierAnswer> {
    const { context, input } = this;
    const answer =
      this.answers.get(tree) ??
      (await verify(context, await context.agent(), patchUnderTest(context, input, tree), proof, {
        ...bounds,
        task: describeTask(input, fixed),
        model: await this.verifierModel(),
        instructions: (await context.verifier())?.instructions,
      }));
    this.answers.set(tree, answer);
    return answer;
  }

  verdict(tree: string, advance: boolean, reason: string): Verdict {
    return { runId: this.context.runId, baseTree: this.input.at.tree, tree, advance, reason };
  }

  async toProvenPatch(
    { tree, leftOut, summary, proof, fixed, after }: Candidate,
    verdict: Verdict,
    cost: Pick<Change, 'iterations' | 'spentUsd'>,
  ): Promise<ProvenPatch> {
    const { step, at, suiteBefore, testFiles } = this.input;
    const { checkouts, protect } = this.context;
    const change: Change = {
      kind: step.kind.name,
      step: step.id,
      needs: step.needs,
      targets: fixed.map((target) => ({ ...plainTarget(target), fromEarlierStep: target.fromEarlierStep })),
      evidence: fixed
        .slice(0, EVIDENCE_KEPT)
        .map(({ failure }) => ({ ...failure, message: clip(failure.message, TEXT_KEPT) })),
      summary: clip(summary, TEXT_KEPT),
      verdict: clip(verdict.reason, TEXT_KEPT),
      verifierCommands: this.answers.get(tree)?.commandsRun ?? 0,
      fixCommands: this.input.fixCommands,
      until: step.until ?? null,
      before: suiteBefore?.counts ?? null,
      after,
      repair: proof.repair,
      editedTests: await testsToReview(checkouts.trees, at.commit, tree, patchRulesOf(step, protect, testFiles, fixed)),
      leftOut,
      caveats: proof.caveats,
      signs: proof.overfitWarnings,
      ...cost,
    };
    return { patch: (await checkouts.trees.patch(at.tree, tree)).toString('base64'), verdict, testFiles, change };
  }

  private async verifierModel(): Promise<string> {
    return (await this.context.verifier())?.model ?? this.input.step.model;
  }
}

export function keptProofOf({ proof: { results, caveats, overfitWarnings, repair }, after }: Candidate): KeptProof {
  return { results, caveats, overfitWarnings, after, repair };
}
