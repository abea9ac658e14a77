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
import { ENDED_OUTAGE, findEndedOutage } from './ended-outage.ts';
import { LeftoverCheck } from './leftovers.ts';
import { type Classify, classifyBySample, MASS_FAILURE_ABOVE } from './mass-failure.ts';
import { PolluterSearch, polluterNotFound } from './polluter.ts';
import { isQuarantined } from './quarantine.ts';
import { nullIfOutOfTime, timeBox } from './reruns.ts';
import { RerunTimer } from './within-time.ts';

export interface TriageOptions extends RerunOptions {
  quarantined: readonly QuarantineEntry[];
  /** With it, reruns that would not end in time are left out, and the triage gives what it knows. */
  deadline?: number;
}

export interface Triage {
  /** The first run of the suite. */
  run: TestRun;
  suiteMs: number;
  /** Tracked files that the set-up or the suite changed. */
  rewritten?: string[];
  /** The time ran out before every failure had a class. */
  isCutShort?: boolean;
  counts: Report['tests'];
  /** Act on `class`, not on `quarantined`: a quarantined test that has become `real` still has that flag. */
  failures: Failure[];
  /** Each failure's message in the first run and in its reruns. */
  seen?: { id: string; messages: string[] }[];
  massFailure: boolean;
  notes: string[];
}

const OUT_OF_TIME = 'Some reruns were left out, because they would not have ended within the time limit.';

function classifier(context: TriageContext, quarantined: readonly QuarantineEntry[], timer: RerunTimer): Classify {
  const { now, stageMs, reruns } = context;
  const knownPolluters = new Set(quarantined.flatMap(({ polluter }) => polluter ?? []));
  const search = new PolluterSearch(context, knownPolluters);
  const leftovers = new LeftoverCheck(context, knownPolluters);
  return async (failed, confirmMs, expired) => {
    // For a sample, the first reruns count against `confirmMs`. Otherwise that time starts after them.
    const sampleExpired = expired && timeBox(now, confirmMs);
    const records = await rerunAlone(failed, context, expired);
    await confirm(records, context, sampleExpired ?? timeBox(now, confirmMs)).catch(nullIfOutOfTime);

    const searchExpired = timeBox(now, 2 * stageMs);
    const overrides = new Map<TestCase, Classification | null>();
    const unexcused = records.filter(({ test }) => !isQuarantined(quarantined, test));
    const recovered = await findEndedOutage(unexcused, context, searchExpired).catch(nullIfOutOfTime);
    for (const test of recovered ?? []) overrides.set(test, ENDED_OUTAGE);
    for (const { test, alone } of records.filter(({ test }) => !overrides.has(test))) {
      const onlyInSuite = test.kind === 'test' && always('pass', alone) && reruns.tests.traitsOf(test).selectsOne;
      if (!onlyInSuite) continue;
      const found = await search.classify(test, searchExpired).catch(nullIfOutOfTime);
      const failedAgain = timer.hasRerunSuiteOf(test) && !reruns.passedInSuite(test);
      overrides.set(test, found ?? (failedAgain ? polluterNotFound({ isOutOfTime: true }) : null));
    }
    for (const record of records.filter(({ test }) => !overrides.has(test))) {
      overrides.set(record.test, await leftovers.classify(record, searchExpired).catch(nullIfOutOfTime));
    }
    return records.map((record) => toFailure(record, context, overrides.get(record.test)));
  };
}

function suiteOnlyNotes(failed: readonly TestCase[], tests: Tests): string[] {
  const suites = new Set(failed.filter((test) => !tests.traitsOf(test).selectsOne).map(({ suite }) => suite));
  return [...suites].map(
    (suite) =>
      `The suite "${suite}" has no command for a single test, so each rerun ran all of it and order dependence cannot be told. Set \`tests.one\` to change that.`,
  );
}

/** Runs the suite and classifies each failure. Throws if it ran no tests. */
export async function triage(tests: Tests, options: TriageOptions): Promise<Triage> {
  const { quarantined, progress } = options;
  const initial = await runSuiteForTriage(tests, options);
  // An unlucky streak must not take a test out of quarantine.
  const worthConfirming = (test: TestCase): boolean =>
    isQuarantined(quarantined, test) || initial.worthConfirming(test);
  const timer = new RerunTimer({ ...initial, worthConfirming }, options.deadline);
  const context = timer.timedContext();
  const { run } = context;

  const failed = failedIn(run);
  const massFailure = failed.filter((test) => !isQuarantined(quarantined, test)).length > MASS_FAILURE_ABOVE;
  if (failed.length > 0) progress.phase(`Rerunning ${massFailure ? 'a sample of ' : ''}the failures`);
  const classify = classifier(context, quarantined, timer);
  const sampled = massFailure ? await classifyBySample(failed, context, classify) : null;
  const classified = sampled?.failures ?? (await classify(failed, context.stageMs));

  const failures = [...classified, ...failuresNeedingNoRerun(run)].map((failure) => ({
    ...failure,
    quarantined: isQuarantined(quarantined, failure),
  }));
  const notes = [...(run.notes ?? []), ...(sampled ? [sampled.note] : []), ...suiteOnlyNotes(failed, tests)];
  if (options.confirm === false) notes.push(...unconfirmedNotes(failures, context));
  const seen = failed.map((test) => ({ id: test.id, messages: context.reruns.messagesOf(test) }));
  if (timer.ranOut) notes.push(OUT_OF_TIME);
  const isCutShort = timer.ranOut && classified.some((failure) => failure.class === 'unknown');
  return { run, suiteMs: context.suiteMs, isCutShort, counts: countsOf(run), failures, seen, massFailure, notes };
}
