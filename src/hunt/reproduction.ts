// How to make one test fail, as plain data that holds for any checkout.
import type { Condition } from '../report/condition.ts';
import type { Rate } from '../report/rate.ts';
import type { RunScope } from '../report/way.ts';
import { toRerun } from '../runners/rerun-result.ts';
import type { Rerun, TestCase, TestRun, Tests } from '../runners/tests.ts';
import { inCondition } from './conditions.ts';

/** One way to run a test. */
export interface Setting {
  test: TestCase;
  condition: Condition;
  scope: RunScope;
  /** Only for `after`. */
  polluter?: { name: string; cases: TestCase[] };
}

export interface Reproduction extends Setting {
  /** It was chosen for failing often, so later runs may fail a little less. */
  rate: Rate;
  /** How long one run takes. */
  runMs: number;
  command: string;
  /** The test's failure message. */
  failingOutput: string;
  /** The end of what the runner printed in a run in which the test passed. Empty if it passed only alone. */
  passingOutput: string;
}

/** Runs it once. `run` is there if a whole file or suite ran. */
export async function runOnce(tests: Tests, setting: Setting): Promise<Rerun & { run?: TestRun }> {
  const { test, condition, scope, polluter } = setting;
  const varied = inCondition(tests, condition);
  if (scope === 'alone') return varied.runAlone(test);
  if (scope === 'after') return varied.runAfter(polluter?.cases ?? [], test);
  const run = await (scope === 'file' ? varied.runFiles([test]) : varied.runSuiteOf(test));
  return { ...toRerun(run, test), run };
}

/** A command line for a person that does what `runOnce` does. */
export function commandOf(tests: Tests, { test, condition, scope, polluter }: Setting): string {
  const selector = test.selector.slice(0, { suite: 0, file: 1, after: undefined, alone: undefined }[scope]);
  return inCondition(tests, condition).commandFor(polluter?.cases ?? [], { ...test, selector });
}
