// Runs the suite as a CI check, in which only quarantined tests may fail.
import { createReport, type Failure, type Report } from '../report/report.ts';
import { plural } from '../report/text.ts';
import type { TestCase, Tests } from '../runners/tests.ts';
import { countsOf, failedIn, failureOf, failuresNeedingNoRerun } from './cases.ts';
import { confirm, rerunAlone, runSuiteForTriage, toFailure } from './confirm.ts';
import { LeftoverCheck } from './leftovers.ts';
import { isQuarantined } from './quarantine.ts';
import { timeBox } from './reruns.ts';
import type { TriageOptions } from './triage.ts';

function reasonFor(blocking: readonly Failure[], excused: readonly Failure[]): string {
  const summary =
    blocking.length > 0 ? `Found ${plural(blocking.length, 'failure')} with no excuse.` : 'The suite passes.';
  return excused.length > 0 ? `${summary} The quarantine excused ${plural(excused.length, 'failure')}.` : summary;
}

/** Throws if the suite ran no tests. */
export async function runSuiteAsCheck(tests: Tests, options: Omit<TriageOptions, 'confirm'>): Promise<Report> {
  const context = await runSuiteForTriage(tests, options);
  const { run, now, stageMs } = context;
  const inQuarantine = (test: TestCase): boolean => test.kind === 'test' && isQuarantined(options.quarantined, test);
  const failed = failedIn(run);

  if (failed.some(inQuarantine)) options.progress.phase('Rerunning the quarantined failures');
  const records = await rerunAlone(failed.filter(inQuarantine), context);
  await confirm(records, context, timeBox(now, stageMs));
  const leftovers = new LeftoverCheck(context);
  const expired = timeBox(now, stageMs);
  const rerun: Failure[] = [];
  for (const record of records) {
    rerun.push({ ...toFailure(record, context, await leftovers.classify(record, expired)), quarantined: true });
  }

  const evidence = 'It is not in quarantine, so it was not rerun. `leash triage` tells whether it is real.';
  const others = failed
    .filter((test) => !inQuarantine(test))
    .map((test) => failureOf(test, { class: 'unknown', evidence, reproduce: tests.commandFor([], test) }));

  const failures = [...others, ...rerun, ...failuresNeedingNoRerun(run)];
  const blocking = failures.filter((failure) => failure.class !== 'flaky');
  const excused = rerun.filter((failure) => failure.class === 'flaky');
  const outcome = blocking.length > 0 ? 'failing' : 'clean';
  return createReport(outcome, reasonFor(blocking, excused), {
    tests: countsOf(run),
    failures,
    notes: run.notes ?? [],
  });
}
