import type { Way } from '../report/way.ts';
import type { Rerun, TestCase, TestRun, Tests } from '../runners/tests.ts';
import { casesWithId, resultIn } from './cases.ts';

/** Runs the test once. `seen` is a run that lists its polluter. For `firstRun`, the caller provides the fresh checkout. */
export async function runInWay(usual: Tests, test: TestCase, way: Way, seen: TestRun): Promise<Rerun> {
  const tests = way.condition ? usual.under(way.condition) : usual;
  if (way.run === 'alone') return tests.runAlone(test);
  if (way.run === 'with-file') return tests.runWithFile(test);
  const earlier = (way.after ?? []).flatMap((id) => casesWithId(seen, id));
  // A polluter that has been renamed is still in the suite.
  if (earlier.length > 0) return tests.runAfter(earlier, test);
  const run = await tests.runSuiteOf(test);
  const failed = casesWithId(run, test.id).find(({ status, retried }) => status === 'failed' || retried);
  return failed ? { result: 'fail', message: failed.message } : { result: resultIn(run, test), message: '' };
}
