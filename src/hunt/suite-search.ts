// The runs that look for failures: the suite in one condition after another, and each test alone.
import { type Condition, describeCondition, isPlain } from '../report/condition.ts';
import type { Progress } from '../report/progress.ts';
import type { Failure } from '../report/report.ts';
import { oneLine } from '../report/text.ts';
import { tidyMessage } from '../runners/message.ts';
import type { TestCase, TestRun, Variations } from '../runners/tests.ts';
import { firstOfEach } from '../system/groups.ts';
import { countsOf, failureOf, HARNESS, isTestThatRan } from '../triage/cases.ts';
import { OutOfTime } from '../triage/reruns.ts';
import { ALONE } from './causes.ts';
import { keyOf, partsOf } from './conditions.ts';
import { Hung } from './run-limit.ts';
import type { HuntRuns } from './runs.ts';
import { Schedule } from './schedule.ts';

const OUTPUT_KEPT = 2000;
const MOST_BAD_ORDINARY_RUNS = 3;

/** A run that hung, or that went wrong outside any test. */
interface BadRun {
  condition: Condition;
  what: string;
  output: string;
  mayBeSlow?: boolean;
}

export class SuiteSearch {
  /** The condition of each run of the suite that gave results. */
  readonly done: Condition[] = [{}];
  readonly variations: Map<string, Variations>;
  readonly notYetAlone: TestCase[];
  readonly testsAlone = { ran: 0, of: 0 };
  private readonly bad: BadRun[] = [];
  private readonly schedule: Schedule;
  private started = 1;

  constructor(
    private readonly runs: HuntRuns,
    private readonly first: TestRun,
    private readonly progress: Progress,
    random: () => number,
  ) {
    const { tests } = runs;
    const suites = firstOfEach(first.cases, ({ suite }) => suite);
    this.variations = new Map(suites.map((test) => [test.suite, tests.traitsOf(test).varies]));
    this.schedule = new Schedule([...this.variations.values()], random);
    const selectable = first.cases.filter((test) => isTestThatRan(test) && tests.traitsOf(test).selectsOne);
    // Those that failed come first, since a pass alone shows them to be unstable.
    this.notYetAlone = firstOfEach(selectable, ({ id }) => id)
      .map((test) => ({ test, rank: test.status === 'failed' ? -1 : random() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ test }) => test);
    this.testsAlone.of = this.notYetAlone.length;
    this.noteRun({}, first);
  }

  mayRunSuite(mostRuns: number): boolean {
    const badOrdinaryRuns = this.bad.filter(({ condition }) => isPlain(condition)).length;
    return this.started < mostRuns && (badOrdinaryRuns < MOST_BAD_ORDINARY_RUNS || this.first.problems.length > 0);
  }

  async runSuite(): Promise<void> {
    const condition = this.schedule.next();
    try {
      const run = await this.runs.runAll(condition);
      this.started++;
      if (run.cases.length > 0) this.done.push(condition);
      this.noteRun(condition, run);
    } catch (error) {
      // A run with no load may still fit.
      if (error instanceof OutOfTime && condition.cpuLoad) return;
      if (!(error instanceof Hung)) throw error;
      this.started++;
      const what = 'It took far longer than usual, and was ended.';
      this.noteBadRun({ condition, what, output: error.message, mayBeSlow: error.mayBeSlow });
    }
  }

  async runNextAlone(): Promise<void> {
    const test = this.notYetAlone.shift();
    if (test && (await this.runs.runOne(test, ALONE)).ran) this.testsAlone.ran++;
  }

  /** What went wrong outside any test is a finding if it happened twice. */
  badRuns(): { failures: Failure[]; notes: string[] } {
    const timesWith = (condition: Condition): number =>
      this.bad.filter(
        (other) =>
          !other.mayBeSlow &&
          [other.condition, ...partsOf(other.condition)].some((one) => keyOf(one) === keyOf(condition)),
      ).length;
    const isControlled = ({ condition }: BadRun): boolean =>
      isPlain(condition) || (partsOf(condition).length === 1 && timesWith({}) === 0);
    const distinct = firstOfEach(this.bad, ({ condition }) => keyOf(condition));
    const repeated = distinct.find((run) => isControlled(run) && timesWith(run.condition) > 1);
    const notes = distinct
      .filter((run) => run !== repeated)
      .map(({ condition, what }) => `The suite went wrong ${describeCondition(condition)}. ${oneLine(what)}`);
    if (!repeated) return { failures: [], notes };
    const { condition, what, output } = repeated;
    const evidence = `It went wrong ${timesWith(condition)} times ${describeCondition(condition)}. ${what}`;
    const message = tidyMessage(output.slice(-OUTPUT_KEPT));
    const failure = failureOf(
      { ...HARNESS, message },
      { class: 'unknown', evidence, ...(!isPlain(condition) && { condition }) },
    );
    return { failures: [failure], notes };
  }

  private noteRun(condition: Condition, run: TestRun): void {
    const { passed, failed } = countsOf(run);
    this.progress.note(
      `Run ${this.started}, ${isPlain(condition) ? 'as usual' : describeCondition(condition)}: ${passed} passed, ${failed} failed.`,
    );
    const isNew = isPlain(condition) || this.first.problems.length === 0;
    if (run.problems.length > 0 && isNew)
      this.noteBadRun({ condition, what: run.problems.join(' '), output: run.output });
  }

  private noteBadRun(run: BadRun): void {
    this.bad.push(run);
    this.schedule.avoid(run.condition);
    this.progress.note(`Run ${this.started} went wrong ${describeCondition(run.condition)}. ${oneLine(run.what)}`);
  }
}
