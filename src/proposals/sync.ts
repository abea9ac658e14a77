// Finds out what people have done with Leash's proposals since it last looked.
import type { GitHub } from '../github/github.ts';
import { findPullRequest, getPullRequest, type PullRequest } from '../github/pulls.ts';
import { BRANCH_PREFIX, type Proposal, type State } from '../state/state.ts';
import { headOfBranch, type Remote } from './remote.ts';

/** A recorded proposal, and what it has become: null if there is nothing left to remember. */
export interface ProposalUpdate {
  was: Proposal;
  is: Proposal | null;
}

/** Call it with a state that was read just before. `ownRunId` is the caller's run, if it has one. */
export async function syncProposals(remote: Remote, state: State, ownRunId?: string): Promise<ProposalUpdate[]> {
  // Another run may be between recording its proposal and pushing it.
  const settled = state.proposals.filter((proposal) => !isHeldByAnotherRun(state, proposal, ownRunId));
  if (settled.length === 0) return [];
  const { refs } = await remote.repository.listRemote([`refs/heads/${BRANCH_PREFIX}*`]);
  const github = await remote.github();

  const updates: ProposalUpdate[] = [];
  for (const was of settled) {
    const head = refs.get(`refs/heads/${was.branch}`);
    // A run that died while publishing leaves two records for one branch, and the branch tells which is true.
    const records = settled.filter(
      ({ branch, status }) => branch === was.branch && (status === 'closed') === (was.status === 'closed'),
    );
    const isTrue = was.status === 'closed' || was === (records.find((record) => record.head === head) ?? records[0]);
    const pull = isTrue && github && was.status !== 'done' ? await pullRequestOf(github, was) : null;
    const closedByGitHub = pull?.state === 'closed' && head === was.head && (await lostAllHistory(remote, was));
    if (closedByGitHub) updates.push({ was, is: { ...was, pullRequest: null } });
    else updates.push({ was, is: isTrue ? updated(was, head, pull) : null });
  }
  return updates;
}

export function applyUpdates(state: State, updates: readonly ProposalUpdate[]): void {
  state.proposals = state.proposals.flatMap((proposal) => {
    const update = updates.find(
      ({ was }) => was.branch === proposal.branch && was.head === proposal.head && was.status === proposal.status,
    );
    return update ? (update.is ?? []) : proposal;
  });
}

export function isHeldByAnotherRun({ leases }: State, { loop, targetBranch }: Proposal, ownRunId?: string): boolean {
  return leases.some((lease) => lease.loop === loop && lease.targetBranch === targetBranch && lease.runId !== ownRunId);
}

async function pullRequestOf(github: GitHub, { pullRequest, branch, head }: Proposal): Promise<PullRequest | null> {
  if (pullRequest) return getPullRequest(github, pullRequest.number);
  // A branch's name is used again, so one that has ended may belong to an earlier proposal.
  const found = await findPullRequest(github, branch);
  return found?.state === 'open' || found?.head.sha === head ? found : null;
}

/** GitHub closes a pull request whose base is force-pushed to an unrelated history. No person turned that one down. */
async function lostAllHistory(remote: Remote, { status, targetBranch, head }: Proposal): Promise<boolean> {
  const tip = status === 'open' && (await headOfBranch(remote, targetBranch));
  return Boolean(tip && (await remote.repository.mergeBase(head, tip)) === null);
}

function updated(proposal: Proposal, head: string | undefined, pull: PullRequest | null): Proposal | null {
  const pullRequest = pull ? { number: pull.number, url: pull.url } : proposal.pullRequest;
  const as = (status: Proposal['status']): Proposal => ({ ...proposal, pullRequest, status });
  const isUntouched = head === proposal.head;
  // Remembered only so that the branch is known to be Leash's own, and can be used again.
  if (proposal.status === 'done' || pull?.state === 'merged') return isUntouched ? as('done') : null;
  const isClosed = pull ? pull.state === 'closed' : proposal.status === 'closed';
  if (isClosed) return as('closed');
  if (head === undefined) return null;
  return as(isUntouched ? 'open' : 'adopted');
}
