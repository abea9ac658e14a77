import { LeashError } from '../system/errors.ts';
import { groupBy } from '../system/groups.ts';
import type { Workspace } from '../system/workspace.ts';
import { withFileRecord } from './copied-tests.ts';
import type { Project } from './detect/project.ts';
import { installedPackages } from './installed.ts';
import { RUNNER_BY_NAME } from './kinds/index.ts';
import { type Reuse, type SetUp, setUp } from './set-up.ts';
import { SuiteRuns } from './suite-runs.ts';
import { TestIds } from './test-ids.ts';
import { TestOrders } from './test-orders.ts';
import { joinRuns, type TestCase, type TestRun, type Tests } from './tests.ts';

export { detectProject, type Project } from './detect/project.ts';
export type { Suite, Toolchain } from './suite.ts';

/** How one project is set up and tested, in whichever checkout. */
export interface TestRunner {
  readonly needsSetUp: boolean;
  setUp(workspace: Workspace, reuse?: Reuse): Promise<SetUp>;
  /** A hash of the installed dependencies' versions, or null if none are installed. */
  installedIn(workspace: Workspace): Promise<string | null>;
  testsIn(workspace: Workspace): Tests;
  /** Takes the ids in the state, so that a test whose name has changed by itself since then keeps its id. */
  recognise(ids: readonly string[]): void;
}

/** The project has no tests at all, which is not the same as a suite that does not start. */
class NoSuite extends LeashError {}

/** For `catch`. A project with checks needs no suite. */
export function nullIfOnlyChecks(checks: readonly unknown[]): (error: unknown) => null {
  return (error) => {
    if (error instanceof NoSuite && checks.length > 0) return null;
    throw error;
  };
}

export function testRunnerFor(project: Project): TestRunner {
  const ids = new TestIds();
  const orders = new Map<string, TestOrders>();
  return {
    needsSetUp: project.setup.length > 0,
    setUp: (workspace, reuse) => setUp(workspace, project, reuse),
    installedIn: ({ dir }) => installedPackages(dir),
    testsIn: (workspace) => withFileRecord(workspace, (place) => testsIn(place, project, ids, orders)),
    recognise: (recorded) => ids.recognise(recorded),
  };
}

/** A project with no suite is an error only once its tests are run: a task need not be about tests. */
export function testsIn(
  workspace: Workspace,
  { suites }: Project,
  ids: TestIds = new TestIds(),
  orders: Map<string, TestOrders> = new Map(),
): Tests {
  const byName = new Map<string, SuiteRuns>();
  for (const suite of suites) {
    const known = orders.get(suite.name) ?? new TestOrders(RUNNER_BY_NAME[suite.runner]);
    orders.set(suite.name, known);
    byName.set(suite.name, new SuiteRuns(workspace, suite, ids, known));
  }
  return testsOf(byName);
}

function testsOf(byName: ReadonlyMap<string, SuiteRuns>): Tests {
  const suiteOf = ({ suite }: TestCase): SuiteRuns => {
    const runs = byName.get(suite);
    if (!runs) throw new LeashError(`There is no suite named ${suite}. Check \`tests.name\` in the config.`);
    return runs;
  };
  const inSuiteOf = (test: TestCase, others: readonly TestCase[]): TestCase[] =>
    others.filter(({ suite }) => suite === test.suite);
  return {
    async runAll() {
      if (byName.size === 0) {
        throw new NoSuite(
          'Found no test suite. Set `tests.runner` in the config, and `tests.dir` if it is in a folder.',
        );
      }
      const runs: TestRun[] = [];
      for (const suite of byName.values()) runs.push(await suite.runWhole());
      return joinRuns(runs);
    },
    async runFiles(tests, timeoutMs) {
      const runs: TestRun[] = [];
      for (const group of groupBy(tests, ({ suite }) => suite)) {
        if (group[0]) runs.push(await suiteOf(group[0]).runUnitsOf(group, timeoutMs));
      }
      return joinRuns(runs);
    },
    runSuiteOf: (test) => suiteOf(test).runWhole(),
    runAlone: (test, isExcused) => suiteOf(test).rerun([], test, { isExcused }),
    runWithFile: (test) => suiteOf(test).rerun([], test, { wholeUnit: true }),
    runAfter: (earlier, test) => suiteOf(test).rerun(inSuiteOf(test, earlier), test),
    commandFor: (earlier, test) => suiteOf(test).commandFor(inSuiteOf(test, earlier), test),
    hasExactCommand: (earlier, test) => suiteOf(test).hasExactCommand(inSuiteOf(test, earlier), test),
    traitsOf: (test) => suiteOf(test).traits,
    under: (condition) => testsOf(new Map([...byName].map(([name, runs]) => [name, runs.under(condition)]))),
  };
}
