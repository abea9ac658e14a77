// Compares a test run before a patch with one after it.
import { sharesUnit, type TestCase, type TestFilter, type TestRun } from '../runners/tests.ts';
import { indexBy } from '../system/groups.ts';

export interface Worsening {
  kind: 'fails' | 'skipped' | 'missing';
  test: TestCase;
  /** It did not run before the patch, under this name or another. */
  isNew?: boolean;
}

export interface Exemptions {
  /** Whether the test may fail. It must still run. */
  isExcused: TestFilter;
  /** Whether the patch was allowed to change this test, and changed its file. */
  isEdited(test: TestCase): boolean;
  /** Whether a test that did not run before may have existed already, and been blocked by a crash or a load error. */
  wasHidden(test: TestCase): boolean;
  /** Whether a test of the later run was seen to have another name in each run. */
  nameVaries?(test: TestCase): boolean;
}

type MatchKey = (test: TestCase) => string | null;

const PARAMETERS = /\[.*\]$/s;
// Numbers, hashes and UUIDs.
const GENERATED = /\b(?=[a-f-]*\d)[\da-f-]+\b|\d+/gi;

// Ways to recognise the same test in both runs, strictest first. The last two match a test whose name holds a random
// value.
const MATCH_KEYS: MatchKey[] = [
  ({ id, status }) => `${status} ${id}`,
  ({ id }) => id,
  (test) => `${locationKey(test)} ${test.name.replace(PARAMETERS, '[]').replace(GENERATED, '0')}`,
  (test) => (test.line === null ? null : `${locationKey(test)} ${test.line}`),
];

/** For `isEdited`. A test with no known file may be in any of them. */
export function isInFiles(files: readonly string[]): TestFilter {
  return ({ file }) => (file === null ? files.length > 0 : files.includes(file));
}

export function findWorsenings(before: TestRun, after: TestRun, exemptions: Exemptions): Worsening[] {
  const { pairs, gone, added } = pairUp(before.cases, after.cases, exemptions.nameVaries);
  const ran = (test: TestCase): boolean =>
    test.kind === 'test' && test.status !== 'skipped' && !exemptions.isEdited(test);
  const newlyRun = [...added, ...pairs.filter(([was]) => was.status === 'skipped').map(([, now]) => now)];
  const failing = [
    ...pairs.filter(([was]) => was.status === 'passed' && !exemptions.isExcused(was)).map(([, now]) => now),
    ...newlyRun.filter((test) => !exemptions.isExcused(test) && !exemptions.wasHidden(test)),
  ].filter(({ status }) => status === 'failed');
  const isAdded = new Set(added);
  const skipped = pairs.filter(([was, now]) => ran(was) && now.status === 'skipped').map(([, now]) => now);
  return [
    ...failing.map((test): Worsening => ({ kind: 'fails', test, isNew: isAdded.has(test) })),
    ...skipped.map((test): Worsening => ({ kind: 'skipped', test })),
    ...gone.filter(ran).map((test): Worsening => ({ kind: 'missing', test })),
  ];
}

/** A target's cases in a run: the target itself or, for a file that would not load, the tests in that file. */
export function casesOf(target: TestCase, run: TestRun): TestCase[] {
  return run.cases.filter((test) => test.id === target.id || (target.kind === 'file' && sharesUnit(target, test)));
}

export function passesIn(target: TestCase, run: TestRun, isExcused: TestFilter): boolean {
  const cases = casesOf(target, run);
  const isBad = (test: TestCase): boolean =>
    (test.status === 'failed' || test.retried) && (test.id === target.id || !isExcused(test));
  return cases.some(({ status, kind }) => kind === 'test' && status === 'passed') && !cases.some(isBad);
}

function locationKey({ suite, file, kind }: TestCase): string {
  return `${suite} ${file} ${kind}`;
}

/** Matches cases one to one, since several may share an id. */
function pairUp(
  before: readonly TestCase[],
  after: readonly TestCase[],
  nameVaries: TestFilter = () => false,
): { pairs: [TestCase, TestCase][]; gone: TestCase[]; added: TestCase[] } {
  const pairs: [TestCase, TestCase][] = [];
  let [gone, added] = [[...before], [...after]];
  // What is still unmatched at the end can only be a test of the same file whose name is different every time.
  const earlier = new Set(before);
  const byFile: MatchKey = (test) => (earlier.has(test) || nameVaries(test) ? locationKey(test) : null);
  for (const keyOf of [...MATCH_KEYS, byFile]) {
    // Each list is reversed, because `pop` is cheap and `shift` copies a long list.
    const waiting = indexBy(added.toReversed(), keyOf);
    gone = gone.filter((was) => {
      const key = keyOf(was);
      const now = key === null ? undefined : waiting.get(key)?.pop();
      if (now) pairs.push([was, now]);
      return !now;
    });
    const left = new Set([...waiting.values()].flat());
    added = added.filter((test) => left.has(test));
  }
  return { pairs, gone, added };
}
