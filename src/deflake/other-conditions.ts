// A proof in one time zone, or after one polluter, says nothing of the others. So the patched test is tried in more.
import { newSeed, TIME_ZONES } from '../hunt/conditions.ts';
import { runOnce, type Setting } from '../hunt/reproduction.ts';
import type { Tests } from '../runners/tests.ts';

const OTHER_ORDERS = 8;

export interface OtherConditions {
  /** `zones` are the same cause as the one that was repaired. `orders` may show another polluter. */
  kind: 'zones' | 'orders';
  passed: number;
  failure?: { setting: Setting; message: string };
}

/** Stops at the first failure, or at `deadline`. Null if the proof's own runs were varied enough, or the runner cannot vary more. */
export async function tryOtherConditions(
  patched: Tests,
  proved: Setting,
  deadline: number,
): Promise<OtherConditions | null> {
  const kind = proved.condition.timeZone ? 'zones' : (proved.polluter || proved.condition.order) && 'orders';
  if (!kind) return null;
  const settings = kind === 'zones' ? inOtherZones(proved) : inOtherOrders(patched, proved);
  if (settings.length === 0) return null;
  let passed = 0;
  for (const setting of settings) {
    if (passed > 0 && Date.now() > deadline) break;
    const { result, message } = await runOnce(patched, setting);
    if (result !== 'pass') return { kind, passed, failure: { setting, message } };
    passed++;
  }
  return { kind, passed };
}

function inOtherZones(setting: Setting): Setting[] {
  const others = ['UTC', ...TIME_ZONES].filter((zone) => zone !== setting.condition.timeZone);
  return others.map((timeZone) => ({ ...setting, condition: { ...setting.condition, timeZone } }));
}

function inOtherOrders(tests: Tests, { test, condition, scope, polluter }: Setting): Setting[] {
  const spansFiles = scope === 'suite' || polluter?.cases.some(({ file }) => file !== test.file);
  const { shuffled } = tests.traitsOf(test).varies;
  if (shuffled === 'nothing' || (shuffled === 'files' && !spansFiles)) return [];
  return Array.from({ length: OTHER_ORDERS }, () => ({
    test,
    scope: spansFiles ? 'suite' : 'file',
    condition: { ...condition, order: { seed: newSeed(Math.random) } },
  }));
}
