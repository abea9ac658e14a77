import { describe, expect, test } from 'vitest';
import { silent } from '../../src/report/progress.ts';
import type { QuarantineEntry } from '../../src/state/quarantine.ts';
import { runSuiteAsCheck } from '../../src/triage/check-suite.ts';
import { observeQuarantine, quarantineObservationsSchema, updateQuarantine } from '../../src/triage/quarantine.ts';
import { addToQuarantine, removeFromQuarantine } from '../../src/triage/quarantine-by-name.ts';
import { triage } from '../../src/triage/triage.ts';
import { fails, passing, pollutedBy, runs, type SimulationOptions, type Spec, simulate } from './simulated.ts';

const NOW = Date.UTC(2031, 3, 5);
const RELEASE_AFTER = 2;
const flake = { name: 't', behaves: runs('ffpf') };

function triaged(specs: Spec[], quarantined: QuarantineEntry[], options?: SimulationOptions) {
  const { tests, now } = simulate([...passing(2), ...specs], options);
  return triage(tests, { quarantined, progress: silent, now });
}

/** One run after another, each with its own tests, as state and JSON carry them. */
async function live(days: Spec[][], entries: QuarantineEntry[] = [], options?: SimulationOptions) {
  let update = updateQuarantine(entries, { unstable: [], sightings: [] }, RELEASE_AFTER);
  for (const specs of days) {
    const observations = observeQuarantine(await triaged(specs, update.entries, options), update.entries, NOW);
    const handedOver = quarantineObservationsSchema.parse(JSON.parse(JSON.stringify(observations)));
    update = updateQuarantine(update.entries, handedOver, RELEASE_AFTER);
  }
  return update;
}

describe('life cycle', () => {
  test('unstable tests go in with their evidence, and nothing else does', async () => {
    const { entries, added } = await live([
      [
        { name: 't', behaves: ({ count }) => count === 2 || 'x'.repeat(9000) },
        { name: 'victim', behaves: pollutedBy('ok 1') },
        { name: 'real', behaves: fails },
        { name: 'lost', behaves: fails, unreachable: true },
      ],
    ]);
    expect(added).toEqual(['t', 'victim']);
    expect(entries).toMatchObject([
      { class: 'flaky', reruns: ['fail', 'pass', 'fail'], message: 'x'.repeat(500), since: '2031-04-05T00:00:00.000Z' },
      { class: 'order-dependent', polluter: 'ok 1', reproduce: 'run ok 1, victim', passes: 0 },
    ]);
  });

  const pass = [{ name: 't' }];
  test.each<[string, Spec[][], object]>([
    ['one pass is counted', [pass], { entries: [{ passes: 1 }] }],
    ['passes in a row release it', [pass, pass], { entries: [], released: ['t'] }],
    ['a failure starts the count again', [pass, [flake], pass], { entries: [{ passes: 1 }], added: [] }],
    ['so does a retry', [pass, [{ name: 't', retried: true }]], { entries: [{ passes: 0 }] }],
    ['always failing makes it real', [[{ name: 't', behaves: fails }]], { entries: [], madeReal: ['t'] }],
    ['a deleted test is dropped', [[], []], { entries: [], dropped: ['t'], released: [] }],
    ['a test that comes back is kept', [[], [flake], []], { entries: [{ absences: 1 }] }],
    ['a skip is no pass', [[{ name: 't', status: 'skipped' }]], { entries: [{ passes: 0, absences: 1 }] }],
    [
      'a broken package hides it',
      [[{ name: 'p', kind: 'file', file: '.', behaves: fails }]],
      { entries: [{ absences: 0 }] },
    ],
    [
      'another broken file does not',
      [[{ name: 'a', kind: 'file', file: 'a', behaves: fails }]],
      { entries: [{ absences: 1 }] },
    ],
    ['its broken file does', [[{ name: 'a', kind: 'file', behaves: fails }]], { entries: [{ absences: 0 }] }],
  ])('%s', async (_, days, expected) => {
    expect(await live([[flake], ...days])).toMatchObject(expected);
    expect(await live(days, addToQuarantine([], { name: 't', file: 'a.test.js' }, NOW))).toMatchObject(expected);
  });

  test('a mass failure adds nothing and takes nothing out', async () => {
    const many = passing(21, 'net').map((spec) => ({ ...spec, behaves: runs('fp') }));
    const update = await live([[flake], [...many, { name: 't', behaves: () => 'down' }]]);
    expect(update).toMatchObject({ entries: [{ name: 't' }], added: [], madeReal: [] });
  });

  test('a test that a change made unstable is not quarantined for everyone', async () => {
    const result = await triaged([flake], []);
    const failures = result.failures.map((failure) => ({ ...failure, introduced: true }));
    expect(observeQuarantine({ ...result, failures }, [], NOW).unstable).toEqual([]);
  });

  test('observations respect what changed in the state meanwhile', async () => {
    const { entries } = await live([[flake]]);
    const newlyFlaky = observeQuarantine(await triaged([flake], []), [], NOW);
    expect(updateQuarantine(entries, newlyFlaky, 2)).toMatchObject({ entries, added: [] });
    const stillFlaky = observeQuarantine(await triaged([flake], entries), entries, NOW);
    expect(updateQuarantine([], stillFlaky, 2).entries).toEqual([]);
  });
});

describe('by name', () => {
  test.each([
    [undefined, true],
    ['./a.test.js', true],
    ['b.test.js', false],
  ])('with file %s, the entry covers the test: %s', async (file, quarantined) => {
    const { failures } = await triaged([flake], addToQuarantine([], { name: 't', file }, NOW));
    expect(failures).toMatchObject([{ quarantined }]);
  });

  test('naming a test twice keeps one entry, with the newer reason', () => {
    const entries = addToQuarantine(addToQuarantine([], { name: 't' }, NOW), { name: 't', reason: 'Slow DNS' }, NOW);
    expect(entries).toMatchObject([{ id: null, class: 'manual', evidence: 'Slow DNS' }]);
  });

  test('removal takes measured entries too, and refuses a name that is not there', async () => {
    const { entries } = await live([[flake, { ...flake, id: 'b', file: 'b.test.js' }]]);
    expect(removeFromQuarantine(entries, { name: 't' })).toEqual([]);
    expect(removeFromQuarantine(entries, { name: 't', file: 'a.test.js' })).toMatchObject([{ file: 'b.test.js' }]);
    expect(() => removeFromQuarantine(entries, { name: 'u' })).toThrow('No test named "u"');
    expect(() => addToQuarantine([], { name: ' ' }, NOW)).toThrow('Give the name');
  });
});

describe('the check', () => {
  async function check(specs: Spec[], options?: SimulationOptions) {
    const { tests, now, calls } = simulate(specs, options);
    const quarantined = addToQuarantine([], { name: 't' }, NOW);
    return { ...(await runSuiteAsCheck(tests, { quarantined, progress: silent, now })), calls };
  }

  test.each<[string, Spec[], string]>([
    ['a green suite', passing(1), 'clean'],
    ['a quarantined flake', [flake], 'clean'],
    ['a quarantined flake on an unlucky streak', [{ name: 't', behaves: runs('ffffffp') }], 'clean'],
    ['a quarantined victim', [...passing(1), { name: 't', behaves: pollutedBy('ok 0') }], 'clean'],
    ["a pass on the runner's own retry", [{ name: 'u', retried: true }], 'clean'],
    ['a quarantined test that always fails', [{ name: 't', behaves: fails }], 'failing'],
    ['a quarantined test that cannot be rerun', [{ ...flake, unreachable: true }], 'failing'],
    ['a flake that is not quarantined', [flake, { ...flake, name: 'u' }], 'failing'],
    ['a broken file with a quarantined name', [{ ...flake, kind: 'file' }], 'failing'],
  ])('%s', async (_, specs, outcome) => {
    expect((await check(specs)).outcome).toBe(outcome);
  });

  test('reruns only what is quarantined, and counts both', async () => {
    const { calls, reason, tests } = await check([flake, { name: 'u', behaves: fails }]);
    expect(calls).toMatchObject({ suite: 1, alone: 3 });
    expect(reason).toBe('Found 1 failure with no excuse. The quarantine excused 1 failure.');
    expect(tests).toEqual({ passed: 0, failed: 2, skipped: 0 });
  });

  test('aspire#18325: a broken harness is never excused', async () => {
    expect((await check([flake], { problems: ['It hung.'] })).outcome).toBe('failing');
    await expect(check([])).rejects.toThrow('ran no tests');
  });
});
