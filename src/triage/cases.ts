// Looks up results in a test run, and turns failed cases into the report's failures.
import type { Rate } from '../report/rate.ts';
import type { Failure, Report } from '../report/report.ts';
import { tidyMessage } from '../runners/message.ts';
import type { Rerun, TestCase, TestRun } from '../runners/tests.ts';
import { LeashError } from '../system/errors.ts';
import { firstOfEach, indexBy } from '../system/groups.ts';

export type RerunResult = Rerun['result'];
export type Classification = Pick<Failure, 'class' | 'evidence'> & Partial<Failure>;

/** The id of the failure that stands for whatever went wrong outside any test. */
export const HARNESS_ID = 'leash:harness';
export const HARNESS = { id: HARNESS_ID, name: 'The test run itself', file: null, line: null };

export const NEVER_EXCUSED = 'A failure outside any test is never excused.';

const OUTPUT_SHOWN = 2000;

export function requireTests({ cases, problems, output }: TestRun): void {
  if (cases.length > 0) return;
  const said = problems.join('\n');
  const printed = tidyMessage(output, OUTPUT_SHOWN);
  // Problems give paths from the repository's root, so only what follows the last slash is compared.
  const ending = printed.replace(/.*[\n/]/s, '');
  // A problem that quotes the runner has named the cause, and general advice could only mislead.
  if (problems.length > 0 && said.includes(ending)) throw new LeashError(said);
  const parts = [
    said || 'The suite ran no tests.',
    printed && `The runner printed:\n${printed}`,
    'Check that the test command works in a fresh clone, or set `setup` and `tests.command` in .github/leash.yml.',
  ];
  throw new LeashError(parts.filter(Boolean).join('\n'));
}

export function countsOf({ cases }: TestRun): Report['tests'] {
  const count = (wanted: TestCase['status']): number =>
    cases.filter(({ status, uncounted }) => status === wanted && !uncounted).length;
  return { passed: count('passed'), failed: count('failed'), skipped: count('skipped') };
}

function onePerId(cases: readonly TestCase[]): TestCase[] {
  return firstOfEach(cases, ({ id }) => id);
}

export function failedIn({ cases }: TestRun): TestCase[] {
  return onePerId(cases.filter(({ status }) => status === 'failed'));
}

/** The tests that failed at first and passed on the runner's own retry. */
function retriedIn(run: TestRun): TestCase[] {
  const failed = new Set(failedIn(run).map(({ id }) => id));
  return onePerId(run.cases.filter(({ id, status, retried }) => retried && status === 'passed' && !failed.has(id)));
}

export function isTestThatRan({ kind, status }: TestCase): boolean {
  return kind === 'test' && status !== 'skipped';
}

export function isBrokenFile({ kind, status }: TestCase): boolean {
  return kind === 'file' && status === 'failed';
}

/** Whether a crash or a file that would not load may be why the run has no result for a test in `file`. */
export function mayHideTestsIn(run: TestRun, file: string | null): boolean {
  if (run.problems.length > 0 || !run.cases.some(({ kind }) => kind === 'test')) return true;
  const broken = run.cases.filter(isBrokenFile);
  // A package's case has the package's folder as its file.
  const holds = (place: string | null): boolean =>
    place === null || place === '.' || `${file}/`.startsWith(`${place}/`);
  return broken.some((other) => file === null || holds(other.file));
}

// A mass failure looks up thousands of tests in one run.
const indexes = new WeakMap<TestRun, Map<string, TestCase[]>>();

export function casesWithId(run: TestRun, id: string): TestCase[] {
  const index = indexes.get(run) ?? indexBy(run.cases, (test) => test.id);
  indexes.set(run, index);
  return index.get(id) ?? [];
}

export function resultIn(run: TestRun, { id, kind, file }: TestCase): RerunResult {
  const statuses = casesWithId(run, id).map(({ status }) => status);
  if (statuses.includes('failed')) return 'fail';
  // A file has a case only when it is broken.
  return statuses.includes('passed') || (kind === 'file' && !mayHideTestsIn(run, file)) ? 'pass' : 'missing';
}

export function isMixed(results: readonly RerunResult[]): boolean {
  return results.includes('pass') && results.includes('fail');
}

/** Of a test that failed once, and then had these reruns. */
export function rateAfter(reruns: readonly RerunResult[]): Rate {
  const count = (wanted: RerunResult): number => reruns.filter((result) => result === wanted).length;
  return { failed: 1 + count('fail'), runs: 1 + count('fail') + count('pass') };
}

export function failureOf(
  test: Pick<TestCase, 'id' | 'name' | 'file' | 'line' | 'message'>,
  classification: Classification,
): Failure {
  const { id, name, file, line, message } = test;
  return {
    id,
    name,
    file,
    line,
    message,
    reruns: [],
    confirmations: 0,
    polluter: null,
    reproduce: null,
    culprit: null,
    introduced: null,
    quarantined: false,
    ...classification,
  };
}

/** Tests that passed on the runner's own retry, and problems that belong to no test. */
export function failuresNeedingNoRerun(run: TestRun): Failure[] {
  const flaky = retriedIn(run).map((test) =>
    failureOf(test, {
      class: 'flaky',
      evidence: "It failed, and passed on the runner's own retry.",
      rate: rateAfter(['pass']),
    }),
  );
  if (run.problems.length === 0) return flaky;
  const message = [...run.problems, run.output.slice(-OUTPUT_SHOWN)].join('\n').trim();
  return [...flaky, failureOf({ ...HARNESS, message }, { class: 'unknown', evidence: run.problems.join(' ') })];
}
