// Runs tests in copies of their checkout, to tell whether what an earlier run left behind makes them fail.
import type { Condition } from '../report/condition.ts';
import { FileRecord } from '../system/leftovers.ts';
import { once } from '../system/once.ts';
import type { Workspace } from '../system/workspace.ts';
import type { FindLeftovers, Rerun, TestRun, Tests } from './tests.ts';

const NO_COPY = 'The files could not be copied.';
const NO_RUN: TestRun = { cases: [], problems: [NO_COPY], output: '' };
const NO_RERUN: Rerun = { result: 'missing', message: NO_COPY };

/** Adds `recordFiles` to the tests that `testsIn` gives. */
export function withFileRecord(workspace: Workspace, testsIn: (workspace: Workspace) => Tests): Tests {
  const original = testsIn(workspace);

  function inCopies(record: FileRecord, withLeftovers: boolean, condition: Condition): Tests {
    const copied = <T>(use: (tests: Tests) => Promise<T>): Promise<T | null> =>
      record.inCopy(withLeftovers, (copy) => use(testsIn(copy).under(condition)));
    return {
      ...original.under(condition),
      under: (other) => inCopies(record, withLeftovers, other),
      runAll: async () => (await copied((tests) => tests.runAll())) ?? NO_RUN,
      runSuiteOf: async (test) => (await copied((tests) => tests.runSuiteOf(test))) ?? NO_RUN,
      runFiles: async (chosen) => (await copied((tests) => tests.runFiles(chosen))) ?? NO_RUN,
      runAlone: async (test, isExcused) => (await copied((tests) => tests.runAlone(test, isExcused))) ?? NO_RERUN,
      runWithFile: async (test) => (await copied((tests) => tests.runWithFile(test))) ?? NO_RERUN,
      runAfter: async (earlier, test) => (await copied((tests) => tests.runAfter(earlier, test))) ?? NO_RERUN,
    };
  }

  async function recordFiles(condition: Condition): Promise<FindLeftovers> {
    const record = await FileRecord.of(workspace);
    return once(async () =>
      (await record.hasLeftovers())
        ? { without: inCopies(record, false, condition), with: inCopies(record, true, condition) }
        : null,
    );
  }

  function recording(tests: Tests, condition: Condition): Tests {
    return {
      ...tests,
      recordFiles: () => recordFiles(condition),
      under: (other) => recording(original.under(other), other),
    };
  }

  return recording(original, {});
}
