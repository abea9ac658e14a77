// What is learnt about the commit under test before anything is changed.
import type { FoundTarget } from '../../loop/step-kind.ts';
import { includesTarget } from '../../report/target.ts';
import { observeQuarantine, type QuarantineObservations } from '../../triage/quarantine.ts';
import type { Triage } from '../../triage/triage.ts';
import { withBaseComparison, withCulprits } from '../history.ts';
import { fixableKindsOf, targetKindsOf } from '../plan.ts';
import type { Ticket } from '../ticket.ts';
import type { Findings, Run } from './run.ts';

const CULPRIT_SHARE_OF_TIME = 0.15;

export async function triageBase(run: Run, { notes }: Findings): Promise<Partial<Findings>> {
  const { host, ticket, steps, context, base } = run;
  const own = await (targetKindsOf(steps).includes('test') ? base.triage() : base.triageIfAny());
  const targets = await findTargets(run);
  if (!own) return { targets, notes: [...notes, 'No test suite could be run, so no test guards against breakage.'] };
  const { commit, upstream } = ticket;
  const suite = upstream ? await withBaseComparison(context, host.repository, own, commit, upstream) : own;
  return { suite, targets, observations: observationsFrom(suite, ticket) };
}

export async function findCulprits(run: Run, { suite, targets, eligibilityOf }: Findings): Promise<Partial<Findings>> {
  const { host, ticket, loop, steps, context } = run;
  const kinds = context.capUsd > 0 ? fixableKindsOf(steps) : [];
  const toFix = (targets ?? []).filter(
    (target) => target.isFixable && kinds.includes(target.kind) && eligibilityOf(target) === 'eligible',
  );
  if (!suite || toFix.length === 0) return {};
  // A missing key should be reported now, not after the search.
  await context.agent();
  return {
    suite: await withCulprits(context, host.repository, suite, {
      head: ticket.commit,
      lastGreen: ticket.lastGreen,
      seenAtHead: true,
      wanted: ({ id }) => includesTarget(toFix, { kind: 'test', id }),
      timeMs: loop.limits.timeMs * CULPRIT_SHARE_OF_TIME,
    }),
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

function observationsFrom(suite: Triage, { upstream, quarantine }: Ticket): QuarantineObservations {
  if (upstream === null) return observeQuarantine(suite, quarantine, Date.now());
  // The quarantine is shared, so a branch adds to it only tests that are unstable without that branch too.
  const shared = { ...suite, failures: suite.failures.filter(({ introduced }) => introduced === false) };
  return { unstable: observeQuarantine(shared, quarantine, Date.now()).unstable, sightings: [] };
}
