// What is learnt about the commit under test before anything is changed.
import type { FoundTarget } from '../../loop/step-kind.ts';
import { type Failure, isRed } from '../../report/report.ts';
import { includesTarget, type TargetId } from '../../report/target.ts';
import { Interrupted } from '../../system/errors.ts';
import { findMissing } from '../../triage/missing.ts';
import { observeQuarantine, type QuarantineObservations } from '../../triage/quarantine.ts';
import type { Triage } from '../../triage/triage.ts';
import { withBaseComparison, withCauses } from '../history.ts';
import { targetKindsOf } from '../plan.ts';
import type { Ticket } from '../ticket.ts';
import type { Findings, Run } from './run.ts';

const HISTORY_SHARE_OF_TIME = 0.15;
const KEPT_TRIAGE = 'The failures are those that the last run found on this commit, before its time ran out.';

export async function triageBase(run: Run, { notes }: Findings): Promise<Partial<Findings>> {
  const { ticket, steps, base } = run;
  const kept = run.earlierWork?.triage;
  if (kept) {
    base.adopt(kept);
    return { suite: kept, targets: await findTargets(run), notes: [...notes, KEPT_TRIAGE] };
  }
  const own = await (targetKindsOf(steps).includes('test') ? base.triage() : base.triageIfAny());
  const targets = await findTargets(run);
  if (!own) return { targets, notes: [...notes, 'No test suite could be run, so no test guards against breakage.'] };
  return { suite: own, targets, observations: observationsFrom(own, ticket) };
}

/** A stage of its own, so that the failures are reported even if the time runs out here. */
export async function compareWithUpstream(run: Run, { suite: own }: Findings): Promise<Partial<Findings>> {
  const { host, ticket, context, base, earlierWork } = run;
  if (!own || earlierWork?.triage) return {};
  const { commit, upstream } = ticket;
  const { workspace } = await base.setUp();
  const suite = upstream ? await withBaseComparison(context, host.repository, own, commit, upstream) : own;
  const isGreen = !suite.failures.some(isRed) && !ticket.request.pullRequest;
  const installed = isGreen ? await context.runner.installedIn(workspace) : undefined;
  return { suite, installed, observations: observationsFrom(suite, ticket) };
}

/** Failures that had no time for their reruns need more time, not a person. */
export async function checkTriageTime({ steps }: Run, { suite, targets }: Findings): Promise<Partial<Findings>> {
  const isAboutTests = targetKindsOf(steps).includes('test');
  if (!isAboutTests || !suite?.isCutShort || targets?.some(({ isFixable }) => isFixable)) return {};
  throw new Interrupted('time', 'Too little time was left to rerun the failures.');
}

/** The control that comes before any money is spent. A failure that the environment causes gets no fix. */
export async function findCauses(run: Run, found: Findings): Promise<Partial<Findings>> {
  const { host, ticket, loop, context, base } = run;
  const { suite, eligibilityOf } = found;
  const open = (found.targets ?? []).filter((target) => target.isFixable && eligibilityOf(target) === 'eligible');
  if (!suite || open.length === 0 || run.earlierWork?.triage) return {};

  // A pull request's triage pays nothing, and has been compared with its base.
  const isOnlyReported = !ticket.lease && ticket.request.pullRequest !== undefined;
  const searched = await withCauses(context, host.repository, suite, {
    head: ticket.commit,
    lastGreen: ticket.lastGreen,
    seenAtHead: true,
    workspace: (await base.setUp()).workspace,
    wanted: (failure) => includesTarget(open, asTarget(failure)) && (!isOnlyReported || findMissing(failure) !== null),
    // A comment command always asks for a retry, so a retry counts only once the person can have read the class.
    isOverruled: (failure) => Boolean(ticket.request.retry) && includesTarget(ticket.outages, asTarget(failure)),
    timeMs: loop.limits.timeMs * HISTORY_SHARE_OF_TIME,
  });
  const outside = searched.failures.filter((failure) => failure.class === 'environment').map(asTarget);
  // The quarantine takes `introduced` for a branch's own doing, so it gets that field as it was.
  const classed = suite.failures.map((failure) =>
    includesTarget(outside, asTarget(failure)) ? { ...failure, class: 'environment' as const } : failure,
  );
  return {
    suite: searched,
    observations: observationsFrom({ ...suite, failures: classed }, ticket),
    eligibilityOf: (target) => (includesTarget(outside, target) ? 'environment' : eligibilityOf(target)),
  };
}

function asTarget({ id }: Failure): TargetId {
  return { kind: 'test', id };
}

export async function findTargets({ steps, base }: Run): Promise<FoundTarget[]> {
  const targets: FoundTarget[] = [];
  for (const { kind } of steps) {
    const found = await kind.findTargets(base, base);
    targets.push(...found.filter((target) => !includesTarget(targets, target)));
  }
  return targets;
}

function observationsFrom(suite: Triage, { upstream, quarantine }: Ticket): QuarantineObservations {
  if (upstream === null) return observeQuarantine(suite, quarantine, Date.now());
  // The quarantine is shared, so a branch adds to it only tests that are unstable without that branch too.
  const shared = { ...suite, failures: suite.failures.filter(({ introduced }) => introduced === false) };
  return { unstable: observeQuarantine(shared, quarantine, Date.now()).unstable, sightings: [] };
}
