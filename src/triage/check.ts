// The suite as a CI check that excuses quarantined tests, and nothing else.
import { createReport, type Failure, type Report } from '../report/report.ts';
import { plural } from '../report/text.ts';
import type { TestCase, Tests } from '../runners/tests.ts';
import { countsOf, evidentFailures, failedIn, failureOf } from './cases.ts';
import { isQuarantined } from './quarantine.ts';
import { timeBox } from './reruns.ts';
import type { TriageOptions } from './triage.ts';
import { conclude, confirm, openInquiry, rerunAlone } from './trial.ts';

function reasonFor(blocking: readonly Failure[], excused: readonly Failure[]): string {
  const verdict =
    blocking.length > 0 ? `Found ${plural(blocking.length, 'failure')} with no excuse.` : 'The suite passes.';
  return excused.length > 0 ? `${verdict} The quarantine excused ${plural(excused.length, 'failure')}.` : verdict;
}

/** Throws if the suite ran no tests. */
export async function checkSuite(tests: Tests, options: Omit<TriageOptions, 'confirm'>): Promise<Report> {
  const inquiry = await openInquiry(tests, options);
  const { run, now, stageMs } = inquiry;
  const named = (test: TestCase): boolean => test.kind === 'test' && isQuarantined(options.quarantined, test);
  const failed = failedIn(run);

  if (failed.some(named)) options.progress.phase('Rerunning the quarantined failures');
  const trials = await rerunAlone(failed.filter(named), inquiry);
  await confirm(trials, inquiry, timeBox(now, stageMs));
  const rerun = trials.map((trial) => ({ ...conclude(trial, inquiry), quarantined: true }));

  const evidence = 'It is not in quarantine, so it was not rerun. `leash triage` tells whether it is real.';
  const others = failed
    .filter((test) => !named(test))
    .map((test) => failureOf(test, { class: 'unknown', evidence, reproduce: tests.commandFor([], test) }));

  const failures = [...others, ...rerun, ...evidentFailures(run)];
  const blocking = failures.filter((failure) => failure.class !== 'flaky');
  const excused = rerun.filter((failure) => failure.class === 'flaky');
  const outcome = blocking.length > 0 ? 'failing' : 'clean';
  return createReport(outcome, reasonFor(blocking, excused), { tests: countsOf(run), failures });
}
