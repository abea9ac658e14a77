import { execaSync } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { isFromOutside } from '../../src/report/failures.ts';
import { silent } from '../../src/report/progress.ts';
import { LeashError } from '../../src/system/errors.ts';
import { gitIn } from '../../src/system/git.ts';
import { type CauseOptions, findCauses } from '../../src/triage/causes.ts';
import { triage } from '../../src/triage/triage.ts';
import { createMachine } from '../support/machine.ts';
import { fails, passing, runs, type Spec, simulate } from './simulated.ts';

// Real history; the tests of commit number N, counted from the first, are simulated.
const HEAD = 99;
const machine = createMachine();
afterAll(machine.remove);
const source = machine.folder('source');
machine.git(source, 'init', '--quiet', '--initial-branch=main');
const OLD_COMMITS = 40;
const commitAt = (ms: number) =>
  `commit refs/heads/main\ncommitter Developer <developer@example.com> ${Math.floor(ms / 1000)} +0000\ndata 0\n`;
const input = commitAt(Date.UTC(2020, 0)).repeat(OLD_COMMITS) + commitAt(Date.now()).repeat(HEAD + 1 - OLD_COMMITS);
execaSync('git', ['fast-import', '--quiet'], { cwd: source, input });
const commits = machine.git(source, 'rev-list', '--reverse', 'main').split('\n');

type Past = (commit: number) => Spec[] | 'unusable';
const brokenAt =
  (first: number, name = 't') =>
  (commit: number): Spec[] => [{ name, behaves: () => commit < first }];

async function search(
  past: Past,
  { green = -1, dir = source, installed = 'then', seen = past(HEAD), ...options }: Settings = {},
) {
  const { tests } = simulate([...passing(1), ...(seen as Spec[])]);
  const { run, failures } = await triage(tests, {
    quarantined: [],
    progress: silent,
  });
  const opened: number[] = [];
  let stillOpen = 0;
  const result = await findCauses(failures, {
    run,
    head: `${commits[HEAD]}`,
    lastGreen: green < 0 ? null : { commit: commits[green], installed: 'then' },
    tests,
    installedNow: async () => installed,
    isUnpinned: async () => false,
    git: gitIn(dir, machine.env),
    deepen: async (count) => void machine.git(dir, 'fetch', '--quiet', `--deepen=${count}`),
    fetch: async () => {},
    progress: silent,
    now: () => opened.length,
    async open(commit) {
      opened.push(commits.indexOf(commit));
      const specs = past(commits.indexOf(commit));
      if (specs === 'unusable') throw new LeashError('Set-up failed.');
      stillOpen++;
      return {
        tests: simulate([...passing(1), ...specs]).tests,
        installed: async () => installed,
        close: async () => void stillOpen--,
      };
    },
    ...options,
  });
  expect(stillOpen).toBe(0);
  const culprits = result.failures.map(({ culprit }) => (culprit === null ? null : commits.indexOf(culprit)));
  return { culprits, opened, failures: result.failures, note: result.notes.join('\n') };
}
type Settings = Partial<CauseOptions> & { green?: number; installed?: string; dir?: string; seen?: ReturnType<Past> };

function shallowClone(name: string) {
  machine.git(machine.root, 'clone', '--quiet', '--depth=1', `file://${source}`, name);
  return machine.folder(name);
}

test.each([
  [99, -1, 2],
  [70, -1, 10],
  [1, -1, 14],
  [99, 98, 2],
  [70, 60, 8],
  [1, 0, 9],
])('commit %i is found, with green commit %i, in at most %i checkouts', async (culprit, green, most) => {
  const { culprits, opened, note } = await search(brokenAt(culprit), { green });
  expect([culprits, note]).toEqual([[culprit], '']);
  expect(opened.length).toBeLessThanOrEqual(most);
});

test.each([
  [99, -1],
  [99, 98],
  [70, 60],
])('a failure seen at the head spares that checkout: commit %i, green commit %i', async (culprit, green) => {
  const unseen = await search(brokenAt(culprit), { green });
  const seen = await search(brokenAt(culprit), { green, seenAtHead: true });
  expect(seen.culprits).toEqual([culprit]);
  expect([HEAD, ...seen.opened]).toEqual(unseen.opened);
});

test('a green commit that is no ancestor does not bound the search', async () => {
  expect((await search(brokenAt(90), { lastGreen: { commit: 'f'.repeat(40) } })).culprits).toEqual([90]);
});

test('failures share checkouts, and only real ones are looked for', async () => {
  const two = (commit: number) => [...brokenAt(70)(commit), ...brokenAt(70, 'u')(commit)];
  const past = (commit: number) => [...two(commit), ...brokenAt(95, 'v')(commit), { name: 'w', behaves: runs('ffp') }];
  const { culprits, opened } = await search(past);
  expect(culprits).toEqual([70, 70, 95, null]);
  expect(new Set(opened).size).toBe(opened.length);
});

const unusable =
  (from: number, to: number, past: Past): Past =>
  (commit) =>
    commit >= from && commit <= to ? 'unusable' : past(commit);
const since =
  (first: number, before: Spec[], after: Spec[] = [{ name: 't', behaves: fails }]): Past =>
  (commit) =>
    commit < first ? before : after;
const brokenFile: Spec[] = [{ name: 'a.test.js', kind: 'file', behaves: fails }];
const needy = (commit: number): Spec[] => [
  { name: 't', behaves: ({ earlier }) => (earlier.length > 0 ? commit < 80 : 'user is undefined') },
];

test.each<[string, Past, number | null]>([
  ['did not exist before', since(80, []), 80],
  ['was flaky before', since(80, [{ name: 't', behaves: runs('ffp') }]), 80],
  ['needs its neighbours', needy, 80],
  ['is a file that no longer loads', since(80, [{ name: 't' }], brokenFile), 80],
  ['has unusable commits elsewhere', unusable(83, 97, brokenAt(80)), 80],
  ['has only unusable commits further back', unusable(0, 85, brokenAt(90)), 90],
  ['has an unusable commit just before', unusable(79, 79, brokenAt(80)), null],
  ['was hidden by a file that did not load', since(80, brokenFile), null],
  ['failed in another file before', since(80, [{ name: 't', id: 'old', file: 'old.js', behaves: fails }]), null],
  ['has always failed', brokenAt(0), null],
])('a test that %s', async (_, past, culprit) => {
  const { culprits, note } = await search(past);
  expect(culprits).toEqual([culprit]);
  expect(note.includes('not found')).toBe(culprit === null);
});

test.each<[string, Past, Settings]>([
  ['a fresh checkout of the commit does not show', brokenAt(100), { seen: [{ name: 't', behaves: fails }] }],
  ['time ran out', brokenAt(50), { timeMs: 3 }],
])('nothing is guessed when %s', async (reason, past, settings) => {
  expect(await search(past, settings)).toMatchObject({ culprits: [null], note: expect.stringContaining(reason) });
});

test('a shallow clone is deepened only as far as needed', async () => {
  const dir = shallowClone('shallow');
  expect((await search(brokenAt(60), { dir })).culprits).toEqual([60]);
  expect(Number(machine.git(dir, 'rev-list', '--count', 'HEAD'))).toBeLessThan(HEAD);
});

test('a shallow clone that cannot be deepened gives a note', async () => {
  const deepen = () => Promise.reject(new LeashError('There is no remote.'));
  const result = await search(brokenAt(60), { dir: shallowClone('cut-off'), deepen });
  expect(result).toMatchObject({ culprits: [null], note: expect.stringContaining('There is no remote.') });
});

const REFUSED = 'Error: connect ECONNREFUSED 127.0.0.1:5432';
const failsWith = (message: string): Spec[] => [{ name: 't', behaves: () => message }];
const always = (message: string) => () => failsWith(message);
const UNRECORDED = { lastGreen: { commit: commits[90] } };
const UNPINNED = { isUnpinned: async () => true };
const real = (culprit: number | null, introduced: boolean | null, words: string) => [
  'real',
  culprit,
  introduced,
  words,
];
const environment = (introduced: boolean | null, words: string) => ['environment', null, introduced, words];

test.each([
  [
    'passes earlier, whatever it says',
    since(95, [{ name: 't' }], failsWith(REFUSED)),
    { green: 90 },
    real(95, true, 'passes on'),
  ],
  ['fails on the green commit', always('503'), { green: 90 }, environment(false, 'which was green')],
  [
    'fails on a commit that was itself green',
    always(REFUSED),
    { green: HEAD },
    environment(false, 'a service at 127.0.0.1:5432'),
  ],
  [
    'fails there with new dependencies',
    always('x'),
    { green: 90, installed: 'new' },
    real(null, false, 'changed outside the repository'),
  ],
  [
    'fails on itself with new dependencies',
    always('x'),
    { green: HEAD, installed: 'new' },
    real(null, false, 'changed outside'),
  ],
  ['fails on an older record, with a lockfile', always('x'), UNRECORDED, environment(false, 'which was green')],
  [
    'fails on an older record, with none',
    always('x'),
    { ...UNRECORDED, ...UNPINNED },
    real(null, false, 'may have changed'),
  ],
  ['has never passed', always('x'), {}, real(null, null, 'weaker evidence')],
  ['has never passed, for lack of a service', always(REFUSED), {}, environment(null, 'weaker evidence')],
  ['was added since the green commit', since(95, []), { green: 90, ...UNPINNED }, real(95, true, 'weaker evidence')],
  ['was added years ago', since(20, []), {}, real(null, null, 'changed outside the repository')],
  ['was added just now, with no lockfile', since(HEAD, []), UNPINNED, real(HEAD, null, 'weaker evidence')],
  ['runs out of time, after the green commit', always('x'), { green: 90, timeMs: 0 }, environment(false, 'was green')],
])('a test that %s', async (_, past, settings, [cause, culprit, introduced, words]) => {
  const { culprits, failures } = await search(past, { seenAtHead: true, ...settings });
  expect([culprits, failures]).toMatchObject([
    [culprit],
    [{ class: cause, introduced, evidence: expect.stringContaining(words) }],
  ]);
});

test.each([
  ['lately, with no lockfile', since(95, []), UNPINNED],
  ['by the newest commit, which is old', since(20, []), { head: commits[20] }],
])('a failing test that was added %s is not put down to an outside cause', async (_, past, settings) => {
  const { failures } = await search(past, { seenAtHead: true, ...settings });
  expect(failures).toMatchObject([
    { class: 'real', culprit: null, evidence: expect.stringContaining('so it may never have passed') },
  ]);
  expect(isFromOutside(failures[0])).toBe(false);
});

test('an outage that ends during the search blames no commit', async () => {
  let isOver = false;
  const past = () => {
    isOver = true;
    return [{ name: 't' }];
  };
  const seen = [{ name: 't', behaves: () => isOver }];
  const { culprits, failures } = await search(past, { seen, green: 98, seenAtHead: true });
  expect([culprits, failures[0].class]).toEqual([[null], 'environment']);
});

test('a person cannot overrule an outage that has ended', async () => {
  const seen = [{ name: 't', behaves: runs(`${'f'.repeat(14)}p`) }];
  const { failures } = await search(() => [{ name: 't' }], {
    seen,
    green: 98,
    seenAtHead: true,
    isOverruled: () => true,
  });
  expect(failures[0].class).toBe('environment');
});

test('a shallow clone is deepened to its last green commit, which is then the only one tried', async () => {
  const { opened, failures } = await search(always('x'), { dir: shallowClone('green'), green: 20, seenAtHead: true });
  expect([opened, failures[0].class]).toEqual([[20], 'environment']);
});
