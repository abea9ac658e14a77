import { expect, test } from 'vitest';
import { chanceOfProof } from '../../src/deflake/proof.ts';
import { failuresNeeded } from '../../src/triage/paired-runs.ts';
import { seeded } from '../triage/simulated.ts';
import { simulateRun } from './simulated.ts';

const repaired = (rate: number) => ({ unpatched: () => rate, patched: () => 0 });

test('each proof of a run needs one more failure, and together they stay under 1 in 1,000', async () => {
  const prove = simulateRun(repaired(0.3), seeded(1));
  for (const failed of [11, 12, 13]) {
    expect(await prove()).toMatchObject({ verdict: 'differ', suspect: { failed }, control: { failed: 0 } });
  }
  const chances = Array.from({ length: 40 }, (_, index) => 2 ** -failuresNeeded(chanceOfProof(index)));
  expect(chances.reduce((sum, chance) => sum + chance)).toBeLessThan(1 / 1000);
});

test('a lock that one failure leaves does not count as ten more', async () => {
  const random = seeded(2);
  const flake = { unpatched: () => 0.05, patched: () => 0.05, leavesLock: true };
  const verdicts = new Set<string>();
  for (let run = 0; run < 40; run++) verdicts.add((await simulateRun(flake, random)()).verdict);
  expect([...verdicts]).toEqual(['control did not pass']);
});

test('a patch that only moves the failure to other seeds is refused', async () => {
  const failsOn =
    (remainder: number) =>
    ({ condition }) =>
      Number(condition.hashSeed % 2 === remainder);
  const prove = simulateRun({ condition: { hashSeed: 4 }, unpatched: failsOn(0), patched: failsOn(1) }, seeded(3));
  expect(await prove()).toMatchObject({ verdict: 'control did not pass' });
});

test('a proof that cannot end in time stops early, and says what it would take', async () => {
  const result = await simulateRun({ ...repaired(0), timeMs: 600_000 }, seeded(4))();
  expect(result.verdict).toBe('too few runs');
  expect(result.control.runs).toBeLessThan(100);
  expect(result.neededMs).toBeGreaterThan(600_000);
});
