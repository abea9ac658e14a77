// Looks after people's pull requests that have the loop's label: answers their reviews, and rebases them.
import type { GitHub } from '../github/github.ts';
import { listPullRequests, type PullRequest } from '../github/pulls.ts';
import { isProtected } from '../github/repository.ts';
import { headOfBranch, type Remote } from '../proposals/remote.ts';
import { claimOnThread, newThreads } from '../proposals/reviews.ts';
import type { Claim } from '../state/claims.ts';
import { LeashError } from '../system/errors.ts';
import type { FoundJob, JobSearch, Recipe } from './recipe.ts';
import { task } from './task.ts';

const PROMPT = `Address the quoted review comments on this branch, each with the smallest change that does so.
If a comment needs no change, say why in your summary, which is posted as the reply.`;

export const babysit: Recipe = { ...task, name: 'babysit', prompt: () => PROMPT, findJobs };

async function findJobs({ remote, loop, request, isNew }: JobSearch): Promise<FoundJob[]> {
  const github = await remote.github();
  if (!github) throw new LeashError('babysit reads pull requests, so it needs a remote on GitHub and GITHUB_TOKEN.');
  const only = request.pullRequest?.number;
  const optedIn = await listPullRequests(github, loop.label);
  const jobs: FoundJob[] = [];
  for (const pull of optedIn.filter(({ number, fromFork }) => !fromFork && (only ?? number) === number)) {
    const { number, head, base } = pull;
    const threads = await newThreads(github, number, isNew);
    const mayPush = loop.deliver === 'push' && (await takesPushes(remote, github, head.branch));
    // By its head, so that a conflict which could not be resolved is not paid for again whenever the base moves.
    const rebase: Claim = `rebase=${head.sha}`;
    const rebaseOnto = mayPush && isNew(rebase) ? await newerBase(remote, pull) : undefined;
    if (threads.length === 0 && !rebaseOnto) continue;
    jobs.push({
      loop: loop.name,
      job: { kind: 'pull-request', by: loop.name, number, threads, rebaseOnto, mayPush },
      branch: head.branch,
      sha: head.sha,
      pullRequest: { number, baseBranch: base.branch, baseSha: base.sha, fromFork: false },
      claims: [...threads.map(claimOnThread), ...(rebaseOnto ? [rebase] : [])],
    });
  }
  return jobs;
}

async function takesPushes({ repository }: Remote, github: GitHub, branch: string): Promise<boolean> {
  return branch !== (await repository.listRemote([])).defaultBranch && !(await isProtected(github, branch));
}

/** The head of the base branch, if the pull request is behind it. */
async function newerBase(remote: Remote, { head, base }: PullRequest): Promise<string | undefined> {
  const tip = await headOfBranch(remote, base.branch);
  return tip && (await remote.repository.mergeBase(head.sha, tip)) !== tip ? tip : undefined;
}
