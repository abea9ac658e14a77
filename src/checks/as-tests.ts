// Presents each check as a suite of one test, so that the searches through earlier commits serve checks too.
import type { Check } from '../config/config.ts';
import { NO_VARIATIONS, type Rerun, type TestCase, type TestRun, type Tests } from '../runners/tests.ts';
import type { Workspace } from '../system/workspace.ts';
import { type CheckRun, idOfCheck, runCheck } from './run.ts';

export function asTestRun(runs: readonly CheckRun[]): TestRun {
  return { cases: runs.map(asTestCase), problems: [], output: '' };
}

export function asTestCase({ check, status, output }: CheckRun): TestCase {
  const { name } = check;
  const place = { suite: name, selector: [name], file: null, line: null };
  return { id: idOfCheck(check), name, ...place, kind: 'test', status, retried: false, message: output };
}

export function commandLineOf({ dir, run }: Check): string {
  return dir === '.' ? run : `cd ${dir} && ${run}`;
}

/**
 * Each check runs at most once here, and `known` keeps that run by its name. Checks are slow, and some rewrite what they
 * complain of, so that only their first answer is true.
 */
export function checksAsTests(
  workspace: Workspace,
  checks: readonly Check[],
  known: Map<string, CheckRun> = new Map(),
): Tests {
  const runEach = async (chosen: readonly Check[]): Promise<TestRun> => {
    for (const check of chosen) if (!known.has(check.name)) known.set(check.name, await runCheck(workspace, check));
    return asTestRun(chosen.flatMap(({ name }) => known.get(name) ?? []));
  };
  const checksOf = (tests: readonly TestCase[]): Check[] =>
    checks.filter((check) => tests.some(({ id }) => id === idOfCheck(check)));
  const rerun = async (test: TestCase): Promise<Rerun> => {
    const [result] = (await runEach(checksOf([test]))).cases;
    if (!result) return { result: 'missing', message: '' };
    return { result: result.status === 'passed' ? 'pass' : 'fail', message: result.message };
  };
  return {
    runAll: () => runEach(checks),
    runSuiteOf: (test) => runEach(checksOf([test])),
    runFiles: (tests) => runEach(checksOf(tests)),
    runAlone: rerun,
    runWithFile: rerun,
    runAfter: (_earlier, test) => rerun(test),
    commandFor: (_earlier, test) => checksOf([test]).map(commandLineOf).join(),
    hasExactCommand: () => true,
    traitsOf: () => ({ parallel: false, selectsOne: false, orders: false, varies: NO_VARIATIONS }),
    under: () => checksAsTests(workspace, checks, known),
  };
}
