// Retests the open proposals that matter to this run, and from that says which targets earn a fix.

import { Revision } from '../../loop/revision.ts';
import { changesOf, openProposalOf } from '../../proposals/admitted-run.ts';
import { fetchProposal } from '../../proposals/commits.ts';
import { eligibilityOf, offersFixFor, type TargetRecord } from '../../proposals/eligibility.ts';
import { type Retest, type RetestSummary, retestProposal } from '../../proposals/retest.ts';
import { isAcceptedBy, waitsFor } from '../../proposals/waiting.ts';
import { recipeNamed } from '../../recipes/index.ts';
import { includesTarget, type Target } from '../../report/target.ts';
import { noteOnWaiting } from '../../report/test-change.ts';
import { shortSha } from '../../report/text.ts';
import { expireLeases } from '../../state/ledger.ts';
import type { KeptEntry, Lease, Proposal, State } from '../../state/state.ts';
import { readState } from '../../state/store.ts';
import { nullIfExpected } from '../../system/errors.ts';
import { isDead } from '../../system/liveness.ts';
import { withExactIds } from '../redaction.ts';
import type { Findings, Run } from './run.ts';
import { findTargets } from './triage-base.ts';

export async function retestOpenProposals(run: Run, found: Findings): Promise<Partial<Findings>> {
  const { ticket } = run;
  const targets = found.targets ?? [];
  const record = await currentRecord(run, targets);
  const fixedByOpenProposals: Target[] = [];
  const retests: RetestSummary[] = [];
  let start: Findings['start'];
  let unproven: Findings['unproven'];

  const own = openProposalOf(ticket);
  const others = record.proposals.filter(({ status, loop }) => status === 'open' && loop !== ticket.request.loop);
  for (const proposal of [...(own ? [own] : []), ...others]) {
    const offered = targets.filter((target) => offersFixFor(proposal, target));
    const unclaimed = targets.filter((target) => !includesTarget([...fixedByOpenProposals, ...offered], target));
    // Another loop's proposal needs no retest if it was proved on this very commit. A run that cannot pay takes its word.
    const isInDoubt =
      (offered.length > 0 && proposal.base !== ticket.commit) || mayFixRenamed(proposal, targets, unclaimed);
    if (proposal !== own && (!isInDoubt || !ticket.lease)) {
      fixedByOpenProposals.push(...offered);
      continue;
    }
    const retest = await retestOnBase(run, proposal, proposal === own);
    retests.push({
      branch: proposal.branch,
      status: retest.status,
      reason: retest.status === 'kept' ? '' : retest.reason,
    });
    if (retest.status !== 'kept' && proposal === own) unproven = retest.unproven;
    if (retest.status !== 'kept') continue;
    fixedByOpenProposals.push(...retest.fixes);
    if (proposal === own) start = retest.revision;
  }

  const accepted = record.kept.filter((entry) => isAcceptedBy(run.steps, entry));
  const waiting = record.kept.filter(
    (entry) => !accepted.includes(entry) && targets.some((each) => waitsFor(entry, each)),
  );
  const targetsOf = (entries: KeptEntry[]): Target[] =>
    targets.filter((each) => entries.some((entry) => waitsFor(entry, each)));
  const known = { ...record, fixedByOpenProposals, waiting: targetsOf(waiting), accepted: targetsOf(accepted) };
  const reminders = ticket.request.retry
    ? []
    : waiting.map((entry) => noteOnWaiting(entry.loop, entry.waiting?.files ?? []));
  return {
    notes: [...found.notes, ...reminders],
    retests,
    start,
    unproven,
    eligibilityOf: (target) => eligibilityOf(target, known, ticket.request.retry),
  };
}

/** No fix can pass during an outage. Calling the proposal stale would let the next fix replace it. */
export async function keepProposalInOutage({ ticket }: Run, found: Findings): Promise<Partial<Findings>> {
  const own = openProposalOf(ticket);
  if (!own || !found.unproven) return {};
  const offered = (found.targets ?? []).filter((target) => offersFixFor(own, target));
  if (!offered.some((target) => found.eligibilityOf(target) === 'environment')) return {};
  const kept: RetestSummary = {
    branch: own.branch,
    status: 'kept',
    reason: 'The outage keeps it from being retested.',
  };
  return { start: found.unproven, retests: found.retests.map((each) => (each.branch === own.branch ? kept : each)) };
}

/** Whether a target of the proposal has gone, while one of the same kind has no fix yet and may be it by a new name. */
function mayFixRenamed(proposal: Proposal, targets: readonly Target[], unclaimed: readonly Target[]): boolean {
  return changesOf(proposal)
    .flatMap((change) => change.targets)
    .some(
      (old) => !old.fromEarlierStep && !includesTarget(targets, old) && unclaimed.some(({ kind }) => kind === old.kind),
    );
}

async function retestOnBase(
  { host, ticket, context, base, steps }: Run,
  proposal: Proposal,
  isOwn: boolean,
): Promise<Retest> {
  context.progress.phase(`Retesting the open proposal on ${proposal.branch}`);
  await fetchProposal(host.repository, proposal);
  // The loop's own step runs its command again, and can fix what fails. Otherwise nothing would run it.
  const until = isOwn && steps.length > 0 ? null : changesOf(proposal).findLast((change) => change.until)?.until;
  const { trees } = context.checkouts;
  return retestProposal(proposal, base, {
    trees,
    until,
    time: ticket.admittedAt,
    kindOf: ({ kind }) => recipeNamed(kind),
  });
}

/** The ticket's snapshot is as old as the set-up and the suite are long, so a run that may pay reads the state again. */
async function currentRecord(
  run: Run,
  targets: readonly Target[],
): Promise<Pick<TargetRecord, 'proposals' | 'attempts' | 'inProgress'> & Pick<State, 'kept'>> {
  const { host, ticket, context } = run;
  if (targets.length === 0 || !ticket.lease) return { ...ticket, inProgress: [] };
  const state = withExactIds(await readState(host.repository), context.secrets);
  expireLeases(state, new Date(), isDead);
  const isOnBranch = ({ targetBranch }: { targetBranch: string }): boolean => targetBranch === ticket.targetBranch;
  return {
    proposals: state.proposals.filter(isOnBranch),
    attempts: state.attempts.filter(isOnBranch),
    kept: state.kept.filter(isOnBranch),
    inProgress: await takenByEarlierRuns(run, state, targets),
  };
}

/** Of two live runs on one branch that meet the same target, the one that was admitted first gets it. */
async function takenByEarlierRuns(run: Run, { leases }: State, targets: readonly Target[]): Promise<Target[]> {
  const { ticket, earlier } = run;
  const position = leases.findIndex(({ runId }) => runId === ticket.runId);
  const before = leases
    .slice(0, Math.max(position, 0))
    .filter(({ targetBranch }) => targetBranch === ticket.targetBranch);
  const taken: Target[] = [];
  for (const lease of before) {
    const result = earlier.find(({ runId }) => runId === lease.runId);
    if (result) taken.push(...result.unfixed, ...result.patches.flatMap(({ change }) => change.targets));
    else taken.push(...(await targetsMetBy(lease, run, targets)));
  }
  return taken;
}

/** A run will not fix what is fine on its own commit, so that commit is tried, unless it is out of reach. */
async function targetsMetBy({ fixes, commit }: Lease, run: Run, targets: readonly Target[]): Promise<Target[]> {
  const { host, ticket, context } = run;
  const fixable = targets.filter(({ kind }) => fixes.includes(kind));
  if (fixable.length === 0 || !commit || commit === ticket.commit) return fixable;
  context.progress.phase(`Trying ${shortSha(commit)}, on which another run is working`);
  const there = await host.repository
    .fetch([commit])
    .then(async () => findTargets({ ...run, base: await Revision.at(context, commit, 'people') }))
    .catch(nullIfExpected);
  return fixable.filter((target) => !there || includesTarget(there, target));
}
