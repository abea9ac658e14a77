// Keeps a triage inside its run's time. A rerun starts only if, going by the last of its kind, it will end in time.
import type { TestCase, Tests } from '../runners/tests.ts';
import { Interrupted } from '../system/errors.ts';
import type { TriageContext } from './confirm.ts';
import { OutOfTime, Reruns } from './reruns.ts';

/** Of the time that is left after the suite's first run. The rest is for the report, and for a fix. */
const RERUNS_SHARE = 0.75;

export class RerunTimer {
  /** Whether any rerun was left out or ended for lack of time. */
  ranOut = false;
  private readonly end: number;
  private readonly lastMs = new Map<string, number>();

  /** With no `deadline`, every rerun is made. */
  constructor(
    private readonly context: TriageContext,
    private readonly deadline = Number.POSITIVE_INFINITY,
  ) {
    const now = context.now();
    this.end = now + (deadline - now) * RERUNS_SHARE;
  }

  /** The context, with reruns that reject if they do not fit. */
  timedContext(): TriageContext {
    const { context } = this;
    if (!Number.isFinite(this.deadline)) return context;
    return {
      ...context,
      reruns: new Reruns(this.timed(context.reruns.tests)),
      findLeftovers: async () => {
        const leftovers = await context.findLeftovers?.();
        return leftovers
          ? { ...leftovers, with: this.timed(leftovers.with), without: this.timed(leftovers.without) }
          : null;
      },
    };
  }

  hasRerunSuiteOf({ suite }: TestCase): boolean {
    return this.lastMs.has(`suite ${suite}`);
  }

  private timed(tests: Tests): Tests {
    const { suiteMs } = this.context;
    return {
      ...tests,
      under: (condition) => this.timed(tests.under(condition)),
      runSuiteOf: (test) => this.ifItFits(`suite ${test.suite}`, suiteMs, () => tests.runSuiteOf(test)),
      runFiles: (chosen) => this.ifItFits('files', 0, () => tests.runFiles(chosen)),
      runAfter: (earlier, test) => this.ifItFits(`after ${test.id}`, suiteMs, () => tests.runAfter(earlier, test)),
      runAlone: (test, ...rest) => this.ifItFits(`alone ${test.id}`, 0, () => tests.runAlone(test, ...rest)),
    };
  }

  private async ifItFits<T>(kind: string, firstGuessMs: number, rerun: () => Promise<T>): Promise<T> {
    const { now } = this.context;
    const start = now();
    if (start + (this.lastMs.get(kind) ?? firstGuessMs) > this.end) throw this.outOfTime();
    const result = await rerun().catch((error: unknown) => {
      throw error instanceof Interrupted && error.stop === 'time' ? this.outOfTime() : error;
    });
    this.lastMs.set(kind, now() - start);
    return result;
  }

  private outOfTime(): OutOfTime {
    this.ranOut = true;
    return new OutOfTime();
  }
}
