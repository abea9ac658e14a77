// Runs single tests on one commit, in a checkout that is opened on demand and can be exchanged for a fresh one.
import type { Rate } from '../report/rate.ts';
import type { Way } from '../report/way.ts';
import type { FindLeftovers, Rerun, TestCase, TestRun, Tests } from '../runners/tests.ts';
import { casesWithId, isTestThatRan, mayHideTestsIn } from './cases.ts';
import type { OpenCommit, OpenedCommit } from './test-commit.ts';
import { runInWay } from './ways.ts';

/** Says whether there is time for one more run of this kind. */
export type HasTime = (way: Way) => boolean;

export interface CommitResult extends Rate {
  /** Of the failure, if there was one. */
  message?: string;
}

/** The methods throw a `LeashError` if the commit cannot be set up. */
export class CommitRuns {
  private opened?: OpenedCommit;
  private findLeftovers?: FindLeftovers;
  private isUsed = false;

  constructor(
    private readonly open: OpenCommit,
    readonly commit: string,
    /** The run in which the failures were seen, on whichever commit. */
    private readonly seen: TestRun,
  ) {}

  async tests(): Promise<Tests> {
    if (!this.opened) {
      this.opened = await this.open(this.commit);
      this.findLeftovers = await this.opened.tests.recordFiles?.();
    }
    return this.opened.tests;
  }

  async run(test: TestCase, way: Way): Promise<Rerun> {
    if (way.firstRun) await this.refresh();
    return runInWay(await this.use(), test, way, this.seen);
  }

  /** Ends at the first failure, and also when the test does not run or the time is up. */
  async runUntilItFails(test: TestCase, way: Way, most: number, hasTime: HasTime): Promise<CommitResult> {
    let runs = 0;
    for (; runs < most && hasTime(way); runs++) {
      const { result, message } = await this.run(test, way);
      if (result === 'fail') return { failed: 1, runs: runs + 1, message };
      if (result === 'missing') break;
    }
    return { failed: 0, runs };
  }

  /** The same test on this commit, even if it has been moved or renamed since. `unknown`: a crash may hide it. */
  async find(test: TestCase): Promise<TestCase | 'absent' | 'unknown'> {
    const tests = await this.use();
    const alone = await tests.runAlone(test);
    if (alone.result === 'pass') return test;
    const run = await tests.runSuiteOf(test);
    const ran = run.cases.filter(isTestThatRan);
    const gone = ran.filter(({ id }) => casesWithId(this.seen, id).length === 0);
    const isInItsPlace = ({ file, line }: TestCase): boolean => file === test.file && line === test.line;
    const same =
      ran.find(({ id }) => id === test.id) ?? gone.find(({ name }) => name === test.name) ?? gone.find(isInItsPlace);
    return same ?? (mayHideTestsIn(run, test.file) ? 'unknown' : 'absent');
  }

  async hasLeftovers(): Promise<boolean> {
    return Boolean(await this.findLeftovers?.());
  }

  /** The next run is the first in its checkout. */
  async refresh(): Promise<void> {
    if (this.isUsed) await this.close();
  }

  async close(): Promise<void> {
    const { opened } = this;
    this.opened = undefined;
    this.findLeftovers = undefined;
    this.isUsed = false;
    await opened?.close();
  }

  private async use(): Promise<Tests> {
    const tests = await this.tests();
    this.isUsed = true;
    return tests;
  }
}
