// What people have done with Leash's proposals since it last looked.
import type { GitHub } from '../github/github.ts';
import { findPullRequest, getPullRequest, type PullRequest } from '../github/pulls.ts';
import type { Proposal, State } from '../state/state.ts';
import { BRANCH_PREFIX } from '../state/state.ts';
import type { Host } from './host.ts';

/** A recorded proposal, and what it has become: null if there is nothing left to remember. */
export type News = { was: Proposal; is: Proposal | null }[];

/** Call it with a state that was read just before. `runId` is the caller's own run. */
export async function catchUp(host: Host, state: State, runId: string): Promise<News> {
  // Another run may be between recording its proposal and pushing it.
  const isInFlux = ({ loop, target }: Proposal): boolean =>
    state.leases.some((lease) => lease.loop === loop && lease.target === target && lease.runId !== runId);
  const settled = state.proposals.filter((proposal) => !isInFlux(proposal));
  if (settled.length === 0) return [];

  const { refs } = await host.repository.listRemote([`refs/heads/${BRANCH_PREFIX}*`]);
  const github = await host.github();
  const news: News = [];
  for (const was of settled) {
    const head = refs.get(`refs/heads/${was.branch}`);
    // A run that died while publishing leaves two records for one branch, and the branch tells which is true.
    const rivals = settled.filter(
      ({ branch, status }) => branch === was.branch && (status === 'closed') === (was.status === 'closed'),
    );
    const borneOut = rivals.find((rival) => rival.head === head) ?? rivals[0];
    const isTrue = was.status === 'closed' || was === borneOut;
    const pull = isTrue && github && was.status !== 'done' ? await pullRequestOf(github, was) : null;
    news.push({ was, is: isTrue ? fateOf(was, head, pull) : null });
  }
  return news;
}

async function pullRequestOf(github: GitHub, { pullRequest, branch, head }: Proposal): Promise<PullRequest | null> {
  if (pullRequest) return getPullRequest(github, pullRequest.number);
  // A branch's name is used again, so one that has ended may belong to an earlier proposal.
  const found = await findPullRequest(github, branch);
  return found?.state === 'open' || found?.head.sha === head ? found : null;
}

function fateOf(proposal: Proposal, head: string | undefined, pull: PullRequest | null): Proposal | null {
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

export function applyNews(state: State, news: News): void {
  state.proposals = state.proposals.flatMap((proposal) => {
    const item = news.find(
      ({ was }) => was.branch === proposal.branch && was.head === proposal.head && was.status === proposal.status,
    );
    return item ? (item.is ?? []) : proposal;
  });
}
