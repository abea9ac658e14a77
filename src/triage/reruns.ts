import { availableParallelism } from 'node:os';
import pMap from 'p-map';
import type { Rerun, TestCase, TestRun, Tests } from '../runners/tests.ts';
import { casesWithId, type RerunResult, resultIn } from './cases.ts';
import { differsOnlyInNoise } from './stable-parts.ts';

/** Returns true once its time is up. It is checked between reruns, so it never interrupts one. */
export type TimeBox = () => boolean;

export function timeBox(now: () => number, ms: number): TimeBox {
  const end = now() + ms;
  return () => now() >= end;
}

/** A rerun was not made, or not finished, because of the run's time limit. */
export class OutOfTime extends Error {}

/** For `catch`, where a rerun that does not fit means that there is no more to learn. */
export function nullIfOutOfTime(error: unknown): null {
  if (error instanceof OutOfTime) return null;
  throw error;
}

/** Reruns tests in one checkout. Each rerun of a whole suite is kept and reused for every test in it. */
export class Reruns {
  private readonly suiteRuns = new Map<string, TestRun[]>();
  private readonly suiteRunsRead = new Map<string, number>();
  private readonly fileRuns: TestRun[] = [];
  private readonly messagesAlone = new Map<string, string[]>();

  constructor(readonly tests: Tests) {}

  /** The first rerun of the test's suite that this test has not read yet. Calls must not overlap. */
  async nextSuiteRun(test: TestCase): Promise<TestRun> {
    const runs = this.suiteRuns.get(test.suite) ?? [];
    const index = this.suiteRunsRead.get(test.id) ?? 0;
    const run = runs[index] ?? (await this.tests.runSuiteOf(test));
    runs[index] = run;
    this.suiteRuns.set(test.suite, runs);
    this.suiteRunsRead.set(test.id, index + 1);
    return run;
  }

  async inSuite(test: TestCase): Promise<RerunResult> {
    return resultIn(await this.nextSuiteRun(test), test);
  }

  /** One run of all the files that hold these tests. */
  async withFiles(tests: readonly TestCase[]): Promise<TestRun> {
    const run = await this.tests.runFiles(tests);
    this.fileRuns.push(run);
    return run;
  }

  /** Whether any rerun of its suite so far, for whichever test, saw it pass. */
  passedInSuite(test: TestCase): boolean {
    return this.resultsInSuite(test).includes('pass');
  }

  /** Its result in each rerun of its suite so far. */
  resultsInSuite(test: TestCase): RerunResult[] {
    return (this.suiteRuns.get(test.suite) ?? []).map((run) => resultIn(run, test));
  }

  /** Whether `inSuite` can answer from a run that was made for another test. */
  hasSpareSuiteRun(test: TestCase): boolean {
    return (this.suiteRuns.get(test.suite)?.length ?? 0) > (this.suiteRunsRead.get(test.id) ?? 0);
  }

  /** Runs the test alone or, if its runner cannot select one test, with its whole suite. */
  async alone(test: TestCase): Promise<Rerun> {
    if (!this.tests.traitsOf(test).selectsOne) return { result: await this.inSuite(test), message: test.message };
    const rerun = await this.tests.runAlone(test);
    if (rerun.result === 'fail') this.messagesAlone.set(test.id, [...this.aloneMessagesOf(test), rerun.message]);
    return rerun;
  }

  /** Whether the message differs from those of the test's reruns alone only as they differ from each other. */
  isLikeRerunsAlone(test: TestCase, message: string): boolean {
    return differsOnlyInNoise(message, this.aloneMessagesOf(test));
  }

  /** The messages with which it has failed in the way that it first did, the first included. */
  messagesOf(test: TestCase): string[] {
    const inSuite = (this.suiteRuns.get(test.suite) ?? this.fileRuns)
      .flatMap((run) => casesWithId(run, test.id).find(({ status }) => status === 'failed') ?? [])
      .map(({ message }) => message);
    // A test that needs others fails for another reason when it is alone.
    const needsOthers = inSuite.length > 0 && !this.isLikeRerunsAlone(test, test.message);
    return [test.message, ...inSuite, ...(needsOthers ? [] : this.aloneMessagesOf(test))];
  }

  private aloneMessagesOf({ id }: TestCase): string[] {
    return this.messagesAlone.get(id) ?? [];
  }

  /** How many tests of this one's suite may run alone at once. */
  widthFor(test: TestCase): number {
    const { parallel, selectsOne } = this.tests.traitsOf(test);
    return parallel && selectsOne ? availableParallelism() : 1;
  }

  /** Visits every item, in parallel where its suite allows that. */
  async each<T extends { test: TestCase }>(items: readonly T[], visit: (item: T) => Promise<void>): Promise<void> {
    const together = items.filter(({ test }) => this.widthFor(test) > 1);
    await pMap(together, visit, { concurrency: availableParallelism() });
    for (const item of items) if (this.widthFor(item.test) === 1) await visit(item);
  }
}
