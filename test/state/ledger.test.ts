import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/config/duration.ts';
import { expireLeases, headroom, MONTH, settle, spendIn } from '../../src/state/ledger.ts';
import { prune } from '../../src/state/prune.ts';
import { emptyState, type Lease, type PastRun, type State } from '../../src/state/state.ts';

const START = Date.parse('2026-03-01T09:00:00Z');
const after = (ms: number) => new Date(START + ms);
const CAPS = { usdPerDay: 20, usdPerMonth: 50 };
const RUN = { loop: 'fix-tests', targetBranch: 'main', trigger: 'manual' };

const lease = (runId: string, fields: Partial<Lease> = {}): Lease => ({
  ...RUN,
  runId,
  where: 'here',
  process: null,
  reservedUsd: 5,
  startedAt: after(0).toISOString(),
  expiresAt: after(HOUR).toISOString(),
  ...fields,
});
const ended = (runId: string, spentUsd: number, ms = 0): PastRun => ({
  ...RUN,
  runId,
  spentUsd,
  at: after(ms).toISOString(),
  outcome: 'stopped',
  reason: 'It stopped.',
  vanished: false,
});

function spend(state: State, usd: number, ms: number, fields: Partial<Lease> = {}) {
  state.leases.push(lease(`run-${ms}`, fields));
  settle(state, ended(`run-${ms}`, usd, ms));
}

test('a reservation counts until it is settled, and settling twice counts once', () => {
  const state = { ...emptyState(), leases: [lease('a')] };
  expect(headroom(state, CAPS, after(0))).toBe(15);
  settle(state, ended('a', 2));
  settle(state, ended('a', 2));
  expect([headroom(state, CAPS, after(0)), state.leases.length, state.history.length]).toEqual([18, 0, 1]);
});

test.each([
  ['the day is nearly spent', 3 * DAY, 2],
  ['a moment before the day has rolled on', 4 * DAY - 1, 2],
  ['then the month binds', 4 * DAY, 14],
  ['the first spend has left the month', MONTH, 20],
])('the caps roll: %s', (_, ms, left) => {
  const state = emptyState();
  spend(state, 18, 0);
  spend(state, 18, 3 * DAY);
  expect(headroom(state, CAPS, after(ms))).toBe(left);
});

test("looking after another loop's proposal counts against the loop that does it", () => {
  const state = emptyState();
  spend(state, 3, 0, { by: 'maintain' });
  state.leases.push(lease('live', { by: 'maintain' }));
  expect([undefined, 'maintain', 'fix-tests'].map((loop) => headroom(state, CAPS, after(0), loop))).toEqual([
    12, 12, 20,
  ]);
});

test('a run whose lease expired or whose process died is charged its whole reservation, until it reports', () => {
  const leases = [
    lease('expired', { expiresAt: after(MINUTE).toISOString() }),
    lease('dead', { process: { machine: 'here', pid: 1 }, reservedUsd: 2 }),
    lease('live', { process: { machine: 'here', pid: 2 } }),
  ];
  const state = { ...emptyState(), leases };
  expireLeases(state, after(MINUTE), ({ pid }) => pid === 1);
  expect(state.history).toMatchObject([
    { runId: 'expired', vanished: true },
    { runId: 'dead', vanished: true },
  ]);
  for (let times = 0; times < 2; times++) settle(state, ended('dead', 0.5));
  expect(spendIn(state, DAY, after(MINUTE))).toEqual({ spentUsd: 5.5, reservedUsd: 5 });
});

test('merging and pruning never let spend leave a window early', () => {
  const runs = fc.array(fc.tuple(fc.oneof(fc.nat(HOUR), fc.nat(3 * DAY)), fc.nat(5)), { maxLength: 60 });
  const property = fc.property(runs, (gaps) => {
    const state = emptyState();
    const spent: { ms: number; usd: number }[] = [];
    for (const [gap, usd] of gaps) {
      const ms = (spent.at(-1)?.ms ?? 0) + gap + 1;
      spent.push({ ms, usd });
      spend(state, usd, ms);
      prune(state, after(ms));
      const within = (span: number) => spent.reduce((sum, run) => sum + (ms - run.ms < span ? run.usd : 0), 0);
      for (const span of [DAY, MONTH]) {
        expect(spendIn(state, span, after(ms)).spentUsd).toBeGreaterThanOrEqual(within(span));
        expect(spendIn(state, span, after(ms)).spentUsd).toBeLessThanOrEqual(within(span + HOUR));
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test('gh-aw#62551: a run every 20 minutes for 60 days leaves a small state and an exact month', () => {
  const state = emptyState();
  const end = 60 * DAY - 20 * MINUTE;
  for (let ms = 0; ms <= end; ms += 20 * MINUTE) {
    const at = after(ms).toISOString();
    spend(state, 0.25, ms);
    state.events.push({ key: `comment:${ms}`, at });
    state.greens.push({ targetBranch: `branch-${ms}`, commit: 'a'.repeat(40), at });
    state.saved.push({ ...RUN, runId: `${ms}`, blob: 'b'.repeat(40), base: 'a'.repeat(40), request: null, at });
    if (ms % DAY === 0 || ms === end) prune(state, after(ms));
  }
  expect(JSON.stringify(state).length).toBeLessThan(160_000);
  expect(spendIn(state, MONTH, after(end)).spentUsd).toBe(30 * 72 * 0.25);
  expect([state.history.length, state.history.at(-1)?.runId, state.saved.length]).toEqual([100, `run-${end}`, 5]);
});
