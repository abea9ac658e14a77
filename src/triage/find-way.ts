// Finds the cheapest way of running an unstable test in which it both passes and fails. Failing is not enough: a test
// that needs its neighbours fails alone on every commit.
import type { Rate } from '../report/rate.ts';
import type { Failure } from '../report/report.ts';
import type { Way } from '../report/way.ts';
import type { TestCase } from '../runners/tests.ts';
import { isMixed, type RerunResult } from './cases.ts';
import type { CommitRuns, HasTime } from './commit-runs.ts';

// A test that fails 3 times in 10 passes 20 runs less than once in 1,000, and 12 runs once in 70.
const TRIES = { alone: 20, 'with-file': 12, 'in-suite': 12 } as const;
const FIRST_RUNS_TO_AGREE = 2;

export class WaySearch {
  /** Of the runs that the search has made. */
  readonly rate: Rate = { failed: 0, runs: 0 };

  constructor(
    private readonly test: TestCase,
    private readonly at: CommitRuns,
    private readonly hasTime: HasTime,
  ) {}

  async find({ way, reruns, class: kind }: Failure): Promise<Way | 'did not fail' | 'out of time'> {
    if (way) return way;
    if (kind === 'order-dependent') return { run: 'in-suite' };
    const { selectsOne } = (await this.at.tests()).traitsOf(this.test);
    if (isMixed(reruns)) return { run: selectsOne ? 'alone' : 'in-suite' };

    for (const run of selectsOne ? (['alone', 'with-file', 'in-suite'] as const) : (['in-suite'] as const)) {
      const results = await this.runUntilMixed(run);
      const first: Way = { run, firstRun: true };
      const mayBeFirstRun = results.join() === 'fail,pass' && !reruns.includes('fail');
      if (mayBeFirstRun && (await this.keepsFailing(first))) return first;
      if (results.includes('fail') && (results.includes('pass') || run === 'in-suite')) return { run };
      if (results.length < TRIES[run] && !results.includes('missing')) return 'out of time';
    }
    return 'did not fail';
  }

  private async runUntilMixed(run: keyof typeof TRIES): Promise<RerunResult[]> {
    const results: RerunResult[] = [];
    const isOver = (): boolean => results.includes('missing') || isMixed(results);
    await this.at.refresh();
    while (results.length < TRIES[run] && !isOver() && this.hasTime({ run })) {
      // The second failure in a row may be due to a lock that the first has left behind.
      if (results.length > 1 && results.at(-1) === 'fail' && (await this.at.hasLeftovers())) await this.at.refresh();
      results.push(await this.run({ run }));
    }
    return results;
  }

  private async keepsFailing(way: Way): Promise<boolean> {
    for (let count = 0; count < FIRST_RUNS_TO_AGREE; count++) {
      if (!this.hasTime(way) || (await this.run(way)) !== 'fail') return false;
    }
    return true;
  }

  private async run(way: Way): Promise<RerunResult> {
    const { result } = await this.at.run(this.test, way);
    if (result !== 'missing') this.rate.runs++;
    if (result === 'fail') this.rate.failed++;
    return result;
  }
}
