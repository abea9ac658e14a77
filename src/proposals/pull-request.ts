// Opens, updates and closes a proposal's pull request.
import { closePullRequest, createPullRequest, updatePullRequest } from '../github/pulls.ts';
import { describeProposal } from '../report/pull-request.ts';
import type { Report } from '../report/report.ts';
import { shortSha } from '../report/text.ts';
import type { Proposal } from '../state/state.ts';
import { type AdmittedRun, changesOf } from './admitted-run.ts';
import { type Delivery, whereToFind } from './delivery.ts';
import { headOfBranch, type Remote } from './remote.ts';

/** The branch has been pushed, and is reported whatever becomes of its pull request. */
export async function openOrUpdatePullRequest(
  remote: Remote,
  run: AdmittedRun,
  pushed: Proposal,
  report: Report,
): Promise<Delivery> {
  let proposal = pushed;
  const delivered = (...notes: string[]): Delivery => ({ proposal, shown: whereToFind(proposal), notes });
  if (!remote.location) return delivered();
  if (run.remotePosition === 'unpushed') {
    return delivered(`Push ${run.targetBranch} and run again, which opens the pull request at no cost.`);
  }
  const range = [proposal.targetBranch, proposal.branch].map((name) =>
    name.split('/').map(encodeURIComponent).join('/'),
  );
  const byHand = `Open it yourself: ${remote.location.webUrl}/compare/${range.join('...')}?expand=1`;
  try {
    const github = await remote.github();
    if (!github) return delivered('GITHUB_TOKEN is not set, so no pull request was opened.', byHand);
    const text = describeProposal({ ...proposal, changes: changesOf(proposal), report });
    const opening = proposal.pullRequest
      ? ({ kind: 'existing', pullRequest: proposal.pullRequest } as const)
      : await createPullRequest(github, { ...text, head: proposal.branch, base: proposal.targetBranch });
    if (opening.kind === 'refused') return delivered(opening.reason, byHand);

    const { number, url } = opening.pullRequest;
    proposal = { ...proposal, pullRequest: { number, url } };
    if (opening.kind === 'existing') await updatePullRequest(github, number, text);
    return delivered();
  } catch (error) {
    return { ...(proposal.pullRequest ? delivered() : delivered(byHand)), error };
  }
}

/** Closes a proposal that is no longer needed at `commit`. */
export async function withdraw(remote: Remote, open: Proposal, commit: string): Promise<Delivery> {
  // A person may have committed to it since the run began.
  if ((await headOfBranch(remote, open.branch)) !== open.head) return {};
  if (open.pullRequest) {
    const github = await remote.github();
    if (!github) return {};
    const why = `This is no longer needed at ${shortSha(commit)}, so Leash closed it.`;
    await closePullRequest(github, open.pullRequest.number, why);
  }
  return { proposal: { ...open, status: 'done' } };
}
