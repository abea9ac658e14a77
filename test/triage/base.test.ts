import { expect, test, vi } from 'vitest';
import { MINUTE } from '../../src/config/duration.ts';
import { silent } from '../../src/report/progress.ts';
import { Interrupted, LeashError } from '../../src/system/errors.ts';
import { compareWithBase } from '../../src/triage/base.ts';
import { triage } from '../../src/triage/triage.ts';
import { fails, passing, pollutedBy, runs, type SimulationOptions, type Spec, seeded, simulate } from './simulated.ts';

async function failuresOf(specs: Spec[], options?: SimulationOptions) {
  const { tests, now } = simulate([...passing(2), ...specs], options);
  return (await triage(tests, { quarantined: [], progress: silent, now })).failures;
}

async function compare(before: Spec[], after: Spec[], options?: SimulationOptions) {
  const { tests, now } = simulate([...passing(2), ...before], options);
  return compareWithBase(await failuresOf(after), async () => tests, { progress: silent, now });
}

const t = (behaves?: Spec['behaves']): Spec[] => [{ name: 't', behaves }];
const broken: Spec[] = [{ name: 'a.test.js', kind: 'file', behaves: fails }];
const rarelyInSuite = t(({ earlier, count }) => earlier.length === 0 || count % 8 !== 7);

test.each<[string, Spec[], Spec[], boolean | null]>([
  ['passed, now fails', t(), t(fails), true],
  ['failed, still fails', t(fails), t(fails), false],
  ['was flaky, now always fails', t(runs('ffp')), t(fails), true],
  ['was skipped, now fails', [{ name: 't', status: 'skipped' }], t(fails), true],
  ['is new and fails', [], t(fails), true],
  ['is new and flaky', [], t(runs('ffp')), true],
  ['was stable, now flaky', t(), t(runs('ffp')), true],
  ['was rarely flaky, still flaky', t(runs('ppppppppppppf')), t(runs('ffp')), false],
  ['was flaky only in the suite, still is', rarelyInSuite, t(runs('fp')), false],
  ['was retried, now flaky', [{ name: 't', retried: true }], t(runs('ffp')), false],
  ['needed its neighbours, now flaky', t(({ earlier }) => earlier.length > 0), t(runs('fffffp')), true],
  ['was polluted, still is', t(pollutedBy('ok 0')), t(pollutedBy('ok 0')), false],
  ['is newly polluted', t(), t(pollutedBy('ok 0')), true],
  ['is a file that no longer loads', t(), broken, true],
  ['is a file that did not load before', broken, broken, false],
  ['was hidden by a file that did not load', broken, t(fails), null],
])('a test that %s', async (_, before, after, introduced) => {
  expect((await compare(before, after)).failures).toMatchObject([{ introduced }]);
});

/** Of 300 tests that fail in the suite and are classed as flaky, how many are blamed on the change. */
async function blamedOf300(rate: number, baseRate: number) {
  let blamed = 0;
  for (let seed = 0, flaky = 0; flaky < 300; seed++) {
    const random = seeded(seed);
    const head = simulate([...passing(2), ...t(({ count }) => count > 0 && random() >= rate)], { suiteMs: 1000 });
    const base = simulate([...passing(2), ...t(() => random() >= baseRate)], { suiteMs: 1000 });
    const { failures } = await triage(head.tests, { quarantined: [], progress: silent, now: head.now });
    if (failures[0].class !== 'flaky') continue;
    flaky++;
    const options = { progress: silent, head: head.tests, now: () => head.now() + base.now(), random };
    if ((await compareWithBase(failures, async () => base.tests, options)).failures[0].introduced) blamed++;
  }
  return blamed;
}

test.each([0.02, 0.1, 0.3])('an old flake with a rate of %s is blamed at most 1 time in 100', async (rate) => {
  expect(await blamedOf300(rate, rate)).toBeLessThanOrEqual(3);
});

test('a change that makes a test fail 3 times in 10 is blamed at least 95 times in 100', async () => {
  expect(await blamedOf300(0.3, 0)).toBeGreaterThanOrEqual(285);
});

test('too few passes on the base blame nobody', async () => {
  const { failures, notes } = await compare(t(), t(runs('ffp')), { aloneMs: 2 * MINUTE });
  expect(failures).toMatchObject([{ introduced: null }]);
  expect(notes).toEqual([expect.stringContaining('could not tell')]);
});

test.each([
  [[], true],
  [['It hung.'], false],
])('a broken harness, on a base with problems %j', async (problems, introduced) => {
  const failures = await failuresOf([], { problems: ['It hung.'] });
  const open = async () => simulate(passing(1), { problems }).tests;
  expect((await compareWithBase(failures, open, { progress: silent })).failures).toMatchObject([{ introduced }]);
});

test('the base is not opened for a green run', async () => {
  const open = vi.fn();
  await compareWithBase([], open, { progress: silent });
  expect(open).not.toHaveBeenCalled();
});

test('a base that cannot be set up gives a note, but a stop is passed on', async () => {
  const failures = await failuresOf(t(fails));
  const compareWith = (error: Error) => compareWithBase(failures, () => Promise.reject(error), { progress: silent });
  expect(await compareWith(new LeashError('npm ci failed.'))).toMatchObject({
    failures: [{ introduced: null }],
    notes: [expect.stringContaining('npm ci failed.')],
  });
  await expect(compareWith(new Interrupted('cancelled', 'Stopped.'))).rejects.toThrow('Stopped.');
});
