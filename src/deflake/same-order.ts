// A test that fails in one order passes in another. So a patch that changes which tests run, or when, has repaired nothing.
import { inCondition } from '../hunt/conditions.ts';
import type { Setting } from '../hunt/reproduction.ts';
import { type TestCase, type Tests, unitOf } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import { isTestThatRan } from '../triage/cases.ts';
import type { Sides } from './proof.ts';

// Tests that run side by side end in any order, so one difference shows nothing.
const TRIES = 3;

/** Whether the tests around the flaky one run as they did. */
export async function keepsOrder({ unpatched, patched }: Sides, setting: Setting): Promise<boolean> {
  const { condition, polluter } = setting;
  // Under any order, a known polluter is put first or the run does not count. Without one, shuffled orders are drawn anew.
  const needsOneOrder = polluter ? !condition.order : condition.order === 'reversed';
  if (!needsOneOrder) return true;
  const orders = new Set<string>();
  for (let count = 0; count < TRIES; count++) {
    const before = await testsRun(unpatched, setting);
    const all = await testsRun(patched, setting);
    // A proof with a polluter runs only the two, so no new test came between them.
    const after = polluter ? all.filter(({ id }) => before.some((old) => old.id === id)) : all;
    if (orderOf(before) === orderOf(after)) return true;
    if (before.length !== after.length) return false;
    orders.add(orderOf(before));
  }
  return orders.size > 1;
}

async function testsRun(tests: Tests, { test, condition, scope, polluter }: Setting): Promise<TestCase[]> {
  const varied = inCondition(tests, condition);
  const run = await (scope === 'suite' ? varied.runSuiteOf(test) : varied.runFiles([...(polluter?.cases ?? []), test]));
  return run.cases.filter(isTestThatRan);
}

/** Within each file, since files may run side by side. */
function orderOf(cases: readonly TestCase[]): string {
  return JSON.stringify(
    groupBy(cases, unitOf)
      .map((unit) => JSON.stringify(unit.map(({ id }) => id)))
      .sort(),
  );
}
