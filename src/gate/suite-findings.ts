// What a run of the suite with a patch shows that the run without it did not.
import type { TestFilter, TestRun, Tests } from '../runners/tests.ts';
import { casesWithId } from '../triage/cases.ts';
import { type Exemptions, findWorsenings, type Worsening } from './compare.ts';

export interface SuiteFindings {
  worsenings: Worsening[];
  problems: string[];
}

export type Assess = (run: TestRun) => SuiteFindings;

/** `run` is the latest that `tests` made. The result serves for it and for later runs of the same code. */
export async function assessorFor(
  before: TestRun,
  run: TestRun,
  tests: Tests,
  exemptions: Exemptions,
): Promise<Assess> {
  const nameVaries = await findVaryingNames(before, run, tests, exemptions);
  return (after) => ({
    worsenings: findWorsenings(before, after, { ...exemptions, nameVaries }),
    problems: after.problems.filter((problem) => after.cases.length === 0 || !before.problems.includes(problem)),
  });
}

/**
 * If a test has gone from a file in which another has appeared, runs that file again. A name that changes between two
 * runs of the same code says nothing about the patch.
 */
async function findVaryingNames(
  before: TestRun,
  run: TestRun,
  tests: Tests,
  exemptions: Exemptions,
): Promise<TestFilter> {
  const missing = findWorsenings(before, run, exemptions).filter(({ kind }) => kind === 'missing');
  const files = new Set(missing.map(({ test }) => test.file));
  const added = run.cases.filter(
    ({ id, file, kind }) => kind === 'test' && files.has(file) && casesWithId(before, id).length === 0,
  );
  if (added.length === 0) return () => false;
  const again = await tests.runFiles(added);
  const varying = added.filter(({ id, name }) => casesWithId(again, id).some((test) => test.name !== name));
  const ids = new Set(varying.map(({ id }) => id));
  return ({ id }) => ids.has(id);
}
