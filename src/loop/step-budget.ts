// The money and the time that one step has left.
import { formatDuration } from '../config/duration.ts';
import { money } from '../report/text.ts';
import type { RunContext } from './context.ts';
import { type Ending, stopped } from './ending.ts';
import type { StepInput } from './step-kind.ts';
import { adviceOnTime, canEverProve, planTime } from './time-plan.ts';

const SHARE_WORTH_A_FRESH_START = 0.25;

export class StepBudget {
  readonly deadline: number;
  private readonly timeMs: number;
  private readonly startedAt = Date.now();
  /** Unknown until the step first needs the agent, which one that only finishes a verified patch never does. */
  private spentBefore?: number;

  constructor(
    private readonly context: RunContext,
    private readonly input: StepInput,
  ) {
    this.timeMs = input.step.limits.timeMs;
    this.deadline = Math.min(context.deadline, this.startedAt + this.timeMs);
  }

  async usdSpent(): Promise<number> {
    return this.spentBefore === undefined ? 0 : (await this.context.agent()).spentUsd() - this.spentBefore;
  }

  /** Call it before anything is spent. */
  async usdLeft(): Promise<number> {
    const { context, input } = this;
    if (context.capUsd === 0) return 0;
    this.spentBefore ??= (await context.agent()).spentUsd();
    return Math.min(input.step.limits.usd, context.capUsd - this.spentBefore) - (await this.usdSpent());
  }

  /** Null if it is too late to start one. */
  fixerDeadline({ mustLeaveRoom }: { mustLeaveRoom: boolean }): number | null {
    const plan = planTime(this.input.at.timings, { now: Date.now(), deadline: this.deadline, timeMs: this.timeMs });
    return plan && (plan.leavesRoomForGate || !mustLeaveRoom) ? plan.fixerDeadline : null;
  }

  /** Null unless a patch could not be proved even by a run that did nothing else. */
  endingIfNeverProved(): Ending | null {
    const { timeMs } = this.context;
    if (canEverProve(this.input.at.timings, timeMs)) return null;
    return stopped('time', `No patch could be proved in ${formatDuration(timeMs)}, so none was paid for.`);
  }

  /** A long conversation can stop with much unspent, as its next request is reserved in full. A fresh one costs less. */
  allowsFreshStart(unspentUsd: number, iterationsUsed: number): boolean {
    const { context, limits } = this.input.step;
    const isWorthIt = unspentUsd >= Math.min(limits.usd, this.context.capUsd) * SHARE_WORTH_A_FRESH_START;
    return isWorthIt && context !== 'keep' && iterationsUsed < limits.iterations;
  }

  outOf(stop: 'spend' | 'time', detail = ''): Ending {
    const usd = Math.min(this.input.step.limits.usd, this.context.capUsd);
    const limit = stop === 'spend' ? `${money(usd)} that it may spend` : formatDuration(this.timeMs);
    return stopped(stop, `Too little was left of the ${limit}. ${detail}`.trim());
  }

  adviceOnTime(): string {
    const { deadline, timeMs } = this.context;
    return adviceOnTime(this.input.at.timings, this.startedAt - (deadline - timeMs));
  }
}
