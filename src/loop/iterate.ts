// One step: agent, then gate, again and again until the gate passes or a limit stops it. A patch that an earlier run
// kept meets the gate first, and a fixer starts only if it is refused.
import { includesTarget, plainTarget, type Target } from '../report/target.ts';
import { plural } from '../report/text.ts';
import { once } from '../system/once.ts';
import type { FixerOutput, RunContext } from './context.ts';
import { type Ending, stopped, toEnding } from './ending.ts';
import { withRequestToEditTests } from './findings-in-tests.ts';
import { Fixer } from './fixer.ts';
import { type AppliedPatch, applyKept, isPast, type StagedPatch, toKeptStep } from './kept.ts';
import type { FailureText } from './prompts.ts';
import type { StepResult } from './result.ts';
import {
  judgeTestChange,
  type LaterTestChange,
  type ReadyTestChange,
  type StaleTestClaim,
  testChangeAfter,
  withTestsOpen,
} from './stale-test.ts';
import { StepBudget } from './step-budget.ts';
import { type Candidate, StepGate } from './step-gate.ts';
import type { StepInput } from './step-kind.ts';
import { type Decision, refused, StepProgress } from './step-progress.ts';
import { reportRefusal, reportTry, type Try } from './tries.ts';

export async function iterate(context: RunContext, input: StepInput): Promise<StepResult> {
  return new StepRun(context, input, await applyKept(context, input)).run();
}

class StepRun {
  private readonly gate: StepGate;
  private readonly budget: StepBudget;
  private readonly patches: StepProgress;
  private readonly tries: Try[] = [];
  /** The kept patch as a try, once the gate has refused it. */
  private readonly earlierTries: Try[] = [];
  private fixer?: Fixer;
  private lastRefused?: Candidate;
  private failing: readonly FailureText[];
  private lastAttempt?: string;
  /** Of the last patch, if its fixer did not call it an ordinary fix. */
  private claim?: StaleTestClaim;
  private testChange?: ReadyTestChange;
  private wasNeverAnswered = false;
  private laterTestChange?: LaterTestChange;
  private output?: FixerOutput;

  constructor(
    private readonly context: RunContext,
    private readonly input: StepInput,
    private readonly kept?: AppliedPatch,
  ) {
    this.gate = new StepGate(context, input);
    this.budget = new StepBudget(context, input);
    const parts = { gate: this.gate, budget: this.budget, cost: () => this.cost() };
    this.patches = new StepProgress(context, input, parts, kept);
    this.failing = [...input.targets.map(({ failure }) => failure), ...(input.alsoFailing ?? [])];
  }

  async run(): Promise<StepResult> {
    const { context, input, tries, patches } = this;
    const { id, needs } = input.step;
    const ending = await this.untilItEnds().catch(toEnding);
    if (ending.stop === 'time') ending.reason += ` ${this.budget.adviceOnTime()}`;
    const toKeep = patches.toKeep(ending);
    const waiting = this.testChange?.patch ?? this.laterTestChange?.kept;
    const fixed = [...(patches.proven?.change.targets ?? []), ...(waiting?.targets ?? [])];
    const judgedAs = this.testChange ? withTestsOpen(input) : input;
    const unfixed = (await this.countsAsAttempt(ending, toKeep)) ? input.targets : [];
    return {
      report: {
        id,
        needs,
        iterations: tries.length,
        tries,
        resumed: this.kept?.progress.stage,
        testChange: (this.testChange ?? this.laterTestChange)?.shown,
        ...ending,
      },
      tree: toKeep?.tree ?? patches.bestPartialFix()?.tree ?? (await this.fixer?.snapshot()) ?? this.kept?.tree,
      verdict: patches.verdict,
      proven: patches.proven,
      kept: toKeep && (await toKeptStep(context, judgedAs, { ...toKeep, cost: await this.cost() })),
      keptAfterProposal: this.laterTestChange?.kept,
      unfixed: unfixed.filter((target) => !includesTarget(fixed, target)).map(plainTarget),
      output: this.output,
    };
  }

  private async untilItEnds(): Promise<Ending> {
    const { iterations } = this.input.step.limits;
    let ending = this.kept ? await this.finish(this.kept) : null;
    ending ??= this.budget.endingIfNeverProved();
    while (!ending && this.tries.length < iterations) ending = await this.iteration();
    ending ??= stopped('iterations', `The gate refused all of ${plural(iterations, 'iteration')}.`);
    if (!this.testChange) ending = withRequestToEditTests(ending, this.input);
    return ending.outcome === 'stopped' ? this.proposeBestPartialFix(ending) : ending;
  }

  /** Takes a kept patch through the stages that it has still to pass. Null if it needs a fixer. */
  private async finish({ tree, summary, targets, leftOut, progress }: AppliedPatch): Promise<Ending | null> {
    this.context.progress.phase(`${this.input.step.id}: going on from a patch that was kept as ${progress.stage}`);
    const earlier: Try = { summary, refusal: null, spentUsd: 0, inputTokens: 0 };
    if (progress.stage === 'started') {
      if (progress.refusal) this.earlierTries.push({ ...earlier, refusal: progress.refusal });
      return null;
    }
    if (progress.stage === 'verified') {
      return this.patches.accept(await this.gate.withVerdictOfThisRun(tree, progress.change), summary);
    }
    const candidate =
      progress.stage === 'proved'
        ? this.gate.provedEarlier(tree, summary, progress.proof, targets)
        : await this.gate.prove(tree, summary);
    // What has begun to fail since then is left to a later run.
    const decision = await this.decide({ ...candidate, leftOut: [...leftOut, ...candidate.leftOut] }, targets);
    if (decision.kind === 'ended') return decision.ending;
    this.earlierTries.push(earlier);
    const needsPerson = progress.stage === 'written' && progress.needsPerson;
    this.claim = needsPerson ? this.claimOf(tree, summary) : undefined;
    return this.afterRefusal(earlier, tree, candidate, decision.reason);
  }

  /** Null if the step goes on. */
  private async iteration(): Promise<Ending | null> {
    const { step, at, targets } = this.input;
    const { progress } = this.context;
    const usdLeft = await this.budget.usdLeft();
    const usd = usdLeft > 0 ? usdLeft - (await this.gate.verifierReserveUsd()) : 0;
    if (usd <= 0) return this.budget.outOf('spend');
    // A partial fix can be proposed only if time is left for the verifier.
    const deadline = this.budget.fixerDeadline({ mustLeaveRoom: this.patches.bestPartialFix() !== undefined });
    if (deadline === null) return this.budget.outOf('time');

    const fixer = await this.readyFixer();
    progress.phase(`${step.id}: iteration ${this.tries.length + 1} of at most ${step.limits.iterations}`);
    const result = await fixer
      .work(this.failing, [...this.earlierTries, ...this.tries], { usd, deadline })
      .catch(async (error: unknown) => {
        this.patches.noteWritten(await fixer.snapshot(), 'The agent was cut off before it gave a summary.');
        throw error;
      });
    if (result.end === 'spend' && result.spentUsd === 0) return this.budget.outOf('spend', result.shortfall);
    this.wasNeverAnswered = this.tries.length === 0 && result.isUnanswered === true;
    const thisTry = reportTry(result, progress);
    this.tries.push(thisTry);
    this.output = result.output ?? this.output;
    const tree = await fixer.snapshot();
    const status = result.output?.status ?? 'done';
    const isBlocked = status === 'blocked' || (status === 'stale-test' && tree === at.tree);
    const claim = this.claimOf(tree, thisTry.summary);
    // A blocked agent may still have fixed some of the targets. Half a task is worth nothing.
    if (isBlocked && (targets.length === 0 || tree === at.tree)) {
      const judged = await judgeTestChange(this.context, this.input, claim);
      return judged?.kind === 'ready' ? this.leaveToPerson(judged, thisTry) : stopped('needs-human', thisTry.summary);
    }
    this.patches.noteWritten(tree, thisTry.summary, result.output?.status);

    const isLast = this.tries.length >= step.limits.iterations;
    // Changing nothing is an answer only if the agent says so, and not if it was cut off.
    const candidate = tree === at.tree && !result.output ? null : await this.gate.prove(tree, thisTry.summary, isLast);
    if (candidate?.leftOut.length) thisTry.leftOut = candidate.leftOut;
    const decision = candidate
      ? await this.decide(candidate, targets)
      : refused('The patch is empty: no file changed.');
    if (decision.kind === 'ended') return decision.ending;

    this.claim = status === 'done' ? undefined : claim;
    const ending = await this.afterRefusal(thisTry, tree, candidate, decision.reason);
    if (ending) return ending;
    if (isBlocked) return stopped('needs-human', thisTry.summary);
    if (result.end === 'spend' && this.budget.allowsFreshStart(usd - result.spentUsd, this.tries.length)) return null;
    if (result.end === 'spend' || result.end === 'time') return this.budget.outOf(result.end, result.shortfall);
    return this.isRepeat(candidate?.tree ?? tree)
      ? stopped('no-progress', 'Two iterations in a row left the same diff and failures.')
      : null;
  }

  private readonly startFixer = once(async (): Promise<Fixer> => {
    this.fixer = await Fixer.start(this.context, this.input, this.kept?.tree);
    return this.fixer;
  });

  private async readyFixer(): Promise<Fixer> {
    const fixer = await this.startFixer();
    await this.revertRefusedPaths();
    return fixer;
  }

  private async revertRefusedPaths(): Promise<void> {
    if (!this.fixer || !this.lastRefused) return;
    await this.fixer.revert(this.lastRefused);
    this.lastRefused = undefined;
  }

  /** Also notes what the next iteration is to be told, and what it must not keep. */
  private async decide(candidate: Candidate, wanted: readonly Target[]): Promise<Decision> {
    if (!candidate.isProvedEarlier) this.failing = await this.failingAfter(candidate);
    this.lastRefused = candidate;
    if (candidate.proof.refusal) await this.revertRefusedPaths();
    return this.patches.decide(candidate, wanted);
  }

  /** A patch that broke a rule was never run. What failed at the start is known to fail only if none of it is left. */
  private async failingAfter({ tree, proof: { refusal, failing } }: Candidate): Promise<readonly FailureText[]> {
    if (refusal?.stage !== 'patch') return failing;
    const { at, targets, alsoFailing = [] } = this.input;
    const changes = await this.context.checkouts.trees.changes(at.tree, tree);
    const isUndone = changes.every(({ path }) => refusal.paths.includes(path));
    return isUndone ? [...targets.map(({ failure }) => failure), ...alsoFailing] : [];
  }

  private claimOf(tree: string, summary: string): StaleTestClaim {
    return { tree, summary, budget: this.budget, cost: () => this.cost() };
  }

  /** Null if a fixer may try again. */
  private async afterRefusal(
    itsTry: Try,
    tree: string,
    candidate: Candidate | null,
    reason: string,
  ): Promise<Ending | null> {
    const { context, input, claim, patches } = this;
    // Only now is it known that the patch does not stand without its edit of a test.
    const mayBeStale = claim && candidate?.proof.refusal && !patches.bestPartialFix();
    const judged = mayBeStale ? await judgeTestChange(context, input, claim) : null;
    if (judged?.kind === 'ready') return this.leaveToPerson(judged, itsTry);

    reportRefusal(itsTry, judged?.reason ?? reason, context.progress);
    patches.noteRefused(candidate?.tree ?? tree, judged?.reason ?? reason);
    return claim && !judged ? stopped('needs-human', claim.summary) : null;
  }

  private leaveToPerson(testChange: ReadyTestChange, itsTry: Try): Ending {
    this.testChange = testChange;
    this.patches.keepInstead(testChange.patch);
    itsTry.leftOut = testChange.patch.leftOut;
    return testChange.ending;
  }

  private async proposeBestPartialFix(stop: Ending): Promise<Ending> {
    const ending = await this.patches.proposeBestPartialFix(stop);
    const { proven } = this.patches;
    if (proven && this.claim && this.budget.fixerDeadline({ mustLeaveRoom: true }) !== null) {
      this.laterTestChange = await testChangeAfter(this.context, this.input, this.claim, proven);
    }
    return ending;
  }

  /** A run that is cut off with a patch for the gate is no attempt, unless the run before had left it as far along. */
  private async countsAsAttempt({ outcome, stop }: Ending, toKeep?: StagedPatch): Promise<boolean> {
    const hasPaid = this.tries.length > 0 || (await this.budget.usdSpent()) > 0;
    if (outcome === 'error' || outcome === 'failing' || stop === 'cancelled') return false;
    if (!hasPaid || this.wasNeverAnswered) return false;
    if (outcome === 'proposed') return this.tries.length > 0;
    const stageBefore = this.kept?.progress.stage ?? 'started';
    const wasRefusedHere = stageBefore !== 'started' && this.earlierTries.length > 0;
    return !toKeep || wasRefusedHere || !isPast(toKeep.progress.stage, stageBefore);
  }

  private async cost(): Promise<AppliedPatch['cost']> {
    const { iterations, spentUsd } = this.kept?.cost ?? { iterations: 0, spentUsd: 0 };
    return { iterations: iterations + this.tries.length, spentUsd: spentUsd + (await this.budget.usdSpent()) };
  }

  /** Judging the same tree again is a rerun, so whatever differs in a message is noise. */
  private isRepeat(tree: string): boolean {
    const failures = this.failing.map(({ id, name }) => id ?? name);
    const previous = this.lastAttempt;
    this.lastAttempt = JSON.stringify([tree, failures.sort()]);
    return this.lastAttempt === previous;
  }
}
