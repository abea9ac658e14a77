// What a hunt concludes about suites whose faults are known.
import { expect, test } from 'vitest';
import { type HuntOptions, hunt } from '../../src/hunt/hunt.ts';
import { reportOfHunt } from '../../src/hunt/report.ts';
import { silent } from '../../src/report/progress.ts';
import { Interrupted } from '../../src/system/errors.ts';
import { type Behaviours, simulate } from './simulated.ts';

const TWO_MINUTES = 120_000;

async function huntFor(
  behaviours: Behaviours,
  options: Partial<HuntOptions> = { timeMs: TWO_MINUTES },
  suite: Parameters<typeof simulate>[1] = {},
) {
  const { testsWithin, now, random } = simulate(behaviours, suite);
  return { ...reportOfHunt(await hunt(testsWithin, { progress: silent, now, random, ...options })), ms: now() };
}

const ALWAYS = expect.toSatisfy(({ failed, runs }) => failed === runs && runs >= 4);

test.each<[string, Behaviours, object]>([
  [
    'a polluter that usually runs later',
    { b3: ({ earlier }) => !earlier.includes('b5') },
    { class: 'order-dependent', polluter: 'b5', scope: 'after', reproduce: 'run b5 b3' },
  ],
  [
    'a polluter in another file',
    { a3: ({ earlier }) => !earlier.includes('c2') },
    { class: 'order-dependent', polluter: 'c2', reproduce: 'run c2 a3' },
  ],
  [
    'a test that needs an earlier one',
    { b3: ({ earlier }) => earlier.includes('b2') },
    { class: 'order-dependent', polluter: null, scope: 'alone', reproduce: 'run b3' },
  ],
  [
    'one time zone, and not the order or seed that came with it',
    { b3: ({ timeZone }) => timeZone !== 'Pacific/Pago_Pago' },
    { class: 'flaky', condition: expect.toSatisfy((found) => Object.values(found).join() === 'Pacific/Pago_Pago') },
  ],
  ['a hash seed', { b3: ({ hashSeed }) => !hashSeed }, { class: 'flaky', condition: { hashSeed: expect.any(Number) } }],
  [
    'CPU load',
    { b3: ({ cpuLoad }) => !cpuLoad },
    { class: 'flaky', condition: { cpuLoad: true }, evidence: expect.stringContaining('only comes near') },
  ],
  [
    'a test that passes only once',
    { b3: ({ count }) => count === 0 },
    { class: 'flaky', evidence: expect.stringContaining('left something behind') },
  ],
  ['a test that always fails, as real', { b3: () => false }, { class: 'real' }],
  [
    'a test that passes only in another time zone, as real',
    { b3: ({ timeZone }) => timeZone === 'Pacific/Kiritimati' },
    { class: 'real', evidence: expect.stringContaining('Pacific/Kiritimati') },
  ],
])('finds %s', async (_, behaviours, finding) => {
  const { outcome, failures } = await huntFor(behaviours);
  expect(outcome).toBe('failing');
  expect(failures).toMatchObject([{ name: Object.keys(behaviours)[0], rate: ALWAYS, ...finding }]);
});

test.each([0.3, 0.5, 0.8])('a test that fails by chance, at %d, is flaky and seldom gets a cause', async (rate) => {
  const found = [];
  for (let seed = 0; seed < 40; seed++) {
    found.push(...(await huntFor({ b3: ({ random }) => random() > rate }, { timeMs: TWO_MINUTES }, { seed })).failures);
  }
  expect(found).toHaveLength(40);
  const right = found.filter((one) => one.class === 'flaky' && !one.condition && !one.polluter);
  expect(right.length).toBeGreaterThanOrEqual(39);
  const mean = right.reduce((sum, one) => sum + one.rate.failed / one.rate.runs, 0) / right.length;
  expect(Math.abs(mean - rate)).toBeLessThan(0.1);
});

test('a test that is flaky alone leaves most of the time to the search', async () => {
  const b3: Behaviours['b3'] = ({ cpuLoad, count }) => !cpuLoad && (count < 4 || count % 4 !== 0);
  const { notes } = await huntFor({ b3 }, { timeMs: 40_000 });
  expect(Number(/the suite ran (\d+)/.exec(notes.join(' '))?.[1])).toBeGreaterThanOrEqual(7);
});

test('a stable suite is clean, and the report says what could have been missed', async () => {
  const { outcome, failures, notes } = await huntFor({}, { runs: 10 });
  expect({ outcome, failures }).toEqual({ outcome: 'clean', failures: [] });
  expect(notes.join(' ')).toMatch(/the suite ran 10 times.* less than 26% of the time could have been missed/);
});

test('it says what a runner does not let it vary', async () => {
  const varies = { reversed: 'nothing', shuffled: 'nothing', timeZone: true, hashSeed: false } as const;
  const { notes } = await huntFor({}, { runs: 10 }, { traits: { varies } });
  expect(notes.join(' ')).toContain('cannot vary the order of the files and the order of the tests in a file');
  expect(notes.join(' ')).not.toMatch(/shuffled|reversed|hash seed/);
});

test('too few runs make no test real', async () => {
  expect((await huntFor({ b3: () => false }, { runs: 1 })).failures).toMatchObject([{ class: 'unknown' }]);
});

test('it keeps to its time with many victims, and reports them all', async () => {
  const names = ['a1', 'a2', 'a3', 'a4', 'a5', 'a6', 'b1', 'b2', 'b3', 'b4'];
  const victims = Object.fromEntries(names.map((name) => [name, ({ earlier }) => !earlier.includes('c2')]));
  const { failures, ms } = await huntFor(victims, { timeMs: 60_000 });
  expect(ms).toBeLessThanOrEqual(60_000);
  expect(failures.map(({ name }) => name).sort()).toEqual(names);
  expect(failures[0]).toMatchObject({ polluter: 'c2' });
});

test('a suite that hangs in one condition is reported with it, and the hunt goes on', async () => {
  const { failures } = await huntFor({
    a1: ({ timeZone }) => (timeZone ? 'hangs' : true),
    b3: ({ earlier }) => !earlier.includes('b5'),
  });
  expect(failures).toMatchObject([
    { name: 'b3', polluter: 'b5' },
    { name: 'The test run itself', class: 'unknown', condition: { timeZone: expect.any(String) } },
  ]);
});

test('a suite that does not end once in the time is an error', async () => {
  await expect(huntFor({}, { timeMs: 1000 })).rejects.toThrow('did not end even once');
});

test('an interruption keeps what was found, and claims no cause that was not shown', async () => {
  const report = await huntFor({
    b3: ({ timeZone, count }) => {
      if (count === 2) throw new Interrupted('cancelled', 'Stopped.');
      return !timeZone;
    },
  });
  expect(report).toMatchObject({ outcome: 'stopped', failures: [{ class: 'flaky', rate: { failed: 1, runs: 2 } }] });
  expect(report.failures[0]).not.toHaveProperty('condition');
});
