// One step: agent, then gate, again and again until the gate passes or a limit stops it.
import type { AgentResult } from '../agent/agent.ts';
import { formatDuration, MINUTE } from '../config/duration.ts';
import type { StepReport } from '../report/report.ts';
import { includesTarget, plainTarget } from '../report/target.ts';
import { clip, listSome, money, oneLine, plural } from '../report/text.ts';
import { normaliseMessage } from '../triage/fingerprint.ts';
import type { FixerOutput, RunContext } from './context.ts';
import { type Ending, stopped, toEnding } from './ending.ts';
import { Fixer } from './fixer.ts';
import type { FailureText } from './prompts.ts';
import type { ProvenPatch, StepResult, Verdict } from './result.ts';
import { type Candidate, StepGate } from './step-gate.ts';
import type { StepInput } from './step-kind.ts';

/** What the gate made of an iteration: the step is over, or the agent may try again. */
type Decision = { kind: 'ended'; ending: Ending } | { kind: 'refused'; reason: string };

// The agent is stopped early enough for the gate to judge what it has.
const GATE_SHARE_OF_TIME = 0.25;
const MOST_GATE_TIME = 10 * MINUTE;
const TEXT_KEPT = 4000;

const NO_SUMMARY: Record<AgentResult<unknown>['end'], string> = {
  finished: 'The agent ended without a summary.',
  turns: 'The agent ran out of turns.',
  spend: 'The agent ran out of money.',
  time: 'The agent ran out of time.',
};

export function iterate(context: RunContext, input: StepInput): Promise<StepResult> {
  return new StepRun(context, input).run();
}

class StepRun {
  private readonly gate: StepGate;
  private readonly deadline: number;
  private readonly agentDeadline: number;
  private readonly tries: StepReport['tries'] = [];
  private readonly partialFixes: Candidate[] = [];
  private fixer?: Fixer;
  private spentBefore = 0;
  private failing: readonly FailureText[];
  private lastAttempt?: string;
  private verdict?: Verdict;
  private proven?: ProvenPatch;
  private output?: FixerOutput;

  constructor(
    private readonly context: RunContext,
    private readonly input: StepInput,
  ) {
    const now = Date.now();
    this.gate = new StepGate(context, input);
    this.deadline = Math.min(context.deadline, now + input.step.limits.timeMs);
    this.agentDeadline = this.deadline - Math.min((this.deadline - now) * GATE_SHARE_OF_TIME, MOST_GATE_TIME);
    this.failing = [...input.targets.map(({ failure }) => failure), ...(input.alsoFailing ?? [])];
  }

  async run(): Promise<StepResult> {
    const { step, targets } = this.input;
    const ending = await this.untilItEnds().catch(toEnding);
    const fixed = this.proven?.change.targets ?? [];
    const countsAsAttempt = ending.outcome !== 'error' && ending.stop !== 'cancelled' && this.tries.length > 0;
    return {
      report: { id: step.id, needs: step.needs, iterations: this.tries.length, tries: this.tries, ...ending },
      tree: this.proven?.verdict.tree ?? this.bestPartialFix()?.tree ?? (await this.fixer?.snapshot()),
      verdict: this.verdict,
      proven: this.proven,
      unfixed: countsAsAttempt ? targets.filter((target) => !includesTarget(fixed, target)).map(plainTarget) : [],
      output: this.output,
    };
  }

  private async untilItEnds(): Promise<Ending> {
    const { iterations } = this.input.step.limits;
    this.spentBefore = (await this.context.agent()).spentUsd();
    this.fixer = await Fixer.start(this.context, this.input);
    let ending: Ending | null = null;
    while (!ending && this.tries.length < iterations) ending = await this.iteration(this.fixer);
    ending ??= stopped('iterations', `The gate refused all of ${plural(iterations, 'iteration')}.`);
    return ending.outcome === 'stopped' ? this.proposeBestPartialFix(ending) : ending;
  }

  /** Null if the step goes on. */
  private async iteration(fixer: Fixer): Promise<Ending | null> {
    const { step, at, targets } = this.input;
    const { progress } = this.context;
    const usd = (await this.usdLeft()) - (await this.gate.verifierReserveUsd());
    if (usd <= 0) return this.outOf('spend');
    if (Date.now() >= this.agentDeadline) return this.outOf('time');

    progress.phase(`${step.id}: iteration ${this.tries.length + 1} of at most ${step.limits.iterations}`);
    const result = await fixer.work(this.failing, this.tries, { usd, deadline: this.agentDeadline });
    if (result.end === 'spend' && result.spentUsd === 0) return this.outOf('spend');
    const thisTry = this.record(result);
    const tree = await fixer.snapshot();
    const isBlocked = result.output?.status === 'blocked';
    // A blocked agent may still have fixed some of the targets. Half a task is worth nothing.
    if (isBlocked && (targets.length === 0 || tree === at.tree)) return stopped('needs-human', thisTry.summary);

    // Changing nothing is an answer only if the agent says so, and not if it was cut off.
    const candidate = tree === at.tree && !result.output ? null : await this.gate.prove(tree, thisTry.summary);
    if (candidate?.leftOut.length) thisTry.leftOut = candidate.leftOut;
    const decision = candidate ? await this.decide(candidate, fixer) : refused('The patch is empty: no file changed.');
    if (decision.kind === 'ended') return decision.ending;

    thisTry.refusal = clip(decision.reason, TEXT_KEPT);
    this.verdict = this.gate.verdict(candidate?.tree ?? tree, false, oneLine(decision.reason, 500));
    progress.note(`Refused: ${oneLine(decision.reason, 300)}`);
    if (isBlocked) return stopped('needs-human', thisTry.summary);
    if (result.end === 'spend' || result.end === 'time') return this.outOf(result.end);
    return this.isRepeat(candidate?.tree ?? tree)
      ? stopped('no-progress', 'Two iterations in a row left the same diff and failures.')
      : null;
  }

  private record(result: AgentResult<FixerOutput>): StepReport['tries'][number] {
    const { output, end, spentUsd, inputTokens } = result;
    const denials = result.denials.map((denial) => oneLine(denial, 100));
    const denied = denials.length > 0 ? ` (Denied: ${listSome(denials, 3)})` : '';
    const summary = clip(output?.summary ?? NO_SUMMARY[end], TEXT_KEPT) + denied;
    const thisTry = { summary, refusal: null, spentUsd, inputTokens };
    this.tries.push(thisTry);
    this.output = output ?? this.output;
    this.context.progress.note(`The fixer (${money(spentUsd)}, ${inputTokens} input tokens): ${oneLine(summary, 300)}`);
    return thisTry;
  }

  private async decide(candidate: Candidate, fixer: Fixer): Promise<Decision> {
    const { tree, summary, proof, fixed } = candidate;
    // A patch that broke a rule was never run, so it says nothing new about the tests.
    if (proof.refusal?.stage !== 'patch') this.failing = proof.failing;
    if (proof.refusal) {
      await fixer.revert(tree, proof.refusal.paths);
      return refused(proof.refusal.reason);
    }
    if (tree === this.input.at.tree) {
      this.verdict = this.gate.verdict(tree, true, 'Nothing needed changing.');
      return ended({ outcome: 'clean', stop: null, reason: summary });
    }
    const left = this.input.targets.filter((target) => !fixed.includes(target));
    if (left.length === 0) return this.askVerifier(candidate);
    this.partialFixes.push(candidate);
    return refused(`It fixes ${plural(fixed.length, 'failure')}, but not ${listSome(left.map(({ name }) => name))}.`);
  }

  private async askVerifier(candidate: Candidate): Promise<Decision> {
    const bounds = { usd: await this.usdLeft(), deadline: this.deadline };
    const { advance, reason, end } = await this.gate.verify(candidate, bounds);
    if (end === 'spend' || end === 'time') return ended(this.outOf(end));
    if (!advance) return refused(`The verifier refused it: ${reason}`);
    this.context.progress.note(`Accepted: ${oneLine(reason, 300)}`);
    this.verdict = this.gate.verdict(candidate.tree, true, reason);
    const cost = { iterations: this.tries.length, spentUsd: await this.usdSpent() };
    this.proven = await this.gate.toProvenPatch(candidate, this.verdict, cost);
    return ended({ outcome: 'proposed', stop: null, reason: candidate.summary });
  }

  private async proposeBestPartialFix(stop: Ending): Promise<Ending> {
    const best = this.bestPartialFix();
    if (!best) return stop;
    const decision = await this.askVerifier(best);
    if (decision.kind === 'refused') {
      return { ...stop, reason: `${stop.reason} Its best patch was not proposed. ${decision.reason}` };
    }
    return decision.ending.outcome === 'proposed' ? { ...stop, outcome: 'proposed' } : stop;
  }

  /** Of those that fix the most, the first, since later ones add only failed attempts at the rest. */
  private bestPartialFix(): Candidate | undefined {
    return this.partialFixes.toSorted((a, b) => b.fixed.length - a.fixed.length)[0];
  }

  private isRepeat(tree: string): boolean {
    const failures = this.failing.map(({ name, message }) => `${name}\n${normaliseMessage(message)}`);
    const previous = this.lastAttempt;
    this.lastAttempt = JSON.stringify([tree, failures.sort()]);
    return this.lastAttempt === previous;
  }

  private outOf(stop: 'spend' | 'time'): Ending {
    const { usd, timeMs } = this.input.step.limits;
    const limit =
      stop === 'spend' ? `${money(Math.min(usd, this.context.capUsd))} that it may spend` : formatDuration(timeMs);
    return stopped(stop, `Too little was left of the ${limit}.`);
  }

  private async usdSpent(): Promise<number> {
    return (await this.context.agent()).spentUsd() - this.spentBefore;
  }

  private async usdLeft(): Promise<number> {
    return Math.min(this.input.step.limits.usd, this.context.capUsd - this.spentBefore) - (await this.usdSpent());
  }
}

function ended(ending: Ending): Decision {
  return { kind: 'ended', ending };
}

function refused(reason: string): Decision {
  return { kind: 'refused', reason };
}
