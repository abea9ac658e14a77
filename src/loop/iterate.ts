// One step: agent, then gate, again and again until the gate passes or a limit stops it.
import type { AgentResult } from '../agent/agent.ts';
import { formatDuration, MINUTE } from '../config/duration.ts';
import type { StepReport } from '../report/report.ts';
import { clip, listSome, money, oneLine, plural } from '../report/text.ts';
import { normaliseMessage } from '../triage/fingerprint.ts';
import { type Ending, stopped, toEnding } from './ending.ts';
import { Fixer } from './fixer.ts';
import { type Assignment, type Candidate, Judge } from './judge.ts';
import type { Red } from './prompts.ts';
import type { GatedChange, StepResult, Verdict } from './result.ts';
import type { FixerOutput, Workshop } from './workshop.ts';

// The agent is stopped early enough for the gate to judge what it has.
const GATE_SHARE_OF_TIME = 0.25;
const MOST_GATE_TIME = 10 * MINUTE;
const TEXT_KEPT = 4000;

const CUT_SHORT: Record<AgentResult<unknown>['end'], string> = {
  finished: 'The agent ended without a summary.',
  turns: 'The agent ran out of turns.',
  spend: 'The agent ran out of money.',
  time: 'The agent ran out of time.',
};

export function iterate(shop: Workshop, assignment: Assignment): Promise<StepResult> {
  return new StepRun(shop, assignment).run();
}

class StepRun {
  private readonly judge: Judge;
  private readonly deadline: number;
  private readonly agentDeadline: number;
  private readonly tries: StepReport['tries'] = [];
  private readonly partials: Candidate[] = [];
  private fixer?: Fixer;
  private spentBefore = 0;
  private red: readonly Red[];
  private lastSignature?: string;
  private verdict?: Verdict;
  private change?: GatedChange;
  private output?: FixerOutput;

  constructor(
    private readonly shop: Workshop,
    private readonly assignment: Assignment,
  ) {
    const now = Date.now();
    this.judge = new Judge(shop, assignment);
    this.deadline = Math.min(shop.deadline, now + assignment.step.limits.timeMs);
    this.agentDeadline = this.deadline - Math.min((this.deadline - now) * GATE_SHARE_OF_TIME, MOST_GATE_TIME);
    this.red = [...assignment.targets, ...(assignment.red ?? [])];
  }

  async run(): Promise<StepResult> {
    const { step, targets } = this.assignment;
    const ending = await this.untilItEnds().catch(toEnding);
    const mended = new Set(this.change?.account.fixes.map(({ id }) => id));
    const hadItsChance = ending.outcome !== 'error' && ending.stop !== 'cancelled' && this.tries.length > 0;
    return {
      report: { id: step.id, needs: step.needs, iterations: this.tries.length, tries: this.tries, ...ending },
      tree: this.change?.verdict.tree ?? this.bestPartial()?.tree ?? (await this.fixer?.snapshot()),
      verdict: this.verdict,
      change: this.change,
      unmended: hadItsChance ? targets.map(({ id }) => id).filter((id) => !mended.has(id)) : [],
      output: this.output,
    };
  }

  private async untilItEnds(): Promise<Ending> {
    const { iterations } = this.assignment.step.limits;
    this.spentBefore = (await this.shop.agent()).spentUsd();
    this.fixer = await Fixer.start(this.shop, this.assignment, this.judge.rules);
    let ending: Ending | null = null;
    while (!ending && this.tries.length < iterations) ending = await this.iteration(this.fixer);
    ending ??= stopped('iterations', `The gate refused all of ${plural(iterations, 'iteration')}.`);
    return ending.outcome === 'stopped' ? this.shipBestPartial(ending) : ending;
  }

  /** Null if the step goes on. */
  private async iteration(fixer: Fixer): Promise<Ending | null> {
    const { step, site } = this.assignment;
    const { progress } = this.shop;
    const usd = (await this.usdLeft()) - (await this.judge.verdictUsd());
    if (usd <= 0) return this.outOf('spend');
    if (Date.now() >= this.agentDeadline) return this.outOf('time');

    progress.phase(`${step.id}: iteration ${this.tries.length + 1} of at most ${step.limits.iterations}`);
    const result = await fixer.work(this.red, this.tries, { usd, deadline: this.agentDeadline });
    if (result.end === 'spend' && result.spentUsd === 0) return this.outOf('spend');
    const thisTry = this.record(result);
    const tree = await fixer.snapshot();

    const isBlocked = result.output?.status === 'blocked';
    const isTask = this.assignment.targets.length === 0;
    // What a blocked agent did for other failures may still ship; half a task may not.
    if (isBlocked && (isTask || tree === site.tree)) return stopped('needs-human', thisTry.summary);
    const answer =
      isTask && result.output && tree === site.tree
        ? await this.gateUnchanged(thisTry.summary)
        : await this.gate({ tree, summary: thisTry.summary, examination: await this.judge.examine(tree) }, fixer);
    if (typeof answer !== 'string') return answer;

    thisTry.refusal = clip(answer, TEXT_KEPT);
    this.verdict = this.judge.verdict(tree, false, oneLine(answer, 500));
    progress.note(`Refused: ${oneLine(answer, 300)}`);
    if (isBlocked) return stopped('needs-human', thisTry.summary);
    if (result.end === 'spend' || result.end === 'time') return this.outOf(result.end);
    return this.isRepeat(tree)
      ? stopped('no-progress', 'Two iterations in a row left the same diff and failures.')
      : null;
  }

  private record(result: AgentResult<FixerOutput>): StepReport['tries'][number] {
    const { output, end, spentUsd, inputTokens } = result;
    const denials = result.denials.map((denial) => oneLine(denial, 100));
    const denied = denials.length > 0 ? ` (Denied: ${listSome(denials, 3)})` : '';
    const summary = clip(output?.summary ?? CUT_SHORT[end], TEXT_KEPT) + denied;
    const thisTry = { summary, refusal: null, spentUsd, inputTokens };
    this.tries.push(thisTry);
    this.output = output ?? this.output;
    this.shop.progress.note(`The fixer (${money(spentUsd)}, ${inputTokens} input tokens): ${oneLine(summary, 300)}`);
    return thisTry;
  }

  /** How the step ends, or why the candidate is refused. */
  private async gate(candidate: Candidate, fixer: Fixer): Promise<Ending | string> {
    const { refusal, fixed: mended, failing: red } = candidate.examination;
    // A patch that was refused unread says nothing new about the tests.
    if (refusal?.stage !== 'patch') this.red = red;
    if (refusal) {
      await fixer.putBack(candidate.tree, refusal.paths);
      return refusal.reason;
    }
    const left = this.assignment.targets.filter(({ id }) => !mended.includes(id));
    if (left.length === 0) return this.submit(candidate);
    this.partials.push(candidate);
    return `It mends ${plural(mended.length, 'failure')}, but not ${listSome(left.map(({ name }) => name))}.`;
  }

  /** The agent may find nothing to change, but the step's command still has to pass. */
  private async gateUnchanged(summary: string): Promise<Ending | string> {
    const { step, site, objectTo } = this.assignment;
    const objection = await objectTo?.(site.tree);
    if (objection) return objection;
    if (step.until) {
      const clean = await site.next(site.tree, '');
      const { code, output } = await clean.run(step.until);
      if (code !== 0) {
        this.red = [{ name: step.until, message: output.slice(-TEXT_KEPT) }];
        return `Nothing was changed, and \`${step.until}\` fails in a clean checkout.`;
      }
    }
    this.verdict = this.judge.verdict(site.tree, true, 'Nothing needed changing.');
    return { outcome: 'clean', stop: null, reason: summary };
  }

  private async submit(candidate: Candidate): Promise<Ending | string> {
    const bounds = { usd: await this.usdLeft(), deadline: this.deadline };
    const { advance, reason, end } = await this.judge.verify(candidate, bounds);
    if (end === 'spend' || end === 'time') return this.outOf(end);
    if (!advance) return `The verifier refused it: ${reason}`;

    this.shop.progress.note(`Accepted: ${oneLine(reason, 300)}`);
    this.verdict = this.judge.verdict(candidate.tree, true, reason);
    const cost = { iterations: this.tries.length, spentUsd: await this.usdSpent() };
    this.change = await this.judge.toChange(candidate, this.verdict, cost);
    return { outcome: 'proposed', stop: null, reason: candidate.summary };
  }

  private async shipBestPartial(short: Ending): Promise<Ending> {
    const best = this.bestPartial();
    const answer = best && (await this.submit(best));
    if (typeof answer === 'string') {
      return { ...short, reason: `${short.reason} Its best patch was not proposed. ${answer}` };
    }
    return answer?.outcome === 'proposed' ? { ...short, outcome: 'proposed' } : short;
  }

  /** Of those that mend the most, the first, since later ones add only failed attempts at the rest. */
  private bestPartial(): Candidate | undefined {
    return this.partials.toSorted((a, b) => b.examination.fixed.length - a.examination.fixed.length)[0];
  }

  private isRepeat(tree: string): boolean {
    const failures = this.red.map(({ name, message }) => `${name}\n${normaliseMessage(message)}`);
    const previous = this.lastSignature;
    this.lastSignature = JSON.stringify([tree, failures.sort()]);
    return this.lastSignature === previous;
  }

  private outOf(stop: 'spend' | 'time'): Ending {
    const { usd, timeMs } = this.assignment.step.limits;
    const limit =
      stop === 'spend' ? `${money(Math.min(usd, this.shop.capUsd))} that it may spend` : formatDuration(timeMs);
    return stopped(stop, `Too little was left of the ${limit}.`);
  }

  private async usdSpent(): Promise<number> {
    return (await this.shop.agent()).spentUsd() - this.spentBefore;
  }

  private async usdLeft(): Promise<number> {
    return Math.min(this.assignment.step.limits.usd, this.shop.capUsd - this.spentBefore) - (await this.usdSpent());
  }
}
