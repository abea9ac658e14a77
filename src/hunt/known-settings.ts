// Turns what the quarantine knows about a test back into a way to run it.
import type { Condition } from '../report/condition.ts';
import { RUN_OF_SCOPE, type Way } from '../report/way.ts';
import type { TestCase, TestRun } from '../runners/tests.ts';
import { isTestThatRan } from '../triage/cases.ts';
import type { Setting } from './reproduction.ts';

/** A quarantine entry or a failure will do. With no `id`, the test is found by its name, and by its file if that is given. */
export interface WantedTest {
  id: string | null;
  name: string;
  file: string | null;
  condition?: Condition;
  scope?: Setting['scope'];
  polluter?: string | null;
}

/** One for each test in `run` that is meant. If nothing narrower is known, or the polluter is gone, it is the suite. */
export function knownSettings(wanted: WantedTest, run: TestRun): Setting[] {
  const { id, name, file, condition = {}, scope = 'suite', polluter } = wanted;
  const isMeant = (test: TestCase): boolean =>
    id === null ? test.name === name && (file === null || test.file === file) : test.id === id;
  return run.cases
    .filter((test) => isTestThatRan(test) && isMeant(test))
    .map((test) => {
      const cases = polluter ? casesOfPolluter(run, test, polluter) : [];
      if (polluter && cases.length > 0) return { test, condition, scope: 'after', polluter: { name: polluter, cases } };
      return { test, condition, scope: scope === 'after' ? 'suite' : scope };
    });
}

/** How to run a hunt's finding on another commit. */
export function wayOf(finding: WantedTest, run: TestRun): Way | undefined {
  const [setting] = knownSettings(finding, run);
  const after = setting?.polluter?.cases.map(({ id }) => id);
  return setting && { run: RUN_OF_SCOPE[setting.scope], after, condition: finding.condition };
}

/** The tests that a stored polluter's name stands for: one test, several joined by "or", or a file. */
function casesOfPolluter({ cases }: TestRun, victim: TestCase, polluter: string): TestCase[] {
  const names = [polluter, ...polluter.split(' or ')];
  const others = cases.filter(({ id, suite, kind }) => id !== victim.id && suite === victim.suite && kind === 'test');
  return others.filter(({ name, file }) => names.includes(name) || file === polluter);
}
