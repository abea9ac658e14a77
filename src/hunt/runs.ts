// Makes a hunt's runs, within its time, and records their results.
import { availableParallelism } from 'node:os';
import { SECOND } from '../config/duration.ts';
import type { Condition } from '../report/condition.ts';
import { SLOWDOWN_UNDER_LOAD } from '../runners/conditions.ts';
import type { TestCase, TestRun, Tests } from '../runners/tests.ts';
import { resultIn } from '../triage/cases.ts';
import { OutOfTime } from '../triage/reruns.ts';
import { inCondition } from './conditions.ts';
import { runOnce } from './reproduction.ts';
import { Results, type RunMode } from './results.ts';
import { Hung, type RunLimit } from './run-limit.ts';

// A run is taken to hang once it has had this many times the time of the slowest so far, and the allowance.
const HANG_FACTOR = 3;
const HANG_ALLOWANCE = 5 * SECOND;
const MOST_OF_TIME_LEFT = 0.3;

export class HuntRuns {
  readonly results = new Results();
  /** Of the runs of a whole suite with no load. */
  private slowestMs = 0;
  private hasTimedOrder = false;
  private readonly lastMs = new Map<RunMode['scope'], number>();

  constructor(
    readonly tests: Tests,
    private readonly limit: RunLimit,
    readonly now: () => number,
  ) {}

  leftMs(): number {
    return this.limit.deadline - this.now();
  }

  /** Going by the last run of that size. */
  expectedMs({ scope, condition }: RunMode): number {
    return (this.lastMs.get(scope) ?? 0) * (condition.cpuLoad ? 2 : 1);
  }

  async runAll(condition: Condition): Promise<TestRun> {
    const mode = { scope: 'suite', condition } as const;
    const run = await this.timed(mode, () => inCondition(this.tests, condition).runAll());
    this.results.addRun(mode, run);
    return run;
  }

  async runOne(test: TestCase, mode: RunMode): Promise<{ failed: boolean; ran: boolean; run?: TestRun }> {
    const { result, message, run } = await this.timed(mode, () => runOnce(this.tests, { ...mode, test }));
    // Among other tests, only its own case counts: they may have made the runner exit badly.
    const own = run ? resultIn(run, test) : result;
    if (run) this.results.addRun(mode, run);
    else if (own !== 'missing') this.results.add({ ...test, message }, { ...mode, failed: own === 'fail' });
    return { failed: own === 'fail', ran: own !== 'missing', run };
  }

  private async timed<T>(mode: RunMode, start: () => Promise<T>): Promise<T> {
    const { condition } = mode;
    if (this.expectedMs(mode) >= this.leftMs()) throw new OutOfTime();
    const began = this.now();
    const usualMs = this.limit.hangMs;
    const fairMs = usualMs * this.slowdownIn(condition);
    const allowedMs = Math.max(usualMs, Math.min(fairMs, this.leftMs() * MOST_OF_TIME_LEFT));
    this.limit.hangMs = allowedMs;
    try {
      const result = await start();
      if (!condition.cpuLoad) this.learn(mode, this.now() - began);
      return result;
    } catch (error) {
      if (error instanceof Hung) error.mayBeSlow = allowedMs < fairMs || condition.cpuLoad === true;
      throw error;
    } finally {
      this.limit.hangMs = HANG_ALLOWANCE + HANG_FACTOR * this.slowestMs;
    }
  }

  /** In a chosen order, files run one at a time. Until that has been timed, it may take as much longer as there are cores. */
  private slowdownIn({ cpuLoad, order }: Condition): number {
    if (cpuLoad) return SLOWDOWN_UNDER_LOAD;
    return order && !this.hasTimedOrder ? availableParallelism() : 1;
  }

  private learn({ scope, condition }: RunMode, ms: number): void {
    this.lastMs.set(scope, ms);
    if (scope !== 'suite') return;
    this.slowestMs = Math.max(this.slowestMs, ms);
    this.hasTimedOrder ||= condition.order !== undefined;
  }
}
