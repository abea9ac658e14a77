// A test that fails in one order passes in another. So a patch that changes which tests run, or when, has repaired nothing.
import { inCondition } from '../hunt/conditions.ts';
import type { Setting } from '../hunt/reproduction.ts';
import { type TestCase, type Tests, unitOf } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import type { Sides } from './proof.ts';

// Tests that run side by side end in any order, so one difference shows nothing.
const TRIES = 3;

/** Whether the tests around the flaky one run as they did. It is not asked where the proof tried many orders. */
export async function keepsOrder({ unpatched, patched }: Sides, setting: Setting): Promise<boolean> {
  const { condition, polluter } = setting;
  if (!polluter && condition.order !== 'reversed') return true;
  const orders = new Set<string>();
  for (let count = 0; count < TRIES; count++) {
    const before = await testsRun(unpatched, setting);
    const all = await testsRun(patched, setting);
    // The proof ran only the polluter and the test. A new test can come between them only by shifting an order.
    const after = condition.order ? all : all.filter(({ id }) => before.some((old) => old.id === id));
    if (orderOf(before) === orderOf(after)) return true;
    if (before.length !== after.length) return false;
    orders.add(orderOf(before));
  }
  return orders.size > 1;
}

async function testsRun(tests: Tests, { test, condition, scope, polluter }: Setting): Promise<TestCase[]> {
  const varied = inCondition(tests, condition);
  const run = await (scope === 'suite' ? varied.runSuiteOf(test) : varied.runFiles([...(polluter?.cases ?? []), test]));
  return run.cases.filter(({ kind, status }) => kind === 'test' && status !== 'skipped');
}

/** Within each file, since files may run side by side. */
function orderOf(cases: readonly TestCase[]): string {
  return JSON.stringify(
    groupBy(cases, unitOf)
      .map((unit) => JSON.stringify(unit.map(({ id }) => id)))
      .sort(),
  );
}
