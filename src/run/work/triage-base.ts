// What is learnt about the commit under test before anything is changed.

import type { FoundTarget } from '../../loop/step-kind.ts';
import { type Failure, isRed } from '../../report/report.ts';
import { includesTarget, targetOf } from '../../report/target.ts';
import { nullIfOnlyChecks } from '../../runners/project.ts';
import { Interrupted } from '../../system/errors.ts';
import {
  awaitingComparison,
  type RegressionObservations,
  updateRegressions,
  withoutRegressions,
} from '../../triage/known-regressions.ts';
import { findMissing } from '../../triage/missing.ts';
import { observeQuarantine, type QuarantineObservations } from '../../triage/quarantine.ts';
import type { Triage } from '../../triage/triage.ts';
import { checksWithBaseComparison, checksWithCauses, withBaseComparison, withCauses } from '../history.ts';
import { targetKindsOf } from '../plan.ts';
import type { Ticket } from '../ticket.ts';
import { type Findings, failuresIn, type Run } from './run.ts';
import { blameUpdate } from './update.ts';

const HISTORY_SHARE_OF_TIME = 0.15;
const KEPT_TRIAGE = 'The failures are those that the last run found on this commit, before its time ran out.';

export async function triageBase(run: Run, { notes }: Findings): Promise<Partial<Findings>> {
  const { ticket, steps, context, base } = run;
  const kept = run.earlierWork?.triage;
  if (kept) {
    base.adopt(kept);
    return { suite: kept, notes: [...notes, KEPT_TRIAGE] };
  }
  const isAboutTests = targetKindsOf(steps).includes('test');
  const own = await (isAboutTests ? base.triage().catch(nullIfOnlyChecks(context.checks)) : base.triageIfAny());
  if (!own) return { notes: [...notes, 'No test suite could be run, so no test guards against breakage.'] };
  // Should the run end before the next stage has compared them, the next run does, and nothing is excused meanwhile.
  const green = ticket.upstream === null ? greenToCompareWith(ticket) : null;
  const regressions = green ? awaitingComparison(own, ticket.regressions, { head: ticket.commit, green }) : undefined;
  return { suite: own, regressions, observations: observationsFrom(own, ticket, regressions) };
}

/** An unstable test may have passed by luck in an earlier run on this very commit, so the green one before it is the control. */
export function greenToCompareWith({ lastGreen, commit }: Run['ticket']): string | null {
  if (!lastGreen) return null;
  return lastGreen.commit === commit ? (lastGreen.previous ?? commit) : lastGreen.commit;
}

/** A stage of its own, so that the tests' failures are reported even if the time runs out here. */
export async function checkBase(run: Run): Promise<Partial<Findings>> {
  return { checks: await run.base.checks(), targets: await findTargets(run) };
}

/** A stage of its own, so that the failures are reported even if the time runs out here. */
export async function compareWithUpstream(run: Run, found: Findings): Promise<Partial<Findings>> {
  const { host, ticket, context, base, earlierWork } = run;
  const { commit, upstream } = ticket;
  const { workspace } = await base.setUp();
  const isGreen = !failuresIn(found).some(isRed) && !ticket.request.pullRequest;
  const installed = isGreen ? await context.runner.installedIn(workspace) : undefined;
  if (!upstream) return { installed };

  const own = earlierWork?.triage ? null : found.suite;
  const tests = context.runner.testsIn(workspace);
  const suite = own && (await withBaseComparison(context, host.repository, own, commit, upstream, tests));
  const checks = await checksWithBaseComparison(context, host.repository, await base.checks(), commit, upstream);
  return { installed, checks, ...(suite && { suite, observations: observationsFrom(suite, ticket) }) };
}

/** Failures that had no time for their reruns need more time, not a person. */
export async function checkTriageTime({ steps }: Run, { suite, targets }: Findings): Promise<Partial<Findings>> {
  const isAboutTests = targetKindsOf(steps).includes('test');
  if (!isAboutTests || !suite?.isCutShort || targets?.some(({ isFixable }) => isFixable)) return {};
  throw new Interrupted('time', 'Too little time was left to rerun the failures.');
}

/** The control that comes before any money is spent. A failure that the environment causes gets no fix. */
export async function searchForCauses(run: Run, found: Findings): Promise<Partial<Findings>> {
  const { host, ticket, loop, context, base } = run;
  const { job } = ticket.request;
  if (job.kind === 'update') return blameUpdate(found, job.mayPay);
  const { eligibilityOf } = found;
  const open = (found.targets ?? []).filter((target) => target.isFixable && eligibilityOf(target) === 'eligible');
  if (open.length === 0) return {};

  // A pull request's triage pays nothing, and has been compared with its base.
  const isOnlyReported = !ticket.lease && ticket.request.pullRequest !== undefined;
  const isOnlyClassed = isOnlyReported || ticket.needsNoCulprit;
  const search = {
    head: ticket.commit,
    lastGreen: ticket.lastGreen,
    seenAtHead: true,
    workspace: (await base.setUp()).workspace,
    wanted: (failure: Failure) =>
      includesTarget(open, targetOf(failure)) && (!isOnlyClassed || findMissing(failure) !== null),
    // A comment command always asks for a retry, so a retry counts only once the person can have read the class.
    isOverruled: (failure: Failure) =>
      Boolean(ticket.request.retry) && includesTarget(ticket.outages, targetOf(failure)),
    timeMs: loop.limits.timeMs * HISTORY_SHARE_OF_TIME,
  };
  const own = run.earlierWork?.triage ? null : found.suite;
  const suite = own ? await withCauses(context, host.repository, own, search) : found.suite;
  const checks = found.checks && (await checksWithCauses(context, host.repository, found.checks, search));
  const outside = failuresIn({ suite, checks })
    .filter((failure) => failure.class === 'environment')
    .map(targetOf);
  // The quarantine takes `introduced` for a branch's own doing, so it gets that field as it was.
  const classed = (failure: Failure): Failure =>
    includesTarget(outside, targetOf(failure)) ? { ...failure, class: 'environment' } : failure;
  return {
    suite,
    checks,
    ...(own && {
      observations: observationsFrom({ ...own, failures: own.failures.map(classed) }, ticket, found.regressions),
    }),
    eligibilityOf: (target) => (includesTarget(outside, target) ? 'environment' : eligibilityOf(target)),
  };
}

export async function findTargets({ steps, base }: Run): Promise<FoundTarget[]> {
  const targets: FoundTarget[] = [];
  for (const { kind } of steps) {
    const found = await kind.findTargets(base, base);
    targets.push(...found.filter((target) => !includesTarget(targets, target)));
  }
  return targets;
}

export function observationsFrom(suite: Triage, ticket: Ticket, seen?: RegressionObservations): QuarantineObservations {
  const regressions = seen ? updateRegressions(ticket.regressions, seen) : ticket.regressions;
  return withoutRegressions(observeBranch(suite, ticket), regressions);
}

function observeBranch(suite: Triage, { upstream, quarantine }: Ticket): QuarantineObservations {
  if (upstream === null) return observeQuarantine(suite, quarantine, Date.now());
  // The quarantine is shared, so a branch adds to it only tests that are unstable without that branch too.
  const shared = { ...suite, failures: suite.failures.filter(({ introduced }) => introduced === false) };
  return { unstable: observeQuarantine(shared, quarantine, Date.now()).unstable, sightings: [] };
}
