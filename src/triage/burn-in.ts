// Burn-in: reruns the tests that a change adds or edits, to find an unstable one before it is merged.
import { formatDuration } from '../config/duration.ts';
import type { Failure } from '../report/report.ts';
import { listSome, oneLine, plural } from '../report/text.ts';
import { type TestCase, type Tests, unitOf } from '../runners/tests.ts';
import { type ControlOptions, findOrigins, type Origin } from './burn-in-control.ts';
import { countIn, planReruns, type Repeated, rerunInTurns } from './burn-in-runs.ts';
import { failureOf } from './cases.ts';

// A test that fails one time in ten shows it 7 times out of 8.
const RERUNS = 20;

export interface BurnInOptions extends ControlOptions {
  /** Every case of the suite's first run. */
  all: readonly TestCase[];
}

function neverRan(record: Repeated): boolean {
  return record.results.length > 0 && countIn(record, 'missing') === record.results.length;
}

function passedAndFailed(record: Repeated): boolean {
  return countIn(record, 'pass') > 0 && countIn(record, 'fail') > 0;
}

/** Each of `changed` has passed in the suite. `timeMs` is for the reruns, and as much again for the base. */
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
  const wanted = (record: Repeated): number => (neverRan(record) ? 1 : RERUNS);
  await rerunInTurns(records, tests, { wanted, timeMs: end - now(), now });

  const origins = await findOrigins(records.filter(passedAndFailed), tests, options);
  const failures = origins.map((origin) => toFailure(origin, all, tests));
  return { failures, notes: notesOn(records, timeMs) };
}

function toFailure({ record, ...origin }: Origin, all: readonly TestCase[], tests: Tests): Failure {
  const { test, isAlone, results } = record;
  const before = all.slice(0, all.indexOf(test)).filter((other) => unitOf(other) === unitOf(test));
  const failed = countIn(record, 'fail');
  const way = isAlone ? 'on its own' : 'with its file';
  return failureOf(test, {
    class: 'flaky',
    message: results.find(({ result }) => result === 'fail')?.message,
    evidence: `It is new or changed, so it was rerun ${way} after it passed in the suite. ${origin.evidence}`,
    introduced: origin.introduced,
    rate: { failed, runs: failed + countIn(record, 'pass') },
    reproduce: tests.commandFor(isAlone ? [] : before, test),
  });
}

function notesOn(records: readonly Repeated[], timeMs: number): string[] {
  const names = (some: readonly Repeated[]): string => listSome(some.map(({ test }) => oneLine(test.name)));
  const unjudged = records.filter((record) => record.results.length > 0 && countIn(record, 'pass') === 0);
  const others = records.filter((record) => !unjudged.includes(record) && !passedAndFailed(record));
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
