// How far a step's patches have come through the gate: which is best, which passed, and which the next run would get.
import { includesTarget, plainTarget, type Target } from '../report/target.ts';
import { clip, listSome, oneLine, plural } from '../report/text.ts';
import type { FixerOutput, RunContext } from './context.ts';
import { type Ending, isCutOff } from './ending.ts';
import { type AppliedPatch, isPast, type StagedPatch } from './kept.ts';
import type { ProvenPatch, Verdict } from './result.ts';
import type { StepBudget } from './step-budget.ts';
import { type Candidate, keptProofOf, type StepGate } from './step-gate.ts';
import type { StepInput } from './step-kind.ts';
import { TEXT_KEPT } from './tries.ts';

/** What the gate made of a patch: the step is over, or the agent may try again. */
export type Decision = { kind: 'ended'; ending: Ending } | { kind: 'refused'; reason: string };

interface StepParts {
  gate: StepGate;
  budget: StepBudget;
  /** Of the step so far, earlier runs included. */
  cost(): Promise<AppliedPatch['cost']>;
}

export class StepProgress {
  /** The last that the gate gave. */
  verdict?: Verdict;
  proven?: ProvenPatch;
  private readonly partialFixes: Candidate[] = [];

  constructor(
    private readonly context: RunContext,
    private readonly input: StepInput,
    private readonly parts: StepParts,
    /** What the next run gets if this one is cut off now. */
    private latest?: StagedPatch,
  ) {}

  /**
   * A fixer that was cut off has given no `status`. Without a target or an `until`, no proof could then tell half a patch
   * from a whole one, so a fixer has to go on.
   */
  noteWritten(tree: string, summary: string, status?: FixerOutput['status']): void {
    const { step, at, targets } = this.input;
    const isFinished = status !== undefined;
    if (!isFinished && (tree === at.tree || tree === this.latest?.tree)) return;
    const progress: StagedPatch['progress'] =
      isFinished || targets.length > 0 || step.until !== undefined
        ? { stage: 'written', needsPerson: isFinished && status !== 'done' }
        : { stage: 'started' };
    this.latest = { tree, summary, targets: targets.map(plainTarget), leftOut: [], progress };
  }

  noteRefused(tree: string, reason: string): void {
    this.verdict = this.parts.gate.verdict(tree, false, oneLine(reason, 500));
    this.latest &&= { ...this.latest, progress: { stage: 'started', refusal: clip(reason, TEXT_KEPT) } };
  }

  /** For a patch that was judged under other rules than the step's, and so is kept but not proposed. */
  keepInstead(patch: StagedPatch): void {
    this.latest = patch;
  }

  /** `wanted` is what the candidate has to fix. */
  async decide(candidate: Candidate, wanted: readonly Target[]): Promise<Decision> {
    const { tree, summary, proof, fixed } = candidate;
    if (proof.refusal && proof.recovered) {
      this.latest = undefined;
      const reason = `${proof.refusal.reason} Nothing is proposed. Run again.`;
      return ended({ outcome: 'failing', stop: null, reason });
    }
    if (proof.refusal) return refused(proof.refusal.reason);
    if (tree === this.input.at.tree) {
      this.latest = proved(candidate);
      this.verdict = this.parts.gate.verdict(tree, true, 'Nothing needed changing.');
      return ended({ outcome: 'clean', stop: null, reason: summary });
    }
    const left = wanted.filter((target) => !includesTarget(fixed, target) && !proof.recovered?.includes(target.id));
    if (left.length === 0) return this.askVerifier(candidate);
    this.partialFixes.push(candidate);
    return refused(
      `It fixes ${plural(fixed.length, 'failure')}, but not ${listSome(left.map(({ name }) => JSON.stringify(name)))}.`,
    );
  }

  accept(proven: ProvenPatch, summary: string): Ending {
    const { verdict, change } = proven;
    const targets = change.targets.map(plainTarget);
    const progress = { stage: 'verified', change } as const;
    this.proven = proven;
    this.verdict = verdict;
    this.latest = { tree: verdict.tree, summary, targets, leftOut: change.leftOut, progress };
    return { outcome: 'proposed', stop: null, reason: summary };
  }

  /** `stop` is why the step got no further. */
  async proposeBestPartialFix(stop: Ending): Promise<Ending> {
    const best = this.bestPartialFix();
    // A whole fix that only lacks its verdict is kept instead.
    if (!best || this.latest?.progress.stage === 'proved') return stop;
    const decision = await this.askVerifier(best);
    if (decision.kind === 'refused') {
      return { ...stop, reason: `${stop.reason} Its best patch was not proposed. ${decision.reason}` };
    }
    return this.proven ? { ...stop, outcome: 'proposed' } : stop;
  }

  /** Of those that fix the most, the first, since later ones add only failed attempts at the rest. */
  bestPartialFix(): Candidate | undefined {
    return this.partialFixes.toSorted((a, b) => b.fixed.length - a.fixed.length)[0];
  }

  /** A patch that passed is kept too, since a later step or the push may yet be cut off. */
  toKeep(ending: Ending): StagedPatch | undefined {
    const { latest } = this;
    if (latest && isPast(latest.progress.stage, 'written')) return latest;
    if (!isCutOff(ending)) return undefined;
    // One that the gate has yet to judge was written after every partial fix, and may be the whole.
    if (latest?.progress.stage === 'written') return latest;
    const best = this.bestPartialFix();
    return best && !this.parts.gate.hasAnswered(best) ? proved(best) : latest;
  }

  private async askVerifier(candidate: Candidate): Promise<Decision> {
    const { gate, budget, cost } = this.parts;
    this.latest = proved(candidate);
    const usd = await budget.usdLeft();
    if (usd <= 0) return ended(budget.outOf('spend'));
    const { advance, reason, end } = await gate.verify(candidate, { usd, deadline: budget.deadline });
    if (end === 'spend' || end === 'time') return ended(budget.outOf(end));
    if (!advance) {
      this.latest = { ...this.latest, progress: { stage: 'started' } };
      return refused(`The verifier refused it: ${reason}`);
    }
    this.context.progress.note(`Accepted: ${oneLine(reason, 300)}`);
    const proven = await gate.toProvenPatch(candidate, gate.verdict(candidate.tree, true, reason), await cost());
    return ended(this.accept(proven, candidate.summary));
  }
}

function proved(candidate: Candidate): StagedPatch {
  const { tree, summary, leftOut, fixed } = candidate;
  const progress = { stage: 'proved', proof: keptProofOf(candidate) } as const;
  return { tree, summary, leftOut, targets: fixed.map(plainTarget), progress };
}

function ended(ending: Ending): Decision {
  return { kind: 'ended', ending };
}

export function refused(reason: string): Decision {
  return { kind: 'refused', reason };
}
