import { availableParallelism } from 'node:os';
import { describe, expect, test } from 'vitest';
import { MINUTE } from '../../src/config/duration.ts';
import { silent } from '../../src/report/progress.ts';
import { Interrupted } from '../../src/system/errors.ts';
import { addToQuarantine } from '../../src/triage/quarantine-by-name.ts';
import { type TriageOptions, triage } from '../../src/triage/triage.ts';
import { fails, passing, pollutedBy, runs, type SimulationOptions, type Spec, seeded, simulate } from './simulated.ts';

async function triaged(specs: Spec[], options: SimulationOptions & Partial<TriageOptions> = {}) {
  const { tests, calls, now } = simulate(specs, options);
  const result = await triage(tests, { quarantined: [], progress: silent, now, ...options });
  const classes = Object.fromEntries(result.failures.map((failure) => [failure.name, failure.class]));
  return { ...result, classes, first: result.failures[0], calls, ms: now() };
}

const failing = (count: number, behaves = fails, prefix = 'bad') =>
  passing(count, prefix).map((spec) => ({ ...spec, behaves }));

describe('classes', () => {
  test('a green suite is run once', async () => {
    const { failures, counts, calls } = await triaged([...passing(2), { name: 'later', status: 'skipped' }]);
    expect(failures).toEqual([]);
    expect(counts).toEqual({ passed: 2, failed: 0, skipped: 1 });
    expect(calls).toMatchObject({ suite: 1, alone: 0 });
  });

  test.each([
    ['f', 'real', ['fail', 'fail', 'fail'], 10],
    ['ffpf', 'flaky', ['fail', 'pass', 'fail'], 0],
    ['fffffp', 'flaky', ['fail', 'fail', 'fail'], 2],
    ['fffffffffffffp', 'flaky', ['fail', 'fail', 'fail'], 10],
    ['fp', 'flaky', ['pass', 'pass', 'pass'], 0],
  ])('a test that runs %s is %s', async (letters, expected, reruns, confirmations) => {
    const { failures } = await triaged([{ name: 't', behaves: runs(letters) }]);
    expect(failures).toMatchObject([{ class: expected, reruns, confirmations, reproduce: 'run t', polluter: null }]);
  });

  test('a test that no selector reaches is unknown', async () => {
    const { first } = await triaged([{ name: 't', behaves: fails, unreachable: true }]);
    expect(first).toMatchObject({ class: 'unknown', reruns: ['missing', 'missing', 'missing'] });
  });

  test("a pass on the runner's own retry is flaky with no rerun", async () => {
    const { classes, calls } = await triaged([{ name: 't', retried: true }]);
    expect(classes).toEqual({ t: 'flaky' });
    expect(calls.alone).toBe(0);
  });

  test('cases that share an id are one failure, which a retried twin does not excuse', async () => {
    const twins = [{ name: 't', retried: true }, ...failing(2).map((spec) => ({ ...spec, name: 't' }))];
    const { failures, counts } = await triaged(twins);
    expect(failures).toMatchObject([{ class: 'real' }]);
    expect(counts.failed).toBe(2);
  });

  test.each([
    ['f', 'real'],
    ['ffp', 'unknown'],
    ['fp', 'unknown'],
  ])('a broken file that runs %s is %s, and never excused', async (letters, expected) => {
    expect((await triaged([{ name: 'a.test.js', kind: 'file', behaves: runs(letters) }])).first?.class).toBe(expected);
  });

  test('a file that hangs is not waited for again and again', async () => {
    const { first, calls } = await triaged([{ name: 'a', kind: 'file', behaves: fails }], {
      suiteMs: 10 * MINUTE,
      aloneMs: 10 * MINUTE,
    });
    expect(first?.class).toBe('real');
    expect(calls.alone).toBe(1);
  });

  test('a problem that no case accounts for is an unknown failure', async () => {
    const { failures } = await triaged(passing(1), { problems: ['The runner exited with 1.'] });
    expect(failures).toMatchObject([{ class: 'unknown', evidence: 'The runner exited with 1.' }]);
    expect(failures[0]?.message).toContain('what the runner printed');
  });

  test.each([[[]], [['There is no report.']]])('no tests is an error that says what to do: %j', async (problems) => {
    await expect(triaged([], { problems })).rejects.toThrow(
      /no (tests|report).*what the runner printed.*tests\.command/s,
    );
  });

  test('output that a problem already quotes is not shown again', async () => {
    const { message } = await triaged([], { problems: ['No report.\nwhat the runner printed'] }).catch(
      (error) => error,
    );
    expect(message.match(/what the runner printed/g)).toHaveLength(1);
  });
});

describe('confirmation', () => {
  test('is skipped for a failure that cannot earn a fix, unless it would leave the quarantine', async () => {
    const quarantined = addToQuarantine([], { name: 'bad 1' }, 0);
    const { failures } = await triaged(failing(2), { confirm: false, quarantined });
    expect(failures).toMatchObject([
      { class: 'real', confirmations: 0, quarantined: false },
      { class: 'real', confirmations: 10, quarantined: true },
    ]);
  });

  test.each([
    [1, 12],
    [20, 0],
  ])('after %i first reruns makes %i more', async (reruns, confirmations) => {
    const { first } = await triaged(failing(1), { reruns });
    expect([first?.reruns.length, first?.confirmations]).toEqual([reruns, confirmations]);
  });

  test('shares its time fairly and stops when that is up', async () => {
    const { failures } = await triaged(failing(2), { aloneMs: 45_000, suiteMs: 2 * MINUTE });
    expect(failures.map(({ confirmations }) => confirmations)).toEqual([4, 4]);
  });

  test('reruns their files together where that is cheaper than a process for each failure', async () => {
    const specs = [...failing(7), { name: 'unlucky', behaves: runs('ffffffp') }];
    const { classes, calls } = await triaged(specs, { suiteMs: 500 });
    expect(classes).toMatchObject({ 'bad 0': 'real', 'bad 6': 'real', unlucky: 'flaky' });
    expect(calls).toMatchObject({ suite: 1, files: 10, alone: 24 });
  });

  test.each([
    ['f', 'real'],
    ['fffffp', 'flaky'],
  ])('of a test that needs its neighbours happens in the suite: %s is %s', async (letters, expected) => {
    const needy: Spec = {
      name: 't',
      behaves: (setting) => (setting.earlier.length > 0 ? runs(letters)(setting) : 'user is undefined'),
    };
    expect((await triaged([...passing(1), needy])).first?.class).toBe(expected);
  });
});

describe('traits', () => {
  test.each([
    [false, 1],
    [true, Math.min(4, availableParallelism())],
  ])('with parallel %s, %i reruns overlap', async (parallel, mostAtOnce) => {
    expect((await triaged(failing(4), { traits: { parallel } })).calls.mostAtOnce).toBe(mostAtOnce);
  });

  test('with no single-test command, failures share reruns of the suite and a note says so', async () => {
    const specs = [...failing(3), { name: 'once', behaves: runs('fp') }];
    const { classes, calls, notes } = await triaged(specs, { traits: { selectsOne: false, parallel: true } });
    expect(classes).toEqual({ 'bad 0': 'real', 'bad 1': 'real', 'bad 2': 'real', once: 'flaky' });
    expect(calls).toMatchObject({ suite: 14, alone: 0 });
    expect(notes).toEqual([expect.stringContaining('no command for a single test')]);
  });
});

describe('order dependence', () => {
  const victim = { name: 'victim', behaves: pollutedBy('ok 37') };

  test.each([
    [64, 6],
    [1024, 10],
  ])('among %i tests, the polluter is named after %i halvings', async (size, halvings) => {
    const { first, calls } = await triaged([...passing(size), victim]);
    expect(first).toMatchObject({ class: 'order-dependent', polluter: 'ok 37', reproduce: 'run ok 37, victim' });
    expect(calls.after).toBe(1 + halvings + 7);
  });

  test('a polluter that another test cleans up after is passed over', async () => {
    const behaves = ({ earlier }) => !earlier.findLast((name) => /^ok (1|3|6)$/.test(name))?.match(/1|6/);
    expect((await triaged([...passing(8), { name: 'victim', behaves }])).first?.polluter).toBe('ok 6');
  });

  test('victims share one rerun of the suite and one search', async () => {
    const { failures, calls } = await triaged([...passing(64), victim, { ...victim, name: 'second' }]);
    expect(failures.map(({ polluter }) => polluter)).toEqual(['ok 37', 'ok 37']);
    expect(calls).toMatchObject({ suite: 2, after: 14 + 7 });
  });

  test('a runner that cannot order tests names no polluter', async () => {
    const specs = passing(60).map((spec, index) => ({ ...spec, file: `${'cbd'[Math.floor(index / 20)]}.test.js` }));
    const { first } = await triaged([...specs, victim], { traits: { orders: false } });
    expect(first).toMatchObject({ class: 'order-dependent', polluter: null });
  });

  test.each([
    [['cart > b', 'cart > c', 'cart'], 'cart'],
    [['cart > b', 'shop > b'], 'cart > b or shop > b'],
  ])('tests that are selected together, %j, are named together', async (names, polluter) => {
    const together = names.map((name) => ({ name, selector: ['one'] }));
    const { first } = await triaged([...passing(3), ...together, { name: 'victim', behaves: pollutedBy('cart > b') }]);
    expect(first?.polluter).toBe(polluter);
  });

  test.each([
    [/^other/, 'b.test.js'],
    [/^other 2/, 'other 2'],
  ])('when the tests %s of another file pollute, it is %s', async (harmful, polluter) => {
    const others = passing(5, 'other').map((spec) => ({ ...spec, file: 'b.test.js' }));
    const behaves = ({ earlier }) => !earlier.some((name) => harmful.test(name));
    expect((await triaged([...others, { name: 'victim', behaves }])).first?.polluter).toBe(polluter);
  });

  test('two tests that pollute only together are not guessed at', async () => {
    const behaves = ({ earlier }) => !(earlier.includes('ok 1') && earlier.includes('ok 6'));
    const { first } = await triaged([...passing(8), { name: 'victim', behaves }]);
    expect(first).toMatchObject({ class: 'order-dependent', polluter: null, reproduce: null });
    expect(first?.evidence).toContain('not found');
  });

  test('the search gives up when its time is over', async () => {
    const { first } = await triaged([...passing(64), victim], { aloneMs: 2 * MINUTE });
    expect(first).toMatchObject({ polluter: null, evidence: expect.stringContaining('not found in time') });
  });

  test('a flake that passes alone and fails in the suite again gets no innocent polluter', async () => {
    const found = [];
    for (let seed = 0; seed < 200; seed++) {
      const random = seeded(seed);
      const behaves = ({ count }) => (count < 5 ? 'fpppf'[count] === 'p' : random() < 0.5);
      found.push((await triaged([...passing(16), { name: 'flake', behaves }])).first);
    }
    expect(found.filter((failure) => failure?.polluter)).toEqual([]);
    expect(found.filter((failure) => failure?.class === 'flaky').length).toBeGreaterThan(170);
  });
});

describe('mass failure', () => {
  test.each([
    [20, false],
    [21, true],
  ])('%i failures: %s', async (count, massFailure) => {
    expect((await triaged(failing(count))).massFailure).toBe(massFailure);
  });

  test('400 failures with one cause cost one sample, and the note says what was not rerun', async () => {
    const specs = passing(400).map((spec, index) => ({ ...spec, behaves: () => `no price for 'item ${index}'` }));
    const { failures, notes, calls } = await triaged(specs);
    expect(failures.filter((failure) => failure.class === 'real')).toHaveLength(400);
    expect(calls).toMatchObject({ suite: 1, alone: 13 });
    expect(notes).toEqual([expect.stringMatching(/400 tests failed, with one cause. 399 of them were not rerun/)]);
  });

  test('confirming a sample stays within a few times the suite', async () => {
    expect((await triaged(failing(400), { suiteMs: 400 })).ms).toBeLessThanOrEqual(5 * 400);
  });

  test('each cause is classed by its own sample', async () => {
    const blip = failing(15, ({ count }) => count > 0 || 'connect ECONNREFUSED', 'net');
    const { classes } = await triaged([...failing(15), ...blip]);
    expect(classes).toMatchObject({ 'bad 0': 'real', 'bad 14': 'real', 'net 0': 'flaky', 'net 14': 'flaky' });
  });

  test('flaky samples do not excuse a real failure that looks like them', async () => {
    const { classes } = await triaged([...failing(30, runs('fp'), 'flake'), ...failing(1)]);
    expect(classes).toMatchObject({ 'flake 0': 'flaky', 'flake 29': 'flaky', 'bad 0': 'real' });
  });

  test('the many victims of one polluter are order-dependent', async () => {
    const { failures } = await triaged([...passing(4), ...failing(30, pollutedBy('ok 2'))]);
    expect(new Set(failures.map((failure) => failure.class))).toEqual(new Set(['order-dependent']));
    expect(failures.filter(({ polluter }) => polluter === 'ok 2')).toHaveLength(3);
  });

  test('causes that the time does not reach stay red as unknown', async () => {
    const specs = passing(26).map((spec, index) => ({ ...spec, behaves: () => 'x'.repeat(index + 1) }));
    const { failures } = await triaged(specs, { aloneMs: 20_000 });
    expect(failures.map((failure) => failure.class)).toEqual([...Array(3).fill('real'), ...Array(23).fill('unknown')]);
  });
});

describe('within a deadline', () => {
  const besideNeighbour: Spec = { name: 'victim', behaves: ({ earlier }) => earlier.length < 5 };

  test('a suite of a third of the time is run twice, and what is known is reported', async () => {
    const specs = [...passing(5), besideNeighbour, { name: 'broken', behaves: fails }];
    const { classes, calls, ms, isCutShort } = await triaged(specs, { suiteMs: 10 * MINUTE, deadline: 30 * MINUTE });
    expect([classes, calls.suite, isCutShort]).toEqual([{ victim: 'order-dependent', broken: 'real' }, 2, false]);
    expect(ms).toBeLessThan(25 * MINUTE);
  });

  test('a failure whose reruns do not fit is reported with no class, and earns no fix', async () => {
    const options = { suiteMs: 10 * MINUTE, deadline: 30 * MINUTE, traits: { selectsOne: false } };
    const { classes, calls, isCutShort } = await triaged(failing(1), options);
    expect([classes, calls.suite, isCutShort]).toEqual([{ 'bad 0': 'unknown' }, 2, true]);
  });

  test('a rerun that the time limit ends loses no other finding, whereas a stop ends the triage', async () => {
    const endedBy = (stop) => {
      const { tests, now } = simulate([{ name: 'wobbly', behaves: runs('fp') }, ...failing(1)]);
      const runAlone = (test) =>
        test.name === 'wobbly' ? tests.runAlone(test) : Promise.reject(new Interrupted(stop, 'Ended.'));
      return triage({ ...tests, runAlone }, { quarantined: [], progress: silent, now, deadline: MINUTE });
    };
    expect((await endedBy('time')).failures.map((failure) => failure.class)).toEqual(['flaky', 'unknown']);
    await expect(endedBy('cancelled')).rejects.toThrow('Ended.');
  });
});
