// Decides what a finished run means for the proposals on its branch: a push, a rebuild, a closing, or nothing.
import type { Report } from '../report/report.ts';
import type { Target } from '../report/target.ts';
import { isReviewJob, rebaseOntoOf } from '../requests/job.ts';
import type { Proposal } from '../state/state.ts';
import { readState } from '../state/store.ts';
import { type AdmittedRun, openProposalOf } from './admitted-run.ts';
import { type BuiltCommits, buildCommits, type Patches } from './commits.ts';
import { type Delivery, whereToFind } from './delivery.ts';
import { offersFixFor } from './eligibility.ts';
import { propose } from './propose.ts';
import { openOrUpdatePullRequest, withdraw } from './pull-request.ts';
import { pushBranch } from './push.ts';
import { headOfBranch, type Remote } from './remote.ts';
import type { RetestSummary } from './retest.ts';
import { signCommits } from './sign.ts';
import { isHeldByAnotherRun } from './sync.ts';

export interface FinishedWork extends Patches {
  targets: readonly Target[] | null;
  retests: readonly RetestSummary[];
  report: Report;
  /** Commits go onto the pull request's own branch, and not into a proposal. */
  pushesDirectly: boolean;
}

const REBASE_IS_UNSIGNED =
  'The rebased commits keep their authors, so GitHub cannot sign them. If a rule requires signed commits, rebase the branch again with `--force-rebase --gpg-sign`.';

/** For the run's own loop. */
export async function deliver(remote: Remote, run: AdmittedRun, work: FinishedWork): Promise<Delivery> {
  const open = openProposalOf(run);
  const retest = work.retests.find(({ branch }) => branch === open?.branch);
  const kept = retest?.status === 'kept' ? open : undefined;
  const hasNewWork = work.patches.length > 0 || work.rebased;
  const isRefresh = kept && isReviewJob(run.request.job) && kept.base !== run.commit;

  if (hasNewWork || isRefresh) {
    const commits = await buildCommits(remote, run, work, kept);
    if (work.pushesDirectly) return pushDirectly(remote, run, commits);
    return propose(remote, run, commits, work.report, retest);
  }
  if (kept && (await lostItsBase(remote, run, kept))) return rebuild(remote, run, work, kept);
  // A pull request that could not be opened before gets another try.
  if (kept)
    return kept.pullRequest ? { shown: whereToFind(kept) } : openOrUpdatePullRequest(remote, run, kept, work.report);
  if (open && retest?.status === 'obsolete' && run.remotePosition === 'tip') return withdraw(remote, open, run.commit);

  const waiting = work.report.outcome === 'skipped' && proposalToShow(run, work);
  return waiting ? { shown: whereToFind(waiting) } : {};
}

/** The proposal that holds the fix for what the run found, or else the loop's own. */
function proposalToShow({ proposals, request }: AdmittedRun, { targets, retests }: FinishedWork): Proposal | undefined {
  const waiting = proposals.filter(({ status }) => status === 'adopted' || status === 'open');
  const holdsFix = (proposal: Proposal): boolean =>
    (targets ?? []).some((target) => offersFixFor(proposal, target)) &&
    retests.every(({ branch, status }) => branch !== proposal.branch || status === 'kept');
  return waiting.find(holdsFix) ?? waiting.find(({ loop }) => loop === request.loop);
}

/** This run paid nothing because of these proposals, so they must be mergeable, and their own loop may never run again. */
export async function rebuildOtherLoopsProposals(
  remote: Remote,
  run: AdmittedRun,
  work: FinishedWork,
): Promise<Delivery[]> {
  const isKept = ({ branch, status, loop }: Proposal): boolean =>
    status === 'open' &&
    loop !== run.request.loop &&
    work.retests.some((each) => each.branch === branch && each.status === 'kept');
  const deliveries: Delivery[] = [];
  for (const proposal of run.proposals.filter(isKept)) {
    if (!(await lostItsBase(remote, run, proposal))) continue;
    if (isHeldByAnotherRun(await readState(remote.repository), proposal)) continue;
    const asThatLoop = { ...run, request: { ...run.request, loop: proposal.loop } };
    const report = { ...work.report, steps: [], notes: [] };
    const { proposal: rebuilt, notes, error } = await rebuild(remote, asThatLoop, { ...work, report }, proposal);
    deliveries.push({ proposal: rebuilt, notes, error });
  }
  return deliveries;
}

/** After a force-push, the proposal would bring back the commits that were removed, or could not be merged at all. */
async function lostItsBase({ repository }: Remote, run: AdmittedRun, { base }: Proposal): Promise<boolean> {
  if (base === run.commit || run.remotePosition !== 'tip') return false;
  return (await repository.mergeBase(base, run.commit)) !== base;
}

async function rebuild(remote: Remote, run: AdmittedRun, work: FinishedWork, kept: Proposal): Promise<Delivery> {
  const commits = await buildCommits(remote, run, { ...work, patches: [], rebased: false }, kept);
  const delivery = await propose(remote, run, commits, work.report);
  if (!delivery.proposal) return delivery;
  const rebuilt = `The history of ${run.targetBranch} was rewritten, so ${kept.branch} was rebuilt on it, at no cost.`;
  const conclusion = { outcome: 'proposed', reason: 'Brought the proposal up to date.' } as const;
  const notes = [rebuilt, ...(delivery.notes ?? [])];
  return { ...delivery, notes, ...(work.report.outcome === 'skipped' && { conclusion }) };
}

async function pushDirectly(remote: Remote, run: AdmittedRun, built: BuiltCommits): Promise<Delivery> {
  const { targetBranch: branch, request } = run;
  const shown = { branch, pullRequest: `${remote.location?.webUrl}/pull/${request.pullRequest?.number}` };
  try {
    if (await isAlreadyPushed(remote, run, built.head)) return { shown };
    const { commits, notes } = await signCommits(remote, branch, built);
    await pushBranch(remote, branch, run.commit, commits.head);
    return { shown, notes: rebaseOntoOf(request.job) ? [...notes, REBASE_IS_UNSIGNED] : notes };
  } catch (error) {
    return { error, unpushed: built.head };
  }
}

/** Signing gives other commits each time, so a second publishing knows its work by the tree. */
async function isAlreadyPushed(remote: Remote, run: AdmittedRun, head: string): Promise<boolean> {
  const { repository } = remote;
  const tip = await headOfBranch(remote, run.targetBranch);
  if (!tip || tip === run.commit) return false;
  await repository.fetch([tip]);
  return (await repository.trees.of(tip)) === (await repository.trees.of(head));
}
