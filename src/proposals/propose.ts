// Puts commits on the loop's `leash/` branch, and records them as its open proposal.
import { type DroppedChange, withoutTargets } from '../report/change.ts';
import type { Report } from '../report/report.ts';
import { listSome, oneLine, shortSha } from '../report/text.ts';
import { rebaseOntoOf } from '../requests/job.ts';
import { BRANCH_PREFIX, type Proposal, type State } from '../state/state.ts';
import { readState, updateState } from '../state/store.ts';
import { LeashError } from '../system/errors.ts';
import { type AdmittedRun, changesOf, openProposalOf } from './admitted-run.ts';
import type { BuiltCommits, Commits } from './commits.ts';
import type { Delivery } from './delivery.ts';
import { openOrUpdatePullRequest } from './pull-request.ts';
import { pushBranch } from './push.ts';
import type { Remote } from './remote.ts';
import type { RetestSummary } from './retest.ts';
import { alreadySigned, signCommits } from './sign.ts';
import { applyUpdates, syncProposals } from './sync.ts';

const DROPPED_KEPT = 20;

/** `retest` is that of the loop's open proposal, which these commits replace. */
export async function propose(
  remote: Remote,
  run: AdmittedRun,
  built: BuiltCommits,
  report: Report,
  retest?: RetestSummary,
): Promise<Delivery> {
  const { repository } = remote;
  const { targetBranch, request } = run;
  if (rebaseOntoOf(request.job)) throw new LeashError('A rebase can only be delivered with `deliver: push`.');
  const state = await readState(repository);
  const updates = await syncProposals(remote, state, run.runId);
  applyUpdates(state, updates);
  const own = state.proposals.filter((each) => each.loop === request.loop && each.targetBranch === targetBranch);
  const skipped = skipIfUnwanted(run, built, own);
  if (skipped) return skipped;

  const { refs } = await repository.listRemote([`refs/heads/${BRANCH_PREFIX}*`, `refs/heads/${targetBranch}`]);
  const open = own.find(({ status }) => status === 'open');
  const branch = open?.branch ?? freeBranch(`${BRANCH_PREFIX}${request.loop}/${targetBranch}`, refs, state);
  const replaced = open && openProposalOf(run);
  const dropped = replaced && retest?.status === 'stale' ? droppedFrom(replaced, retest.reason) : [];
  const { commits, notes: unsigned } =
    open?.runId === run.runId ? await alreadySigned(remote, open) : await signCommits(remote, branch, built);
  const proposal: Proposal = {
    loop: request.loop,
    targetBranch,
    branch,
    status: 'open',
    base: run.commit,
    ...commits,
    runId: run.runId,
    dropped: [...(replaced?.dropped ?? []), ...dropped].slice(-DROPPED_KEPT),
    pullRequest: open?.pullRequest ?? null,
    at: new Date().toISOString(),
  };
  // Recorded before the push: if this run dies, the next one knows the branch as Leash's own and opens no second.
  await updateState(repository, (latest) => {
    applyUpdates(latest, updates);
    const isRecorded = latest.proposals.some((each) => each.branch === branch && each.head === commits.head);
    if (!isRecorded) latest.proposals.push(proposal);
  });
  try {
    await pushBranch(remote, branch, open?.head ?? refs.get(`refs/heads/${branch}`) ?? null, commits.head);
  } catch (error) {
    return { error, unpushed: built.head };
  }

  const drift = driftNotes(run, refs.get(`refs/heads/${targetBranch}`));
  const delivery = await openOrUpdatePullRequest(remote, run, proposal, {
    ...report,
    notes: [...report.notes, ...drift, ...unsigned],
  });
  return { ...delivery, notes: [...drift, ...unsigned, ...droppedNotes(dropped), ...(delivery.notes ?? [])] };
}

function skipIfUnwanted(run: AdmittedRun, { head, commits }: Commits, own: readonly Proposal[]): Delivery | null {
  const skip = (reason: string, isDecided = false): Delivery => ({
    conclusion: { outcome: 'skipped', reason },
    isDecided,
  });
  const seen = openProposalOf(run);
  const open = own.find(({ status }) => status === 'open');
  const closed = own.filter(({ status }) => status === 'closed');
  const isThisWork = (proposal: Proposal): boolean => proposal.runId === run.runId || proposal.head === head;
  if (own.some((each) => isThisWork(each) && each.status !== 'open')) {
    return skip('This very proposal has already been merged, closed or taken over.', true);
  }
  if (open && open.head !== seen?.head && !isThisWork(open)) return skip('A later run has made a newer proposal.');
  if (closed.some((each) => each.head === seen?.head)) return skip('A person closed the proposal during the run.');
  const turnedDown = closed.flatMap(commitsWithoutTargets);
  const isRepeat = commits.some(({ patchId }) => turnedDown.some((commit) => commit.patchId === patchId));
  return isRepeat && !run.request.retry ? skip('A person has already turned this very change down.', true) : null;
}

function commitsWithoutTargets(proposal: Proposal): Proposal['commits'] {
  const changes = withoutTargets(changesOf(proposal));
  return proposal.commits.filter(({ change }) => changes.includes(change));
}

/** A dropped fix is not listed, because its target is found and fixed again. */
function droppedFrom(proposal: Proposal, reason: string): DroppedChange[] {
  return commitsWithoutTargets(proposal).map(({ sha, change }) => ({
    sha,
    summary: oneLine(change.summary, 300),
    reason,
  }));
}

function droppedNotes(dropped: readonly DroppedChange[]): string[] {
  const items = dropped.map(({ sha, summary }) => `${shortSha(sha)} (${oneLine(summary, 80)})`);
  return items.length > 0
    ? [`This earlier work could not be kept, and was dropped from the proposal: ${listSome(items)}.`]
    : [];
}

function driftNotes({ targetBranch, commit, remotePosition }: AdmittedRun, tip: string | undefined): string[] {
  if (!tip || tip === commit) return [];
  if (remotePosition === 'ahead') {
    return [
      `This proposal also holds your commits after ${shortSha(tip)}, which ${targetBranch} on the remote lacks. No gate judged them.`,
    ];
  }
  return [
    `The head of ${targetBranch} has moved to ${shortSha(tip)}. This proposal stays on ${shortSha(commit)}, the commit that was tested.`,
  ];
}

/** The first name that is unused, or holds only an old proposal that has served its purpose. */
function freeBranch(stem: string, refs: Map<string, string>, { proposals }: State): string {
  for (let number = 1; ; number++) {
    const branch = number === 1 ? stem : `${stem}-${number}`;
    const head = refs.get(`refs/heads/${branch}`);
    const isDone = proposals.some((each) => each.branch === branch && each.status === 'done' && each.head === head);
    if (head === undefined || isDone) return branch;
  }
}
