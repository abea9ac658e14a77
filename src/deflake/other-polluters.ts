// A test often has several polluters, such as neighbours that were copied from each other. A repair may have to change
// them all, and may change only those that an experiment has shown to pollute.
import { inCondition } from '../hunt/conditions.ts';
import type { Setting } from '../hunt/reproduction.ts';
import { MOST_OPEN_TESTS } from '../report/target.ts';
import type { TestCase, TestRun, Tests } from '../runners/tests.ts';
import { groupBy } from '../system/groups.ts';
import { isTestThatRan } from '../triage/cases.ts';
import type { TimeBox } from '../triage/reruns.ts';

const ROUNDS = 3;

/** Tries each test in the files of the known polluter and of the flaky test. `tests` must be those of the unpatched code. */
export async function findOtherPolluters(
  tests: Tests,
  { test, condition, polluter }: Setting,
  run: TestRun,
  expired: TimeBox,
): Promise<TestCase[]> {
  const { selectsOne, orders } = tests.traitsOf(test);
  if (!(polluter || condition.order) || !selectsOne) return [];
  const files = new Set([...(orders ? (polluter?.cases ?? []) : []), test].map(({ file }) => file));
  const keyOf = ({ file, selector }: TestCase): string => JSON.stringify([file, selector]);
  // A polluter that is a whole file says nothing yet of any one test in it.
  const known = new Set([test, ...namedPolluters({ polluter })].map(keyOf));
  const isCandidate = (each: TestCase): boolean =>
    each.suite === test.suite && isTestThatRan(each) && !known.has(keyOf(each));
  const candidates = [...files].flatMap((file) => run.cases.filter((each) => each.file === file && isCandidate(each)));

  const varied = inCondition(tests, condition);
  const found: TestCase[] = [];
  for (const cases of groupBy(candidates, keyOf)) {
    if (expired() || known.size + found.length >= MOST_OPEN_TESTS) break;
    let rounds = 0;
    for (; rounds < ROUNDS && (await varied.runAfter(cases, test)).result === 'fail'; rounds++) {
      // The control. If it fails alone, by chance or on what was left on the disk, no later failure shows anything.
      if ((await varied.runAlone(test)).result !== 'pass') return found;
    }
    // Subtests are declared inside their parent.
    const isSubtest = ({ name }: TestCase): boolean => cases.some((parent) => name.startsWith(`${parent.name}/`));
    if (rounds === ROUNDS) found.push(...cases.filter((each) => !isSubtest(each)));
  }
  return found;
}

/** None if the search got no further than the polluter's file. */
export function namedPolluters({ polluter }: Pick<Setting, 'polluter'>): TestCase[] {
  return polluter?.cases.some(({ name }) => polluter.name.includes(name)) ? polluter.cases : [];
}
