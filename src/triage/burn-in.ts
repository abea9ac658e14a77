// Burn-in: reruns the tests that a change adds or edits, to find an unstable one before it is merged.
import { formatDuration } from '../config/duration.ts';
import type { Progress } from '../report/progress.ts';
import { runsToShow } from '../report/rate.ts';
import type { Failure } from '../report/report.ts';
import { listSome, oneLine, plural } from '../report/text.ts';
import { type TestCase, type Tests, unitOf } from '../runners/tests.ts';
import { nullIfExpected } from '../system/errors.ts';
import { countIn, planReruns, type Repeated, rerunInTurns } from './burn-in-runs.ts';
import { failureOf } from './cases.ts';
import type { OpenedCommit } from './test-commit.ts';

// A test that fails one time in ten shows it 7 times out of 8.
const RERUNS = 20;

export interface BurnInOptions {
  /** Every case of the suite's first run. */
  all: readonly TestCase[];
  /** Whether the base is known not to have the test. */
  isNew(test: TestCase): boolean;
  openBase(): Promise<Pick<OpenedCommit, 'tests' | 'close'>>;
  /** For the reruns, and as much again for the base. */
  timeMs: number;
  progress: Progress;
  now?: () => number;
}

type Origin = Pick<Failure, 'introduced' | 'evidence'>;

const NEW_TEST: Origin = { introduced: true, evidence: 'The base does not run this test.' };

function ranIn(record: Repeated): number {
  return countIn(record, 'pass') + countIn(record, 'fail');
}

function hasOnly(record: Repeated, result: 'fail' | 'missing'): boolean {
  return record.results.length > 0 && countIn(record, result) === record.results.length;
}

function isUnstable(record: Repeated): boolean {
  return countIn(record, 'pass') > 0 && countIn(record, 'fail') > 0;
}

/** Each of `changed` has passed in the suite. The base is opened only if one is unstable and may be there. */
export async function burnIn(
  changed: readonly TestCase[],
  tests: Tests,
  options: BurnInOptions,
): Promise<{ failures: Failure[]; notes: string[] }> {
  if (changed.length === 0) return { failures: [], notes: [] };
  const { all, timeMs, progress, now = Date.now } = options;
  progress.phase(`Rerunning ${plural(changed.length, 'added or changed test')}`);
  const records = planReruns(changed, all, tests);
  const end = now() + timeMs;
  await rerunInTurns(records, tests, { wanted: ({ isAlone }) => Number(isAlone), timeMs, now });
  // A test that does not pass alone may only need the others in its file.
  for (const record of records.filter((each) => countIn(each, 'pass') === 0)) {
    Object.assign(record, { isAlone: false, results: [] });
  }
  const wanted = (record: Repeated): number => (hasOnly(record, 'missing') ? 1 : RERUNS);
  await rerunInTurns(records, tests, { wanted, timeMs: end - now(), now });

  const unstable = records.filter(isUnstable);
  const onBase = await rerunOnBase(unstable, { ...options, now });
  const failures = unstable.map((record) => {
    const origin = options.isNew(record.test) ? NEW_TEST : originOf(record, onBase.get(record.test));
    return toFailure(record, origin, all, tests);
  });
  return { failures, notes: notesOn(records, timeMs) };
}

function runsNeededOnBase(record: Repeated): number {
  return runsToShow({ failed: countIn(record, 'fail'), runs: ranIn(record) });
}

/** Runs each test there as it was run here. Empty if the base cannot be set up. */
async function rerunOnBase(
  unstable: readonly Repeated[],
  { isNew, openBase, timeMs, progress, now }: Required<BurnInOptions>,
): Promise<Map<TestCase, Repeated>> {
  const old = unstable.filter(({ test }) => !isNew(test));
  if (old.length > 0) progress.phase('Rerunning the unstable ones on the base');
  const base = old.length > 0 && (await openBase().catch(nullIfExpected));
  if (!base) return new Map();
  const needed = new Map(old.map((record) => [record.test, Math.max(RERUNS, runsNeededOnBase(record))]));
  const records = old.map((record): Repeated => ({ ...record, results: [] }));
  const wanted = (record: Repeated): number =>
    countIn(record, 'fail') > 0 || hasOnly(record, 'missing') ? 0 : (needed.get(record.test) ?? 0);
  await rerunInTurns(records, base.tests, { wanted, timeMs, now }).finally(() => base.close());
  return new Map(records.map((record) => [record.test, record]));
}

function originOf(here: Repeated, base: Repeated | undefined): Origin {
  if (!base)
    return { introduced: null, evidence: 'The base could not be set up, so it may have been unstable before.' };
  if (hasOnly(base, 'missing')) return NEW_TEST;
  if (countIn(base, 'fail') > 0) return { introduced: false, evidence: 'It fails on the base too.' };
  const passes = countIn(base, 'pass');
  return passes >= runsNeededOnBase(here)
    ? { introduced: true, evidence: `On the base it passed ${passes} of ${passes} runs.` }
    : { introduced: null, evidence: `The base had time for only ${plural(passes, 'run')}, too few to compare.` };
}

function toFailure(record: Repeated, origin: Origin, all: readonly TestCase[], tests: Tests): Failure {
  const { test, isAlone, results } = record;
  const before = all.slice(0, all.indexOf(test)).filter((other) => unitOf(other) === unitOf(test));
  const way = isAlone ? 'on its own' : 'with its file';
  return failureOf(test, {
    class: 'flaky',
    message: results.find(({ result }) => result === 'fail')?.message,
    evidence: `It is new or changed, so it was rerun ${way} after it passed in the suite. ${origin.evidence}`,
    introduced: origin.introduced,
    rate: { failed: countIn(record, 'fail'), runs: ranIn(record) },
    reproduce: tests.commandFor(isAlone ? [] : before, test),
  });
}

function notesOn(records: readonly Repeated[], timeMs: number): string[] {
  const names = (some: readonly Repeated[]): string => listSome(some.map(({ test }) => oneLine(test.name)));
  const unjudged = records.filter((record) => record.results.length > 0 && countIn(record, 'pass') === 0);
  const others = records.filter((record) => !unjudged.includes(record) && !isUnstable(record));
  const stable = others.filter(({ results }) => results.length >= RERUNS);
  const unreached = others.filter(({ results }) => results.length === 0);
  const partial = others.filter(({ results }) => results.length > 0 && results.length < RERUNS);
  const fewest = partial.reduce((least, { results }) => Math.min(least, results.length), RERUNS);
  const lacking = [
    partial.length > 0 && `It reran these fewer than ${RERUNS} times, and as few as ${fewest}: ${names(partial)}.`,
    unreached.length > 0 && `It did not reach these: ${names(unreached)}.`,
  ].filter(Boolean);
  return [
    stable.length > 0 &&
      `Burn-in reran ${plural(stable.length, 'added or changed test')} ${RERUNS} times with no failure.`,
    lacking.length > 0 &&
      `Burn-in ran out of its ${formatDuration(timeMs)}. ${lacking.join(' ')} Raise \`burn-in\` to give it longer.`,
    unjudged.length > 0 &&
      `Burn-in cannot judge these tests, which passed in the suite but in no rerun: ${names(unjudged)}. They may need other files' tests, or leave something behind.`,
  ].filter((note) => typeof note === 'string');
}
