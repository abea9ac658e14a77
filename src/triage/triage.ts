import type { Failure, Report } from '../report/report.ts';
import type { TestCase, TestRun, Tests } from '../runners/tests.ts';
import type { QuarantineEntry } from '../state/quarantine.ts';
import { type Classification, countsOf, failedIn, failuresNeedingNoRerun } from './cases.ts';
import {
  always,
  confirm,
  type RerunOptions,
  rerunAlone,
  runSuiteForTriage,
  type TriageContext,
  toFailure,
  unconfirmedNotes,
} from './confirm.ts';
import { type Classify, classifyBySample, MASS_FAILURE_ABOVE } from './mass.ts';
import { PolluterSearch } from './polluter.ts';
import { isQuarantined } from './quarantine.ts';
import { timeBox } from './reruns.ts';

export interface TriageOptions extends RerunOptions {
  quarantined: readonly QuarantineEntry[];
}

export interface Triage {
  /** The first run of the suite. */
  run: TestRun;
  counts: Report['tests'];
  /** The class alone says what to do: a quarantined test that has become `real` is still marked `quarantined`. */
  failures: Failure[];
  massFailure: boolean;
  notes: string[];
}

function classifier(inquiry: TriageContext, knownPolluters: Set<string>): Classify {
  const { now, stageMs, reruns } = inquiry;
  const search = new PolluterSearch(inquiry, knownPolluters);
  return async (failed, confirmMs, expired) => {
    // A sample's first reruns come out of its time to confirm; otherwise that time starts after them.
    const sampleBox = expired && timeBox(now, confirmMs);
    const trials = await rerunAlone(failed, inquiry, expired);
    await confirm(trials, inquiry, sampleBox ?? timeBox(now, confirmMs));

    const searchBox = timeBox(now, 2 * stageMs);
    const findings = new Map<TestCase, Classification>();
    for (const { test, alone } of trials) {
      const onlyInSuite = test.kind === 'test' && always('pass', alone) && reruns.tests.traitsOf(test).selectsOne;
      if (onlyInSuite) findings.set(test, await search.explain(test, searchBox));
    }
    return trials.map((trial) => toFailure(trial, inquiry, findings.get(trial.test)));
  };
}

function suiteOnlyNotes(failed: readonly TestCase[], tests: Tests): string[] {
  const suites = new Set(failed.filter((test) => !tests.traitsOf(test).selectsOne).map(({ suite }) => suite));
  return [...suites].map(
    (suite) =>
      `The suite "${suite}" has no command for a single test, so each rerun ran all of it and order dependence cannot be told. Set \`tests.one\` to change that.`,
  );
}

/** Runs the suite and classes each of its failures. Throws if it ran no tests. */
export async function triage(tests: Tests, options: TriageOptions): Promise<Triage> {
  const { quarantined, progress } = options;
  const opened = await runSuiteForTriage(tests, options);
  // An unlucky streak must not take a test out of quarantine.
  const worthConfirming = (test: TestCase): boolean => isQuarantined(quarantined, test) || opened.worthConfirming(test);
  const inquiry = { ...opened, worthConfirming };
  const { run } = inquiry;

  const failed = failedIn(run);
  const massFailure = failed.filter((test) => !isQuarantined(quarantined, test)).length > MASS_FAILURE_ABOVE;
  if (failed.length > 0) progress.phase(`Rerunning ${massFailure ? 'a sample of ' : ''}the failures`);
  const classify = classifier(inquiry, new Set(quarantined.flatMap(({ polluter }) => polluter ?? [])));
  const sampled = massFailure ? await classifyBySample(failed, inquiry, classify) : null;
  const classed = sampled?.failures ?? (await classify(failed, inquiry.stageMs));

  const failures = [...classed, ...failuresNeedingNoRerun(run)].map((failure) => ({
    ...failure,
    quarantined: isQuarantined(quarantined, failure),
  }));
  const notes = [...(sampled ? [sampled.note] : []), ...suiteOnlyNotes(failed, tests)];
  if (options.confirm === false) notes.push(...unconfirmedNotes(failures, inquiry));
  return { run, counts: countsOf(run), failures, massFailure, notes };
}
