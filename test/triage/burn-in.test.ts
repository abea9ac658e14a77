import { describe, expect, test } from 'vitest';
import { MINUTE } from '../../src/config/duration.ts';
import { silent } from '../../src/report/progress.ts';
import type { TestCase } from '../../src/runners/tests.ts';
import { LeashError } from '../../src/system/errors.ts';
import { burnIn } from '../../src/triage/burn-in.ts';
import { changedLinesIn, testsChangedIn } from '../../src/triage/burn-in-choice.ts';
import { type Behaviour, runs, type SimulationOptions, type Spec, seeded, simulate } from './simulated.ts';

interface Options extends SimulationOptions {
  isNew?: boolean;
  timeMs?: number;
  seed?: number;
}

/** Every test but the first, which shares their file, has changed. A base of null cannot be set up. */
async function burn(changed: Spec[], onBase: Spec[] | null, options: Options = {}) {
  const { isNew = false, timeMs = 2 * MINUTE, seed = 0 } = options;
  const inFile = (specs: Spec[]) =>
    [{ name: 'old' }, ...specs].map((spec) => ({ ...spec, selector: ['a', spec.name] }));
  const head = simulate(inFile(changed), { suiteMs: 0, ...options });
  const base = simulate(inFile(onBase ?? []), options);
  const { cases: all } = await head.tests.runAll();
  const byFile = ({ tests }: typeof head) => ({ ...tests, runFiles: () => tests.runFiles(all) });
  const opened = { times: 0, closed: 0 };
  const now = () => head.now() + base.now();
  async function openBase() {
    if (!onBase) throw new LeashError('The set-up failed.');
    opened.times++;
    return { tests: byFile(base), close: async () => void opened.closed++ };
  }
  const given = { all, isNew: () => isNew, openBase, timeMs, progress: silent, now, random: seeded(`order ${seed}`) };
  return { ...(await burnIn(all.slice(1), byFile(head), given)), opened, calls: head.calls, ms: now() };
}

const everyThird: Behaviour = ({ count }) => count % 3 !== 2 || 'it wobbled';
const flake = [{ name: 't', behaves: everyThird }];

describe('reruns', () => {
  test('a stable test is rerun 20 times, and the base is never opened', async () => {
    expect(await burn([{ name: 't' }], [])).toMatchObject({
      failures: [],
      notes: ['Burn-in reran 1 added or changed test 20 times with no failure.'],
      calls: { alone: 20 },
      opened: { times: 0 },
    });
  });

  test('an unstable test in a new file is reported with its rate and command, without the base', async () => {
    expect(await burn(flake, [], { isNew: true })).toMatchObject({
      failures: [
        { class: 'flaky', introduced: true, rate: { failed: 7, runs: 20 }, message: 'it wobbled', reproduce: 'run t' },
      ],
      opened: { times: 0 },
    });
  });

  test('many tests of one file share its runs', async () => {
    const { calls, failures } = await burn(
      ['a', 'b', 'c', 'd'].map((name) => ({ name })),
      [],
    );
    expect([calls, failures]).toMatchObject([{ alone: 0, files: 20 }, []]);
  });

  test('a test that needs an earlier one in its file is not called unstable', async () => {
    const needy = { name: 't', behaves: ({ earlier }) => earlier.length > 0 };
    const { failures, notes } = await burn([{ name: 'first', unreachable: true }, needy], []);
    expect([failures, notes]).toEqual([[], [expect.stringContaining('2 added or changed tests 20 times')]]);
  });

  test('a test that passes only once is named, and not called unstable', async () => {
    const { failures, notes } = await burn([{ name: 't', behaves: runs('pf') }], []);
    expect([failures, notes]).toEqual([[], [expect.stringMatching(/cannot judge.*: t\./)]]);
  });

  test('the time bound holds, is shared, and is reported', async () => {
    const { ms, notes } = await burn([{ name: 'a' }, { name: 'b' }], [], { aloneMs: 14_000 });
    expect(ms).toBeLessThanOrEqual(2 * MINUTE);
    expect(notes).toEqual([expect.stringMatching(/ran out of its 2m.*as few as 4: a, b\./)]);
  });
});

describe('the control', () => {
  test('one failure that leaves a lock does not count as many against the change', async () => {
    const { failures } = await burn([{ name: 't', behaves: runs('pppf') }], [{ name: 't' }]);
    expect(failures).toMatchObject([{ introduced: null, evidence: expect.stringContaining('never passed again') }]);
  });

  test.each<[string, Spec[] | null, boolean | null, RegExp, Options?]>([
    ['is stable', [{ name: 't' }], true, /failed 7 of 21 more runs here, and none of 21 on the base\.$/],
    ['is unstable too', flake, false, /fails on the base too/],
    ['lacks the test', [], true, /does not run this test/],
    ['cannot be set up', null, null, /could not be set up/],
    ['has too little time', [{ name: 't' }], null, /too few to tell/, { aloneMs: 10_000 }],
  ])('when the base %s', async (_, onBase, introduced, evidence, options) => {
    const { failures, opened } = await burn(flake, onBase, options);
    expect(failures).toMatchObject([{ introduced, evidence: expect.stringMatching(evidence) }]);
    expect(opened.closed).toBe(opened.times);
  });

  test('tests that run with their file share the runs of the comparison', async () => {
    const named = (behaves?: Behaviour) => ['a', 'b', 'c', 'd'].map((name) => ({ name, behaves }));
    const { failures, calls } = await burn(named(everyThird), named());
    expect(failures.map(({ introduced }) => introduced)).toEqual([true, true, true, true]);
    expect(calls.files).toBe(20 + 21);
  });

  async function blamedIn(trials: number, rate: number, baseRate: number) {
    let blamed = 0;
    for (let seed = 0; seed < trials; seed++) {
      const random = seeded(`${rate} ${seed}`);
      const failing = (share: number) => [{ name: 't', behaves: () => random() >= share }];
      const { failures } = await burn(failing(rate), failing(baseRate), { seed });
      if (failures[0]?.introduced) blamed++;
    }
    return blamed;
  }

  test.each([0.05, 0.1, 0.3, 0.5])('an old flake with a rate of %s is blamed at most 1 time in 100', async (rate) => {
    expect(await blamedIn(1000, rate, rate)).toBeLessThanOrEqual(10);
  });

  test('a change that makes a test fail 3 times in 10 is blamed at least 95 times in 100', async () => {
    expect(await blamedIn(200, 0.3, 0)).toBeGreaterThanOrEqual(190);
  });
});

describe('which tests a change touches', () => {
  const SOURCE = `import { add } from './add.js';
const limit = 3;

test('one', () => {
  // Why.
  check(1);
});

test('two', () => {
  check(2);
});`;
  const chosen = (hunk: string, lines: (number | null)[], isTestFile = true) => {
    const cases = ['one', 'two'].map((name, index) => ({ name, file: 'a.js', line: lines[index] }) as TestCase);
    const file = { path: 'a.js', lines: SOURCE.split('\n'), isTestFile, ...changedLinesIn(`@@ ${hunk} @@`) };
    return testsChangedIn(file, cases).map(({ name }) => name);
  };

  test.each([
    ['an edited line', '-6 +6', ['one']],
    ['an added test', '-7,0 +8,4', ['two']],
    ['a removed line', '-11 +10,0', ['two']],
    ['a removed test', '-9,4 +8,0', []],
    ['a comment', '-4,0 +5', []],
    ['an import', '-1 +1', []],
    ['shared code', '-2 +2', ['one', 'two']],
  ])('%s, whether or not the runner gives lines', (_, hunk, names) => {
    expect(chosen(hunk, [4, 9])).toEqual(names);
    expect(chosen(hunk, [null, null])).toEqual(names);
  });

  test('product code beside the tests selects none of them', () => {
    expect(chosen('-2 +2', [4, 9], false)).toEqual([]);
  });

  test('a Rust test is found by its function', () => {
    const lines = ['#[test]', 'fn one() {', '}', '#[test]', 'fn two() {', '    check();', '}'];
    const cases = ['tests::one', 'tests::two'].map((name) => ({ name, file: null, line: null }) as TestCase);
    const file = { path: 'src/lib.rs', lines, isTestFile: false, added: [6], removedAfter: [] };
    expect(testsChangedIn(file, cases)).toEqual([cases[1]]);
  });
});
