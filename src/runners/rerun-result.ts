import { type Rerun, sharesUnit, type TestCase, type TestFilter, type TestRun } from './tests.ts';

export const PASSED_ON_RETRY = "It passed only on the runner's own retry.";

/** The result of one test in a run. Other tests' failures are ignored, but a failure of its whole file counts. */
export function toRerun({ cases, problems }: TestRun, test: TestCase, isExcused?: TestFilter): Rerun {
  const inUnit = cases.filter((other) => sharesUnit(test, other));
  const own = inUnit.filter((other) => other.id === test.id || (test.kind === 'file' && !isExcused?.(other)));
  const failure =
    own.find(({ status, id }) => status === 'failed' && id === test.id) ??
    own.find(({ status }) => status === 'failed') ??
    inUnit.find(({ kind }) => kind === 'file');
  if (failure) return { result: 'fail', message: failure.message };

  const passed = own.some(({ status }) => status === 'passed');
  const [problem] = problems;
  if (problem !== undefined) return { result: passed ? 'fail' : 'missing', message: problem };
  if (!passed) {
    const cause = cases.find(({ kind }) => kind === 'file')?.message ?? '';
    return {
      result: 'missing',
      message: own.length > 0 ? 'The test was skipped.' : `The test did not run.\n${cause}`.trim(),
    };
  }
  const retried = own.find((found) => found.retried && found.id === test.id);
  if (!retried) return { result: 'pass', message: '' };
  return { result: 'fail', message: `${PASSED_ON_RETRY}\n${retried.message}`.trim() };
}
