// What the rest of Leash knows about test runners.
import type { Condition } from '../report/condition.ts';

export interface TestCase {
  /**
   * The same for one test on every commit and machine. Cases that cannot be told apart share an id. If the name changes
   * by itself, the id holds the first name that Leash saw.
   */
  id: string;
  /** The name of the suite that it belongs to. */
  suite: string;
  name: string;
  /** From the repository's root. */
  file: string | null;
  line: number | null;
  /** `file` stands for a file or package that would not load, crashed, hung or failed outside any test. */
  kind: 'test' | 'file';
  /** An expected failure counts as skipped: it proves nothing. */
  status: 'passed' | 'failed' | 'skipped';
  /** It failed first and passed on the runner's own retry. */
  retried: boolean;
  /** Left out of the totals, which then agree with the runner's own report. */
  uncounted?: boolean;
  message: string;
  /** What its runner needs to select it again. */
  selector: string[];
}

export type TestFilter = (test: TestCase) => boolean;

export interface TestRun {
  cases: TestCase[];
  /**
   * Errors that belong to no case: no report, no tests, a hang, a bad exit code. A run with any of these has failed.
   */
  problems: string[];
  /** The end of what the runner printed. */
  output: string;
  /** For the report: how the run differed from the command as it is written. */
  notes?: string[];
}

export interface Rerun {
  /** `pass` needs a fresh report, the test in it as passed at the first try, and a clean exit. */
  result: 'pass' | 'fail' | 'missing';
  message: string;
}

/** Every suite of one checkout. Each call starts fresh processes. */
export interface Tests {
  runAll(): Promise<TestRun>;
  /** Runs the suite that `test` belongs to. */
  runSuiteOf(test: TestCase): Promise<TestRun>;
  /** Runs the whole of each file or package that holds one of `tests`. */
  runFiles(tests: readonly TestCase[], timeoutMs?: number): Promise<TestRun>;
  /** If `test` stands for a whole file, the tests in it that `isExcused` accepts do not count. */
  runAlone(test: TestCase, isExcused?: TestFilter): Promise<Rerun>;
  /** Runs the test together with the rest of its file. */
  runWithFile(test: TestCase): Promise<Rerun>;
  /** Runs `earlier` and then `test`, as exactly as the runner can select and order them. */
  runAfter(earlier: readonly TestCase[], test: TestCase): Promise<Rerun>;
  /** A command line for a person that does what `runAfter` does. A test with no selector stands for its suite. */
  commandFor(earlier: readonly TestCase[], test: TestCase): string;
  /** False if no command is known to bring about this order, so that `commandFor` only comes near. */
  hasExactCommand(earlier: readonly TestCase[], test: TestCase): boolean;
  traitsOf(test: TestCase): SuiteTraits;
  /**
   * The same tests, run in `condition` in place of any earlier one. Its order holds for `runAll`, `runSuiteOf`,
   * `runFiles` and `runWithFile`, whose cases are listed in the order in which they ran. In any condition, `runAfter` puts
   * `earlier` first even where it stands later in the test's file, if the runner can move tests.
   */
  under(condition: Condition): Tests;
  /** Call it before a run, to be able to ask afterwards what has been left behind. */
  recordFiles?(): Promise<FindLeftovers>;
}

/** Gives null if nothing has been left in the checkout or its TMPDIR since its files were recorded. */
export type FindLeftovers = () => Promise<Leftovers | null>;

/** Each call runs in a new copy of the checkout. A pass `without` means something only if the test fails `with`. */
export interface Leftovers {
  without: Tests;
  with: Tests;
}

export interface SuiteTraits {
  /** Reruns of different tests may run side by side. */
  parallel: boolean;
  /** False if there is no single-test command, so that `runAlone` runs the whole suite. */
  selectsOne: boolean;
  /** False if `runAfter` cannot put chosen tests before another. */
  orders: boolean;
  varies: Variations;
}

/** What a condition's order moves. `tests` are those within one file or package. */
type Reordered = 'files and tests' | 'files' | 'tests' | 'nothing';

/** Which conditions make a difference to a suite. CPU load always does. */
export interface Variations {
  reversed: Reordered;
  shuffled: Reordered;
  /** False if the suite's command sets `TZ` itself. */
  timeZone: boolean;
  hashSeed: boolean;
}

export const NO_VARIATIONS: Variations = { reversed: 'nothing', shuffled: 'nothing', timeZone: false, hashSeed: false };

/** The unit of a failed build, which keeps all of its suite's tests from running. */
export const BUILD_UNIT = 'the build';

/** The same for all the tests that their runner loads together. */
export function unitOf({ suite, selector }: TestCase): string {
  return `${suite}::${selector[0]}`;
}

/** Whether `test` belongs to the file, package or build that `other` belongs to or stands for. */
export function sharesUnit(other: TestCase, test: TestCase): boolean {
  return test.suite === other.suite && [test.selector[0], BUILD_UNIT].includes(other.selector[0]);
}

export function joinRuns(runs: readonly TestRun[]): TestRun {
  return {
    cases: runs.flatMap(({ cases }) => cases),
    problems: runs.flatMap(({ problems }) => problems),
    output: runs.map(({ output }) => output).join('\n'),
    notes: runs.flatMap(({ notes }) => notes ?? []),
  };
}
